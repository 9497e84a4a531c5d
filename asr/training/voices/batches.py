"""Crops of many voices, each through a channel that says nothing about who speaks.

Every voice draws from the same rooms, noises and codecs, and gets others each time. A speaker at another speed is a new
voice with the very same microphone and words, so those cannot tell voices apart either.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.ndimage
import soxr

from asr.degrade import RATE
from asr.features.mfcc import mel_energies
from asr.speakers.examples import CODECS
from asr.speakers.network import BANDS, LEVEL_FRAMES, network_input
from asr.training.neural.augmentation import Augmenter

SPEEDS = 1.0, 0.85, 0.92, 1.08, 1.16
CROP = LEVEL_FRAMES
_CODED_SHARE = 0.1
_PLENTY = 6000  # frames. A voice with more is drawn no more often.
_NOISES = 1200


def voices_of(speaker: tuple[int, Sequence[np.ndarray]]) -> list[np.ndarray]:
    """From a speaker's number and clips: float16 log mel energies, end to end, for each speed."""
    number, clips = speaker
    rng = np.random.default_rng(number)
    voices = []
    for speed in SPEEDS:
        parts = []
        for clip in clips:
            samples = soxr.resample(clip / np.abs(clip).max() * np.float32(rng.uniform(0.3, 0.9)), RATE * speed, RATE)
            samples = CODECS[rng.integers(len(CODECS))](samples) if rng.random() < _CODED_SHARE else samples
            energies = mel_energies(samples, RATE, BANDS)
            parts.append(np.log(energies / (energies.sum(axis=1).mean() + 1e-20) + 1e-10).astype(np.float16))
        voices.append(np.concatenate(parts))
    return voices


class Channels(Augmenter):
    def through_any(self, energies: np.ndarray, other_speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if rng.random() < 0.3:
            energies = self._reverberated(energies, rng)
        if rng.random() < 0.05:
            energies = self._mixed(energies, other_speech, rng.uniform(13, 25), rng)
        if rng.random() < 0.5:
            energies = self._mixed(energies, self._noise(len(energies), rng), rng.triangular(3, 14, 36), rng)
        if rng.random() < 0.08:
            energies = self._suppressed(energies, rng)
        ripple = scipy.ndimage.gaussian_filter1d(rng.normal(0, rng.uniform(0, 0.9), BANDS), 1)
        energies = energies * self._equaliser(rng.uniform(0, 6), rng) * np.exp(ripple, dtype=np.float32)
        if rng.random() < 0.2:
            energies = self._narrowed(energies, rng)
        return self._coded(energies, rng) if rng.random() < 0.1 else energies


class Batch(NamedTuple):
    inputs: np.ndarray  # (crops, CROP, HEARD)
    voices: np.ndarray


class Batches:
    """A batch depends only on its number."""

    def __init__(self, voices: Iterable[np.ndarray], noises: Sequence[np.ndarray], size: int) -> None:
        self.voices = list(voices)
        self._size = size
        self._channels = Channels(RATE, noises, _NOISES, bands=BANDS)
        shares = np.sqrt(np.minimum([len(each) for each in self.voices], _PLENTY))
        self._shares = shares / shares.sum()

    def __call__(self, number: int) -> Batch:
        rng = np.random.default_rng(number)
        chosen = rng.choice(len(self.voices), self._size, p=self._shares)
        clean = [self._crop(self.voices[voice], rng) for voice in chosen]
        crops = [self._channels.through_any(own, clean[place - 1], rng) for place, own in enumerate(clean)]
        return Batch(np.stack(list(map(network_input, crops))), chosen)

    def _crop(self, voice: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        first = rng.integers(max(1, len(voice) - CROP))
        return np.exp(voice.take(first + np.arange(CROP), axis=0, mode="wrap").astype(np.float32))
