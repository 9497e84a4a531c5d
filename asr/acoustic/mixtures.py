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
_BITS_OF_ONE, _BITS_PER_NAT = np.int32(127 << 23), _F(2**23 / np.log(2))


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
        """Every frame against every state, (frames, states), to within 0.06. Fastest on a few hundred frames."""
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
    frames = np.empty((len(features), 2, features.shape[1]), _F)
    frames[:, 0] = features
    np.square(features, out=frames[:, 1])
    return frames.reshape(len(features), 2 * features.shape[1])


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
                total[t] += _rough_exp(row[t] + constant - best[t])
        for t in range(len(best)):
            best[t] += _rough_log(total[t])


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
def _rough_exp(x: np.float32) -> np.float32:
    """exp(x) to within 6%, by writing x / ln 2 into the exponent bits of a float (Schraudolph, 1999)."""
    return np.int32(np.int32(larger(x, _F(-80)) * _BITS_PER_NAT) + _BITS_OF_ONE).view(np.float32)


@kernel
def _rough_log(x: np.float32) -> np.float32:
    """The inverse of `_rough_exp`, so their errors cancel where one Gaussian dominates."""
    return _F(np.int32(_F(x).view(np.int32) - _BITS_OF_ONE)) * (_F(1) / _BITS_PER_NAT)
