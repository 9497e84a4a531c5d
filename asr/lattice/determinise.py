"""The smallest lattice with one path for each word sequence: weighted determinisation, then minimisation."""

import collections
import heapq
import math
from typing import NamedTuple

import numpy as np

from asr.lattice.graph import ARC, NO_WORD, Lattice

_MOST_NODES_PER_ARC = 2
_DIGITS = 3  # Scores that agree this far count as equal.


class _Score(NamedTuple):
    total: float
    lm: float

    def plus(self, other: "_Score", sign: int = 1) -> "_Score":
        return _Score(self.total + sign * other.total, self.lm + sign * other.lm)

    def rounded(self) -> tuple[float, float]:
        return round(self.total, _DIGITS), round(self.lm, _DIGITS)


_Subset = dict[int, _Score]  # the old nodes that a new one stands for, each with the score that it is still owed


def determinise(lattice: Lattice, beam: float = math.inf) -> Lattice:
    """No two arcs from a node have the same word, and each word sequence within `beam` keeps its best path's score.

    Pauses disappear, and a node has the time of the best path to it. Arcs with no word lead to the last node.
    The result can be exponentially large, and then the beam is narrowed until it is not.
    """
    if len(lattice.arcs) == 0:
        return lattice
    onward = lattice.forward_backward(viterbi=True)[1].tolist() + [0.0]  # The extra node comes after the ending.
    leaving = _arcs_past_pauses(lattice)
    end, floor = len(lattice.times) - 1, onward[0] - beam - 1e-6
    subsets: list[_Subset] = [{0: _Score(0, 0)}]
    numbers, arcs, waiting, expanded = {_identity(subsets[0]): 0}, [], [(-onward[0], 0, 0.0)], set()
    while waiting:
        urgency, number, reached = heapq.heappop(waiting)
        if number in expanded or -urgency < floor:
            continue
        expanded.add(number)
        if len(expanded) > 100 + _MOST_NODES_PER_ARC * len(lattice.arcs) and -urgency > floor + 2e-6:
            floor = min(-urgency, onward[0]) - 1e-6
        for word, subset in _successors(subsets[number], leaving).items():
            promise = reached + max(score.total + onward[node] for node, score in subset.items())
            if promise >= floor:
                paid = max(subset.values())
                subset = {node: score.plus(paid, -1) for node, score in subset.items()}
                if (target := numbers.setdefault(_identity(subset), len(subsets))) == len(subsets):
                    subsets.append(subset)
                arcs.append((number, target, word, paid.total - paid.lm, paid.lm))
                heapq.heappush(waiting, (-promise, target, reached + paid.total))
    # Every arc raises the earliest old node of a subset, so that gives a topological order.
    order = sorted(range(len(subsets)), key=lambda number: min(subsets[number]))
    times = [
        lattice.times[min(end, max(subset, key=lambda node: subset[node].total + onward[node]))] for subset in subsets
    ]
    return _renumbered(lattice, np.array(times), arcs, order).prune(min(onward[0] - floor, 1e30))


def minimise(lattice: Lattice) -> Lattice:
    """Merge the nodes of a determinised lattice that have the same futures. Scores move towards the start."""
    if len(lattice.arcs) == 0:
        return lattice
    leaving, end = _leaving(lattice), len(lattice.times) - 1
    future, twin, arcs = {end: _Score(0, 0)}, {end: end}, []
    signatures: dict[frozenset[object], int] = {}
    for node in reversed(range(end)):
        whole = [(word, twin[target], score.plus(future[target])) for word, target, score in leaving[node]]
        future[node] = max(score for _, _, score in whole) if node else _Score(0, 0)
        pushed = [(word, target, score.plus(future[node], -1)) for word, target, score in whole]
        signature = frozenset((word, target, score.rounded()) for word, target, score in pushed)
        twin[node] = signatures.setdefault(signature, node)
        if twin[node] == node:
            arcs += [(node, target, word, score.total - score.lm, score.lm) for word, target, score in pushed]
    return Lattice.trimmed(lattice.words, lattice.times, np.array(arcs, ARC))


def _leaving(lattice: Lattice) -> list[list[tuple[int, int, _Score]]]:
    leaving: list[list[tuple[int, int, _Score]]] = [[] for _ in lattice.times]
    for source, target, word, acoustic, lm in lattice.arcs.tolist():
        leaving[source].append((word, target, _Score(acoustic + lm, lm)))
    return leaving


def _arcs_past_pauses(lattice: Lattice) -> list[dict[tuple[int, int], _Score]]:
    """For each node, the best score of each (word, target) that it reaches through pauses. Ending is a word too."""
    end = len(lattice.times) - 1
    reach: list[dict[tuple[int, int], _Score]] = [{} for _ in range(end + 2)]
    reach[end] = {(NO_WORD, end + 1): _Score(0, 0)}
    for node, arcs in reversed(list(enumerate(_leaving(lattice)))):
        for word, target, score in arcs:
            for key, rest in reach[target].items() if word == NO_WORD else [((word, target), _Score(0, 0))]:
                reach[node][key] = max(score.plus(rest), reach[node].get(key, _Score(-math.inf, 0)))
    return reach


def _successors(subset: _Subset, leaving: list[dict[tuple[int, int], _Score]]) -> dict[int, _Subset]:
    by_word: dict[int, _Subset] = collections.defaultdict(dict)
    for node, owed in subset.items():
        for (word, target), score in leaving[node].items():
            by_word[word][target] = max(owed.plus(score), by_word[word].get(target, _Score(-math.inf, 0)))
    return by_word


def _identity(subset: _Subset) -> frozenset[object]:
    return frozenset((node, score.rounded()) for node, score in subset.items())


def _renumbered(
    old: Lattice, times: np.ndarray, rows: list[tuple[int, int, int, float, float]], order: list[int]
) -> Lattice:
    arcs, number = np.array(rows, ARC), np.argsort(order)
    arcs["source"], arcs["target"] = number[arcs["source"]], number[arcs["target"]]
    return Lattice.trimmed(old.words, times[order], arcs)
