"""Rules expanded into a nondeterministic automaton whose edges also mark where concepts begin and end."""

import heapq
import itertools
import math
from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from lm.grammar.rules import (
    ANY_WORD,
    Choice,
    Part,
    Reference,
    Repeat,
    Rules,
    Series,
    Spoken,
    Tag,
    Tagged,
    Token,
    Value,
    without_left_recursion,
)

START, END = 0, 1
MAX_STEPS = 200_000
TINY = 1e-300  # A floor for probabilities, so that underflow never removes a sentence.
_ANY_WORD_COST = 20.0  # In a parse, the grammar's own words come before free text.


class TooLargeError(Exception):
    """A size limit was reached."""


class Mark(NamedTuple):
    """The beginning of a span. One in `tail` position ends with the span around it, and has no CLOSE of its own."""

    tags: tuple[Tag, ...]
    tail: bool
    closes: bool = False


CLOSE = Mark((), False, closes=True)


class Edge(NamedTuple):
    target: int
    probability: float
    word: str | None = None
    mark: Mark | None = None
    value: Value | None = None  # of the token that begins with this word


class Network:
    """Each use of a rule is a copy of it, except that uses which end in the same state share one.

    A rule that ends by calling itself thus finds its own copy, and right recursion becomes a loop. Any other
    recursion is cut where a rule would lie inside itself more than `depth` times, and named in `unrolled`.
    `nested` names the rules that lie inside themselves at all, for which a lower `depth` gives a smaller network.
    """

    def __init__(self, rules: Rules, depth: int) -> None:
        self.edges: list[list[Edge]] = [[], []]
        self.nested: dict[str, None] = {}
        self.unrolled: dict[str, None] = {}
        self.rules = rules
        self._depth = depth
        self._bodies = {key: without_left_recursion(key, rule.body) for key, rule in rules.by_key.items()}
        self._copies: dict[tuple[str, int], int] = {}
        self._closers: dict[int, int] = {}  # A state that closes a span is its own closer.
        self._steps = 0
        self._waiting: deque[tuple[Part, int, int, float, tuple[str, ...]]] = deque()

    def build(self, spoken: Spoken) -> None:
        self._waiting.append((self.rules.sentence, START, END, 1.0, ()))
        while self._waiting:
            self._expand(spoken, *self._waiting.popleft())
            if self._steps + len(self._waiting) > MAX_STEPS:
                raise TooLargeError
        self._trim()

    def concepts(self, words: Sequence[str]) -> dict[str, Value] | None:
        """The concepts along the likeliest path of a sentence, or None if it has no path."""
        if (path := self._best_path(words)) is None:
            return None
        spoken = [edge for edge, _ in path if edge.word is not None]
        values = [word if edge.word == ANY_WORD else edge.value for word, edge in zip(words, spoken, strict=True)]
        spans: list[tuple[Mark, int]] = []
        ends: dict[int, int] = {}
        unclosed: list[int] = []
        for mark, position in ((edge.mark, position) for edge, position in path if edge.mark is not None):
            if mark.closes:
                while spans[unclosed[-1]][0].tail:
                    ends[unclosed.pop()] = position
                ends[unclosed.pop()] = position
            else:
                unclosed.append(len(spans))
                spans.append((mark, position))
        found: dict[str, Value] = {}
        counts: Counter[str] = Counter()
        covered: dict[str, int] = {}
        for index, (mark, start) in enumerate(spans):
            for name, value in mark.tags:
                if start < covered.get(name, 0) or (value is None and start == ends[index]):
                    continue
                covered[name] = ends[index]
                key = name
                while key in found:
                    counts[name] += 1
                    key = f"{name}_{counts[name] + 1}"
                found[key] = _joined(values[start : ends[index]]) if value is None else value
        return found

    def _best_path(self, words: Sequence[str]) -> list[tuple[Edge, int]] | None:
        """Its edges, each with the number of words before it.

        This is Dijkstra's search over (words read, state). Between equal costs, the earlier alternative wins.
        """
        goal = (len(words), END)
        came_from: dict[tuple[int, int], tuple[tuple[int, int], Edge]] = {}
        order = itertools.count(1)
        heap = [(0.0, 0, (0, START), (0, START), Edge(START, 1.0))]
        while goal not in came_from:
            if not heap:
                return None
            cost, _, node, previous, taken = heapq.heappop(heap)
            if node in came_from:
                continue
            came_from[node] = previous, taken
            position, state = node
            fitting = (None, words[position], ANY_WORD) if position < len(words) else (None,)
            for edge in self.edges[state]:
                if edge.word in fitting:
                    reached = (position + (edge.word is not None), edge.target)
                    more = _ANY_WORD_COST * (edge.word == ANY_WORD) - math.log(edge.probability)
                    heapq.heappush(heap, (cost + more, next(order), reached, node, edge))
        path = []
        while goal != (0, START):
            goal, edge = came_from[goal]
            path.append((edge, goal[0]))
        return path[::-1]

    def _expand(
        self, spoken: Spoken, part: Part, start: int, end: int, probability: float, callers: tuple[str, ...]
    ) -> None:
        self._steps += 1
        match part:
            case Token(text, value):
                readings = [[text]] if text == ANY_WORD else spoken(text)
                for reading in readings:
                    self._spell(reading, text if value is None else value, start, end, probability / len(readings))
            case Series(()):
                self._link(start, end, probability)
            case Series(parts):
                states = [start, *(self._state() for _ in parts[1:]), end]
                for index, each in enumerate(parts):
                    self._waiting.append((each, states[index], states[index + 1], 1 if index else probability, callers))
            case Choice(options):
                self._waiting.extend((each, start, end, probability * weight, callers) for weight, each in options)
            case Repeat(inner, again):
                before, after = self._state(), self._state()
                self._link(start, before, probability)
                self._link(after, before, again)
                self._link(after, end, 1 - again)
                self._waiting.append((inner, before, after, 1.0, callers))
            case Tagged(inner, tags):
                entry, closer = self._state(), self._closer(end)
                self._link(start, entry, probability, Mark(tags, closer == end))
                self._waiting.append((inner, entry, closer, 1.0, callers))
            case Reference(key):
                self._call(key, start, end, probability, callers)

    def _call(self, key: str, start: int, end: int, probability: float, callers: tuple[str, ...]) -> None:
        rule, closer = self.rules.by_key[key], self._closer(end)
        if (key, closer) not in self._copies:
            self._steps += len(callers) // 50
            if key in callers:
                self.nested[rule.name] = None
            if callers.count(key) > self._depth:
                self.unrolled[rule.name] = None
                return
            self._copies[key, closer] = self._state()
            self._waiting.append((self._bodies[key], self._copies[key, closer], closer, 1.0, (*callers, key)))
        self._link(start, self._copies[key, closer], probability, Mark(rule.tags, closer == end))

    def _spell(self, words: list[str], value: Value, start: int, end: int, probability: float) -> None:
        self._steps += max(len(words) - 1, 0)
        if not words:
            self._link(start, end, probability)
        for place, word in enumerate(words, 1):
            following = end if place == len(words) else self._state()
            self.edges[start].append(Edge(following, max(probability, TINY), word, value=value if place == 1 else None))
            start = following
            probability = 1.0

    def _closer(self, end: int) -> int:
        if end not in self._closers:
            closer = self._state()
            self._closers[end] = self._closers[closer] = closer
            self._link(closer, end, 1.0, CLOSE)
        return self._closers[end]

    def _state(self) -> int:
        self.edges.append([])
        return len(self.edges) - 1

    def _link(self, start: int, end: int, probability: float, mark: Mark | None = None) -> None:
        self.edges[start].append(Edge(end, max(probability, TINY), None, mark))

    def _trim(self) -> None:
        """Drop the edges that cannot reach the end, and give their probability to their neighbours."""
        sources: list[list[int]] = [[] for _ in self.edges]
        for state, edges in enumerate(self.edges):
            for edge in edges:
                sources[edge.target].append(state)
        alive, waiting = {END}, [END]
        while waiting:
            fresh = set(sources[waiting.pop()]) - alive
            alive |= fresh
            waiting += fresh
        for state, edges in enumerate(self.edges):
            kept = [edge for edge in edges if edge.target in alive]
            total = sum(edge.probability for edge in kept)
            if abs(total - 1) > 1e-12:
                self.edges[state] = [edge._replace(probability=edge.probability / total) for edge in kept]
            else:
                self.edges[state] = kept


def _joined(values: Sequence[Value | None]) -> Value:
    """A number stays one if it stands alone."""
    given = [value for value in values if value is not None]
    return given[0] if len(given) == 1 else " ".join(map(str, given))
