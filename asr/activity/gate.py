"""Letting through only the speech of a signal, as soon as it is certain, in memory that does not grow."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from asr.activity.detectors import SPEECH, Detection, Detector
from asr.activity.smoothing import Smoother, Smoothing
from asr.features.front_end import BANDS, FrontEnd, frame_energy
from asr.features.mfcc import FRAMES_PER_SECOND
from asr.features.recordings import LONGEST_PIECE, cut_points


class Speech(NamedTuple):
    """Consecutive frames, from frame `first` of the signal."""

    first: int
    energies: np.ndarray  # the front end's
    probabilities: np.ndarray  # (frames, 2): the detector's
    ends: bool  # Is this the last of its stretch?

    @property
    def frames(self) -> int:
        return len(self.energies)

    @property
    def start(self) -> float:
        return self.first / FRAMES_PER_SECOND

    def part(self, first: int, end: int) -> "Speech":
        return Speech(
            self.first + first, self.energies[first:end].copy(), self.probabilities[first:end].copy(), self.ends
        )

    def followed_by(self, more: "Speech") -> "Speech":
        energies, probabilities = (
            np.vstack([self.energies, more.energies]),
            np.vstack([self.probabilities, more.probabilities]),
        )
        return Speech(self.first, energies, probabilities, more.ends)


class Gate:
    def __init__(self, detector: Detector, smoothing: Smoothing, front_end: FrontEnd, finer_bands: int = 0) -> None:
        self._mel, self._smoother = front_end.stream(finer_bands), Smoother(smoothing)
        self._detection = Detection(detector, front_end.sample_rate)
        self._held = Speech(0, np.zeros((0, self._mel.columns), np.float32), np.zeros((0, 2), np.float32), False)

    def push(self, samples: np.ndarray, *, last: bool = False) -> list[Speech]:
        """The speech that these samples have confirmed. A stretch may come in several parts."""
        energies = self._mel.push(samples, last=last)
        probabilities = self._detection.push(energies[:, :BANDS], last=last)
        held = self._held.followed_by(Speech(0, energies, probabilities, False))
        spans = [(*span, True) for span in self._smoother.push(probabilities[:, SPEECH], last=last)]
        spans += [(*span, False) for span in [self._smoother.current] if span and span[1] > held.first]
        passed = [
            held.part(max(0, first - held.first), end - held.first)._replace(ends=ends) for first, end, ends in spans
        ]
        done = max(held.first, self._smoother.earliest, *(end for _, end, _ in spans))
        self._held = held.part(done - held.first, held.frames)
        return passed

    def scan(self, blocks: Iterable[np.ndarray]) -> Iterator[Speech]:
        for block in blocks:
            yield from self.push(block)
        yield from self.push(np.zeros(0, np.float32), last=True)


def pieces(parts: Iterable[Speech]) -> Iterator[Speech]:
    """Whole stretches, cut where they are quiet if they are too long to decode at once."""
    held = None
    for part in parts:
        held = part if held is None else held.followed_by(part)
        while held.frames > LONGEST_PIECE:
            cut = cut_points(np.log(frame_energy(held.energies[: LONGEST_PIECE + 1]) + 1e-30))[1]
            yield held.part(0, cut)
            held = held.part(cut, held.frames)
        if held.ends:
            yield from [held] if held.frames else []
            held = None
