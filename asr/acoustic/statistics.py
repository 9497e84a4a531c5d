"""The sums from which Gaussians and transitions are estimated."""

from dataclasses import dataclass

import numpy as np

from asr.acoustic.forward_backward import Posteriors
from asr.acoustic.mixtures import LinearMixtures, Mixtures, score_state
from lm.jit import kernel


@dataclass(frozen=True)
class HmmStatistics:
    """Expected counts. Those of two sets of utterances add up to those of both."""

    counts: np.ndarray  # (gaussians): frames
    sums: np.ndarray  # (gaussians, 2 * dimensions): of [x, x²]
    stays: np.ndarray  # (states): self-loops taken

    @classmethod
    def gather(cls, mixtures: Mixtures, frames: np.ndarray, posteriors: Posteriors) -> "HmmStatistics":
        """Share each state's posterior among its Gaussians."""
        counts, sums = np.zeros(len(mixtures.weights)), np.zeros((len(mixtures.weights), frames.shape[1]))
        _accumulate(mixtures.linear, frames, posteriors, counts, sums, np.empty(len(counts), np.float32))
        return cls(counts, sums, np.bincount(posteriors.tied_state, posteriors.stays, mixtures.states))

    def __add__(self, other: "HmmStatistics") -> "HmmStatistics":
        return HmmStatistics(self.counts + other.counts, self.sums + other.sums, self.stays + other.stays)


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
        state, frame = posteriors.tied_state[i], frames[posteriors.frame[i]]
        score_state(mixtures, state, frame, shares)
        for g in range(mixtures.first[state], mixtures.first[state + 1]):
            weight, row = posteriors.weight[i] * shares[g - mixtures.first[state]], sums[g]
            if abs(weight) > 1e-5:
                counts[g] += weight
                for d in range(len(frame)):
                    row[d] += weight * frame[d]
