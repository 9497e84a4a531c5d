"""Mel-frequency cepstral coefficients, step by step. The conventions are Kaldi's, without its random dither."""

import functools

import numpy as np

FRAMES_PER_SECOND = 100
WINDOW_SECONDS = 0.025
PREEMPHASIS = 0.97
LOWEST_HZ = 20.0
LIFTER = 22
_FRAMES_PER_BLOCK = 256  # Small enough for a block's spectra to stay in the processor's cache.


def frames(samples: np.ndarray, rate: int) -> np.ndarray:
    """Overlapping windows, (frames, window). Frame t is centred on the span from t to t + 1 hundredths of a second."""
    step, window = rate // FRAMES_PER_SECOND, round(rate * WINDOW_SECONDS)
    count = (len(samples) + step // 2) // step
    if count == 0:
        return np.zeros((0, window), np.float32)
    padded = np.pad(samples, ((window - step) // 2, window), mode="symmetric")
    return np.lib.stride_tricks.sliding_window_view(padded, window)[::step][:count]


def power_spectrum(windows: np.ndarray) -> np.ndarray:
    """(frames, bins), after removing each window's DC offset, pre-emphasis and tapering."""
    count, length = windows.shape
    padded = np.zeros((count, _fft_size(length)), np.float32)
    emphasised = padded[:, :length]
    np.subtract(windows[:, 1:], PREEMPHASIS * windows[:, :-1], out=emphasised[:, 1:])
    emphasised -= (1 - PREEMPHASIS) * windows.mean(axis=1, keepdims=True)
    emphasised *= _taper(length)
    spectrum = np.fft.rfft(padded)
    return np.square(spectrum.real) + np.square(spectrum.imag)


@functools.cache
def mel_filterbank(rate: int, bands: int) -> np.ndarray:
    """Triangles evenly spaced on the mel scale, (bins, bands)."""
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
    windows, weights = frames(samples, rate), _weights(rate, bands, lags, finer)
    energies = np.empty((len(windows), weights.shape[1]), np.float32)
    for first in range(0, len(windows), _FRAMES_PER_BLOCK):
        block = slice(first, first + _FRAMES_PER_BLOCK)
        energies[block] = power_spectrum(windows[block]) @ weights
    return energies


class MelStream:
    """`mel_energies` of a signal that comes in blocks of any size."""

    def __init__(self, rate: int, bands: int, lags: int = 0, finer: int = 0) -> None:
        self.columns = bands + lags + finer
        self._shape, self._step = (rate, bands, lags, finer), rate // FRAMES_PER_SECOND
        self._held, self._repeated = np.zeros(0, np.float32), 0

    def push(self, samples: np.ndarray, *, last: bool = False) -> np.ndarray:
        """The frames that these samples complete."""
        held = self._held = np.concatenate([self._held, samples])
        energies = mel_energies(held, *self._shape)
        if last:
            return energies[self._repeated :]
        # The frames at the edges lack their neighbours' samples, so they are computed on the other side.
        if (whole := len(held) // self._step - 1) <= self._repeated:
            return energies[:0]
        energies, self._held, self._repeated = energies[self._repeated : whole], held[(whole - 1) * self._step :], 1
        return energies


def cepstra(energies: np.ndarray, count: int) -> np.ndarray:
    """The liftered cosine transform of the log energies, (frames, count)."""
    return np.log(energies) @ cosine_transform(energies.shape[1], count)


@functools.cache
def cosine_transform(bands: int, count: int) -> np.ndarray:
    """(bands, count), with the lifter."""
    cosines = np.sqrt(2 / bands) * np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(count)))
    cosines[:, 0] /= np.sqrt(2)
    return (cosines * lifter(count)).astype(np.float32)


def lifter(count: int) -> np.ndarray:
    """Weights that even out the sizes of the cepstra."""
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
