"""Minimum Bayes risk (MBR) decoding, and confusion networks (Xu, Povey, Mangu and Zhu, 2011).

The best path is the likeliest to be wholly right, but word error rate counts words. MBR seeks

    argmin over hypotheses h of  sum over paths p of P(p | audio) * edit_distance(p, h)

The whole lattice is aligned with a hypothesis, which sorts its words into slots: a confusion network, or "sausage".
Each slot's likeliest word makes the next hypothesis, and the expected errors fall until that stays the same.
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


class _Entry(NamedTuple):
    """A word in a slot."""

    probability: float
    word: int
    arc: int  # the likeliest that puts it there


class _Tables(NamedTuple):
    """Column q stands for the first q slots of the hypothesis."""

    cost: np.ndarray  # (nodes, slots + 1): the expected edit distance of the paths up to a node
    mass: np.ndarray  # (nodes, slots + 1): the probability that the alignment passes through there
    moves: np.ndarray  # int8 (arcs, slots + 1)
    share: np.ndarray  # (arcs, slots + 1): the probability that an arc fills slot q - 1
    row: np.ndarray  # (slots + 1)


def confusion_network(lattice: Lattice, beam: float = math.inf) -> list[list[Choice]]:
    """Slots in order of time, each with its choices, likeliest first. The first choices are the MBR transcript."""
    if len(lattice.arcs) == 0:
        return []
    # Otherwise a word sequence would count once for each way of timing it.
    distinct = determinise(lattice, beam)
    arcs = distinct.arcs
    forward = distinct.forward_backward()[0]
    hypothesis = distinct.best_path()["word"]
    # Of the paths that reach each arc's target, the share that come by that arc.
    arriving = np.exp(forward[arcs["source"]] + distinct.scores - forward[arcs["target"]])
    for _ in range(_MOST_ROUNDS):
        spaced = np.full(2 * np.count_nonzero(hypothesis) + 1, NO_WORD, np.int32)  # Empty slots let words be added.
        spaced[1::2] = hypothesis[hypothesis != NO_WORD]
        slots = _fill_slots(distinct, arriving, spaced)
        hypothesis = np.array([slot[0].word for slot in slots], np.int32)
        if np.array_equal(hypothesis, spaced):
            break
    times = lattice.times.tolist()
    ends = distinct.times[arcs["target"]].tolist()
    # Determinising lost the words' own times, so each takes those of the best old arc that ends with it.
    # In the dictionary, that arc overwrites the worse ones.
    best_last = lattice.arcs[np.argsort(-lattice.slack(), kind="stable")].tolist()
    original = {(word, times[target]): (times[source], times[target], lm) for source, target, word, _, lm in best_last}

    def choice(share: float, word: int, arc: int) -> Choice:
        details = original[arcs["word"][arc], ends[arc]]
        return Choice(None if word == NO_WORD else lattice.words[word], min(share, 1), *details)

    return [[choice(*entry) for entry in slot] for slot in slots if len(slot) > 1 or slot[0].word != NO_WORD]


def _fill_slots(lattice: Lattice, arriving: np.ndarray, hypothesis: np.ndarray) -> list[list[_Entry]]:
    """For each slot of the hypothesis, what the lattice aligns with it, likeliest first."""
    columns = len(hypothesis) + 1
    tables = _Tables(
        cost=np.zeros((len(lattice.times), columns)),
        mass=np.zeros((len(lattice.times), columns)),
        moves=np.zeros((len(lattice.arcs), columns), np.int8),
        share=np.zeros((len(lattice.arcs), columns), np.float32),
        row=np.zeros(columns),
    )
    _align_forwards(lattice.arcs, arriving, hypothesis, tables)
    _share_backwards(lattice.arcs, arriving, tables)
    arc, column = np.nonzero(tables.share > 1e-6)
    order = np.argsort(-tables.share[arc, column], kind="stable")
    arc = arc[order]
    column = column[order]
    # Arcs that put the same word in the same slot add up, under one key for each (slot, word).
    word = lattice.arcs["word"][arc]
    _, likeliest, group = np.unique(column << 32 | word, return_index=True, return_inverse=True)
    totals = np.bincount(group, tables.share[arc, column])
    entries = map(_Entry, totals.tolist(), word[likeliest].tolist(), arc[likeliest].tolist())
    slots: list[list[_Entry]] = [[] for _ in hypothesis]
    for number, entry in zip(column[likeliest].tolist(), entries, strict=True):
        if entry.word != NO_WORD:
            slots[number - 1].append(entry)
    for slot in slots:
        if (rest := 1 - sum(entry.probability for entry in slot)) > 1e-4:
            slot.append(_Entry(rest, NO_WORD, max(slot).arc if slot else 0))
        slot.sort(reverse=True)
    return slots


@kernel
def _align_forwards(arcs: np.ndarray, arriving: np.ndarray, hypothesis: np.ndarray, tables: _Tables) -> None:
    """Edit distance along every arc, averaged at each node over the arcs that arrive there."""
    cost = tables.cost
    row = tables.row
    for q in range(len(hypothesis)):
        cost[0, q + 1] = cost[0, q] + (hypothesis[q] != NO_WORD)
    for i in range(len(arcs)):
        before = cost[arcs[i].source]
        word = arcs[i].word
        insertion = _INSERTION_COST if word != NO_WORD else 0.0
        row[0] = before[0] + insertion
        tables.moves[i, 0] = _INSERT
        for q in range(1, len(row)):
            best = before[q - 1] + (hypothesis[q - 1] != word)
            move = _SUBSTITUTE
            if before[q] + insertion < best:
                best = before[q] + insertion
                move = _INSERT
            if row[q - 1] + (hypothesis[q - 1] != NO_WORD) < best:
                best = row[q - 1] + (hypothesis[q - 1] != NO_WORD)
                move = _DELETE
            row[q] = best
            tables.moves[i, q] = move
        after = cost[arcs[i].target]
        for q in range(len(row)):
            after[q] += arriving[i] * row[q]


@kernel
def _share_backwards(arcs: np.ndarray, arriving: np.ndarray, tables: _Tables) -> None:
    """Send all the probability back from the end, along the moves that were chosen."""
    mass = tables.mass
    last = len(tables.row) - 1
    mass[len(mass) - 1, last] = 1
    for i in range(len(arcs) - 1, -1, -1):
        before = mass[arcs[i].source]
        after = mass[arcs[i].target]
        carried = 0.0
        for q in range(last, -1, -1):
            here = carried + arriving[i] * after[q]
            carried = 0.0
            if here == 0:
                continue
            if tables.moves[i, q] == _DELETE:
                carried = here
            elif tables.moves[i, q] == _INSERT:
                before[q] += here
            else:
                before[q - 1] += here
                tables.share[i, q] = here
