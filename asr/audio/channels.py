"""Mixing channels down to one, in a single pass."""

import numpy as np

_CANCELLING = 0.5  # of the power that unrelated channels would give together


class Downmix:
    """The mean of one signal's channels, block by block.

    A microphone that is wired in reverse would cancel its neighbour. So if a block's mix has under half the power that
    unrelated channels would give, each channel that opposes the loudest is turned over from that block on.
    """

    def __init__(self, channels: int) -> None:
        self._signs = np.ones(channels, np.float32)

    def __call__(self, block: np.ndarray) -> np.ndarray:
        """float32 (frames, channels) -> (frames)"""
        with np.errstate(invalid="ignore", over="ignore"):  # The caller names samples that are not numbers.
            centred = np.array(block.T, np.float64, order="C")
            centred -= centred.sum(axis=1, keepdims=True) / max(1, len(block))
            covariance = centred @ centred.T
            if self._signs @ covariance @ self._signs < _CANCELLING * covariance.trace():
                loudest = covariance.diagonal().argmax()
                self._signs[:] = np.where(covariance[loudest] < 0, -1, 1)
            return block @ (self._signs / len(self._signs))
