"""From each frame's probability of speech to stretches of speech, deciding as early as possible."""

from dataclasses import dataclass

import numpy as np

from asr.features.framing import FRAMES_PER_SECOND
from lm.errors import InputError

LONGEST_SETTING = 60.0


@dataclass(frozen=True)
class Smoothing:
    """How probabilities become stretches of speech. Times are in seconds."""

    onset: float = 0.5  # Speech starts where its probability reaches this,
    offset: float = 0.5  # and stops where it falls below this.
    least_pause: float = 0.3  # Shorter pauses are part of the speech around them.
    least_speech: float = 0.1  # What is then still shorter is dropped,
    padding: float = 0.0  # and the rest is widened by this much; at its end, by at most the least pause.

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 <= value <= (most := 1 if name in ("onset", "offset") else LONGEST_SETTING):
                raise InputError(f"{name} must be from 0 to {most:g}, not {value}")


class Smoother:
    """The smoothing of one signal. Stretches are (first frame, frame after the last), and never overlap."""

    def __init__(self, smoothing: Smoothing) -> None:
        self._onset = smoothing.onset
        self._offset = min(smoothing.offset, smoothing.onset)
        seconds = smoothing.least_pause, smoothing.least_speech, smoothing.padding
        self.least_pause, self._least_speech, self._padding = (round(x * FRAMES_PER_SECOND) for x in seconds)
        self._now = self._free = 0  # the frames seen, and the end of the latest stretch
        self._on = False
        self._first, self._end = -1, 0  # the speech that may become the next stretch

    def push(self, probabilities: np.ndarray, *, last: bool = False) -> list[tuple[int, int]]:
        """The stretches that have now ended."""
        ended = []
        for probability in probabilities.tolist():
            self._on = probability >= (self._offset if self._on else self._onset)
            self._now += 1
            if self._on:
                self._first = self._now - 1 if self._first < 0 else self._first
                self._end = self._now
            elif self._first >= 0 and self._now - self._end >= self.least_pause:
                ended += self._end_stretch()
        return ended + self._end_stretch() if last else ended

    @property
    def current(self) -> tuple[int, int] | None:
        """As much of an unfinished stretch as is certain."""
        if self._first < 0 or self._end - self._first < self._least_speech:
            return None
        return self.earliest, min(self._end + self._padding, self._now)

    @property
    def silence(self) -> int:
        """The frames since the latest speech."""
        return self._now - self._end

    @property
    def earliest(self) -> int:
        """No frame before this can belong to a stretch that has yet to end."""
        return max(self._free, (self._now if self._first < 0 else self._first) - self._padding)

    def _end_stretch(self) -> list[tuple[int, int]]:
        stretch = self.current
        self._first = -1
        self._free = stretch[1] if stretch else self._free
        return [stretch] if stretch else []


def speech_frames(probabilities: np.ndarray, smoothing: Smoothing) -> np.ndarray:
    """The decision for each frame of a whole signal."""
    speech = np.zeros(len(probabilities), bool)
    for first, end in Smoother(smoothing).push(probabilities, last=True):
        speech[first:end] = True
    return speech
