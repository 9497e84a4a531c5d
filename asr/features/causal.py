"""The network's input: causal mean normalisation (online CMN) of log mel energies, the same for a file and a stream.

Each band has a running mean, in which loud frames count for most, so that pauses hardly move it. Its overall level is
always taken out, so gain does not matter. What is left is its *shape*, which is the microphone's and the
voice's, and is trusted only as speech accumulates.
"""

import numpy as np

from asr.features.front_end import NOISE_FLOOR
from lm.jit import kernel

_MEMORY = 800  # frames
_LOUDNESS_POWER = 0.4  # A frame's weight is this power of its energy.
_PRIOR_FRAMES = 60.0  # what the usual shape counts for
_SCALE = 0.4  # brings the spread near 1
_LEAST_ENERGY = 1e-30


class RunningMean:
    """The normalisation of one signal. `usual` is the mean log share of each band in the training speech."""

    def __init__(self, usual: np.ndarray) -> None:
        self._usual = usual
        self._band_sums = np.zeros(len(usual))
        self._sums = np.zeros(3)  # of the weights, their squares, and the weighted log energies

    def push(self, energies: np.ndarray) -> np.ndarray:
        """(frames, 2 * bands): the normalised log energies, and then the shape that was taken out of them."""
        totals = energies.sum(axis=1, dtype=float) + _LEAST_ENERGY
        weights = totals**_LOUDNESS_POWER
        sums = np.column_stack([weights, weights**2, weights * np.log(totals)])
        _accumulate(self._sums, sums)
        total_weight, squared_weights, weighted_logs = np.hsplit(sums, 3)
        level = weighted_logs / total_weight
        logs = np.log(energies * np.exp(-level).astype(np.float32) + np.float32(NOISE_FLOOR)) - self._usual
        band_sums = (logs + level) * weights[:, None]
        _accumulate(self._band_sums, band_sums)
        effective_frames = total_weight**2 / squared_weights
        shape = (band_sums / total_weight - level) * (effective_frames / (effective_frames + _PRIOR_FRAMES))
        return np.hstack([logs - shape, shape], dtype=np.float32) * np.float32(_SCALE)


def usual_shape(energies: np.ndarray) -> np.ndarray:
    """What `RunningMean` should expect, from a sample of frames."""
    totals = energies.sum(axis=1, dtype=float) + _LEAST_ENERGY
    shares = np.log(energies / totals[:, None] + NOISE_FLOOR)
    return np.average(shares, axis=0, weights=totals**_LOUDNESS_POWER).astype(np.float32)


@kernel
def _accumulate(sums: np.ndarray, rows: np.ndarray) -> None:
    """Replace each row by the fading sum of the rows so far, which `sums` carries from one call to the next."""
    for t in range(len(rows)):
        for column in range(len(sums)):
            sums[column] = sums[column] * (1 - 1 / _MEMORY) + rows[t, column]
            rows[t, column] = sums[column]
