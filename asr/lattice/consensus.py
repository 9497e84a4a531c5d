"""Confusion networks and minimum-risk decoding (Xu, Povey, Mangu and Zhu, 2011).

The best path is the likeliest to be wholly right, but word error rate counts words. Here the whole lattice is
aligned with a guess, which sorts its words into slots; each slot's likeliest word is the next guess, and the
expected number of errors falls until the guess stays the same.
"""

import math
from typing import NamedTuple

import numpy as np

from asr.lattice.determinise import determinise
from asr.lattice.graph import NO_WORD, Lattice
from lm.jit import kernel

_MOST_ROUNDS = 10
_SUBSTITUTE, _INSERT, _DELETE = range(3)
_INSERTION_COST = 1.00001  # so that a word takes an empty slot if there is one


class Choice(NamedTuple):
    """A word that may fill a slot. Its times and language-model score are those of its likeliest arc."""

    word: str | None  # None: nothing was said here
    probability: float
    start: float
    end: float
    lm: float


class _Tables(NamedTuple):
    """Column q stands for the first q slots of the guess."""

    cost: np.ndarray  # (nodes, slots + 1): the expected edit distance of the paths up to a node
    mass: np.ndarray  # (nodes, slots + 1): the probability that the alignment passes through there
    moves: np.ndarray  # int8 (arcs, slots + 1)
    share: np.ndarray  # (arcs, slots + 1): the probability that an arc fills slot q - 1
    row: np.ndarray  # (slots + 1)


def confusion_network(lattice: Lattice, beam: float = math.inf) -> list[list[Choice]]:
    """Slots in order of time, each with its choices, likeliest first. Those make up the minimum-risk transcript."""
    if len(lattice.arcs) == 0:
        return []
    # Otherwise a word sequence would count once for each way of timing it.
    distinct = determinise(lattice, beam)
    arcs, forward, guess = distinct.arcs, distinct.forward_backward()[0], distinct.best_path()["word"]
    arriving = np.exp(forward[arcs["source"]] + distinct.scores - forward[arcs["target"]])
    for _ in range(_MOST_ROUNDS):
        spaced = np.full(2 * np.count_nonzero(guess) + 1, NO_WORD, np.int32)  # Empty slots let words be added.
        spaced[1::2] = guess[guess != NO_WORD]
        slots = _fill_slots(distinct, arriving, spaced)
        guess = np.array([slot[0][1] for slot in slots], np.int32)
        if np.array_equal(guess, spaced):
            break
    times, ends = lattice.times.tolist(), distinct.times[arcs["target"]].tolist()
    best_last = lattice.arcs[np.argsort(-lattice.slack(), kind="stable")].tolist()
    original = {(word, times[target]): (times[source], times[target], lm) for source, target, word, _, lm in best_last}

    def choice(share: float, word: int, arc: int) -> Choice:
        details = original[arcs["word"][arc], ends[arc]]
        return Choice(None if word == NO_WORD else lattice.words[word], min(share, 1), *details)

    return [[choice(*entry) for entry in slot] for slot in slots if len(slot) > 1 or slot[0][1] != NO_WORD]


def _fill_slots(lattice: Lattice, arriving: np.ndarray, guess: np.ndarray) -> list[list[tuple[float, int, int]]]:
    """For each slot of the guess, (probability, word, likeliest arc) of what the lattice aligns with it."""
    nodes, arcs = (len(lattice.times), len(guess) + 1), (len(lattice.arcs), len(guess) + 1)
    tables = _Tables(
        np.zeros(nodes), np.zeros(nodes), np.zeros(arcs, np.int8), np.zeros(arcs, np.float32), np.zeros(nodes[1])
    )
    _align_forwards(lattice.arcs, arriving, guess, tables)
    _share_backwards(lattice.arcs, arriving, tables)
    arc, column = np.nonzero(tables.share > 1e-6)
    share, word = tables.share[arc, column], lattice.arcs["word"][arc]
    order = np.argsort(-share, kind="stable")
    keys, likeliest, group = np.unique((column << 32 | word)[order], return_index=True, return_inverse=True)
    slots: list[list[tuple[float, int, int]]] = [[] for _ in guess]
    for key, total, best in zip(
        keys.tolist(), np.bincount(group, share[order]).tolist(), arc[order[likeliest]].tolist(), strict=True
    ):
        if (number := key & 0xFFFFFFFF) != NO_WORD:
            slots[(key >> 32) - 1].append((total, number, best))
    for slot in slots:
        if (rest := 1 - sum(total for total, _, _ in slot)) > 1e-4:
            slot.append((rest, NO_WORD, max(slot)[2] if slot else 0))
        slot.sort(reverse=True)
    return slots


@kernel
def _align_forwards(arcs: np.ndarray, arriving: np.ndarray, guess: np.ndarray, tables: _Tables) -> None:
    """Edit distance along every arc, averaged at each node over the arcs that arrive there."""
    cost, row = tables.cost, tables.row
    for q in range(len(guess)):
        cost[0, q + 1] = cost[0, q] + (guess[q] != NO_WORD)
    for i in range(len(arcs)):
        before, word = cost[arcs[i].source], arcs[i].word
        insertion = _INSERTION_COST if word != NO_WORD else 0.0
        row[0], tables.moves[i, 0] = before[0] + insertion, _INSERT
        for q in range(1, len(row)):
            best, move = before[q - 1] + (guess[q - 1] != word), _SUBSTITUTE
            if before[q] + insertion < best:
                best, move = before[q] + insertion, _INSERT
            if row[q - 1] + (guess[q - 1] != NO_WORD) < best:
                best, move = row[q - 1] + (guess[q - 1] != NO_WORD), _DELETE
            row[q], tables.moves[i, q] = best, move
        after = cost[arcs[i].target]
        for q in range(len(row)):
            after[q] += arriving[i] * row[q]


@kernel
def _share_backwards(arcs: np.ndarray, arriving: np.ndarray, tables: _Tables) -> None:
    """Send all the probability back from the end, along the moves that were chosen."""
    mass, last = tables.mass, len(tables.row) - 1
    mass[len(mass) - 1, last] = 1
    for i in range(len(arcs) - 1, -1, -1):
        before, after, carried = mass[arcs[i].source], mass[arcs[i].target], 0.0
        for q in range(last, -1, -1):
            here, carried = carried + arriving[i] * after[q], 0.0
            if here == 0:
                continue
            if tables.moves[i, q] == _DELETE:
                carried = here
            elif tables.moves[i, q] == _INSERT:
                before[q] += here
            else:
                before[q - 1] += here
                tables.share[i, q] = here
