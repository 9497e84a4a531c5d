"""Training examples: short clips of each speaker, some degraded, and some sped up or slowed down into new voices."""

import collections
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr

from asr import degrade
from asr._support.parallel import Workers
from asr.audio.reading import read_audio
from asr.corpus import Utterance
from asr.degrade import RATE
from asr.speakers.features import speech_in
from lm.errors import InputError

SPEEDS = 0.84, 0.92, 1.08, 1.16
_CLIP_SECONDS = 10
_SHORTEST_SPEECH = 0.5
_SECONDS_A_SPEAKER = 300
_SECONDS_IN_ALL = 36_000
_DEGRADED_SHARE = 0.3
_CUT_SHARE = 0.25
_FEW_SPEAKERS = 100
_FEW_SECONDS = 5


class Example(NamedTuple):
    rows: np.ndarray
    speaker: str
    session: str  # Clips of one session share a room and a microphone.
    speed: float
    degraded: bool


def make_examples(utterances: Sequence[Utterance], noise: Sequence[Utterance], workers: Workers) -> list[Example]:
    by_speaker = _by_speaker(utterances)
    recordings = [samples for samples in map(_samples, noise) if samples.any()]
    noises = degrade.Noises(recordings, np.random.default_rng(0), 100) if recordings else None
    seconds = min(_SECONDS_A_SPEAKER, max(2 * _CLIP_SECONDS, _SECONDS_IN_ALL / max(1, len(by_speaker))))
    make = functools.partial(_of_speaker, noises=noises, seconds=seconds)
    return [example for own in workers.map(make, enumerate(by_speaker)) for example in own]


def few_clips(utterances: Sequence[Utterance]) -> list[np.ndarray]:
    """Some seconds of speech from each of up to a hundred speakers, as it was recorded."""
    rng = np.random.default_rng(0)
    by_speaker = _by_speaker(utterances)
    clips = (
        clip[: _FEW_SECONDS * RATE]
        for number in rng.permutation(len(by_speaker))[:_FEW_SPEAKERS]
        for _, clip in itertools.islice(_clips(by_speaker[number], 2 * _CLIP_SECONDS, rng), 2)
    )
    return [clip for clip in clips if speech_in([clip]).seconds >= _SHORTEST_SPEECH]


def _by_speaker(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    by_speaker = collections.defaultdict(list)
    for each in utterances:
        if not each.speaker:
            raise InputError(f"{each.origin}: has no speaker; give a manifest with the column `speaker`")
        by_speaker[each.speaker].append(each)
    return list(by_speaker.values())


def _of_speaker(numbered: tuple[int, list[Utterance]], noises: degrade.Noises | None, seconds: float) -> list[Example]:
    rng = np.random.default_rng(numbered[0])
    examples = []
    for utterance, clip in _clips(numbered[1], seconds, rng):
        session = utterance.columns.get("session") or str(utterance.audio.parent)
        for speed in [1.0, *rng.choice(SPEEDS, 2, replace=False).tolist()]:
            samples = clip if speed == 1 else soxr.resample(clip, RATE * speed, RATE)
            if rng.random() < _CUT_SHARE:
                samples = samples[: int(rng.uniform(1, 4) * RATE)]
            degraded = rng.random() < _DEGRADED_SHARE
            speech = speech_in([_degraded(samples, noises, rng) if degraded else samples])
            if speech.seconds >= _SHORTEST_SPEECH:
                examples.append(Example(speech.rows, utterance.speaker or "", session, speed, degraded))
    return examples


def _clips(own: list[Utterance], seconds: float, rng: np.random.Generator) -> Iterator[tuple[Utterance, np.ndarray]]:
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


def _degraded(samples: np.ndarray, noises: degrade.Noises | None, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.4:
        samples = degrade.reverberated(samples, rng, least_direct=0.0)
    if noises and rng.random() < 0.5:
        samples = degrade.add_noise(samples, noises.draw(len(samples), rng), rng.uniform(8, 30))
    samples = degrade.coloured(samples, rng, rng.uniform(0, 4))
    return degrade.narrowed(samples, rng) if rng.random() < 0.3 else samples
