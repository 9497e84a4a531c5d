"""Other voices, rooms, noises, codecs and microphones, made on mel energies, which is far cheaper than on samples."""

from collections.abc import Sequence

import numpy as np
import scipy.ndimage
import scipy.signal
import soxr

from asr.acoustic.hybrid.network import BANDS
from asr.degrade import RATE, Noises
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.mfcc import band_edges, mel_energies, mel_filterbank
from asr.training.neural.examples import FINE_BANDS

_F = np.float32
_WARP_KNOTS = np.array([0, 0.05, 0.15, 0.3, 0.6, 1])  # as shares of the highest frequency
_EQUALISER_KNOTS = 7
_TABLE_FRAMES = 20_000
_LONGEST_ECHO = 100  # frames


class Augmenter:
    """Energies are (frames, bands), and speech has a mean total of about 1. Threads may share one."""

    def __init__(
        self,
        rate: int,
        recordings: Sequence[np.ndarray],
        noises: int,
        rooms: Sequence[np.ndarray] = (),
        bands: int = BANDS,
    ) -> None:
        """`recordings` of noise and the impulse responses of `rooms` are samples at `asr.degrade.RATE`.

        With none, all the `noises` and rooms are made up.
        """
        rng = np.random.default_rng(0)
        self.rate = rate
        self._bands = bands
        self._filterbank = mel_filterbank(rate, self._bands)
        self._centres = band_edges(rate, self._bands)[1:-1]
        clips = Noises(recordings, rng, noises).clips
        self._noises = np.stack([self._energies(clip) for clip in clips])
        self._rooms = [self._energies(room[np.abs(room).argmax() :])[:_LONGEST_ECHO] for room in rooms]
        # A band's energy varies less, the more bins it spans.
        self._spread = (1 + 0.5 * self._filterbank.sum(axis=0)) ** -0.5
        self._normals = rng.standard_normal((_TABLE_FRAMES, self._bands), _F)

    def degraded(self, energies: np.ndarray, other_speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each change has its own chance, so about a quarter of the speech only gets another microphone."""
        if rng.random() < 0.12:
            energies = _slurred(energies, rng)
        if rng.random() < 0.18:
            energies = self._reverberated(energies, rng)
        if rng.random() < 0.07:
            energies = self._mixed(energies, self._reverberated(other_speech, rng), rng.uniform(12, 28), rng)
        if rng.random() < 0.38:
            energies = self._mixed(energies, self._noise(len(energies), rng), rng.triangular(-1, 8, 32), rng)
        if rng.random() < 0.12:
            energies = self._suppressed(energies, rng)
        energies = energies * self._equaliser(rng.uniform(0, 5), rng)
        if rng.random() < 0.2:
            energies = self._narrowed(energies, rng)
        if rng.random() < 0.12:
            energies = self._coded(energies, rng)
        return energies

    def _energies(self, samples: np.ndarray) -> np.ndarray:
        return mel_energies(soxr.resample(samples.astype(_F), RATE, self.rate), self.rate, self._bands)

    def _normal(self, frames: int, rng: np.random.Generator) -> np.ndarray:
        return self._normals[rng.integers(_TABLE_FRAMES - frames) :][:frames]

    def _equaliser(self, decibels: float, rng: np.random.Generator) -> np.ndarray:
        knots = np.linspace(0, self._bands - 1, _EQUALISER_KNOTS)
        return (10 ** (np.interp(np.arange(self._bands), knots, rng.normal(0, decibels, len(knots))) / 10)).astype(_F)

    def _noise(self, frames: int, rng: np.random.Generator) -> np.ndarray:
        """One noise, or two together."""
        noise = np.zeros((frames, self._bands), _F)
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
        """Each band's energy is convolved with the way that it dies away in a room."""
        # In double precision, since quiet frames would drown in the rounding of loud ones.
        echo = scipy.signal.fftconvolve(energies.astype(float), self._decay(rng), axes=0)[: len(energies) - 1]
        tail = np.vstack([np.zeros(self._bands), np.maximum(echo, 0)], dtype=_F)
        tail *= np.exp(self._normal(len(energies), rng) * self._spread) * _F(10 ** (-rng.uniform(-5, 12) / 10))
        return self._sum(energies, tail, rng) / _F(1 + tail.sum() / (energies.sum() + 1e-20))

    def _decay(self, rng: np.random.Generator) -> np.ndarray:
        """(frames, bands), each band summing to 1: a real room's, sped up, or an exponential, quicker in the highs."""
        if self._rooms and rng.random() < 0.5:
            room = self._rooms[rng.integers(len(self._rooms))]
            decay = room[np.arange(1, len(room), rng.uniform(1, 3)).astype(int)] + 1e-20
        else:
            seconds = rng.uniform(0.15, 0.9) * np.linspace(1, 0.6, self._bands)  # to fall by 60 dB
            decay = 10 ** (-6 * np.arange(_LONGEST_ECHO)[:, None] / (seconds * FRAMES_PER_SECOND))
        return decay / decay.sum(axis=0, dtype=float)

    def _suppressed(self, energies: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """As a call does: a Wiener filter against the quietest frames, and then a gate that is slow to open."""
        totals = energies.sum(axis=1)
        noise = energies[totals <= np.quantile(totals, 0.2)].mean(axis=0) * _F(rng.uniform(1, 4))
        noise += energies.mean(axis=0) * _F(10 ** rng.uniform(-3.5, -1.3)) + _F(1e-20)  # Weak speech goes too.
        recent = scipy.ndimage.uniform_filter1d(energies, 3, axis=0, origin=1).clip(min=0)
        gain = np.maximum((recent / (recent + noise)) ** 2, 10 ** rng.uniform(-3, -1))
        loud = totals > totals.mean() * 10 ** rng.uniform(-4, -2)
        hold = 2 * int(rng.integers(4, 20)) + 1  # frames for which it stays open
        is_open = scipy.ndimage.maximum_filter1d(loud, hold, origin=hold // 2)
        gate = np.where(is_open, 1, 10 ** rng.uniform(-6, -1))
        return (energies * gain * gate[:, None]).astype(_F)

    def _narrowed(self, energies: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A telephone, or a file at a low rate."""
        hertz = np.linspace(1, self.rate / 2, len(self._filterbank))
        if rng.random() < 0.65:
            gain = 1.0 * (hertz < rng.uniform(3700, 4000))
            if rng.random() < 0.5:
                gain /= (1 + (rng.uniform(150, 350) / hertz) ** 8) * (1 + (hertz / rng.uniform(3200, 3600)) ** 24)
            rounding = 10 ** rng.uniform(-5.5, -3.5) * (hertz < 4000)  # Mu-law's noise follows the signal.
        else:
            gain = 1.0 * (hertz < rng.uniform(3500, 7800))
            rounding = 0 * hertz
        leakage = 10 ** rng.uniform(-9, -5.5)
        passed = energies * (gain @ self._filterbank / self._filterbank.sum(axis=0)).astype(_F)
        floor = passed.sum(axis=1, keepdims=True) * ((rounding + leakage) @ self._filterbank / 100).astype(_F)
        return passed + floor * np.exp(self._normal(len(energies), rng) * self._spread)

    def _coded(self, energies: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A codec at a low bit rate: every band is a little wrong, and weak ones are dropped."""
        noisy = energies * np.exp(self._normal(len(energies), rng) * (_F(rng.uniform(0.1, 0.7)) * self._spread))
        masking = energies.mean(axis=1, keepdims=True) * _F(10 ** rng.uniform(-4.5, -2.5))
        threshold = masking + energies.mean(axis=0) * _F(10 ** rng.uniform(-4.5, -2))
        return np.where(noisy < threshold, noisy * _F(10 ** rng.uniform(-3, -0.5)), noisy)


def _slurred(energies: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In casual speech the mouth falls short of its targets, so each sound is more like its neighbours."""
    logs = np.log(energies + _F(1e-7))
    blurred = scipy.ndimage.gaussian_filter1d(logs, rng.uniform(1.5, 4), axis=0)
    return energies * np.exp((blurred - logs) * _F(rng.uniform(0.2, 0.6)))


def warp(rate: int, rng: np.random.Generator | None = None) -> np.ndarray:
    """(FINE_BANDS, BANDS): into the network's bands, through another vocal tract if there is an `rng` (VTLP)."""
    knots = moved = _WARP_KNOTS * rate / 2
    if rng:
        mean = 0.15 if rng.random() < 0.06 else 0.0  # a child's, or an adult's
        stretch = np.clip(rng.normal(mean, 0.065), -0.17, 0.27) + rng.normal(0, 0.025, len(knots))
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
