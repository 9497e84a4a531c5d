"""Staged scenes for the speech detectors to learn from: speech, pauses, rooms, noise and voices next door."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.signal
import soxr
from scipy.ndimage import binary_closing, binary_dilation

from asr.activity.detectors import DEGRADED, SPEECH
from asr.activity.network import Level, network_inputs
from asr.degrade import RATE, Noises, coloured, narrowed, reverberated
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.front_end import BANDS
from asr.features.mfcc import mel_energies
from asr.training.detectors.labels import Labelled

FRAMES = 1200
INDOOR_SOUNDS = 600
_HOP = RATE // FRAMES_PER_SECOND


class Scenes(NamedTuple):
    inputs: np.ndarray  # float16 (scenes, FRAMES, BANDS)
    truth: np.ndarray  # bool (scenes, FRAMES, 2)


def stage_scenes(speech: Sequence[Labelled], noises: Noises, count: int) -> Scenes:
    rng = np.random.default_rng(0)
    scenes = Scenes(np.empty((count, FRAMES, BANDS), np.float16), np.zeros((count, FRAMES, 2), bool))
    indoors = _indoor_sounds(speech, rng)

    def noise() -> np.ndarray:
        if rng.random() < 0.65:
            return noises.draw(FRAMES * _HOP, rng)
        return np.roll(indoors[rng.integers(len(indoors))], rng.integers(FRAMES * _HOP))

    for inputs, truth in zip(*scenes, strict=True):
        samples, truth[:, SPEECH], power = _talk(speech, rng)
        if rng.random() < 0.45:
            samples = reverberated(samples, rng, least_direct=-10)
            truth[:, DEGRADED] = True
        if (decibels := rng.uniform(-2, 55) if rng.random() < 0.55 else rng.uniform(-2, 20)) < 42:
            background = noise()
            if decibels > 12 and rng.random() < 0.4:
                background = background + _far_voices(speech, background, rng)
            samples = samples + np.float32(power * 10 ** (-decibels / 20)) * background
            truth[:, DEGRADED] |= decibels < 25
        for _ in range(rng.integers(3)):  # Noises that start and stop, loudest where nobody speaks.
            during = np.abs(np.arange(FRAMES) - rng.integers(FRAMES)) < np.exp(rng.uniform(1.5, 6))
            gain = power * 10 ** rng.uniform(-1.5, 0.5) * (during & ~binary_closing(truth[:, SPEECH], np.ones(50)))
            samples = samples + np.repeat(gain.astype(np.float32), _HOP) * noise()
        if rng.random() < 0.15:
            samples = narrowed(samples, rng)
            truth[:, DEGRADED] = True
        if rng.random() < 0.05:
            samples = np.clip(samples, -power, power)
        energies = mel_energies(samples, RATE, BANDS)
        inputs[:] = network_inputs(energies / Level().follow(energies))
    return scenes


def _far_voices(speech: Sequence[Labelled], noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Talk in another room, which is all echo and fainter than the `noise`. Nobody wants it written down."""
    voices = reverberated(reverberated(_talk(speech, rng)[0], rng, least_direct=-15), rng, least_direct=-15)
    loudness = np.diff(noise).std() / max(np.diff(voices).std(), 1e-3)  # Differences discount a rumble, as ears do.
    return voices * np.float32(loudness * 10 ** (rng.uniform(-18, -5) / 20))


def _indoor_sounds(speech: Sequence[Labelled], rng: np.random.Generator) -> list[np.ndarray]:
    """What a quiet room is like when it is turned up."""
    sounds = []
    for number in range(INDOOR_SOUNDS):
        sound = _pauses(speech, rng) if number % 2 else _rustles(rng)
        if number % 3 == 0:
            sound = sound / max(float(sound.std()), 1e-10) + _knocks(rng) * np.float32(10 ** rng.uniform(0, 1.5))
        sound = coloured(sound, rng, 4) if rng.random() < 0.5 else reverberated(sound, rng)
        sounds.append(sound / max(float(sound.std()), 1e-10))
    return sounds


def _pauses(speech: Sequence[Labelled], rng: np.random.Generator) -> np.ndarray:
    """The speakers' own breaths, clicks and rooms."""
    first = rng.integers(len(speech))
    pauses = []
    for said in (speech[i % len(speech)] for i in range(first, first + 25)):
        frames = said.samples[: len(said.speech) * _HOP - _HOP].reshape(-1, _HOP)
        pauses.append(frames[~binary_dilation(said.speech, np.ones(21))[:-1]])
    return np.resize(np.concatenate(pauses).astype(np.float32), FRAMES * _HOP)


def _rustles(rng: np.random.Generator) -> np.ndarray:
    sound = np.zeros(FRAMES * _HOP, np.float32)
    for _ in range(rng.integers(2, 6)):
        knots = rng.normal(0, rng.uniform(0.2, 1.6), int(np.exp(rng.uniform(3, 6.5))))
        envelope = np.exp(np.interp(np.linspace(0, len(knots), len(sound)), np.arange(len(knots)), knots))
        sound += coloured(rng.standard_normal(len(sound), np.float32), rng, 12) * envelope
    return sound


def _knocks(rng: np.random.Generator) -> np.ndarray:
    """Things that are struck, in flurries, and ring at a few low pitches: tables, keys and chairs."""
    time = np.arange(RATE // 4) / RATE
    sound = np.zeros(FRAMES * _HOP)
    for _ in range(rng.integers(1, 4)):
        hertz = 10 ** rng.uniform(1.8, 3.5, (12, 1))
        seconds = 10 ** rng.uniform(-2.6, -1.4, (12, 1))
        ring = (rng.random((12, 1)) * np.sin(2 * np.pi * hertz * time) * np.exp(-time / seconds)).sum(axis=0)
        busy = np.repeat(rng.random(12) < 0.4, len(sound) // 12)
        strikes = busy & (rng.random(len(sound)) < 10 ** rng.uniform(0, 1.3) / RATE)
        sound += scipy.signal.oaconvolve(strikes * rng.lognormal(0, 0.7, len(sound)), ring)[: len(sound)]
    return (sound / max(float(np.abs(sound).max()), 1)).astype(np.float32) * 4


def _talk(speech: Sequence[Labelled], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
    """Turns of one word to many, from near and far. Gives samples, which frames are speech, and the least loudness."""
    samples = np.zeros((FRAMES, _HOP), np.float32)
    spoken = np.zeros(FRAMES, bool)
    at = FRAMES if rng.random() < 0.15 else int(rng.integers(rng.choice([1, 100, FRAMES])))
    spread = rng.choice([0, 0.3, 0.9])
    gains = [1.0]
    while at < FRAMES - 20:
        said = speech[int(rng.integers(len(speech)))]
        speed = rng.uniform(0.8, 1.3)
        first = int(rng.integers(rng.choice([1, max(1, len(said.speech) - 30)])))
        part = said.samples[first * _HOP :][: int(np.exp(rng.uniform(3.3, 7.3))) * _HOP].astype(np.float32)
        part = coloured(soxr.resample(part, speed, 1, "LQ"), rng, rng.uniform(0, 7))
        frames = min(len(part) // _HOP, FRAMES - at)
        gains.append(10 ** -rng.uniform(0, spread))
        fade = np.minimum(1, np.minimum(np.arange(frames) + 0.3, np.arange(frames, 0, -1)) / 4)[:, None]
        samples[at : at + frames] += (
            gains[-1] * fade * part[: frames * _HOP].reshape(frames, _HOP) / max(part.std(), 0.5)
        )
        spoken[at : at + frames] |= said.speech.take(first + (np.arange(frames) * speed).astype(int), mode="clip")
        at += max(10, frames + int(rng.choice([-rng.uniform(0, 100), rng.exponential(60), rng.exponential(250)])))
    return samples.ravel(), spoken | binary_closing(spoken, np.ones(15)), float(np.sqrt(min(gains) * np.mean(gains)))
