"""A grammar as the search's prior.

Besides its own words, every state allows a hesitation, the start of a word that could come next, and garbage, none of
which moves it on. Backing off takes back the latest word, which gives repeats, corrections and restarts. And a path
may stop anywhere, at a price, so that speech outside the grammar is not forced into a sentence.
"""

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
from lm.text import END

GARBAGE = FILLERS[NOISE]
HESITATION = "<um>"
CUT_OFF = "<cut>"
_LONGEST_FRAGMENT = 6  # phones
_GUESSES = 3
# Log probabilities.
_GARBAGE = -5.0
_HESITATION = -4.0
_FRAGMENT = -7.0
_UNFINISHED = -4.0
_TAKING_BACK = {"gmm": -6.0, "hybrid": -2.5}  # It must cost less than a word gains on the scorer's garbage.


def grammar_prior(grammar: Grammar, model: Model, scorer: str) -> Prior:
    """The grammar's own arcs, and in each state one for each fragment, for garbage, a hesitation and the end.

    The prior's words are the grammar's, then a fragment of each, and then those three.
    """
    count = len(grammar.words)
    states = len(grammar.arcs)
    words = (*grammar.words, *(word + CUT_OFF for word in grammar.words), GARBAGE, HESITATION, END)
    rows = [(state, word, *arc) for state, own in enumerate(grammar.arcs) for word, arc in own.items()]
    source, word, target, log_prob = np.array(rows, float).reshape(-1, 4).T
    parent = np.full(states, NO_STATE, np.int32)
    every = np.arange(states)
    onward = np.flatnonzero(source < target)[::-1]  # States are numbered breadth first, so the earliest source stays.
    parent[target[onward].astype(int)] = source[onward]
    stopping = np.where(np.isfinite(grammar.final), grammar.final, _UNFINISHED)
    kinds = [(source, word, target, log_prob), (source, word + count, source, log_prob + _FRAGMENT)]
    for number, weight in enumerate(np.broadcast_arrays(_GARBAGE, _HESITATION, stopping), 2 * count):
        kinds.append((every, np.full(states, number), every, weight))
    source, word, target, log_prob = map(np.concatenate, zip(*kinds, strict=True))
    order = np.lexsort((word, source))
    automaton = Automaton(
        first_arc=offsets(np.bincount(source.astype(int))),
        backoff_state=parent,
        backoff_weight=np.full(states, _TAKING_BACK[scorer], np.float32),
        word=word[order].astype(np.int32),
        log_prob=log_prob[order].astype(np.float32),
        next_state=target[order].astype(np.int32),
        start=0,
        end_word=len(words) - 1,
    )
    return Prior(automaton, words, Vocabulary.from_lexicon(_lexicon(grammar, model), model.vocabulary.phone_names))


def meant(grammar: Grammar, words: Sequence[int]) -> list[int] | None:
    """The places of those of the grammar's words that were not taken back, or None if they make no sentence."""
    places = list[int]()
    states = [0]
    for place, word in enumerate(words):
        while states and word not in grammar.arcs[states[-1]]:
            states.pop()
            del places[-1:]
        if not states:
            return None
        places.append(place)
        states.append(grammar.arcs[states[-1]][word][0])
    return places if places and grammar.final[states[-1]] > -math.inf else None


def _lexicon(grammar: Grammar, model: Model) -> Lexicon:
    """How the grammar's words, their fragments and a hesitation are said."""
    words = grammar.words
    if filler := next((word for word in FILLERS if word in words), None):
        raise InputError(f"the grammar's {filler} cannot be matched; remove it, since pauses and noise need no mark")
    known = model.vocabulary.restricted_to([*words, *HESITATIONS * model.is_english]).to_lexicon()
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
    for word in entries.keys() & words:
        phones = entries[word][0].phones
        entries[word + CUT_OFF] = tuple(
            Pronunciation(phones[:n]) for n in range(1, min(len(phones), _LONGEST_FRAGMENT + 1))
        )
    entries[HESITATION] = tuple(way for word in HESITATIONS * model.is_english for way in known.get(word, ()))
    return Lexicon(entries)
