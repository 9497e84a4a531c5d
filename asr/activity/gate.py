"""Letting through only the speech of a signal, as soon as it is certain, in memory that does not grow."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from asr.activity.detection import Frames
from asr.activity.smoothing import Smoother, Smoothing
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.pieces import cut_points


class Speech(NamedTuple):
    """Consecutive frames, from frame `first` of the signal."""

    first: int
    energies: np.ndarray  # (frames, columns)
    probabilities: np.ndarray  # (frames): the detector's
    ends: bool  # Is this the last of its stretch?

    @property
    def frames(self) -> int:
        return len(self.energies)

    @property
    def start(self) -> float:
        return self.first / FRAMES_PER_SECOND

    def part(self, first: int, end: int) -> "Speech":
        energies = self.energies[first:end].copy()
        return Speech(self.first + first, energies, self.probabilities[first:end].copy(), self.ends)

    def followed_by(self, more: "Speech") -> "Speech":
        energies = np.concatenate([self.energies, more.energies])
        probabilities = np.concatenate([self.probabilities, more.probabilities])
        return Speech(self.first, energies, probabilities, more.ends)


class Gate:
    """It holds one signal's frames until the smoothing has decided on them."""

    def __init__(self, smoothing: Smoothing) -> None:
        self.smoother = Smoother(smoothing)
        self._held: Speech | None = None

    def push(self, frames: Frames) -> list[Speech]:
        """The speech that these frames have confirmed. A stretch may come in several parts."""
        new = Speech(0, frames.energies, frames.probabilities, ends=False)
        held = new if self._held is None else self._held.followed_by(new)
        spans = [(*span, True) for span in self.smoother.push(frames.probabilities, last=frames.last)]
        if (current := self.smoother.current) and current[1] > held.first:
            spans.append((*current, False))
        passed = [
            held.part(max(0, first - held.first), end - held.first)._replace(ends=ends) for first, end, ends in spans
        ]
        done = max(held.first, self.smoother.earliest, *(end for _, end, _ in spans))
        self._held = held.part(done - held.first, held.frames)
        return passed


def speech_pieces(signal: Iterable[Frames], smoothing: Smoothing) -> Iterator[Speech]:
    """A signal's whole stretches of speech, cut where they are quiet if they are too long to search at once."""
    held = None
    for part in itertools.chain.from_iterable(map(Gate(smoothing).push, signal)):
        held = part if held is None else held.followed_by(part)
        *whole, (start, end) = itertools.pairwise(cut_points(held.energies))
        if whole:
            yield from itertools.starmap(held.part, whole)
            held = held.part(start, end)
        if held.ends:
            if held.frames:
                yield held
            held = None
