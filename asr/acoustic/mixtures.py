"""Diagonal Gaussian mixtures, one for each tied state, and the scoring of frames against them.

A diagonal Gaussian's log density is linear in [x, x², 1], so scoring is a matrix product and a log-sum.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr.arrays import are_offsets, require
from lm.jit import kernel

_GAUSSIANS_PER_PRODUCT = 512  # Keeps the product in the cache until it has been summed.
_F = np.float32


class LinearMixtures(NamedTuple):
    """log(weight * density) of Gaussian g is `slopes[g] @ [x, x²] + constants[g]`."""

    first: np.ndarray
    slopes: np.ndarray
    constants: np.ndarray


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
        spread = np.log(2 * np.pi * self.variances) + self.means**2 * precisions
        constants = np.log(self.weights) - 0.5 * spread.sum(axis=1, dtype=np.float64)
        slopes = np.hstack([self.means * precisions, -0.5 * precisions])
        return LinearMixtures(self.first.astype(np.int32), slopes.astype(_F), constants.astype(_F))

    def log_likelihoods(self, features: np.ndarray) -> np.ndarray:
        """Every frame against every state, (frames, states). Fastest on blocks of a few hundred frames."""
        first, slopes, constants = self.linear
        columns = np.ascontiguousarray(with_squares(features).T)
        scores, totals = np.empty((self.states, len(features)), _F), np.empty(len(features), _F)
        for low, high in self._state_groups:
            products = slopes[first[low] : first[high]] @ columns
            _sum_mixtures(products, first[low : high + 1], constants, totals, scores[low:high])
        return scores.T

    @functools.cached_property
    def _state_groups(self) -> list[tuple[int, int]]:
        cuts = np.searchsorted(self.first, np.arange(0, self.first[-1], _GAUSSIANS_PER_PRODUCT))
        cuts = np.union1d(cuts, [self.states]).tolist()
        return list(zip(cuts[:-1], cuts[1:], strict=True))


def with_squares(features: np.ndarray) -> np.ndarray:
    """[x, x²] for each frame."""
    return np.hstack([features, np.square(features)], dtype=_F)


@kernel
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
def _sum_mixtures(
    products: np.ndarray, first: np.ndarray, constants: np.ndarray, total: np.ndarray, scores: np.ndarray
) -> None:
    """Log-sum each state's rows of `products`. The inner loops run over frames, so that they vectorise."""
    for state in range(len(scores)):
        best = scores[state]
        for t in range(len(best)):
            best[t], total[t] = -np.inf, 0
        for g in range(first[state], first[state + 1]):
            row, constant = products[g - first[0]], constants[g]
            for t in range(len(best)):
                best[t] = larger(best[t], row[t] + constant)
        for g in range(first[state], first[state + 1]):
            row, constant = products[g - first[0]], constants[g]
            for t in range(len(best)):
                total[t] += _exp_of_negative(row[t] + constant - best[t])
        for t in range(len(best)):
            best[t] += _log_of_small_sum(total[t])


@kernel
def larger(a: np.float32, b: np.float32) -> np.float32:
    """`max` without its care for NaN, which makes it one instruction."""
    return a if a > b else b


@kernel
def _exp_of_negative(x: np.float32) -> np.float32:
    """exp(x) as exp(x / 32) ** 32, to within 1e-5: unlike the library's, this vectorises."""
    y = larger(x, _F(-20)) * _F(1 / 32)
    y = _F(1) + y * (_F(1) + y * (_F(1 / 2) + y * (_F(1 / 6) + y * _F(1 / 24))))
    for _ in range(5):
        y *= y
    return y


@kernel
def _log_of_small_sum(x: np.float32) -> np.float32:
    """log(x) for x from 1 to a few hundred, by the atanh series of its eighth root."""
    root = np.sqrt(np.sqrt(np.sqrt(x)))
    z = (root - _F(1)) / (root + _F(1))
    square = z * z
    return z * (_F(16) + square * (_F(16 / 3) + square * (_F(16 / 5) + square * _F(16 / 7))))
