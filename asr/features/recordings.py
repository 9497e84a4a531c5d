"""Recordings as cepstra on their own clock, and their division into pieces that are short enough to decode."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asr.corpus.given import Audio, scan_given, start_of
from asr.features.front_end import Cepstra, FrontEnd, trim_digital_silence
from asr.features.mfcc import FRAMES_PER_SECOND

LONGEST_PIECE = 40 * FRAMES_PER_SECOND
LONGEST_RUN = 300 * FRAMES_PER_SECOND  # of pieces that share a mean and a transform
_PAUSE = FRAMES_PER_SECOND // 4


class Recording(NamedTuple):
    cepstra: Cepstra
    start: float  # in seconds on the original audio
    end: float
    whole: tuple[float, float]  # the start and end before digital silence was trimmed
    bands: np.ndarray  # (frames, finer): mel energies for a network, if any were asked for

    @classmethod
    def of(cls, blocks: Iterable[np.ndarray], front_end: FrontEnd, start: float = 0.0, finer: int = 0) -> "Recording":
        """From blocks of samples of any size. Only about a minute of them is held at a time."""
        rate, stream, energies = front_end.sample_rate, front_end.stream(finer), []
        held, done = np.zeros(0, np.float32), 0
        for block in blocks:
            if len(held := np.concatenate([held, block])) > 60 * rate:
                energies.append(stream.push(held))
                held, done = held[:0], done + len(held)
        whole_span = start, start + (done + len(held)) / rate
        if not done:
            held, skipped = trim_digital_silence(held)
            start += skipped / rate
        energies.append(stream.push(held, last=True))
        cepstra = front_end.to_cepstra(energies)
        bands = np.concatenate([block[:, stream.columns - finer :] for block in energies])[: len(cepstra.values)]
        return cls(cepstra, start, start + (done + len(held)) / rate, whole_span, bands)

    @classmethod
    def read(
        cls,
        audio: Audio,
        front_end: FrontEnd,
        sample_rate: int | None = None,
        channel: int | None = None,
        finer: int = 0,
    ) -> "Recording":
        """From a file, an utterance, or an array at its own `sample_rate`."""
        consume = functools.partial(cls.of, front_end=front_end, start=start_of(audio), finer=finer)
        return scan_given(audio, sample_rate, channel, front_end.sample_rate, consume)

    def between(self, start: float | None, end: float | None) -> "Recording":
        """The frames that lie wholly within two times."""
        first = max(0, math.ceil(((start or 0) - self.start) * FRAMES_PER_SECOND - 1e-6))
        last = max(first, math.floor(((end or self.end) - self.start) * FRAMES_PER_SECOND + 1e-6))
        return self.part(first, last)

    def part(self, first: int, end: int) -> "Recording":
        start = self.start + first / FRAMES_PER_SECOND
        return self._replace(cepstra=self.cepstra.part(first, end), start=start, bands=self.bands[first:end])


def runs_of_pieces(recording: Recording) -> Iterator[list[Recording]]:
    """A recording cut at pauses, in runs of about equal length that are to be normalised together."""
    cuts = cut_points(recording.cepstra.values[:, 0])
    for members in even_runs(np.diff(cuts).tolist()):
        yield [recording.part(cuts[i], cuts[i + 1]) for i in members]


def even_runs(frames: Sequence[int]) -> list[list[int]]:
    """The numbers of pieces with these lengths, in as few runs as LONGEST_RUN allows."""
    before = np.cumsum([0, *frames])
    length = before[-1] / (1 + before[-1] // LONGEST_RUN) + 1
    return [list(run) for _, run in itertools.groupby(range(len(frames)), key=lambda i: before[i] // length)]


def cut_points(loudness: np.ndarray) -> list[int]:
    """Frame numbers from 0 to the end, each in the quietest quarter second that keeps the pieces of a fair size."""
    cuts = [0]
    while len(loudness) - cuts[-1] > LONGEST_PIECE:
        first = cuts[-1] + LONGEST_PIECE // 4
        stretch = loudness[first : cuts[-1] + LONGEST_PIECE - 10 * _PAUSE]
        cuts.append(first + int(np.convolve(stretch, np.ones(_PAUSE), "valid").argmin()) + _PAUSE // 2)
    return [*cuts, len(loudness)]
