"""Deterministic word automata: by weighted subset construction from a network, or as a prefix tree of phrases."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from lm.grammar.network import END, START, TINY, Edge, TooLargeError

MAX_STEPS = 2_000_000
MAX_STATES = 100_000
_MAX_WEIGHTINGS = 8  # Of one subset. An ambiguous loop can make new ones for ever.

_Subset = dict[int, float]  # The network's states, with the probability of being in each.


class WordAutomaton(NamedTuple):
    """The fields of a `Grammar`. Unlike `lm.automaton.Automaton`, it has no back-off and is not made for kernels."""

    words: tuple[str, ...]
    arcs: list[dict[int, tuple[int, float]]]
    final: list[float]


def prefix_tree(sentences: Mapping[tuple[str, ...], float]) -> WordAutomaton:
    """The tree of sentences with the given weights."""
    children: list[dict[str, int]] = [{}]
    passing, ending = [sum(sentences.values())], {}
    for sentence, weight in sentences.items():
        node = 0
        for word in sentence:
            node = children[node].setdefault(word, len(children))
            if node == len(children):
                children.append({})
                passing.append(0.0)
            passing[node] += weight
        ending[node] = weight
    ids: dict[str, int] = {}
    arcs, final, order = [], [], [0]
    for node in order:
        row = {}
        for word, child in children[node].items():
            row[ids.setdefault(word, len(ids))] = (len(order), math.log(passing[child] / passing[node]))
            order.append(child)
        arcs.append(row)
        final.append(math.log(ending[node] / passing[node]) if node in ending else -math.inf)
    return WordAutomaton(tuple(ids), arcs, final)


class Determiniser:
    """Mohri's construction, with the paths of a sentence summed."""

    def __init__(self, edges: list[list[Edge]]) -> None:
        self._edges = edges
        self._subsets: list[_Subset] = []
        self._weightings: dict[frozenset[int], list[int]] = defaultdict(list)
        self._shortcuts: dict[int, int] = {}
        self._steps = 0

    def run(self) -> WordAutomaton:
        ids: dict[str, int] = {}
        arcs, final = [], []
        self._number({self._skip_ahead(START): 1.0})
        for subset in self._subsets:
            reached = self._closure(subset)
            moves: dict[str, _Subset] = defaultdict(dict)
            for state, mass in reached.items():
                self._spend(len(self._edges[state]))
                for target, probability, word, _, _ in self._edges[state]:
                    if word is not None:
                        target = self._skip_ahead(target)
                        moves[word][target] = moves[word].get(target, 0.0) + max(mass * probability, TINY)
            masses = {word: sum(targets.values()) for word, targets in moves.items()}
            total = sum(masses.values()) + reached.get(END, 0.0)
            row = {}
            for word, targets in moves.items():
                following = self._number({state: mass / masses[word] for state, mass in targets.items()})
                row[ids.setdefault(word, len(ids))] = (following, math.log(masses[word] / total))
            arcs.append(row)
            final.append(math.log(reached[END] / total) if END in reached else -math.inf)
        return WordAutomaton(tuple(ids), arcs, final)

    def _number(self, subset: _Subset) -> int:
        """The state for a subset. Past a few weightings of the same states, the nearest stands in."""
        known = self._weightings[frozenset(subset)]
        if known:
            if len(subset) == 1:
                return known[0]
            self._spend(len(known) * len(subset) // 4)
            distance, nearest = min((_distance(subset, self._subsets[each]), each) for each in known)
            if distance < 1e-6 or len(known) == _MAX_WEIGHTINGS:
                return nearest
        if len(self._subsets) == MAX_STATES:
            raise TooLargeError
        known.append(len(self._subsets))
        self._subsets.append(subset)
        return known[-1]

    def _closure(self, subset: _Subset) -> _Subset:
        """Spread probability along wordless edges. What would go round a wordless loop is dropped."""
        reached = dict(subset)
        done: _Subset = {}
        for state in self._topological(subset):
            mass = done[state] = max(reached[state], TINY)
            for target, probability, word, _, _ in self._edges[state]:
                if word is None:
                    reached[target] = reached.get(target, 0.0) + mass * probability
        return done

    def _topological(self, states: Iterable[int]) -> list[int]:
        order, seen = [], set()
        stack = [(state, False) for state in states]
        while stack:
            state, finished = stack.pop()
            if finished:
                order.append(state)
            elif state not in seen:
                seen.add(state)
                stack.append((state, True))
                stack += [(edge.target, False) for edge in self._edges[state] if edge.word is None]
        return order[::-1]

    def _skip_ahead(self, state: int) -> int:
        """Follow wordless edges while there is no choice, so that alternatives that differ in tags rejoin."""
        if state not in self._shortcuts:
            last = state
            while len(edges := self._edges[last]) == 1 and edges[0].word is None:
                self._spend(1)
                last = edges[0].target
            self._shortcuts[state] = last
        return self._shortcuts[state]

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise TooLargeError


def _distance(one: _Subset, other: _Subset) -> float:
    return max(abs(math.log(mass / other[state])) for state, mass in one.items())
