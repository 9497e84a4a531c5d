"""Mel-frequency cepstral coefficients (MFCCs; Davis and Mermelstein, 1980), step by step.

    samples -> `frames` -> `power_spectrum` -> `mel_filterbank` -> log -> `cosine_transform`

The conventions are Kaldi's, without its random dither.
"""

import functools

import numpy as np

from asr.features.framing import WINDOW_SECONDS, Analyser, Framer

PREEMPHASIS = 0.97
LOWEST_HZ = 20.0
LIFTER = 22


def frames(samples: np.ndarray, rate: int) -> np.ndarray:
    """Overlapping windows, (frames, window). Frame t is centred on the span from t to t + 1 hundredths of a second."""
    return Framer(rate).push(samples, last=True)


def power_spectrum(windows: np.ndarray) -> np.ndarray:
    """|FFT|² of (frames, samples) windows: (frames, bins).

    Each window first loses its DC offset, is pre-emphasised (x[n] - 0.97 x[n - 1]), and is tapered.
    """
    count, length = windows.shape
    padded = np.zeros((count, _fft_size(length)), np.float32)
    emphasised = padded[:, :length]
    np.subtract(windows[:, 1:], PREEMPHASIS * windows[:, :-1], out=emphasised[:, 1:])
    emphasised -= (1 - PREEMPHASIS) * windows.mean(axis=1, keepdims=True)
    emphasised *= _taper(length) * padded.shape[1]
    spectrum = np.fft.rfft(padded, norm="forward")  # Unless it has to scale, numpy works in double precision.
    return np.square(spectrum.real) + np.square(spectrum.imag)


@functools.cache
def mel_filterbank(rate: int, bands: int) -> np.ndarray:
    """Triangles evenly spaced on the mel scale, mel = 1127 ln(1 + Hz / 700): (FFT bins, bands)."""
    bins = _mel(np.fft.rfftfreq(_fft_size(round(rate * WINDOW_SECONDS)), 1 / rate))
    edges, width = np.linspace(_mel(LOWEST_HZ), _mel(rate / 2), bands + 2, retstep=True)
    return np.maximum(0, 1 - np.abs(bins[:, None] - edges[1:-1]) / width).astype(np.float32)


def band_edges(rate: int, bands: int) -> np.ndarray:
    """In hertz: band b rises from edge b, peaks at the next, and ends at the one after."""
    return 700 * np.expm1(np.linspace(_mel(LOWEST_HZ), _mel(rate / 2), bands + 2) / 1127)


def mel_energies(samples: np.ndarray, rate: int, bands: int, lags: int = 0, finer: int = 0) -> np.ndarray:
    """The energy in each mel band, (frames, bands).

    Linear prediction asks for `lags` autocorrelations after them, and a network for a `finer` set of bands after those.
    """
    return mel_analyser(rate, bands, lags, finer).push(samples, last=True)


def mel_analyser(rate: int, bands: int, lags: int = 0, finer: int = 0) -> Analyser:
    """`mel_energies` for a signal that comes in blocks of any size."""
    weights = _weights(rate, bands, lags, finer)
    return Analyser(rate, lambda windows: power_spectrum(windows) @ weights)


def cepstra(energies: np.ndarray, count: int) -> np.ndarray:
    """The cepstra of (frames, bands) mel energies: the liftered cosine transform of their logs, (frames, count)."""
    return np.log(energies) @ cosine_transform(energies.shape[1], count)


@functools.cache
def cosine_transform(bands: int, count: int) -> np.ndarray:
    """The orthonormal DCT-II as a (bands, count) matrix, with the lifter folded in."""
    cosines = np.sqrt(2 / bands) * np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(count)))
    cosines[:, 0] /= np.sqrt(2)
    return (cosines * lifter(count)).astype(np.float32)


def lifter(count: int) -> np.ndarray:
    """Weights that even out the sizes of the cepstra: 1 + L / 2 sin(pi n / L)."""
    return 1 + LIFTER / 2 * np.sin(np.pi * np.arange(count) / LIFTER)


@functools.cache
def _weights(rate: int, bands: int, lags: int, finer: int) -> np.ndarray:
    """An autocorrelation is the inverse transform of the power spectrum, so it too is a weighted sum of the bins."""
    filterbank = mel_filterbank(rate, bands)
    autocorrelations = np.fft.irfft(np.eye(len(filterbank)))[:, :lags]
    return np.hstack([filterbank, autocorrelations, mel_filterbank(rate, finer)], dtype=np.float32)


def _mel(hertz: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(np.divide(hertz, 700))


def _fft_size(length: int) -> int:
    return 1 << (length - 1).bit_length()


@functools.cache
def _taper(length: int) -> np.ndarray:
    return (np.hanning(length) ** 0.85).astype(np.float32)
