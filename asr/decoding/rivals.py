"""Was it the grammar's sentence that was said, or something else? One likelihood ratio decides.

The rival is the same sentence with an edit: other words in one place. Dictation supplies them, wherever its path
differs from the grammar's. The words that both have cost both the same, so that each place gives

    log ratio = (the grammar's acoustic score + its stumbles) - (dictation's acoustic score + log P(its own words))

Comparing whole sentences would not do: a long one is so much likelier in a grammar that "don't" would not outweigh it.
"""

import bisect
import itertools
import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from asr.decoding.grammar_prior import CUT_OFF, GARBAGE, HESITATION
from asr.decoding.paths import Stretch, acoustic_so_far, words_of
from lm.grammar import HESITATIONS

LEAST_PROBABILITY = 0.5
# All were fitted together on the `trials` of `benchmarks/commands.py`, with two commands for each near miss.
# The first four are log probabilities.
_COMMON_WORD = -5.9  # of one more word
_LEFT_OUT = -4.9  # of a word of the sentence that was not said
_UNHEARD_STUMBLE = -7.0  # of a stumble that dictation takes for something else
_UNKNOWN_WORDS = -6.3  # of speech that the language cannot spell
_SLOPE = 0.46  # log odds = _SLOPE * log ratio + _OFFSET
_OFFSET = 1.16
_UNSEEN_ODDS = 0.01  # of a rival that the search lost


def edits(matched: Sequence[Stretch], stumbles: Collection[Stretch], heard: Sequence[Stretch]) -> list[float]:
    """The log ratio at each place where the grammar's path and dictation's differ. They cover the same steps."""
    matched = [_as_heard(each, heard) if each.word == GARBAGE else each for each in matched]
    agreed = [(own, other) for own in words_of(matched) for other in words_of(heard) if _agree(own, other)]
    same_own = {own for own, _ in agreed}
    same_other = {other for _, other in agreed}
    ours = [each for each in words_of(matched) if each not in same_own]
    # A word that dictation has twice in a row is no other word.
    same_other |= {
        each
        for pair in itertools.pairwise(words_of(heard))
        if pair[0].word == pair[1].word and same_other & set(pair)
        for each in pair
    }
    theirs = [each for each in words_of(heard) if each not in same_other]
    # Scores can be compared only between steps at which both paths have a boundary.
    cuts = sorted({each.end for each in matched} & {each.end for each in heard} | {heard[0].first, heard[-1].end})
    differing = {bisect.bisect(cuts, each.middle) for each in ours + theirs}
    # Of a word that the grammar's path has twice, dictation may agree with either.
    repeats = {
        after
        for before, after in itertools.pairwise(words_of(matched))
        if before in stumbles and before.word == after.word
    }
    found = []
    for is_different, run in itertools.groupby(range(1, len(cuts)), key=differing.__contains__):
        if is_different:
            numbers = list(run)
            span = cuts[numbers[0] - 1], cuts[numbers[-1]]
            (acoustic,) = np.diff(acoustic_so_far(matched, span) - acoustic_so_far(heard, span))
            own, other = ([each for each in side if span[0] <= each.middle < span[1]] for side in (ours, theirs))
            stumbling = _UNHEARD_STUMBLE * sum(each in stumbles or each in repeats for each in own)
            language = sum(each.lm for each in other) if other or stumbling else _LEFT_OUT * len(own)
            found.append(acoustic + stumbling - language)
    return found


def unknown_words(matched: Sequence[Stretch], heard: Sequence[Stretch], garbage: np.ndarray) -> float:
    """Against the rival that a narrow language cannot supply: the run of speech that the garbage model explains best.

    `garbage` is its score at each step.
    """
    worst = run = 0.0
    for each in matched:
        is_speech = each.word or any(each.first < other.middle < each.end for other in words_of(heard))
        if is_speech and each.word != GARBAGE:
            run = min(0.0, run + each.acoustic - float(garbage[each.first : each.end].sum()))
            worst = min(worst, run)
    return worst - _UNKNOWN_WORDS


def intrusions(matched: Sequence[Stretch], intruded: Sequence[Stretch]) -> list[float]:
    """The rival with only more words. Where dictation mistakes a rare word, its cost would hide a "not" beside it."""
    extra = len(words_of(intruded)) - len(words_of(matched))
    (own,) = np.diff(acoustic_so_far(matched, (intruded[0].first, intruded[-1].end)))
    acoustic = own - sum(each.acoustic for each in intruded)
    return [acoustic - extra * _COMMON_WORD] if extra else []


def probability(ratios: Iterable[float], margins: Iterable[float] = ()) -> float:
    """That a sentence is right, from its log `ratios` against rivals and its `margins` over other meanings."""
    log_odds = [*(_SLOPE * ratio + _OFFSET for ratio in ratios), *(_SLOPE * margin for margin in margins)]
    return 1 / (1 + _UNSEEN_ODDS + sum(math.exp(min(-each, 50)) for each in log_odds))


def _agree(own: Stretch, other: Stretch) -> bool:
    if own.word == GARBAGE:
        return own.first <= other.middle < own.end
    is_same = str(own.word).removesuffix(CUT_OFF) == other.word or (
        own.word == HESITATION and other.word in HESITATIONS
    )
    return is_same and own.first <= other.middle < own.end and other.first <= own.middle < other.end


def _as_heard(slot: Stretch, heard: Sequence[Stretch]) -> Stretch:
    """Free text is whatever dictation says it is."""
    return slot._replace(acoustic=float(np.diff(acoustic_so_far(heard, (slot.first, slot.end)))[0]))
