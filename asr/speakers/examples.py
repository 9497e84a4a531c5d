"""Training examples: short clips of each speaker, through channels that all share, and sped into new voices."""

import collections
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr

from asr import degrade
from asr._support.parallel import Workers
from asr.audio.reading import read_audio
from asr.corpus import Utterance
from asr.degrade import RATE
from asr.speakers.features import Speech, speech_in
from lm.errors import InputError

SPEEDS = 0.84, 0.92, 1.08, 1.16
_CLIP_SECONDS = 10
_SHORTEST_SPEECH = 0.5
_SECONDS_A_SPEAKER = 300
_SECONDS_IN_ALL = 36_000
_DEGRADED_SHARE = 0.5
_CUT_SHARE = 0.25
CODECS = [
    *(functools.partial(degrade.through_mp3, rate=RATE, kilobits=kilobits) for kilobits in (16, 24, 32)),
    functools.partial(degrade.stored, format="OGG", compression_level=1),
    functools.partial(degrade.stored, format="WAV", subtype="IMA_ADPCM"),
    functools.partial(degrade.stored, format="WAV", subtype="PCM_U8"),
]


class Example(NamedTuple):
    speech: Speech
    speaker: str
    session: str  # Clips of one session share a room and a microphone.
    speed: float
    channel: int  # 0 if it is as it was recorded


def make_examples(
    utterances: Sequence[Utterance], noise: Sequence[Utterance], workers: Workers, channels: int
) -> list[Example]:
    """Half go through one of so many `channels`. With few, many strangers share one."""
    by_speaker = grouped_by_speaker(utterances)
    noises = degrade.Noises(audible(noise), np.random.default_rng(0), 100)
    seconds = min(_SECONDS_A_SPEAKER, max(2 * _CLIP_SECONDS, _SECONDS_IN_ALL / max(1, len(by_speaker))))
    make = functools.partial(_of_speaker, noises=noises, seconds=seconds, channels=channels)
    return [example for own in workers.map(make, enumerate(by_speaker)) for example in own]


def audible(utterances: Sequence[Utterance]) -> list[np.ndarray]:
    return [samples for samples in map(_samples, utterances) if samples.any()]


def grouped_by_speaker(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    by_speaker = collections.defaultdict(list)
    for each in utterances:
        if not each.speaker:
            raise InputError(f"{each.origin}: has no speaker; give a manifest with the column `speaker`")
        by_speaker[each.speaker].append(each)
    return list(by_speaker.values())


def _of_speaker(
    numbered: tuple[int, list[Utterance]], noises: degrade.Noises, seconds: float, channels: int
) -> list[Example]:
    rng = np.random.default_rng(numbered[0])
    examples = []
    for utterance, clip in clips_of(numbered[1], seconds, rng):
        session = utterance.columns.get("session") or str(utterance.audio.parent)
        for speed in [1.0, *rng.choice(SPEEDS, 2, replace=False).tolist()]:
            samples = clip if speed == 1 else soxr.resample(clip, RATE * speed, RATE)
            if rng.random() < _CUT_SHARE:
                samples = samples[: int(rng.uniform(1, 4) * RATE)]
            channel = int(rng.integers(1, channels + 1)) * (rng.random() < _DEGRADED_SHARE)
            speech = speech_in([through_channel(samples, channel, noises) if channel else samples])
            if speech.seconds >= _SHORTEST_SPEECH:
                examples.append(Example(speech, utterance.speaker or "", session, speed, channel))
    return examples


def clips_of(own: list[Utterance], seconds: float, rng: np.random.Generator) -> Iterator[tuple[Utterance, np.ndarray]]:
    """About so many seconds, from as many utterances as possible."""
    clips_each = -int(-seconds // (_CLIP_SECONDS * len(own)))
    for utterance in (own[i] for i in rng.permutation(len(own))):
        samples = _samples(utterance)
        for place in rng.permutation(max(1, len(samples) // (_CLIP_SECONDS * RATE)))[:clips_each]:
            clip = samples[place * _CLIP_SECONDS * RATE :][: _CLIP_SECONDS * RATE]
            if len(clip) >= _SHORTEST_SPEECH * RATE:
                yield utterance, clip
            if (seconds := seconds - len(clip) / RATE) <= 0:
                return


def _samples(utterance: Utterance) -> np.ndarray:
    return read_audio(utterance.audio, RATE, channel=utterance.channel, start=utterance.start, end=utterance.end)


def through_channel(samples: np.ndarray, channel: int, noises: degrade.Noises) -> np.ndarray:
    """A channel's number decides its room, noise, microphone and codec."""
    room, noise, microphone, line = np.random.default_rng(channel).spawn(4)
    if room.random() < 0.3:
        samples = degrade.reverberated(samples, room, least_direct=0.0)
    if noise.random() < 0.55:
        decibels = noise.uniform(8, 28)
        samples = degrade.add_noise(samples, np.roll(noises.draw(_CLIP_SECONDS * RATE, noise), len(samples)), decibels)
    samples = degrade.coloured(samples, microphone, microphone.uniform(0, 5))
    if (choice := line.random()) < 0.25:
        return degrade.narrowed(samples, line)
    if choice < 0.35:
        return degrade.stored(samples, int(line.choice([12000, 14000])), format="WAV", subtype="FLOAT")
    return CODECS[line.integers(len(CODECS))](samples) if choice < 0.55 else samples
