"""Linear prediction: an all-pole filter fitted to each frame, and the cepstra of that filter.

LPC fits the filter to the frame's own spectrum. PLP (Hermansky, 1990) fits it to the spectrum as an ear would give
it: in mel bands, weighted for equal loudness, and compressed by a cube root.
"""

import functools
from typing import NamedTuple

import numpy as np

from asr.features import mfcc

PLP_ORDER = 12
LOUDNESS_POWER = 1 / 3


class AllPole(NamedTuple):
    """Sample n is predicted as the sum over k of `coefficients[k - 1] * sample[n - k]`."""

    coefficients: np.ndarray  # (frames, order)
    error: np.ndarray  # (frames): the energy that the prediction leaves over

    def spectrum(self, angles: np.ndarray) -> np.ndarray:
        """The filter's power, (frames, angles), at frequencies from 0 to pi."""
        delays = np.exp(-1j * np.outer(np.arange(1, self.coefficients.shape[1] + 1), angles))
        return self.error[:, None] / np.abs(1 - self.coefficients @ delays) ** 2

    def cepstra(self, count: int) -> np.ndarray:
        """The cosine series of the log of `spectrum`, (frames, count), by a recursion that needs no transform."""
        coefficients = np.pad(self.coefficients, ((0, 0), (1, count)))
        cepstra = np.log(self.error)[:, None].repeat(count, axis=1)
        for n in range(1, count):
            k = np.arange(1, n)
            cepstra[:, n] = coefficients[:, n] + (cepstra[:, k] * coefficients[:, n - k]) @ k / n
        return cepstra


def levinson_durbin(autocorrelations: np.ndarray) -> AllPole:
    """The best predictors, from (frames, order + 1) autocorrelations r: the a that solves toeplitz(r[:-1]) a = r[1:].

    Each order is built on the one below, by a reflection coefficient.
    """
    lags = autocorrelations.astype(float)
    coefficients = np.zeros((len(lags), lags.shape[1] - 1))
    error = lags[:, 0]
    for order in range(coefficients.shape[1]):
        lower = coefficients[:, :order]
        unexplained = lags[:, order + 1] - (lower * lags[:, order:0:-1]).sum(axis=1)
        reflection = np.clip(unexplained / error, -0.99999, 0.99999)  # Rounding must not make a pure tone unstable.
        lower -= reflection[:, None] * lower[:, ::-1]
        coefficients[:, order] = reflection
        error = error * (1 - reflection**2)
    return AllPole(coefficients, error)


def lpc_order(rate: int) -> int:
    """Two poles for each formant, of which there is about one a kilohertz, and two for the spectrum's tilt."""
    return rate // 1000 + 2


def perceptual_prediction(energies: np.ndarray, rate: int) -> AllPole:
    """PLP's filters, from (frames, bands) mel energies. Their frequencies, from 0 to pi, are on the mel scale."""
    loudness = (energies * equal_loudness(rate, energies.shape[1])) ** LOUDNESS_POWER
    return levinson_durbin(np.fft.irfft(np.pad(loudness, ((0, 0), (1, 1)), mode="edge"))[:, : PLP_ORDER + 1])


@functools.cache
def equal_loudness(rate: int, bands: int) -> np.ndarray:
    """Roughly how sensitive the ear is in each mel band."""
    square = mfcc.band_edges(rate, bands)[1:-1] ** 2
    return (square / (square + 400**2)) ** 2 * (square + 1200**2) / (square + 3100**2)
