"""Tying triphone states with phonetic decision trees (Young, Odell and Woodland, 1994).

Each node is one Gaussian. The split with the greatest gain in log likelihood is made, until there are enough leaves.
The questions come from clustering the phones, so a new language needs no list of them.
"""

import heapq
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse

from asr.acoustic.gmm.estimation import HmmStatistics, reestimate, single_gaussians
from asr.acoustic.gmm.hmms import Hmms
from asr.acoustic.gmm.statistics import GaussianStatistics, moments
from asr.acoustic.posteriors import Alignment
from asr.acoustic.tying import LEAF, LEFT, PHONE, POSITION, POSITIONS, RIGHT, STATES_PER_PHONE, Tying
from asr.acoustic.vocabulary import FILLERS, MOST_PHONES
from asr.training.expectation import AlignedShard

LEAST_FRAMES = 100  # in each side of a split
_KEY_SHAPE = (POSITIONS, MOST_PHONES, MOST_PHONES, MOST_PHONES, STATES_PER_PHONE)
_POSITION_QUESTIONS = [[0], [1], [2], [3], [1, 3], [2, 3]]  # each position; starts a word; ends one


@dataclass(frozen=True)
class ContextStatistics:
    """One Gaussian's worth of sums for every state of every triphone that was seen."""

    keys: np.ndarray  # (position, left, phone, right, k) as one number
    rows: np.ndarray  # [frames, self-loops, x, x²]

    @classmethod
    def gather(cls, shard: AlignedShard) -> "ContextStatistics":
        node, k = np.divmod(shard.alignment.state, STATES_PER_PHONE)
        return cls.of(shard.alignment, shard.alignment.context[node], k, shard.frames)

    @classmethod
    def of(cls, alignment: Alignment, contexts: np.ndarray, k: np.ndarray, frames: np.ndarray) -> "ContextStatistics":
        """Each row of the `alignment` counts for state `k` of its row of `contexts`."""
        keys, row = np.unique(np.ravel_multi_index((*contexts.T, k), _KEY_SHAPE), return_inverse=True)
        weights = scipy.sparse.csr_array((alignment.weight, (row, alignment.frame)), (len(keys), len(frames)))
        counts = [np.bincount(row, values, len(keys)) for values in (alignment.weight, alignment.stays)]
        return cls(keys, np.column_stack([*counts, weights @ frames]))

    def __add__(self, other: "ContextStatistics") -> "ContextStatistics":
        keys = np.union1d(self.keys, other.keys)
        rows = np.zeros((len(keys), self.rows.shape[1]))
        for part in (self, other):
            rows[np.searchsorted(keys, part.keys)] += part.rows
        return ContextStatistics(keys, rows)


class _Split(NamedTuple):
    loss: float  # minus the gain in log likelihood, so that a heap gives the best first
    node: int
    column: int
    members: np.ndarray


def tie_states(statistics: ContextStatistics, phones: int, states: int) -> Hmms:
    """Triphone HMMs with up to `states` tied states of one Gaussian each."""
    *columns, k = np.unravel_index(statistics.keys, _KEY_SHAPE)
    contexts = np.stack(columns, axis=1)
    rows = statistics.rows
    total = rows.sum(axis=0)
    mean, variance = moments(total[0], total[2:])
    tying = _Grower(contexts, k, rows, phones, floor=0.01 * variance + 1e-10).grow(states)
    hmms = single_gaussians(tying, mean, variance)
    sums = _sum_by(tying.states(contexts)[np.arange(len(k)), k], rows, hmms.mixtures.states)
    return reestimate(hmms, HmmStatistics(GaussianStatistics(counts=sums[:, 0], sums=sums[:, 2:]), stays=sums[:, 1]))


class _Grower:
    """Splits whichever leaf gains the most likelihood, again and again."""

    def __init__(self, contexts: np.ndarray, k: np.ndarray, rows: np.ndarray, phones: int, floor: np.ndarray) -> None:
        self.contexts = contexts
        self.rows = rows
        self.phones = phones
        self.floor = floor
        self.root = contexts[:, PHONE] * STATES_PER_PHONE + k
        self.values = max(phones, POSITIONS)
        by_state = _sum_by(self.root, rows, self.values * STATES_PER_PHONE).reshape(self.values, STATES_PER_PHONE, -1)
        # A phone affects its neighbour through its nearer states, so each side gets questions of its own.
        self.questions = {
            POSITION: np.array([np.isin(np.arange(self.values), question) for question in _POSITION_QUESTIONS]),
            LEFT: np.vstack([self._cluster(by_state[:, states]) for states in ([0, 1, 2], [1], [2])]),
            RIGHT: np.vstack([self._cluster(by_state[:, states]) for states in ([0, 1, 2], [1], [0])]),
        }
        self.questions = {column: np.unique(sets, axis=0).astype(float) for column, sets in self.questions.items()}

    def grow(self, states: int) -> Tying:
        """Trees with up to so many leaves in all. `held` has, for each node, the rows of statistics that reach it."""
        roots = self.phones * STATES_PER_PHONE
        held = [np.flatnonzero(self.root == node) for node in range(roots)]
        heap = sorted(self._best_split(node, held[node]) for node in range(len(FILLERS) * STATES_PER_PHONE, roots))
        splits: list[_Split] = []
        while roots + len(splits) < states and heap[0].loss < 0:
            splits.append(best := heapq.heappop(heap))
            yes = best.members[self.contexts[held[best.node], best.column]]
            for side in (yes, ~yes):
                held.append(held[best.node][side])
                heapq.heappush(heap, self._best_split(len(held) - 1, held[-1]))
        column = np.full(len(held), LEAF, np.int32)
        target = np.zeros(len(held), np.int32)
        members = np.zeros((len(held), self.values), bool)
        for number, split in enumerate(splits):
            column[split.node] = split.column
            members[split.node] = split.members
            target[split.node] = roots + 2 * number
        target[column == LEAF] = np.arange(roots + len(splits))
        return Tying(column, members, target)

    def _best_split(self, node: int, held: np.ndarray) -> _Split:
        """The question that gains the most at a node, with LEAST_FRAMES on each side. A loss of 0 means none does."""
        best = _Split(0.0, node, LEAF, np.zeros(0))
        rows = self.rows[held]
        total = rows.sum(axis=0)
        if total[0] < 2 * LEAST_FRAMES:
            return best
        for column, questions in self.questions.items():
            yes = questions @ _sum_by(self.contexts[held, column], rows, self.values)
            allowed = np.flatnonzero((yes[:, 0] >= LEAST_FRAMES) & (total[0] - yes[:, 0] >= LEAST_FRAMES))
            losses = (
                self._log_likelihood(total)
                - self._log_likelihood(yes[allowed])
                - self._log_likelihood(total - yes[allowed])
            )
            if losses.min(initial=0) < best.loss:
                best = _Split(float(losses.min()), node, column, questions[allowed[losses.argmin()]] > 0)
        return best

    def _cluster(self, rows: np.ndarray) -> np.ndarray:
        """Merge the two most alike sets of phones until two are left. Every set on the way is a question."""
        sets = list(np.eye(len(rows), dtype=bool))
        rows = rows.copy()
        questions = list(sets)
        alive = list(range(len(rows)))
        losses = np.array([self._merging_loss(row, rows) for row in rows])
        while len(alive) > 2:
            kept, gone = min(itertools.combinations(alive, 2), key=losses.item)
            alive.remove(gone)
            sets[kept] = sets[kept] | sets[gone]
            rows[kept] = rows[kept] + rows[gone]
            losses[kept] = losses[:, kept] = self._merging_loss(rows[kept], rows)
            questions.append(sets[kept])
        return np.array(questions)

    def _merging_loss(self, one: np.ndarray, others: np.ndarray) -> np.ndarray:
        return (self._log_likelihood(one) + self._log_likelihood(others) - self._log_likelihood(one + others)).sum(
            axis=-1
        )

    def _log_likelihood(self, rows: np.ndarray) -> np.ndarray:
        """That of frames under their own Gaussian, less a constant a frame: -frames * log|variance| / 2."""
        variances = np.maximum(moments(rows[..., 0], rows[..., 2:])[1], self.floor)
        return -0.5 * rows[..., 0] * np.log(variances).sum(axis=-1)


def _sum_by(group: np.ndarray, rows: np.ndarray, groups: int) -> np.ndarray:
    """(groups, columns): the sum of the `rows` in each `group`."""
    return scipy.sparse.csc_array((np.ones(len(group)), group, np.arange(len(group) + 1)), (groups, len(group))) @ rows
