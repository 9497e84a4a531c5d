"""Recordings as cepstra on their own clock, and their division into pieces that are short enough to decode."""

import functools
import itertools
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from asr.audio import from_array, scan_audio
from asr.corpus import Utterance
from asr.features.front_end import BANDS, Cepstra, FrontEnd, subtract_means, to_cepstra, trim_digital_silence
from asr.features.mfcc import FRAMES_PER_SECOND, mel_energies
from lm.files import PathLike

LONGEST_PIECE = 40 * FRAMES_PER_SECOND
LONGEST_RUN = 300 * FRAMES_PER_SECOND  # of pieces that share a mean and a transform
_PAUSE = FRAMES_PER_SECOND // 4


class Recording(NamedTuple):
    cepstra: Cepstra
    start: float  # in seconds on the original audio
    end: float
    whole: tuple[float, float]  # the start and end before digital silence was trimmed

    @classmethod
    def of(cls, blocks: Iterable[np.ndarray], rate: int, start: float = 0.0) -> "Recording":
        """From blocks of samples of any size. Only about a minute of them is held at a time."""
        step, energies = rate // FRAMES_PER_SECOND, []
        held, done, repeated = np.zeros(0, np.float32), 0, 0
        for block in blocks:
            held = np.concatenate([held, block])
            if len(held) > 60 * rate:
                # The frames at the edges lack their neighbours' samples, so they are computed on the other side.
                whole = len(held) // step - 1
                energies.append(mel_energies(held, rate, BANDS)[repeated:whole])
                held, done, repeated = held[(whole - 1) * step :], done + (whole - 1) * step, 1
        whole_span = start, start + (done + len(held)) / rate
        if not done:
            held, skipped = trim_digital_silence(held)
            start += skipped / rate
        energies.append(mel_energies(held, rate, BANDS)[repeated:])
        return cls(to_cepstra(energies), start, start + (done + len(held)) / rate, whole_span)

    @classmethod
    def read(cls, utterance: Utterance, rate: int) -> "Recording":
        consume = functools.partial(cls.of, rate=rate, start=utterance.start or 0.0)
        return scan_audio(
            utterance.audio, rate, consume, channel=utterance.channel, start=utterance.start, end=utterance.end
        )

    @classmethod
    def given(
        cls, audio: PathLike | npt.ArrayLike, sample_rate: int | None, channel: int | None, rate: int
    ) -> "Recording":
        """From what the Python API takes: a file, or an array at its own `sample_rate`."""
        if isinstance(audio, str | os.PathLike):
            return cls.read(Utterance("", Path(audio), channel=channel), rate)
        samples = from_array(audio, sample_rate or 0, rate, channel=channel)
        return cls.of(np.split(samples, range(0, len(samples), 10 * rate)), rate)

    def between(self, start: float | None, end: float | None) -> "Recording":
        """The frames that lie wholly within two times."""
        first = max(0, math.ceil(((start or 0) - self.start) * FRAMES_PER_SECOND - 1e-6))
        last = max(first, math.floor(((end or self.end) - self.start) * FRAMES_PER_SECOND + 1e-6))
        return self._replace(cepstra=self.cepstra.part(first, last), start=self.start + first / FRAMES_PER_SECOND)


class Piece(NamedTuple):
    recording: int
    start: float
    end: float
    features: np.ndarray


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
        cut = [voice[number].cepstra.part(first, end) for number, first, end in run]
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
