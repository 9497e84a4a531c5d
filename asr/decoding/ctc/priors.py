"""Priors for CTC: an n-gram or a grammar, which may spell out words that it lacks, or spelling alone.

An unknown word is a run of fragments (see `Spellings`), as in a hybrid word and sub-word language model (Bisani and
Ney, 2005). Its first fragment leads to a state that allows only fragments, and its last leads back.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.ctc.labels import Labels
from asr.acoustic.ctc.spellings import Spellings
from asr.acoustic.vocabulary import FILLERS
from asr.decoding.job import Prior
from lm.arrays import offsets
from lm.automaton import NO_STATE, Automaton
from lm.errors import InputError
from lm.grammar import Grammar
from lm.grammar.rules import ANY_WORD
from lm.model import NgramModel
from lm.text import END

_FREE_WORD = -10.0  # the log probability of each word of a grammar's free text


class Unknown(NamedTuple):
    """The log probability of a word that the language model lacks: so much for the word, and for each letter."""

    word: float
    letter: float


class _Gap(NamedTuple):
    """A place for an unknown word, between two states."""

    source: int
    target: int
    log_prob: float


def ngram_prior(lm: NgramModel, labels: Labels, word_penalty: float, unknown: Unknown) -> Prior:
    """An unknown word is reached by backing off, and leaves no history."""
    spellings = Spellings.of(lm.words, labels)
    if spellings.first_fragment == len(FILLERS):
        raise InputError("the labels spell none of the language model's words; give one in the model's own alphabet")
    gaps = [_Gap(0, 0, unknown.word)] if unknown.word > -np.inf else []
    return _with_gaps(lm.automaton, lm.words, spellings, labels, gaps, unknown.letter, word_penalty)


def free_prior(labels: Labels) -> Prior:
    """Any spelling, at no cost. The best path then has each step's likeliest label, which is greedy decoding."""
    automaton = _automaton([{0: (0, 0.0)}], end_word=0)
    return _with_gaps(automaton, [END], Spellings.of([], labels), labels, [_Gap(0, 0, 0.0)], 0.0, 0.0)


def sentence_prior(grammar: Grammar, labels: Labels, owner: str) -> Prior:
    """Only the grammar's sentences. Its free text is spelt out. `owner` names it in messages."""
    spellings = Spellings.of([word for word in grammar.words if word != ANY_WORD], labels)
    if lost := [word for word in grammar.words if word != ANY_WORD and word not in spellings.index]:
        raise InputError(f"the labels cannot spell {lost[0]!r}, in {owner}; write it in the model's own letters")
    end = len(grammar.words)
    arcs = [
        own | {end: (0, final)} if final > -np.inf else own
        for own, final in zip(grammar.arcs, grammar.final, strict=True)
    ]
    free = grammar.words.index(ANY_WORD) if ANY_WORD in grammar.words else -1
    gaps = [_Gap(state, own[free][0], own[free][1] + _FREE_WORD) for state, own in enumerate(arcs) if free in own]
    return _with_gaps(_automaton(arcs, end), [*grammar.words, END], spellings, labels, gaps, 0.0, 0.0)


def _automaton(arcs: Sequence[dict[int, tuple[int, float]]], end_word: int) -> Automaton:
    """One with no back-off, from each state's {word: (next state, log probability)}."""
    word, target, log_prob = zip(*((word, *own[word]) for own in arcs for word in sorted(own)), strict=True)
    return Automaton(
        first_arc=offsets([len(own) for own in arcs]),
        backoff_state=np.full(len(arcs), NO_STATE, np.int32),
        backoff_weight=np.zeros(len(arcs), np.float32),
        word=np.array(word, np.int32),
        log_prob=np.array(log_prob, np.float32),
        next_state=np.array(target, np.int32),
        start=0,
        end_word=end_word,
    )


def _with_gaps(
    automaton: Automaton,
    words: Sequence[str],
    spellings: Spellings,
    labels: Labels,
    gaps: Sequence[_Gap],
    letter: float,
    word_penalty: float,
) -> Prior:
    """The fragments follow the `words`, and each of the `gaps`, which are in order of source, gets a new state."""
    fragments = spellings.words[spellings.first_fragment :]
    number = len(words) + np.arange(len(fragments))
    ends = np.repeat([False, True], len(spellings.pieces))
    letters = np.tile([len(piece) for piece in spellings.pieces], 2)
    marked = np.array([fragment.startswith(labels.mark) for fragment in fragments])
    first = marked & ~(ends & (letters == 0))
    later = ~marked if labels.mark else marked
    log_prob = letter * letters + word_penalty * ~ends  # The search charges each fragment as a word.
    states = len(automaton.backoff_state)
    entering = []
    inside = []
    for state, gap in enumerate(gaps, states):
        target = np.where(ends, gap.target, state)
        entering.append(
            np.column_stack([np.full(len(number), gap.source), number, log_prob + gap.log_prob, target])[first]
        )
        inside.append(np.column_stack([np.full(len(number), state), number, log_prob, target])[later])
    source, word, weight, target = np.vstack([np.zeros((0, 4)), *entering, *inside]).T
    source = source.astype(int)
    places = automaton.first_arc[np.minimum(source + 1, states)]
    sizes = np.pad(np.diff(automaton.first_arc), (0, len(gaps))) + np.bincount(source, minlength=states + len(gaps))
    extended = automaton._replace(
        first_arc=offsets(sizes),
        backoff_state=np.pad(automaton.backoff_state, (0, len(gaps)), constant_values=NO_STATE),
        backoff_weight=np.pad(automaton.backoff_weight, (0, len(gaps))),
        word=np.insert(automaton.word, places, word),
        log_prob=np.insert(automaton.log_prob, places, weight),
        next_state=np.insert(automaton.next_state, places, target),
    )
    return Prior(extended, [*words, *fragments], spellings, has_garbage=False)
