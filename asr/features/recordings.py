"""A recording as filterbank energies on its own clock: what every scorer takes."""

import contextlib
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from asr.corpus.given import Audio, sample_blocks, start_of
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.front_end import Cepstra, FrontEnd, frame_energy, loud_level, trim_digital_silence

_HELD_SECONDS = 60  # of samples at a time


class Recording(NamedTuple):
    """All of a recording, or a piece of one. Times are in seconds on the original audio."""

    front_end: FrontEnd
    energies: np.ndarray  # (frames, columns): see `FrontEnd.energies`
    start: float
    end: float
    level: float | None = None  # the energy of a loud frame of the whole, if its pieces are to share that
    untrimmed: tuple[float, float] | None = None  # the start and end before digital silence was cut off

    @classmethod
    def of(cls, blocks: Iterable[np.ndarray], front_end: FrontEnd, start: float = 0.0, finer: int = 0) -> "Recording":
        """From blocks of samples, of which the first is at `start`. Digital silence alone gives no frames."""
        rate = front_end.sample_rate
        analyser = front_end.stream(finer)
        parts = []
        held = np.zeros(0, np.float32)
        done = 0
        for block in blocks:
            held = np.concatenate([held, block])
            if len(held) > _HELD_SECONDS * rate:
                parts.append(analyser.push(held))
                done += len(held)
                held = held[:0]
        untrimmed = start, start + (done + len(held)) / rate
        if not done:
            held, skipped = trim_digital_silence(held)
            start += skipped / rate
        energies = np.concatenate([*parts, analyser.push(held, last=True)])
        level = loud_level(frame_energy(energies))
        end = start + (done + len(held)) / rate
        return cls(front_end, energies if level else energies[:0], start, end, level, untrimmed)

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
        with contextlib.closing(sample_blocks(audio, front_end.sample_rate, sample_rate, channel)) as blocks:
            return cls.of(blocks, front_end, start_of(audio), finer)

    @property
    def frames(self) -> int:
        return len(self.energies)

    def cepstra(self) -> Cepstra:
        """Before mean normalisation."""
        return self.front_end.to_cepstra([self.energies], self.level)

    def between(self, start: float | None, end: float | None) -> "Recording":
        """The frames that lie wholly within two times."""
        first = max(0, math.ceil(((start or 0) - self.start) * FRAMES_PER_SECOND - 1e-6))
        last = max(first, math.floor(((end or self.end) - self.start) * FRAMES_PER_SECOND + 1e-6))
        return self.part(first, last)

    def part(self, first: int, end: int) -> "Recording":
        """Frames `first:end`."""
        return self._replace(
            energies=self.energies[first:end],
            start=self.start + first / FRAMES_PER_SECOND,
            end=min(self.end, self.start + end / FRAMES_PER_SECOND),
        )
