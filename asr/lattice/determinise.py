"""The smallest lattice with one path for each word sequence: weighted determinisation and minimisation (Mohri, 1997).

Determinisation is the subset construction. A new node stands for all the old nodes that one word sequence reaches,
each with its *residual*: what its path has scored beyond the new arcs so far. Subsets are expanded best first, so that
those outside the beam are never made.
"""

import collections
import heapq
import math

import numpy as np

from asr.lattice.graph import ARC, NO_WORD, Lattice

_MOST_NODES_PER_ARC = 2
_GRAIN = 1e-3  # Scores that agree this far count as equal.


_Score = tuple[float, float]  # the total, and the language model's part of it. Plain tuples are thrice as quick.
_FREE = (0.0, 0.0)
_IMPOSSIBLE = (-math.inf, 0.0)
_Subset = dict[int, _Score]  # the old nodes that a new one stands for, each with its residual


def determinise(lattice: Lattice, beam: float = math.inf) -> Lattice:
    """No two arcs from a node have the same word, and each word sequence within `beam` keeps its best path's score.

    Pauses disappear, and a node has the time of the best path to it. Arcs with no word lead to the last node.
    The result can be exponentially large, and then the beam is narrowed until it is not.
    """
    if len(lattice.arcs) == 0:
        return lattice
    onward = lattice.forward_backward(viterbi=True)[1].tolist() + [0.0]  # The extra node comes after the ending.
    leaving = _epsilon_closure(lattice)
    end = len(lattice.times) - 1
    threshold = onward[0] - beam - 1e-6
    subsets: list[_Subset] = [{0: _FREE}]
    numbers = {_identity(subsets[0]): 0}
    arcs = []
    waiting = [(-onward[0], 0, 0.0)]  # a heap of (minus the best whole path through it, subset, score so far)
    expanded = set()
    while waiting:
        negated_estimate, number, reached = heapq.heappop(waiting)
        if number in expanded or -negated_estimate < threshold:
            continue
        expanded.add(number)
        if len(expanded) > 100 + _MOST_NODES_PER_ARC * len(lattice.arcs) and -negated_estimate > threshold + 2e-6:
            # The result is growing too large, so the beam ends here.
            threshold = min(-negated_estimate, onward[0]) - 1e-6
        for word, subset in _successors(subsets[number], leaving).items():
            estimate = reached + max(total + onward[node] for node, (total, _) in subset.items())
            if estimate >= threshold:
                paid = total, lm = max(subset.values())
                subset = {node: _minus(score, paid) for node, score in subset.items()}
                if (target := numbers.setdefault(_identity(subset), len(subsets))) == len(subsets):
                    subsets.append(subset)
                arcs.append((number, target, word, total - lm, lm))
                heapq.heappush(waiting, (-estimate, target, reached + total))
    # Every arc raises the earliest old node of a subset, so that gives a topological order.
    order = sorted(range(len(subsets)), key=lambda number: min(subsets[number]))
    times = [
        lattice.times[min(end, max(subset, key=lambda node: subset[node][0] + onward[node]))] for subset in subsets
    ]
    return _renumbered(lattice, np.array(times), arcs, order).prune(min(onward[0] - threshold, 1e30))


def minimise(lattice: Lattice) -> Lattice:
    """Merge the nodes of a determinised lattice that have the same futures. Weights are pushed towards the start."""
    if len(lattice.arcs) == 0:
        return lattice
    leaving = _leaving(lattice)
    end = len(lattice.times) - 1
    future = {end: _FREE}
    twin = {end: end}
    arcs = []
    signatures: dict[frozenset[object], int] = {}
    for node in reversed(range(end)):
        whole = [(word, twin[target], _plus(score, future[target])) for word, target, score in leaving[node]]
        future[node] = max(score for _, _, score in whole) if node else _FREE
        pushed = [(word, target, _minus(score, future[node])) for word, target, score in whole]
        signature = frozenset((word, target, _rounded(score)) for word, target, score in pushed)
        twin[node] = signatures.setdefault(signature, node)
        if twin[node] == node:
            arcs += [(node, target, word, score[0] - score[1], score[1]) for word, target, score in pushed]
    return Lattice.trimmed(lattice.words, lattice.times, np.array(arcs, ARC))


def _plus(one: _Score, other: _Score) -> _Score:
    return one[0] + other[0], one[1] + other[1]


def _minus(one: _Score, other: _Score) -> _Score:
    return one[0] - other[0], one[1] - other[1]


def _rounded(score: _Score) -> tuple[int, int]:
    return round(score[0] / _GRAIN), round(score[1] / _GRAIN)


def _leaving(lattice: Lattice) -> list[list[tuple[int, int, _Score]]]:
    """For each node, the (word, target, score) of its arcs."""
    leaving: list[list[tuple[int, int, _Score]]] = [[] for _ in lattice.times]
    for source, target, word, acoustic, lm in lattice.arcs.tolist():
        leaving[source].append((word, target, (acoustic + lm, lm)))
    return leaving


def _epsilon_closure(lattice: Lattice) -> list[dict[tuple[int, int], _Score]]:
    """For each node, the best score of each (word, target) that it reaches through pauses. Ending is a word too."""
    end = len(lattice.times) - 1
    reach: list[dict[tuple[int, int], _Score]] = [{} for _ in range(end + 2)]
    reach[end] = {(NO_WORD, end + 1): _FREE}
    for node, arcs in reversed(list(enumerate(_leaving(lattice)))):
        for word, target, score in arcs:
            for key, rest in reach[target].items() if word == NO_WORD else [((word, target), _FREE)]:
                reach[node][key] = max(_plus(score, rest), reach[node].get(key, _IMPOSSIBLE))
    return reach


def _successors(subset: _Subset, leaving: list[dict[tuple[int, int], _Score]]) -> dict[int, _Subset]:
    """For each word that can follow a subset, the subset that it leads to, before its best score is taken out."""
    by_word: dict[int, _Subset] = collections.defaultdict(dict)
    for node, residual in subset.items():
        for (word, target), score in leaving[node].items():
            by_word[word][target] = max(_plus(residual, score), by_word[word].get(target, _IMPOSSIBLE))
    return by_word


def _identity(subset: _Subset) -> frozenset[object]:
    return frozenset((node, _rounded(score)) for node, score in subset.items())


def _renumbered(
    old: Lattice, times: np.ndarray, rows: list[tuple[int, int, int, float, float]], order: list[int]
) -> Lattice:
    arcs = np.array(rows, ARC)
    number = np.argsort(order)
    arcs["source"], arcs["target"] = number[arcs["source"]], number[arcs["target"]]
    return Lattice.trimmed(old.words, times[order], arcs)
