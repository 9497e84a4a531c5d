"""Recordings as cepstra on their own clock, and their division into pieces that are short enough to decode."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asr.corpus import Utterance
from asr.features.front_end import Cepstra, FrontEnd, subtract_means, trim_digital_silence
from asr.features.mfcc import FRAMES_PER_SECOND

LONGEST_PIECE = 40 * FRAMES_PER_SECOND
LONGEST_RUN = 300 * FRAMES_PER_SECOND  # of pieces that share a mean and a transform
_PAUSE = FRAMES_PER_SECOND // 4


class Recording(NamedTuple):
    cepstra: Cepstra
    start: float  # in seconds on the original audio
    end: float

    @classmethod
    def of(cls, samples: np.ndarray, front_end: FrontEnd, start: float = 0.0) -> "Recording":
        samples, skipped = trim_digital_silence(samples)
        start += skipped / front_end.sample_rate
        return cls(front_end.cepstra(samples), start, start + len(samples) / front_end.sample_rate)


class Piece(NamedTuple):
    recording: int
    start: float
    end: float
    features: np.ndarray


def read_recording(utterance: Utterance, front_end: FrontEnd) -> Recording:
    return Recording.of(utterance.samples(front_end.sample_rate), front_end, utterance.start or 0.0)


def runs_of_pieces(voice: Sequence[Recording], front_end: FrontEnd) -> Iterator[list[Piece]]:
    """One speaker's recordings, cut at pauses, in runs of about equal length that are normalised together."""
    spans = [
        (number, first, end)
        for number, recording in enumerate(voice)
        for first, end in itertools.pairwise(_cut_points(recording.cepstra.values[:, 0]))
    ]
    before = np.cumsum([0] + [end - first for _, first, end in spans])
    run_length = before[-1] / (1 + before[-1] // LONGEST_RUN) + 1
    for _, members in itertools.groupby(range(len(spans)), key=lambda i: before[i] // run_length):
        run = [spans[i] for i in members]
        cut = [Cepstra(*(column[first:end] for column in voice[number].cepstra)) for number, first, end in run]
        yield [
            Piece(number, voice[number].start + first / FRAMES_PER_SECOND, voice[number].end, front_end.features(rows))
            for (number, first, _), rows in zip(run, subtract_means(cut), strict=True)
        ]


def _cut_points(loudness: np.ndarray) -> list[int]:
    """Frame numbers from 0 to the end, each in the quietest quarter second that keeps the pieces of a fair size."""
    cuts = [0]
    while len(loudness) - cuts[-1] > LONGEST_PIECE:
        first = cuts[-1] + LONGEST_PIECE // 4
        stretch = loudness[first : cuts[-1] + LONGEST_PIECE - 10 * _PAUSE]
        cuts.append(first + int(np.convolve(stretch, np.ones(_PAUSE), "valid").argmin()) + _PAUSE // 2)
    return [*cuts, len(loudness)]
