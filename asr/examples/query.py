"""Spoken examples made ready to search for, and the hits that they give in one recording."""

import itertools
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr._support.parallel import one_blas_thread
from asr.activity.endpoints import is_steady, spoken_span
from asr.corpus.clips import name_of
from asr.corpus.given import Audio
from asr.corpus.records import Utterance
from asr.examples.posteriorgrams import STRIDE, phone_ear, speech_frames
from asr.examples.warping import Matches, peaks, scan
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.recordings import Recording
from asr.results import Hit
from lm.errors import InputError

THRESHOLD = 0.35
SECONDS_PER_ROW = STRIDE / FRAMES_PER_SECOND
_SAME_WORD = 0.3  # the score that makes two examples one word; keeping them apart by mistake costs little
_MARGIN = 2  # frames of silence kept around an example
_LEAST_SPEECH = 2  # rows
_CHANCE_ROWS = 200  # of babble, in which an example's best match scores 0 on average
_SLACK = 4  # rows by which two examples may disagree on where the word ends


class Heard(NamedTuple):
    """A recording's posteriorgram, and its span in seconds on the original audio."""

    rows: np.ndarray
    start: float
    end: float

    @classmethod
    def read(cls, audio: Audio, sample_rate: int | None = None, channel: int | None = None) -> "Heard":
        ear = phone_ear()
        with one_blas_thread():
            recording = Recording.read(audio, ear.front_end, sample_rate, channel)
            return cls(ear.posteriorgram(recording), recording.start, recording.end)


class Example(NamedTuple):
    keyword: str
    rows: np.ndarray
    chance: float  # the similarity that it reaches in babble

    @classmethod
    def read(cls, audio: Audio, sample_rate: int | None = None, number: int = 0) -> "Example":
        ear = phone_ear()
        name = name_of(audio, number)
        recording = Recording.read(audio, ear.front_end, sample_rate)
        cepstra = recording.cepstra()
        span = spoken_span(cepstra, name, _MARGIN)
        rows = ear.posteriorgram(recording.part(span.start, span.stop))
        if is_steady(cepstra) or speech_frames(rows) < _LEAST_SPEECH:
            raise InputError(f"{name}: holds no speech; give a recording of the word")
        scores = scan(rows, ear.babble).scores[len(rows) :]
        chance = np.mean([part.max() for part in np.array_split(scores, len(scores) // _CHANCE_ROWS)])
        keyword = Path(audio).stem if isinstance(audio, str | os.PathLike) else name
        return cls(audio.id if isinstance(audio, Utterance) else keyword, rows, float(chance))

    def matches(self, rows: np.ndarray) -> Matches:
        """Scores are 0 at chance and 1 at most. They depend on no other recording, so any two are comparable."""
        scores, starts = scan(self.rows, rows)
        return Matches((scores - self.chance) / (1 - self.chance), starts)


class Query:
    """One or more spoken examples: files, or arrays at `sample_rate`. Threads may share a query.

    Examples that sound alike are one word, and their scores are averaged. The others are sought separately.
    """

    def __init__(self, *examples: Audio, sample_rate: int | None = None) -> None:
        if not examples:
            raise InputError("there is nothing to search for; give at least one example")
        with one_blas_thread():
            self.words = _grouped([Example.read(each, sample_rate, i) for i, each in enumerate(examples)])

    def hits(self, heard: Heard, threshold: float = THRESHOLD) -> list[Hit]:
        """In order of time. Each is named after the example that fits it best."""
        if math.isnan(threshold):
            raise InputError(f"the threshold is not a number; give one such as {THRESHOLD}")
        hits = [hit for word in self.words if len(heard.rows) for hit in _hits(word, heard, threshold)]
        return sorted(hits, key=lambda hit: hit.start)


def _grouped(examples: Sequence[Example]) -> list[list[Example]]:
    word = list(range(len(examples)))
    for (i, a), (j, b) in itertools.combinations(enumerate(examples), 2):
        if word[i] != word[j] and (a.matches(b.rows).scores.max() + b.matches(a.rows).scores.max()) / 2 >= _SAME_WORD:
            word = [word[i] if each == word[j] else each for each in word]
    return [[each for each, own in zip(examples, word, strict=True) if own == one] for one in dict.fromkeys(word)]


def _hits(word: Sequence[Example], heard: Heard, threshold: float) -> list[Hit]:
    matches, best = _combined([example.matches(heard.rows) for example in word])
    return [
        Hit(
            word[best[last]].keyword,
            round(heard.start + int(matches.starts[last]) * SECONDS_PER_ROW, 3),
            round(min(heard.start + (last + 1) * SECONDS_PER_ROW, heard.end), 3),
            round(float(matches.scores[last]), 4),
        )
        for last in peaks(matches, threshold).tolist()
    ]


def _combined(each: Sequence[Matches]) -> tuple[Matches, np.ndarray]:
    """At each frame, the best example's match and number. Its score is averaged with the others' best nearby."""
    if len(each) == 1:
        return each[0], np.zeros(len(each[0].scores), int)
    scores, starts = map(np.stack, zip(*each, strict=True))
    frames = np.arange(scores.shape[1])
    best = scores.argmax(axis=0)
    padded = np.pad(scores, ((0, 0), (_SLACK, _SLACK)), "edge")
    nearby = scores.copy()
    for shift in range(2 * _SLACK + 1):
        np.maximum(nearby, padded[:, shift : shift + len(frames)], out=nearby)
    nearby[best, frames] = scores[best, frames]
    return Matches(nearby.mean(axis=0), starts[best, frames]), best
