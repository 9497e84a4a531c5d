"""A grammar as the search's prior.

Besides its own words, every state allows a hesitation and the start of a word that could come next, neither of which
moves it on. Backing off takes back the latest words, which gives repeats, corrections and restarts, and after a whole
sentence the next command. Free text is the noise phone.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from asr.acoustic.g2p import guess, missing_words, report_guesses
from asr.acoustic.vocabulary import FILLERS, NOISE, Vocabulary
from asr.decoding.job import Prior
from asr.model import Model
from lexicon import Lexicon, Pronunciation
from lm.arrays import offsets
from lm.automaton import NO_STATE, Automaton
from lm.errors import InputError
from lm.grammar import HESITATIONS, Grammar
from lm.grammar.rules import ANY_WORD
from lm.text import END

GARBAGE = FILLERS[NOISE]
HESITATION = "<um>"
CUT_OFF = "<cut>"
_LONGEST_FRAGMENT = 6  # phones
_GUESSES = 3
# The log probability of any kind of stumble, and of each further word that one takes back.
STUMBLE = -5.0
_FURTHER = -0.2
_INTRUSION = -4.0  # A lenient one, which lets the search show a common word that it is not quite sure of.
_COMMON_WORDS = 150


def grammar_prior(grammar: Grammar, model: Model, common: Sequence[str] = ()) -> Prior:
    """The prior's words are the grammar's, then a fragment of each, a hesitation, the end, and some `common` ones.

    Each of the grammar's states comes twice. A path is always in the second. It backs off through the first ones,
    which have only the grammar's words, so that it pays for a stumble once however much it takes back.
    """
    count = len(grammar.words)
    states = len(grammar.arcs)
    spelt = [GARBAGE if word == ANY_WORD else word for word in grammar.words]
    words = (*spelt, *(word + CUT_OFF for word in spelt), HESITATION, END, *common)
    rows = [(state, word, *arc) for state, own in enumerate(grammar.arcs) for word, arc in own.items()]
    source, word, target, log_prob = np.array(rows, float).reshape(-1, 4).T
    parent = np.full(states, NO_STATE, np.int32)
    onward = np.flatnonzero(source < target)[::-1]  # States are numbered breadth first, so the earliest source stays.
    parent[target[onward].astype(int)] = source[onward]
    every = states + np.arange(states)
    final = np.flatnonzero(np.isfinite(grammar.final))
    further = parent.copy()
    further[parent[final][parent[final] > 0]] = 0  # After a whole sentence, more than its last word means the next one.
    kinds = [
        (source, word, states + target, log_prob),
        (states + source, word, states + target, log_prob),
        (states + source, word + count, states + source, log_prob + STUMBLE),
        (every, np.full(states, 2 * count), every, np.full(states, STUMBLE)),
        (every[final], np.full(len(final), 2 * count + 1), every[final], np.take(grammar.final, final)),
    ]
    source, word, target, log_prob = map(np.concatenate, zip(*kinds, strict=True))
    order = np.lexsort((word, source))
    automaton = Automaton(
        first_arc=offsets(np.bincount(source.astype(int))),
        backoff_state=np.concatenate([further, parent]),
        backoff_weight=np.repeat(np.array([_FURTHER, STUMBLE], np.float32), states),
        word=word[order].astype(np.int32),
        log_prob=log_prob[order].astype(np.float32),
        next_state=target[order].astype(np.int32),
        start=states,
        end_word=2 * count + 1,
    )
    return Prior(
        automaton, words, Vocabulary.from_lexicon(_lexicon(grammar, model, common), model.vocabulary.phone_names)
    )


def common_words(language: Prior) -> list[str]:
    """The likeliest, but for those of one phone, which any breath may sound like."""
    unigrams = language.automaton.log_prob[: len(language.words)]
    count = min(_COMMON_WORDS, len(unigrams))
    likeliest = [language.words[word] for word in np.argpartition(-unigrams, count - 1)[:count].tolist()]
    lexicon = language.vocabulary.restricted_to(likeliest).to_lexicon()
    return [word for word, ways in lexicon.items() if len(ways[0].phones) > 1 and not word.startswith("<")]


def with_intrusions(prior: Prior, words: Sequence[int]) -> Automaton:
    """Just one sequence of a `grammar_prior`'s words, before or after any of which a common word may intrude."""
    end = prior.automaton.end_word
    common = np.arange(end + 1, len(prior.words))
    states = np.arange(len(words) + 1)
    word = np.column_stack([[*words, end], np.tile(common, (len(states), 1))])
    is_text = np.array([False, *(prior.words[each] == GARBAGE for each in words), False])
    intrusion = np.where(
        is_text[:-1] | is_text[1:], -np.inf, _INTRUSION
    )  # Beside free text, a word is just more of it.
    return Automaton(
        first_arc=offsets(np.full(len(states), word.shape[1])),
        backoff_state=np.full(len(states), NO_STATE, np.int32),
        backoff_weight=np.zeros(len(states), np.float32),
        word=word.ravel().astype(np.int32),
        log_prob=np.where(word <= end, 0, intrusion[:, None]).ravel().astype(np.float32),
        next_state=(states[:, None] + (word < end)).ravel().astype(np.int32),
        start=0,
        end_word=end,
    )


def sentences_meant(grammar: Grammar, words: Sequence[int]) -> list[list[int]]:
    """For each sentence in some of the grammar's words, the places of those that were not taken back.

    There are none unless the words end with a whole sentence. A word is taken back only by saying it again, or another
    for the same slot: otherwise "never" would be lost from "never unlock the door" as the start of "never mind".
    """
    sentences: list[list[int]] = []
    places: list[int] = []
    states = [0]
    for place, word in enumerate(words):
        is_whole = bool(places) and grammar.final[states[-1]] > -math.inf
        depths = [0, len(places) - 1, len(places)] if is_whole else range(len(states))
        fitting = [depth for depth in depths if word in grammar.arcs[states[depth]]]
        if not fitting:
            return []
        depth = fitting[-1]
        following = grammar.arcs[states[depth]][word][0]
        if depth == 0 and is_whole:
            sentences.append(places)
        elif depth < len(places) and following != states[depth + 1]:
            return []
        places = [*places[:depth], place]
        states = [*states[: depth + 1], following]
    if not places or grammar.final[states[-1]] == -math.inf:
        return []
    said = [[words[place] for place in each] for each in [*sentences, places]]
    # A sentence with which a longer one then begins was a false start.
    starts = [len(one) < len(next_) and next_[: len(one)] == one for one, next_ in itertools.pairwise(said)]
    return [each for each, is_start in zip(sentences, starts, strict=True) if not is_start] + [places]


def _lexicon(grammar: Grammar, model: Model, common: Sequence[str]) -> Lexicon:
    """How the grammar's words, their fragments and a hesitation are said."""
    words = [word for word in grammar.words if word != ANY_WORD]
    if filler := next((word for word in FILLERS if word in words), None):
        raise InputError(f"the grammar's {filler} cannot be matched; remove it, since pauses and noise need no mark")
    known = model.vocabulary.restricted_to([*words, *common, *HESITATIONS * model.is_english]).to_lexicon()
    given = {
        word: [Pronunciation(phones, origin=origin) for phones, origin in ways]
        for word, ways in grammar.pronunciations.items()
    }
    entries = dict(known) | dict(Lexicon(given).restricted_to_phones(model.phones))
    if missing := missing_words(words, entries):
        entries |= guess(missing, model.letter_to_sound, model.phones, _GUESSES)
        if lost := [word for word in missing if word not in entries]:
            raise InputError(
                f"cannot guess how the grammar's {lost[0]!r} is said; spell it in letters, or add its phones"
            )
        report_guesses(missing, entries, "the grammar")
    for word in entries.keys() & set(words):
        phones = entries[word][0].phones
        entries[word + CUT_OFF] = tuple(
            Pronunciation(phones[:n]) for n in range(1, min(len(phones), _LONGEST_FRAGMENT + 1))
        )
    entries[HESITATION] = tuple(way for word in HESITATIONS * model.is_english for way in known.get(word, ()))
    return Lexicon(entries)
