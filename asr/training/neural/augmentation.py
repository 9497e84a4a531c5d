"""Other voices, rooms, noises, codecs and microphones, made on mel energies, which is far cheaper than on samples."""

from collections.abc import Sequence

import numpy as np
import scipy.signal
import soxr

from asr.acoustic.network import BANDS
from asr.degrade import RATE, Noises
from asr.features.mfcc import FRAMES_PER_SECOND, band_edges, mel_energies, mel_filterbank
from asr.training.neural.examples import FINE_BANDS

_F = np.float32
_WARP_KNOTS = np.array([0, 0.05, 0.15, 0.3, 0.6, 1])  # as shares of the highest frequency
_EQUALISER_KNOTS = 7
_TABLE_FRAMES = 20_000


class Augmenter:
    """Energies are (frames, BANDS), and speech has a mean total of about 1. Threads may share one."""

    def __init__(self, rate: int, recordings: Sequence[np.ndarray], noises: int) -> None:
        """`recordings` are samples of noise, at `asr.degrade.RATE`. With none, all the `noises` are made up."""
        rng = np.random.default_rng(0)
        self.rate, self._filterbank = rate, mel_filterbank(rate, BANDS)
        self._centres = band_edges(rate, BANDS)[1:-1]
        clips = Noises(recordings, rng, noises).clips
        self._noises = np.stack(
            [mel_energies(soxr.resample(clip.astype(_F), RATE, rate), rate, BANDS) for clip in clips]
        )
        # A band's energy varies less, the more bins it spans.
        self._spread = (1 + 0.5 * self._filterbank.sum(axis=0)) ** -0.5
        self._normals = rng.standard_normal((_TABLE_FRAMES, BANDS), _F)

    def degraded(self, energies: np.ndarray, other_speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each change has its own chance, so about a third of the speech only gets another microphone."""
        if rng.random() < 0.2:
            energies = self._reverberated(energies, rng)
        if rng.random() < 0.07:
            energies = self._mixed(energies, self._reverberated(other_speech, rng), rng.uniform(12, 28), rng)
        if rng.random() < 0.4:
            energies = self._mixed(energies, self._noise(len(energies), rng), rng.triangular(-1, 8, 32), rng)
        energies = energies * self._equaliser(rng.uniform(0, 5), rng)
        if rng.random() < 0.2:
            energies = self._narrowed(energies, rng)
        if rng.random() < 0.12:
            energies = self._coded(energies, rng)
        return energies

    def _normal(self, frames: int, rng: np.random.Generator) -> np.ndarray:
        return self._normals[rng.integers(_TABLE_FRAMES - frames) :][:frames]

    def _equaliser(self, decibels: float, rng: np.random.Generator) -> np.ndarray:
        knots = np.linspace(0, BANDS - 1, _EQUALISER_KNOTS)
        return (10 ** (np.interp(np.arange(BANDS), knots, rng.normal(0, decibels, len(knots))) / 10)).astype(_F)

    def _noise(self, frames: int, rng: np.random.Generator) -> np.ndarray:
        """One noise, or two together."""
        noise = np.zeros((frames, BANDS), _F)
        for gain in [1, rng.random() ** 2][: 1 + (rng.random() < 0.3)]:
            clip = self._noises[rng.integers(len(self._noises))]
            noise += _F(gain) * clip[rng.integers(len(clip) - frames) :][:frames] * self._equaliser(4, rng)
        return noise

    def _mixed(self, speech: np.ndarray, noise: np.ndarray, decibels: float, rng: np.random.Generator) -> np.ndarray:
        """`decibels` compares the powers before pre-emphasis, as a meter would."""
        flattening = (1 / (0.002 + np.sin(np.pi * self._centres / self.rate) ** 2)).astype(_F)
        speech_power = max(float(speech.mean(axis=0) @ flattening), 0.1 * float(flattening.mean()))
        noise_power = float(noise.mean(axis=0) @ flattening) + 1e-20
        return self._sum(speech, noise * _F(10 ** (-decibels / 10) * speech_power / noise_power), rng)

    def _sum(self, one: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Two sounds add with a random phase between them."""
        cosine = np.tanh(self._normal(len(one), rng) * (_F(0.8) * self._spread))
        return np.maximum(one + other + 2 * np.sqrt(one) * np.sqrt(other) * cosine, 0)

    def _reverberated(self, energies: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A tail that decays exponentially, sooner in the high bands."""
        seconds = rng.uniform(0.15, 0.9)  # for the lows to fall by 60 dB
        tails = []
        for lasting in seconds, 0.6 * seconds:
            decay = 10 ** (-6 / (lasting * FRAMES_PER_SECOND))
            tails.append(scipy.signal.lfilter(*np.array([[0, 1 - decay], [1, -decay]], _F), energies, axis=0))
        high = np.linspace(0, 1, BANDS, dtype=_F)
        tail = (tails[0] * (1 - high) + tails[1] * high) * np.exp(self._normal(len(energies), rng) * self._spread)
        tail *= _F(10 ** (-rng.uniform(-5, 12) / 10))
        return self._sum(energies, tail, rng) / _F(1 + tail.sum() / (energies.sum() + 1e-20))

    def _narrowed(self, energies: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A telephone, or a file at a low rate."""
        hertz = np.linspace(1, self.rate / 2, len(self._filterbank))
        if rng.random() < 0.65:
            gain = 1.0 * (hertz < rng.uniform(3700, 4000))
            if rng.random() < 0.5:
                gain /= (1 + (rng.uniform(150, 350) / hertz) ** 8) * (1 + (hertz / rng.uniform(3200, 3600)) ** 24)
            rounding = 10 ** rng.uniform(-5.5, -3.5) * (hertz < 4000)  # Mu-law's noise follows the signal.
        else:
            gain, rounding = 1.0 * (hertz < rng.uniform(3500, 7800)), 0 * hertz
        leakage = 10 ** rng.uniform(-9, -5.5)
        passed = energies * (gain @ self._filterbank / self._filterbank.sum(axis=0)).astype(_F)
        floor = passed.sum(axis=1, keepdims=True) * ((rounding + leakage) @ self._filterbank / 100).astype(_F)
        return passed + floor * np.exp(self._normal(len(energies), rng) * self._spread)

    def _coded(self, energies: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A codec or a noise suppressor: every band is a little wrong, and weak ones are dropped."""
        noisy = energies * np.exp(self._normal(len(energies), rng) * (_F(rng.uniform(0.1, 0.7)) * self._spread))
        masking = energies.mean(axis=1, keepdims=True) * _F(10 ** rng.uniform(-4.5, -2.5))
        threshold = masking + energies.mean(axis=0) * _F(10 ** rng.uniform(-4.5, -2))
        return np.where(noisy < threshold, noisy * _F(10 ** rng.uniform(-3, -0.5)), noisy)


def warp(rate: int, rng: np.random.Generator | None = None) -> np.ndarray:
    """(FINE_BANDS, BANDS): into the network's bands, through another vocal tract if there is an `rng` (VTLP)."""
    knots = moved = _WARP_KNOTS * rate / 2
    if rng:
        stretch = np.clip(rng.normal(0.01, 0.07), -0.17, 0.22) + rng.normal(0, 0.025, len(knots))
        moved = np.append((knots * np.exp(stretch))[:-1], knots[-1])
    hertz = np.interp(band_edges(rate, FINE_BANDS)[1:-1], knots, moved)
    place = np.interp(hertz, band_edges(rate, BANDS), np.arange(-1, BANDS + 1))
    return np.maximum(0, 1 - np.abs(place[:, None] - np.arange(BANDS))).astype(_F)


def mask(normalised: np.ndarray, rng: np.random.Generator) -> None:
    """Blank some bands and some frames of RunningMean's rows (SpecAugment: Park and others, 2019)."""
    for width in rng.integers(0, 7, 2):
        first = rng.integers(BANDS - width + 1)
        normalised[:, first : first + width] = 0
    for length in rng.integers(0, 13, 2):
        first = rng.integers(len(normalised) - length)
        normalised[first : first + length, :BANDS] = 0
