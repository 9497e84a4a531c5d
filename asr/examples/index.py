"""Recordings held as features, so that each query is quick, and a close look at one comparison."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from asr._support.parallel import one_blas_thread, open_workers
from asr.corpus.clips import each_of, name_of
from asr.corpus.given import Audio
from asr.examples.classifier import similarity_matrices
from asr.examples.features import SECONDS_PER_ROW
from asr.examples.query import CANDIDATE, THRESHOLD, Example, Heard, Query, score_of
from asr.examples.warping import best_path, peaks, scan
from asr.results import Hit
from lm.errors import InputError

LONGEST_COMPARISON = 300  # seconds


class ExampleIndex:
    """Recordings made ready to be searched by spoken example. An hour takes 29 MB. Threads may share one.

    `recordings` is a list of files, utterances, or arrays at `sample_rate`. Channels are mixed unless a `channel`
    (from 1) is chosen. They are read on `jobs` cores, by default all.
    """

    def __init__(
        self,
        recordings: Iterable[Audio],
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        jobs: int | None = None,
    ) -> None:
        read = functools.partial(Heard.read, sample_rate=sample_rate, channel=channel)
        with open_workers(jobs) as workers:
            self.recordings = list(workers.map(read, each_of(recordings)))

    def search(self, *examples: Audio, sample_rate: int | None = None, threshold: float = THRESHOLD) -> list[list[Hit]]:
        """A list of hits for each recording, in the order that the recordings were given.

        Each of the `examples` is a file, or an array at `sample_rate`, with one word or phrase. Those that sound alike
        count as one word. `threshold` is the least score of a hit, where 1 is the most.
        """
        query = Query(*examples, sample_rate=sample_rate)
        with one_blas_thread():
            return [query.hits(heard, threshold) for heard in self.recordings]


class Comparison(NamedTuple):
    """How like each frame of an example is to each frame of a recording. Frames are 30 ms apart."""

    similarity: np.ndarray  # (example frames, recording frames): cosines, from -1 to 1
    path: np.ndarray  # (example frames, 2): the row and column of each cell on the best path
    times: np.ndarray  # (recording frames): in seconds on the original audio


def compare(example: Audio, recording: Audio, sample_rate: int | None = None) -> Comparison:
    """The whole similarity matrix of an `example` against a `recording` of up to five minutes, for pictures.

    Each is a file, an utterance, or an array at `sample_rate`.
    """
    rows = Example.read(example, sample_rate).rows
    heard = Heard.read(recording, sample_rate)
    if not 0 < len(heard.rows) * SECONDS_PER_ROW <= LONGEST_COMPARISON:
        fault = "is too long" if len(heard.rows) else "is silent"
        raise InputError(f"{name_of(recording, 1)}: {fault}; give up to {LONGEST_COMPARISON} s of sound")
    similarity = rows @ heard.rows.T
    return Comparison(similarity, best_path(similarity), heard.start + SECONDS_PER_ROW * np.arange(len(heard.rows)))


class Candidate(NamedTuple):
    """A stretch of a recording that dynamic time warping finds like an example, and what the classifier makes of it."""

    start: float
    end: float
    similarity: float  # the mean along its path, less penalties
    score: float  # as a hit's
    matrix: np.ndarray  # (example frames, frames): the cosines, stretched to the example's length, with margins


def candidates(example: Audio, recording: Audio, sample_rate: int | None = None) -> list[Candidate]:
    """Both stages' view of each likely place of an `example` in a `recording`. The arguments are as for `compare`."""
    sought = Example.read(example, sample_rate)
    rows, start, _ = Heard.read(recording, sample_rate)
    matches = scan(sought.rows, rows)
    lasts = peaks(matches, CANDIDATE)
    scores = score_of(sought.log_odds(rows, matches, lasts))
    found = []
    for first, last, score in zip(matches.starts[lasts].tolist(), lasts.tolist(), scores.tolist(), strict=True):
        matrix = similarity_matrices(sought.rows, rows, first, last)[:, :, 0]
        span = start + first * SECONDS_PER_ROW, start + (last + 1) * SECONDS_PER_ROW
        found.append(Candidate(*span, float(matches.scores[last]), score, matrix))
    return found
