"""Spoken examples made ready to search for, and the hits that they give in one recording."""

import itertools
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr._support.parallel import one_blas_thread
from asr.activity.endpoints import is_steady
from asr.corpus.clips import name_of
from asr.corpus.given import Audio
from asr.corpus.records import Utterance
from asr.examples.classifier import similarity_matrices, summaries_of
from asr.examples.features import SECONDS_PER_ROW
from asr.examples.matcher import english_ear
from asr.examples.warping import Matches, peaks, scan
from asr.results import Hit
from lm.errors import InputError

THRESHOLD = 0.35
CANDIDATE = 0.25  # the least similarity that the classifier is asked about
_SAME_WORD = 0.35  # the score that makes two examples one word; keeping them apart by mistake costs little
_SLACK = 2  # rows by which two examples may disagree on where the word ends
_SIMILARITY_WEIGHT = 15.0  # This and the next were chosen on dev-quick.
_EVEN_ODDS = 0.55
_SOFTENING = 2.0  # Log odds are divided by this, so that the best hits do not all round to 1.
_CELLS_AT_ONCE = 50_000  # of similarity matrices


class Heard(NamedTuple):
    """A recording's features, and its span in seconds on the original audio."""

    rows: np.ndarray
    start: float
    end: float

    @classmethod
    def read(cls, audio: Audio, sample_rate: int | None = None, channel: int | None = None) -> "Heard":
        with one_blas_thread():
            recording = english_ear().read(audio, sample_rate, channel)
            return cls(english_ear().of_recording(recording), recording.start, recording.end)


class Example(NamedTuple):
    keyword: str
    rows: np.ndarray

    @classmethod
    def read(cls, audio: Audio, sample_rate: int | None = None, number: int = 0) -> "Example":
        name = name_of(audio, number)
        clip = english_ear().read(audio, sample_rate)
        rows = english_ear().of_example(clip, name)
        if is_steady(clip.cepstra()):
            raise InputError(f"{name}: holds no speech; give a recording of the word")
        keyword = Path(audio).stem if isinstance(audio, str | os.PathLike) else name
        return cls(audio.id if isinstance(audio, Utterance) else keyword, rows)

    def log_odds(self, rows: np.ndarray, matches: Matches, lasts: np.ndarray) -> np.ndarray:
        """For the `matches` in a recording's `rows` that end at `lasts`.

        The classifier learnt to tell true matches from false ones of like similarity, so that is added back.
        """
        odds = np.empty(len(lasts))
        firsts = matches.starts[lasts]
        summaries = summaries_of(len(self.rows), matches.scores[lasts], lasts + 1 - firsts)
        size = 1 + _CELLS_AT_ONCE // len(self.rows) ** 2
        for part in (slice(first, first + size) for first in range(0, len(lasts), size)):
            matrices = [
                similarity_matrices(self.rows, rows, *span) for span in zip(firsts[part], lasts[part], strict=True)
            ]
            odds[part] = english_ear().matcher.classifier(np.stack(matrices), summaries[part])
        return odds + _SIMILARITY_WEIGHT * (matches.scores[lasts] - _EVEN_ODDS)


class Query:
    """One or more spoken examples: files, or arrays at `sample_rate`. Threads may share a query.

    Examples that sound alike are one word, and their evidence is averaged. The others are sought separately.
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


def score_of(log_odds: np.ndarray) -> np.ndarray:
    """From 0 to 1."""
    return 0.5 + 0.5 * np.tanh(log_odds / (2 * _SOFTENING))


def _grouped(examples: Sequence[Example]) -> list[list[Example]]:
    def score(one: Example, other: Example) -> float:
        return max((hit.score for hit in _hits([one], Heard(other.rows, 0, math.inf), 0)), default=0)

    word = list(range(len(examples)))
    for (i, a), (j, b) in itertools.combinations(enumerate(examples), 2):
        if word[i] != word[j] and (score(a, b) + score(b, a)) / 2 >= _SAME_WORD:
            word = [word[i] if each == word[j] else each for each in word]
    return [[each for each, own in zip(examples, word, strict=True) if own == one] for one in dict.fromkeys(word)]


def _hits(word: Sequence[Example], heard: Heard, threshold: float) -> list[Hit]:
    """A candidate scores from 0 to 1, by the classifier. Any other match scores its shortfall of similarity."""
    each = [scan(example.rows, heard.rows) for example in word]
    matches, best = _combined(each)
    lasts = peaks(matches, CANDIDATE + min(threshold, 0))
    scores = matches.scores[lasts] - CANDIDATE
    candidates = lasts[scores >= 0]
    if len(candidates):
        odds = []
        for number, (example, own) in enumerate(zip(word, each, strict=True)):
            ends = np.where(best[candidates] == number, candidates, _best_nearby(own, candidates))
            odds.append(example.log_odds(heard.rows, own, ends))
        scores[scores >= 0] = score_of(np.mean(odds, axis=0))
    return [
        Hit(
            word[best[last]].keyword,
            round(heard.start + int(matches.starts[last]) * SECONDS_PER_ROW, 3),
            round(min(heard.start + (last + 1) * SECONDS_PER_ROW, heard.end), 3),
            round(score, 4),
        )
        for last, score in zip(lasts.tolist(), scores.tolist(), strict=True)
        if score >= threshold
    ]


def _best_nearby(matches: Matches, lasts: np.ndarray) -> np.ndarray:
    near = (lasts[:, None] + np.arange(-_SLACK, _SLACK + 1)).clip(0, len(matches.scores) - 1)
    return near[np.arange(len(near)), matches.scores[near].argmax(axis=1)]


def _combined(each: Sequence[Matches]) -> tuple[Matches, np.ndarray]:
    """At each frame, the best example's match and number. Its score is averaged with the others' best nearby."""
    if len(each) == 1:
        return each[0], np.zeros(len(each[0].scores), int)
    scores, starts = map(np.stack, zip(*each, strict=True))
    frames = np.arange(scores.shape[1])
    best = scores.argmax(axis=0)
    nearby = np.stack([own.scores[_best_nearby(own, frames)] for own in each])
    nearby[best, frames] = scores[best, frames]
    return Matches(nearby.mean(axis=0), starts[best, frames]), best
