"""N-best lists from a lattice, and its oracle error rate."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.lattice.graph import NO_WORD, Lattice


class Alternative(NamedTuple):
    """One whole transcript that a lattice holds."""

    text: str
    score: float  # of its best path


def n_best(lattice: Lattice, n: int) -> list[Alternative]:
    """Up to `n` different transcripts, best first.

    This is A* search with the exact score of the rest as its guide. Prefixes of words form a tree, and each pair of
    node and prefix is visited once, so the many timings of one transcript cost little.
    """
    onward = lattice.forward_backward(viterbi=True)[1]
    arcs = lattice.arcs
    # What a path loses by taking each arc, against the best way on from its source.
    extra_costs = (onward[arcs["source"]] - lattice.scores - onward[arcs["target"]]).clip(0).round(9).tolist()
    first = lattice.first_arc.tolist()
    targets = arcs["target"].tolist()
    words = arcs["word"].tolist()
    prefixes: dict[tuple[int, int], int] = {}  # (shorter prefix, word) -> number; -1 is the empty one
    found: list[tuple[int, float]] = []
    waiting = [(0.0, 0, -1)]
    seen = set()
    while waiting and len(found) < n:
        extra_cost, back, prefix = heapq.heappop(waiting)  # Later nodes first among equals, which finishes paths.
        node = -back
        if (node, prefix) in seen:
            continue
        seen.add((node, prefix))
        if node == len(lattice.times) - 1:
            found.append((prefix, float(onward[0]) - extra_cost))
        for arc in range(first[node], first[node + 1]):
            longer = prefix if words[arc] == NO_WORD else prefixes.setdefault((prefix, words[arc]), len(prefixes))
            heapq.heappush(waiting, (extra_cost + extra_costs[arc], -targets[arc], longer))
    parents = list(prefixes)
    return [Alternative(_spell(prefix, parents, lattice.words), score) for prefix, score in found]


def oracle_errors(lattice: Lattice, reference: Sequence[str]) -> int:
    """The fewest word errors of any path: a bound on what rescoring could achieve."""
    truth = np.array(reference, object)
    steps = np.arange(len(reference) + 1)
    errors = {0: steps}  # for each node, against each prefix of the reference
    first = lattice.first_arc
    arcs = lattice.arcs.tolist()
    for node in range(len(lattice.times)):
        before = np.minimum.accumulate(errors.pop(node) - steps) + steps  # allows for deletions
        for _, target, word, _, _ in arcs[first[node] : first[node + 1]]:
            after = before
            if word != NO_WORD:
                after = before + 1
                after[1:] = np.minimum(after[1:], before[:-1] + (truth != lattice.words[word]))
            errors[target] = np.minimum(errors.get(target, after), after)
    return int(before[-1])


def _spell(prefix: int, parents: list[tuple[int, int]], spellings: Sequence[str]) -> str:
    words = []
    while prefix >= 0:
        prefix, word = parents[prefix]
        words.append(spellings[word])
    return " ".join(reversed(words))
