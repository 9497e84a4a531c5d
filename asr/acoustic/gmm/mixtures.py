"""Gaussian mixture models (GMMs) with diagonal covariances, one for each tied state, and Gaussian selection.

    b[s](x) = sum over g of weight[g] * N(x; mean[g], variance[g])

A diagonal Gaussian's log density is linear in [x, x², 1], so scoring is a matrix product and a log-sum.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr._support.arrays import are_offsets, require
from asr._support.kernels import larger
from asr.acoustic.emissions import LinearMixtures
from asr.acoustic.tying import STATES_PER_PHONE
from lm.jit import inlined, kernel, unsigned

_TOGETHER = 4  # frames scored at once, which share the loading of each Gaussian
_F = np.float32
_COLLAPSED_PENALTY = _F(2)  # Away from its own frames, a collapsed mixture scores about this much too well.
_BITS_OF_ONE = np.int32(127 << 23)
_BITS_PER_NAT = _F(2**23 / np.log(2))


class _Scratch(NamedTuple):
    floor: np.ndarray  # (frames): what a collapsed mixture must score for its state to be selected
    chosen: np.ndarray  # the frames at which one state is
    terms: np.ndarray  # (_TOGETHER, Gaussians of a state)


@dataclass(frozen=True)
class Mixtures:
    """State `s` owns Gaussians `first[s]:first[s + 1]`."""

    first: np.ndarray  # int32 (states + 1)
    weights: np.ndarray  # float32 (gaussians)
    means: np.ndarray  # float32 (gaussians, dimensions)
    variances: np.ndarray  # float32 (gaussians, dimensions)

    def __post_init__(self) -> None:
        require(are_offsets(self.first, len(self.weights)), "a state has no Gaussians")
        require(self.means.ndim == 2 and self.means.shape == self.variances.shape, "means and variances differ")
        require(self.weights.shape == self.means.shape[:1], "weights and means differ in number")
        require(np.isfinite(self.means).all(), "a mean is not a number")
        require(self.variances.min() > 0 and self.weights.min() > 0, "a variance or weight is not positive")

    @property
    def states(self) -> int:
        return len(self.first) - 1

    @property
    def state_of_gaussian(self) -> np.ndarray:
        return np.repeat(np.arange(self.states), np.diff(self.first))

    @functools.cached_property
    def linear(self) -> LinearMixtures:
        precisions = 1 / self.variances
        spread = (np.log(2 * np.pi * self.variances) + self.means**2 * precisions).sum(axis=1, dtype=np.float64)
        slopes = np.hstack([self.means * precisions, -0.5 * precisions], dtype=_F)
        return LinearMixtures(self.first.astype(np.int32), slopes, (np.log(self.weights) - 0.5 * spread).astype(_F))

    def log_likelihoods(self, features: np.ndarray, beam: float = np.inf) -> np.ndarray:
        """log b[s](x[t]) for (frames, dimensions) features: (frames, states). Fastest on a few hundred frames.

        This is Gaussian selection, of whole states. One matrix product scores each mixture `collapsed` to one Gaussian.
        Only where that is within `beam` of the frame's best does the mixture's own score (to within 0.06) replace it.
        Silence, the first phone, is always selected, since its sounds are too various for one Gaussian.
        """
        collapsed = self.collapsed
        frames = with_squares(features)
        scores = collapsed.slopes @ frames.T
        scratch = _Scratch(
            np.empty(len(frames), _F),
            np.empty(len(frames) + _TOGETHER, np.int32),
            np.empty((_TOGETHER, np.diff(self.first).max()), _F),
        )
        _select_gaussians(self.linear, collapsed.constants - _COLLAPSED_PENALTY, frames, _F(beam), scratch, scores)
        return scores.T

    def merged(self, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of each run of Gaussians `first[i]:first[i + 1]`, taken together."""
        shares = self.weights / np.repeat(np.add.reduceat(self.weights, first[:-1]), np.diff(first))
        means = np.add.reduceat(shares[:, None] * self.means, first[:-1])
        spread = self.variances + (self.means - np.repeat(means, np.diff(first), axis=0)) ** 2
        return means, np.add.reduceat(shares[:, None] * spread, first[:-1])

    @functools.cached_property
    def collapsed(self) -> LinearMixtures:
        """Each state's mixture as the one Gaussian with the same mean and variance."""
        return Mixtures(np.arange(self.states + 1), np.ones(self.states, _F), *self.merged(self.first)).linear


def with_squares(features: np.ndarray) -> np.ndarray:
    """[x, x²] for each frame: (frames, dimensions) -> (frames, 2 * dimensions)."""
    frames = np.empty((len(features), 2, features.shape[1]), _F)
    frames[:, 0] = features
    np.square(features, out=frames[:, 1])
    return frames.reshape(len(features), 2 * features.shape[1])


@kernel
def _select_gaussians(
    mixtures: LinearMixtures,
    constants: np.ndarray,
    frames: np.ndarray,
    beam: np.float32,
    scratch: _Scratch,
    scores: np.ndarray,
) -> None:
    """Add the `constants` to the (states, frames) `scores` of the collapsed mixtures, and rescore those in the beam."""
    floor = scratch.floor
    chosen = scratch.chosen
    for t in range(len(floor)):
        floor[t] = -np.inf
    for state in range(len(scores)):
        row = scores[state]
        constant = constants[state]
        for t in range(len(row)):
            row[t] += constant
            floor[t] = larger(floor[t], row[t] - beam)
    for state in range(len(scores)):
        row = scores[state]
        count = 0
        # List the selected frames without a branch, and pad the list to a multiple of four.
        for t in range(len(row)):
            chosen[unsigned(count)] = t
            count += (row[t] > floor[t]) | (state < STATES_PER_PHONE)
        for i in range(count, count + _TOGETHER):
            chosen[i] = chosen[0]
        for i in range(0, count, _TOGETHER):
            _score_together(mixtures, state, frames, chosen[i:], scratch.terms, row)


@inlined
def _score_together(
    mixtures: LinearMixtures, state: int, frames: np.ndarray, at: np.ndarray, terms: np.ndarray, row: np.ndarray
) -> None:
    """One state's whole mixture at the first four frames in `at`, into those places of its `row` of scores."""
    first = mixtures.first[state]
    count = mixtures.first[state + 1] - mixtures.first[state]
    x0, x1, x2, x3 = frames[at[0]], frames[at[1]], frames[at[2]], frames[at[3]]
    for g in range(count):
        slopes = mixtures.slopes[unsigned(first + g)]
        s0 = s1 = s2 = s3 = mixtures.constants[unsigned(first + g)]
        for d in range(len(slopes)):
            s0 += slopes[d] * x0[d]
            s1 += slopes[d] * x1[d]
            s2 += slopes[d] * x2[d]
            s3 += slopes[d] * x3[d]
        terms[0, g] = s0
        terms[1, g] = s1
        terms[2, g] = s2
        terms[3, g] = s3
    for i in range(_TOGETHER):
        best = _F(-np.inf)
        total = _F(0)
        for g in range(count):
            best = larger(best, terms[i, g])
        for g in range(count):
            total += _rough_exp(terms[i, g] - best)
        row[at[i]] = best + _rough_log(total)


@inlined
def _rough_exp(x: np.float32) -> np.float32:
    """exp(x) to within 6%, by writing x / ln 2 into the exponent bits of a float (Schraudolph, 1999)."""
    return np.int32(np.int32(larger(x, _F(-80)) * _BITS_PER_NAT) + _BITS_OF_ONE).view(np.float32)


@inlined
def _rough_log(x: np.float32) -> np.float32:
    """The inverse of `_rough_exp`, so their errors cancel where one Gaussian dominates."""
    return _F(np.int32(_F(x).view(np.int32) - _BITS_OF_ONE)) * (_F(1) / _BITS_PER_NAT)
