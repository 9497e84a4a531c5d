"""Sorted n-grams in flat arrays: the structure under counting, models and their files."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lm.arrays import offsets
from lm.automaton import NO_STATE, Automaton, step
from lm.errors import InputError
from lm.jit import kernel

MISSING = -1
MAX_ORDER = 32
LOG_10 = float(np.log(10))

_LEAST_LEFT_OVER = 1e-7  # the precision of a float32 weight


class Level(NamedTuple):
    """The n-grams of one order, sorted by their context and then by their last word.

    Contexts are the n-grams of the level below; the unigrams, one for every word, share the one empty context.
    """

    first: np.ndarray  # int32 (contexts + 1); context `c` is followed by n-grams `first[c]:first[c + 1]`
    word: np.ndarray  # int32 (n-grams); the last word
    log_prob: np.ndarray  # float32 (n-grams); natural logarithm
    backoff: np.ndarray  # float32 (n-grams), but empty at the top order; natural logarithm


def contexts(first: np.ndarray) -> np.ndarray:
    """The context of each n-gram in a level."""
    return np.repeat(np.arange(len(first) - 1, dtype=np.int32), np.diff(first))


def find(first: np.ndarray, word: np.ndarray, context: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The place in a level of each pair of `context` and `wanted` word, or MISSING. A context may be MISSING too."""
    found = context.astype(np.int32)
    _find(first, word, found, np.ascontiguousarray(wanted, np.int32))
    return found


@kernel
def _find(first: np.ndarray, word: np.ndarray, found: np.ndarray, wanted: np.ndarray) -> None:
    for i in range(len(found)):
        if found[i] != MISSING:
            low, end = first[found[i]], first[found[i] + 1]
            size = end - low
            while size > 1:
                half = size >> 1
                low += half if word[low + half] <= wanted[i] else 0
                size -= half
            found[i] = low if low < end and word[low] == wanted[i] else MISSING


def locate(levels: Sequence[Level], ngrams: np.ndarray) -> np.ndarray:
    """The place of each row of `ngrams` (rows x order, word ids) in the level of that order, or MISSING."""
    found = ngrams[:, 0]
    for column in range(1, ngrams.shape[1]):
        found = find(levels[column].first, levels[column].word, found, ngrams[:, column])
    return found


def spell_out(levels: Sequence[Level], places: np.ndarray) -> np.ndarray:
    """The word ids (rows x order) of the n-grams at `places` in the last of `levels`."""
    ngrams = np.empty((len(places), len(levels)), np.int32)
    for column in reversed(range(len(levels))):
        ngrams[:, column] = levels[column].word[places]
        places = np.searchsorted(levels[column].first, places.astype(np.int32), side="right") - 1
    return ngrams


def suffixes(levels: Sequence[Level]) -> list[np.ndarray]:
    """For each level, the place one order down of each n-gram without its first word."""
    found = [np.zeros(len(levels[0].word), np.int32)]
    for below, level in itertools.pairwise(levels):
        found.append(find(below.first, below.word, np.repeat(found[-1], np.diff(level.first)), level.word))
        if (found[-1] == MISSING).any():
            raise InputError("the model lists an n-gram but not its suffix; write it as an ARPA file and read that")
    return found


def context_sums(first: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each context, the sum of `values` over its n-grams."""
    sums = np.zeros(len(first) - 1)
    _context_sums(first, np.asarray(values, np.float64), sums)
    return sums


@kernel
def _context_sums(first: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for context in range(len(sums)):
        for i in range(first[context], first[context + 1]):
            sums[context] += values[i]


def left_over(first: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """For each context, what its n-grams leave of a total probability of one. Never zero, so that it can divide."""
    return np.maximum(1 - context_sums(first, probability), _LEAST_LEFT_OVER)


def normalised(
    levels: Sequence[Level], probabilities: Sequence[np.ndarray], suffix: Sequence[np.ndarray]
) -> tuple[Level, ...]:
    """The same n-grams with these probabilities, and the back-off weights that make every context sum to one."""
    backoffs = [
        np.log(left_over(level.first, own) / left_over(level.first, lower[places]))
        for level, own, lower, places in zip(levels[1:], probabilities[1:], probabilities, suffix[1:], strict=False)
    ]
    with np.errstate(divide="ignore"):
        return tuple(
            Level(level.first, level.word, np.log(probability).astype(np.float32), backoff.astype(np.float32))
            for level, probability, backoff in zip(levels, probabilities, [*backoffs, np.empty(0)], strict=True)
        )


def to_automaton(levels: Sequence[Level], start_word: int, end_word: int) -> Automaton:
    """Every n-gram becomes an arc. Those that can matter to a later word also become states, shortest first."""
    word = _joined([level.word for level in levels])
    next_state = np.full(len(word), NO_STATE, np.int32)
    first_arcs, weights = [np.zeros(1, np.int32)], [np.zeros(1, np.float32)]
    arc_count, state_count = 0, 1
    for level, above in zip(levels, levels[1:], strict=False):
        states = np.flatnonzero((above.first[1:] > above.first[:-1]) | (level.backoff != 0))
        next_state[arc_count:][states] = np.arange(state_count, state_count + len(states), dtype=np.int32)
        arc_count, state_count = arc_count + len(level.word), state_count + len(states)
        first_arcs.append(above.first[states] + arc_count)
        weights.append(level.backoff[states])
    automaton = Automaton(
        first_arc=np.concatenate([*first_arcs, np.array([len(word)], np.int32)]),
        backoff_state=np.zeros(state_count, np.int32),
        backoff_weight=np.concatenate(weights),
        word=word,
        log_prob=_joined([level.log_prob for level in levels]),
        next_state=next_state,
        start=max(int(next_state[start_word]), 0),
        end_word=end_word,
    )
    automaton.backoff_state[0] = NO_STATE
    _link_backoff_states(automaton, state_count - len(weights[-1]))
    return automaton


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """End to end, with no copy if they are the parts of one array already."""
    whole = parts[0].base
    if isinstance(whole, np.ndarray) and whole.ndim == 1 and len(whole) == sum(map(len, parts)):
        originals = np.split(whole, np.cumsum([len(part) for part in parts[:-1]]))
        if all(part.ctypes.data == own.ctypes.data for part, own in zip(parts, originals, strict=True)):
            return whole
    return np.concatenate(parts)


def to_levels(automaton: Automaton, sizes: Sequence[int]) -> tuple[Level, ...]:
    """The inverse of `to_automaton`, given the number of n-grams of each order."""
    columns = (
        np.split(array, np.cumsum(sizes[:-1])) for array in (automaton.word, automaton.log_prob, automaton.next_state)
    )
    # The extra element is the one that NO_STATE selects.
    arcs, weights = (
        np.append(np.diff(automaton.first_arc), np.int32(0)),
        np.append(automaton.backoff_weight, np.float32(0)),
    )
    levels, first = list[Level](), offsets(sizes[:1])
    for word, log_prob, state in zip(*columns, strict=True):
        state = state if len(levels) + 1 < len(sizes) else state[:0]
        levels.append(Level(first, word, log_prob, weights[state]))
        first = offsets(arcs[state])
    return tuple(levels)


@kernel
def _link_backoff_states(automaton: Automaton, inner_states: int) -> None:
    """Point each state at its longest suffix that is a state, as Aho and Corasick find their failure links."""
    for state in range(1, inner_states):
        shorter = automaton.backoff_state[state]
        for arc in range(automaton.first_arc[state], automaton.first_arc[state + 1]):
            target, word = automaton.next_state[arc], automaton.word[arc]
            if target == NO_STATE:
                continue
            if shorter == 0:  # The usual case needs no search, since the empty context has every word.
                automaton.backoff_state[target] = max(automaton.next_state[word], 0)
            else:
                automaton.backoff_state[target] = step(automaton, shorter, word)[1]
