"""Sufficient statistics: the sums from which Gaussians and feature transforms are estimated."""

from typing import NamedTuple

import numpy as np

from asr.acoustic.emissions import LinearMixtures, score_state
from asr.acoustic.gmm.mixtures import Mixtures
from asr.acoustic.posteriors import Posteriors
from lm.jit import kernel

_FRAMES_PER_BLOCK = 2048


class GaussianStatistics(NamedTuple):
    """Expected counts. Those of two sets of utterances add up to those of both."""

    counts: np.ndarray  # (gaussians): frames
    sums: np.ndarray  # (gaussians, 2 * dimensions): of [x, x²]

    @classmethod
    def gather(cls, mixtures: Mixtures, frames: np.ndarray, posteriors: Posteriors) -> "GaussianStatistics":
        """Sum gamma and gamma * [x, x²] over `frames`. A Gaussian's gamma is its share of its state's."""
        counts = np.zeros(len(mixtures.weights))
        sums = np.zeros((len(mixtures.weights), frames.shape[1]))
        _accumulate(mixtures.linear, frames, posteriors, counts, sums, np.empty(len(counts), np.float32))
        return cls(counts, sums)


def expected_slopes(mixtures: Mixtures, frames: np.ndarray, posteriors: Posteriors) -> np.ndarray:
    """(frames, 2 * dimensions): the sum over Gaussians of gamma * [mean / variance, -1 / (2 variance)]."""
    slopes = np.zeros_like(frames)
    _add_slopes(mixtures.linear, frames, posteriors, slopes, np.empty(len(mixtures.weights), np.float32))
    return slopes


def weighted_scatters(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`result[i]` is the sum over t of `weights[t, i] * outer(rows[t], rows[t])`."""
    size = rows.shape[1]
    upper = np.zeros((size, size, weights.shape[1]))
    for first in range(0, len(rows), _FRAMES_PER_BLOCK):
        columns = rows[first : first + _FRAMES_PER_BLOCK].T.copy()
        block = np.ascontiguousarray(weights[first : first + _FRAMES_PER_BLOCK])
        for i in range(size):
            upper[i, i:] += (columns[i] * columns[i:]) @ block
    scatters = upper.transpose(2, 0, 1)
    return scatters + np.triu(scatters, 1).transpose(0, 2, 1)


def moments(counts: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and variances from counts and sums of [x, x²]."""
    means, squares = np.split(sums / np.maximum(counts, 1e-10)[..., None], 2, axis=-1)
    return means, squares - means**2


@kernel
def _accumulate(
    mixtures: LinearMixtures,
    frames: np.ndarray,
    posteriors: Posteriors,
    counts: np.ndarray,
    sums: np.ndarray,
    shares: np.ndarray,
) -> None:
    for i in range(len(posteriors.frame)):
        state = posteriors.tied_state[i]
        frame = frames[posteriors.frame[i]]
        score_state(mixtures, state, frame, shares)
        for g in range(mixtures.first[state], mixtures.first[state + 1]):
            weight = posteriors.weight[i] * shares[g - mixtures.first[state]]
            row = sums[g]
            if abs(weight) > 1e-5:
                counts[g] += weight
                for d in range(len(frame)):
                    row[d] += weight * frame[d]


@kernel
def _add_slopes(
    mixtures: LinearMixtures, frames: np.ndarray, posteriors: Posteriors, slopes: np.ndarray, shares: np.ndarray
) -> None:
    for i in range(len(posteriors.frame)):
        state = posteriors.tied_state[i]
        row = slopes[posteriors.frame[i]]
        score_state(mixtures, state, frames[posteriors.frame[i]], shares)
        for g in range(mixtures.first[state], mixtures.first[state + 1]):
            weight = posteriors.weight[i] * shares[g - mixtures.first[state]]
            own = mixtures.slopes[g]
            if weight > 1e-4:
                for d in range(len(row)):
                    row[d] += weight * own[d]
