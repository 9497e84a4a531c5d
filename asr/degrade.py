"""What happens to speech on its way to a recogniser: noise, rooms, telephones and codecs. All audio is at 16 kHz."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.fft
import scipy.signal
import soundfile
import soxr

RATE = 16000
_MU = 255
_F = np.float32


def add_noise(speech: np.ndarray, noise: np.ndarray, decibels: float) -> np.ndarray:
    """With the noise repeated or cut to length, at a ratio of mean powers."""
    noise = np.resize(noise, len(speech))
    return speech + noise * _F(10 ** (-decibels / 20) * speech.std() / max(float(noise.std()), 1e-10))


def with_hiss(speech: np.ndarray, rng: np.random.Generator, dullness: float, decibels: float) -> np.ndarray:
    """The hiss is shrill at a `dullness` near -1, white at 0, and a rumble near 1."""
    return add_noise(speech, _hiss(len(speech), dullness, rng).astype(_F), decibels)


def stored(samples: np.ndarray, rate: int = RATE, **settings: Any) -> np.ndarray:
    """Saved at `rate` with the `settings` of `soundfile.write`, and read again."""
    soundfile.write(file := io.BytesIO(), soxr.resample(samples, RATE, rate).clip(-1, 1), rate, **settings)
    file.seek(0)
    return soxr.resample(soundfile.read(file, dtype="float32")[0], rate, RATE)


def through_mp3(samples: np.ndarray, rate: int, kilobits: int) -> np.ndarray:
    most, least = (320, 32) if rate >= 32000 else (160, 8)  # libsndfile's levels span these, and stop short of 1.
    level = min((most - kilobits) / (most - least), 0.99)
    return stored(samples, rate, format="MP3", bitrate_mode="CONSTANT", compression_level=level)


def telephone(samples: np.ndarray, *, band_pass: bool = True) -> np.ndarray:
    """The 8 kHz signal that comes out of a line: 300 to 3,400 Hz, in 8-bit mu-law."""
    narrow = soxr.resample(samples, RATE, 8000)
    if band_pass:
        narrow = scipy.signal.sosfilt(scipy.signal.butter(4, (300, 3400), "bandpass", fs=8000, output="sos"), narrow)
    peak = 2 * max(float(np.abs(narrow).max(initial=0)), 1e-10)
    codes = np.round(127 * np.sign(narrow) * np.log1p(_MU * np.abs(narrow) / peak) / np.log1p(_MU))
    return (peak * np.sign(codes) * np.expm1(np.abs(codes) / 127 * np.log1p(_MU)) / _MU).astype(_F)


def narrowed(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Through one of several telephones, or just stored at a low rate, and back at 16 kHz."""
    if rng.random() < 0.8:
        rate = 8000
        narrow = telephone(samples, band_pass=rng.random() < 0.5)
    else:
        narrow = soxr.resample(samples, RATE, rate := int(rng.choice([8000, 8000, 11025])))
    return np.resize(soxr.resample(narrow, rate, RATE), len(samples))


def reverberated(samples: np.ndarray, rng: np.random.Generator, least_direct: float = -8.0) -> np.ndarray:
    """In a random room: the direct sound, `least_direct` to 12 dB above a tail of noise whose highs die first."""
    seconds = rng.uniform(0.15, 0.9)  # for the lows to fall by 60 dB
    time = np.arange(int(seconds * RATE)) / RATE
    lows = scipy.signal.lfilter([0.7], [1, -0.7], rng.standard_normal(len(time))) * 10 ** (-3 * time / seconds)
    response = (lows + rng.standard_normal(len(time)) * 10 ** (-5 * time / seconds)) * (time > rng.uniform(0.002, 0.02))
    response *= 10 ** (-rng.uniform(least_direct, 12) / 20) / np.linalg.norm(response)
    response[0] = 1
    return scipy.signal.fftconvolve(samples, (response / np.linalg.norm(response)).astype(_F))[: len(samples)]


def coloured(samples: np.ndarray, rng: np.random.Generator, decibels: float) -> np.ndarray:
    """Through a smooth random filter whose gain varies by about `decibels`."""
    size = scipy.fft.next_fast_len(len(samples), real=True)
    knots = np.linspace(0, 1, 7) ** 2 * (size // 2)
    gains = 10 ** (np.interp(np.arange(size // 2 + 1), knots, rng.normal(0, decibels, len(knots))) / 20)
    return scipy.fft.irfft(scipy.fft.rfft(samples, size) * gains.astype(_F), size)[: len(samples)]


class Noises:
    """Many variations on some recordings of noise and music, if any, with hum, hiss, clatter and tunes made up."""

    SECONDS = 13

    def __init__(self, recordings: Sequence[np.ndarray], rng: np.random.Generator, count: int = 1500) -> None:
        shares = np.array([len(each) for each in recordings]) ** 0.5
        self.clips = np.empty((count, self.SECONDS * RATE), np.float16)
        for clip in self.clips:
            if recordings and rng.random() < 0.75:
                made = _varied(recordings[rng.choice(len(shares), p=shares / shares.sum())], len(clip), rng)
            else:
                made = (_tune, _hum_and_hiss, _clatter)[rng.integers(3)](len(clip), rng)
            made = coloured(made.astype(_F), rng, rng.uniform(0, 8))
            made = reverberated(made, rng) if rng.random() < 0.3 else made
            clip[:] = made / max(float(made.std()), 1e-10)

    def draw(self, samples: int, rng: np.random.Generator) -> np.ndarray:
        """One noise, or two together."""
        noise = np.zeros(samples, _F)
        for gain in [1, rng.uniform(0.05, 1)][: 1 + (rng.random() < 0.3)]:
            clip = self.clips[rng.integers(len(self.clips))]
            noise += _F(gain) * np.resize(clip[rng.integers(max(1, len(clip) - samples)) :][:samples], samples)
        return noise


def _varied(recording: np.ndarray, samples: int, rng: np.random.Generator) -> np.ndarray:
    speed = np.exp(rng.normal(0, 0.22))
    part = recording.take(rng.integers(len(recording)) + np.arange(int(samples * speed)), mode="wrap")
    return np.resize(soxr.resample(part, speed, 1, "LQ"), samples)[:: -1 if rng.random() < 0.1 else 1]


def _hiss(samples: int, dullness: float, rng: np.random.Generator) -> np.ndarray:
    return scipy.signal.lfilter([1], [1, -dullness], rng.standard_normal(samples))


def _hum_and_hiss(samples: int, rng: np.random.Generator) -> np.ndarray:
    phase = 2 * np.pi * rng.choice([50, 60, rng.uniform(80, 1500)]) * np.arange(samples) / RATE
    hum = sum(rng.random() ** 3 / k * np.sin(k * phase) for k in range(1, rng.integers(2, 6)))
    hiss = _hiss(samples, rng.choice([0, 0.9, 0.99]), rng)
    return hiss / hiss.std() + hum * 10 ** rng.uniform(-2, 3)


def _clatter(samples: int, rng: np.random.Generator) -> np.ndarray:
    """Hiss in bursts that die away: from a few slow gusts to the patter of rain."""
    per_second = 10 ** rng.uniform(-0.3, 1.8)
    seconds = 10 ** rng.uniform(-2.5, -0.3)
    strikes = (rng.random(samples) < per_second / RATE) * rng.lognormal(0, 0.8, samples)
    envelope = scipy.signal.lfilter([1], [1, -np.exp(-1 / (seconds * RATE))], strikes)
    return _hiss(samples, rng.uniform(-0.3, 0.98), rng) * (envelope + 10 ** rng.uniform(-2, 0))


def _tune(samples: int, rng: np.random.Generator) -> np.ndarray:
    """A few instruments, bowed or plucked, and perhaps a drum."""
    tune = np.zeros(samples + 4 * RATE, _F)
    beat = int(rng.uniform(0.1, 0.4) * RATE)
    for _ in range(rng.integers(1, 5)):
        harmonics = np.arange(1, 13)[:, None]
        wave = (
            rng.random((12, 1)) / harmonics ** rng.uniform(0.5, 2) * np.sin(harmonics * np.arange(1024) * np.pi / 512)
        ).sum(0)
        note = rng.uniform(36, 80)
        attack = rng.uniform(0.003, 0.08)
        decay = rng.uniform(0, 8)
        vibrato = rng.uniform(0, 0.002)
        start = 0
        is_drum = rng.random() < 0.15
        while start < samples:
            time = np.arange(beat * rng.choice([1, 1, 2, 2, 4])) / RATE
            cycles = 440 * 2 ** ((note + rng.integers(-7, 8) - 69) / 12) * (time + vibrato / 5 * np.sin(35 * time))
            sound = (
                rng.normal(0, 1, len(time)) * np.exp(-25 * time)
                if is_drum
                else wave[(1024 * cycles).astype(int) % 1024]
            )
            envelope = np.minimum(1, np.minimum(time, time[::-1] * 2) / attack) * np.exp(-decay * time)
            tune[start : start + len(time)] += sound * envelope * rng.uniform(0.3, 1) * (rng.random() < 0.85)
            start += len(time)
    return tune[:samples] + rng.normal(0, 1e-4, samples)
