"""Diagonal Gaussian mixtures, one for each tied state, and the scoring of frames against them.

A diagonal Gaussian's log density is linear in [x, x², 1], so scoring is a matrix product and a log-sum.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr.acoustic.tying import STATES_PER_PHONE
from asr.arrays import are_offsets, require
from lm.jit import inlined, kernel, unsigned

_TOGETHER = 4  # frames scored at once, which share the loading of each Gaussian
_F = np.float32
_OUTLINE_PENALTY = _F(2)  # Away from its own frames, a state's outline flatters it by about this much.
_BITS_OF_ONE, _BITS_PER_NAT = np.int32(127 << 23), _F(2**23 / np.log(2))


class LinearMixtures(NamedTuple):
    """log(weight * density) of Gaussian g is `slopes[g] @ [x, x²] + constants[g]`."""

    first: np.ndarray
    slopes: np.ndarray
    constants: np.ndarray


class _Scratch(NamedTuple):
    floor: np.ndarray  # (frames): what an outline must reach
    chosen: np.ndarray  # the frames at which one state's does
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
        """Every frame against every state, (frames, states). Fastest on blocks of a few hundred frames.

        One matrix product scores an outline of each state: the single Gaussian that is most like its mixture. Where
        that is within `beam` of the frame's best, the mixture's own score (to within 0.06) takes its place.
        So it always does for silence, the first phone, whose sounds are too various for an outline.
        """
        outlines, frames = self.outlines, with_squares(features)
        scores = outlines.slopes @ frames.T
        scratch = _Scratch(
            np.empty(len(frames), _F),
            np.empty(len(frames) + _TOGETHER, np.int32),
            np.empty((_TOGETHER, np.diff(self.first).max()), _F),
        )
        _refine(self.linear, outlines.constants - _OUTLINE_PENALTY, frames, _F(beam), scratch, scores)
        return scores.T

    def scores_along(self, frames: np.ndarray, states: np.ndarray) -> np.ndarray:
        """The log likelihood of each [x, x²] frame in the one state that is given for it."""
        scores = np.empty(len(frames))
        _score_along(
            self.linear, frames, np.ascontiguousarray(states, np.int32), np.empty(len(self.weights), _F), scores
        )
        return scores

    def merged(self, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of each run of Gaussians `first[i]:first[i + 1]`, taken together."""
        shares = self.weights / np.repeat(np.add.reduceat(self.weights, first[:-1]), np.diff(first))
        means = np.add.reduceat(shares[:, None] * self.means, first[:-1])
        spread = self.variances + (self.means - np.repeat(means, np.diff(first), axis=0)) ** 2
        return means, np.add.reduceat(shares[:, None] * spread, first[:-1])

    @functools.cached_property
    def outlines(self) -> LinearMixtures:
        """One Gaussian for each state."""
        return Mixtures(np.arange(self.states + 1), np.ones(self.states, _F), *self.merged(self.first)).linear


def with_squares(features: np.ndarray) -> np.ndarray:
    """[x, x²] for each frame."""
    frames = np.empty((len(features), 2, features.shape[1]), _F)
    frames[:, 0] = features
    np.square(features, out=frames[:, 1])
    return frames.reshape(len(features), 2 * features.shape[1])


@inlined
def score_state(mixtures: LinearMixtures, state: int, frame: np.ndarray, shares: np.ndarray) -> float:
    """One state's log likelihood of one [x, x²] frame. Leaves each Gaussian's share of it in `shares`."""
    first, count = mixtures.first[state], mixtures.first[state + 1] - mixtures.first[state]
    best = _F(-np.inf)
    for g in range(count):
        slopes, score = mixtures.slopes[first + g], mixtures.constants[first + g]
        for d in range(len(frame)):
            score += slopes[d] * frame[d]
        shares[g] = score
        best = larger(best, score)
    total = _F(0)
    for g in range(count):
        shares[g] = _exp_of_negative(shares[g] - best)
        total += shares[g]
    for g in range(count):
        shares[g] /= total
    return best + np.log(total)


@kernel
def _score_along(
    mixtures: LinearMixtures, frames: np.ndarray, states: np.ndarray, shares: np.ndarray, scores: np.ndarray
) -> None:
    for t in range(len(frames)):
        scores[t] = score_state(mixtures, states[t], frames[t], shares)


@kernel
def _refine(
    mixtures: LinearMixtures,
    constants: np.ndarray,
    frames: np.ndarray,
    beam: np.float32,
    scratch: _Scratch,
    scores: np.ndarray,
) -> None:
    """Finish the outlines' (states, frames) `scores`, and replace the promising ones."""
    floor, chosen = scratch.floor, scratch.chosen
    for t in range(len(floor)):
        floor[t] = -np.inf
    for state in range(len(scores)):
        row, constant = scores[state], constants[state]
        for t in range(len(row)):
            row[t] += constant
            floor[t] = larger(floor[t], row[t] - beam)
    for state in range(len(scores)):
        row, count = scores[state], 0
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
    first, count = mixtures.first[state], mixtures.first[state + 1] - mixtures.first[state]
    x0, x1, x2, x3 = frames[at[0]], frames[at[1]], frames[at[2]], frames[at[3]]
    for g in range(count):
        slopes = mixtures.slopes[unsigned(first + g)]
        s0 = s1 = s2 = s3 = mixtures.constants[unsigned(first + g)]
        for d in range(len(slopes)):
            s0, s1, s2, s3 = (
                s0 + slopes[d] * x0[d],
                s1 + slopes[d] * x1[d],
                s2 + slopes[d] * x2[d],
                s3 + slopes[d] * x3[d],
            )
        terms[0, g], terms[1, g], terms[2, g], terms[3, g] = s0, s1, s2, s3
    for i in range(_TOGETHER):
        best, total = _F(-np.inf), _F(0)
        for g in range(count):
            best = larger(best, terms[i, g])
        for g in range(count):
            total += _rough_exp(terms[i, g] - best)
        row[at[i]] = best + _rough_log(total)


@inlined
def larger(a: np.float32, b: np.float32) -> np.float32:
    """`max` without its care for NaN, which makes it one instruction."""
    return a if a > b else b


@inlined
def _exp_of_negative(x: np.float32) -> np.float32:
    """exp(x) as exp(x / 32) ** 32, to within 1e-5: unlike the library's, this vectorises."""
    y = larger(x, _F(-20)) * _F(1 / 32)
    y = _F(1) + y * (_F(1) + y * (_F(1 / 2) + y * (_F(1 / 6) + y * _F(1 / 24))))
    for _ in range(5):
        y *= y
    return y


@inlined
def _rough_exp(x: np.float32) -> np.float32:
    """exp(x) to within 6%, by writing x / ln 2 into the exponent bits of a float (Schraudolph, 1999)."""
    return np.int32(np.int32(larger(x, _F(-80)) * _BITS_PER_NAT) + _BITS_OF_ONE).view(np.float32)


@inlined
def _rough_log(x: np.float32) -> np.float32:
    """The inverse of `_rough_exp`, so their errors cancel where one Gaussian dominates."""
    return _F(np.int32(_F(x).view(np.int32) - _BITS_OF_ONE)) * (_F(1) / _BITS_PER_NAT)
