"""Recordings held as features, so that each query is quick, and a close look at one comparison."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from asr.corpus.given import Audio
from asr.examples.query import SECONDS_PER_ROW, THRESHOLD, Example, Heard, Query
from asr.examples.trimming import name_of
from asr.examples.warping import best_path
from asr.parallel import one_blas_thread, open_workers
from asr.results import Hit
from lm.errors import InputError

_LONGEST_COMPARISON = 300  # seconds


class ExampleIndex:
    """A list of recordings to search: files, utterances, or arrays at `sample_rate`. An hour takes 89 MB."""

    def __init__(
        self,
        recordings: Iterable[Audio],
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        jobs: int | None = None,
    ) -> None:
        if isinstance(recordings, str) or not isinstance(recordings, Iterable):
            raise InputError(f"{recordings}: is not a list of recordings; put it in one")
        read = functools.partial(Heard.read, sample_rate=sample_rate, channel=channel)
        with open_workers(jobs) as workers:
            self.recordings = list(workers.map(read, recordings))

    def search(self, *examples: Audio, sample_rate: int | None = None, threshold: float = THRESHOLD) -> list[list[Hit]]:
        """The hits in each recording, in the order that the recordings were given."""
        query = Query(*examples, sample_rate=sample_rate)
        with one_blas_thread():
            return [query.hits(heard, threshold) for heard in self.recordings]


class Comparison(NamedTuple):
    similarity: np.ndarray  # (example frames, recording frames): cosines, from 0 to 1
    path: np.ndarray  # (example frames, 2): the row and column of each cell on the best path
    times: np.ndarray  # (recording frames): in seconds on the original audio


def compare(example: Audio, recording: Audio, sample_rate: int | None = None) -> Comparison:
    """The whole similarity matrix of an example against a short recording, for pictures."""
    rows, heard = Example.read(example, sample_rate).rows, Heard.read(recording, sample_rate)
    if not 0 < len(heard.rows) * SECONDS_PER_ROW <= _LONGEST_COMPARISON:
        raise InputError(f"{name_of(recording, 1)}: is silent or too long; give up to {_LONGEST_COMPARISON} s of sound")
    similarity = rows @ heard.rows.T
    return Comparison(similarity, best_path(similarity), heard.start + SECONDS_PER_ROW * np.arange(len(heard.rows)))
