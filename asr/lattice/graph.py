"""The lattice itself, with its path scores and pruning."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lm.arrays import offsets
from lm.jit import inlined, kernel, record

NO_WORD = 0  # on arcs for pauses and for the end of the sentence

ARC = record([("source", "i4"), ("target", "i4"), ("word", "i4"), ("acoustic", "f4"), ("lm", "f4")])


@dataclass(frozen=True, eq=False)
class Lattice:
    """An acyclic graph of words from node 0 to the last node. Arcs are sorted by source, and lead to higher nodes.

    A path's score is the sum of its arcs' `acoustic` and `lm`: natural logarithms, the first already divided by the
    language model's weight and including the pronunciation's probability.
    """

    words: Sequence[str] = field(repr=False)  # the spelling of each word number
    times: np.ndarray = field(repr=False)  # float64 (nodes): seconds
    arcs: np.ndarray = field(repr=False)  # ARC

    @classmethod
    def trimmed(cls, words: Sequence[str], times: np.ndarray, arcs: np.ndarray) -> "Lattice":
        """A lattice of these arcs, in any order, without the nodes that none of them touches."""
        arcs = arcs[np.argsort(arcs["source"], kind="stable")]
        used, numbers = np.unique(np.concatenate([arcs["source"], arcs["target"]]), return_inverse=True)
        arcs["source"], arcs["target"] = np.split(numbers, 2)
        return cls(words, times[used], arcs)

    @classmethod
    def chain(cls, lattices: Sequence["Lattice"]) -> "Lattice":
        """The lattices of consecutive pieces of a recording, each one's end joined to the next one's start."""
        lattices = lattices or [cls(["<sil>"], np.zeros(1), np.zeros(0, ARC))]
        firsts = offsets([len(lattice.times) - 1 for lattice in lattices])
        numbers = dict[str, int]()
        parts = [lattice.arcs.copy() for lattice in lattices]
        for lattice, arcs, first in zip(lattices, parts, firsts, strict=False):
            arcs["word"] = np.take([numbers.setdefault(word, len(numbers)) for word in lattice.words], arcs["word"])
            arcs["source"] += first
            arcs["target"] += first
        times = np.concatenate([*(lattice.times[:-1] for lattice in lattices), lattices[-1].times[-1:]])
        return cls(list(numbers), times, np.concatenate(parts))

    @property
    def first_arc(self) -> np.ndarray:
        """Node `n` is the source of arcs `first_arc[n]:first_arc[n + 1]`."""
        return offsets(np.bincount(self.arcs["source"], minlength=len(self.times)))

    @property
    def scores(self) -> np.ndarray:
        """Each arc's `acoustic` plus its `lm`."""
        return self.arcs["acoustic"].astype(float) + self.arcs["lm"]

    def forward_backward(self, *, scale: float = 1.0, viterbi: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """log alpha and log beta, each (nodes): the summed probability of the paths up to a node and on from it.

        With `viterbi`, the best path stands for the sum. Scores are multiplied by `scale`.
        """
        forward, backward = np.full((2, len(self.times)), -np.inf)
        _sweep(self.arcs, scale * self.scores, viterbi, forward, backward)
        return forward, backward

    def posteriors(self, scale: float = 1.0) -> np.ndarray:
        """The probability that the true path takes each arc."""
        return np.exp(-self._shortfall(scale, viterbi=False))

    def slack(self) -> np.ndarray:
        """Each arc's extra cost: how much worse than the best path the best one through it is."""
        return self._shortfall(1.0, viterbi=True)

    def prune(self, beam: float) -> "Lattice":
        """Only the arcs on paths within `beam` of the best."""
        if len(self.arcs) == 0:
            return self
        return self.trimmed(self.words, self.times, self.arcs[self.slack() <= beam + 1e-6])

    def best_path(self) -> np.ndarray:
        """The arcs of the path with the highest score."""
        onward = self.scores + self.forward_backward(viterbi=True)[1][self.arcs["target"]]
        first = self.first_arc
        node = 0
        path = []
        while node < len(self.times) - 1:
            path.append(first[node] + onward[first[node] : first[node + 1]].argmax())
            node = self.arcs["target"][path[-1]]
        return self.arcs[np.array(path, int)]

    def between(self, start: float, end: float) -> "Lattice":
        """With times moved to a clock on which the lattice begins at `start`, and none later than `end`."""
        return dataclasses.replace(self, times=np.minimum(self.times + start, end))

    def with_own_words(self) -> "Lattice":
        """Without the spellings that no arc uses, which may be a whole vocabulary."""
        arcs = self.arcs.copy()
        used = np.union1d(self.arcs["word"], [NO_WORD])
        arcs["word"] = np.searchsorted(used, arcs["word"])
        return Lattice([self.words[word] for word in used.tolist()], self.times, arcs)

    def _shortfall(self, scale: float, *, viterbi: bool) -> np.ndarray:
        """(arcs): the score of all paths, less that of those through each arc."""
        forward, backward = self.forward_backward(scale=scale, viterbi=viterbi)
        return backward[0] - (forward[self.arcs["source"]] + scale * self.scores + backward[self.arcs["target"]])

    def __repr__(self) -> str:
        return f"Lattice({len(self.times)} nodes, {len(self.arcs)} arcs)"


@kernel
def _sweep(arcs: np.ndarray, scores: np.ndarray, viterbi: bool, forward: np.ndarray, backward: np.ndarray) -> None:
    forward[0] = backward[len(backward) - 1] = 0
    for i in range(len(arcs)):
        forward[arcs[i].target] = _combine(forward[arcs[i].target], forward[arcs[i].source] + scores[i], viterbi)
    for i in range(len(arcs) - 1, -1, -1):
        backward[arcs[i].source] = _combine(backward[arcs[i].source], backward[arcs[i].target] + scores[i], viterbi)


@inlined
def _combine(a: float, b: float, viterbi: bool) -> float:
    high = max(a, b)
    low = min(a, b)
    return high if viterbi or low == -np.inf else high + np.log1p(np.exp(low - high))
