"""A short stretch of a recording, held whole in memory."""

import contextlib
import dataclasses
import math
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.audio.reading import joined, sample_rate_of
from asr.corpus import Utterance
from asr.corpus.given import Audio, sample_blocks, start_of
from asr.features.front_end import FrontEnd
from asr.features.recordings import Recording
from lm.errors import InputError

Span = tuple[float | None, float | None]  # start and end, in seconds on the original audio
_SHORTEST = 0.001


class Excerpt(NamedTuple):
    samples: np.ndarray
    rate: int
    start: float
    name: str  # for messages

    @classmethod
    def read(
        cls, audio: Audio, sample_rate: int | None, span: Span, longest: float, rate: int | None = None
    ) -> "Excerpt":
        """At most `longest` seconds, resampled to `rate` if one is given."""
        start, end = checked(span)
        if isinstance(audio, str | os.PathLike):
            audio = Utterance(Path(audio).stem, Path(audio))
        if isinstance(audio, Utterance):
            first = start_of(audio)
            last = audio.end or math.inf
            if (start := max(start, first)) >= (end := min(end, last)):
                raise InputError(f"{audio.origin}: runs from {first:g} to {last:g} s; choose times within that")
            name = str(audio.audio)
            rate = rate or sample_rate_of(audio.audio)
            audio = dataclasses.replace(audio, start=start, end=end if end < math.inf else None)
        else:
            name = "the array"
            rate = round(rate or sample_rate or 0)
            whole = joined(sample_blocks(audio, rate, sample_rate))
            sample_rate = rate
            audio = whole[round(start * rate) : round(min(end * rate, len(whole)))]

        held = []
        with contextlib.closing(sample_blocks(audio, rate, sample_rate)) as blocks:
            for block in blocks:
                held.append(block)
                if sum(map(len, held)) > longest * rate:
                    raise InputError(f"{name}: is over the limit of {longest:g} s for this; give a shorter part")
        if len(samples := joined(held)) < _SHORTEST * rate:
            raise InputError(f"{name}: has no sound from {start:g} s on; check the audio, the start and the end")
        return cls(samples, rate, start, name)

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / self.rate

    def recording(self, front_end: FrontEnd) -> Recording:
        """Its energies, by a front end that has the excerpt's rate."""
        energies = front_end.energies(self.samples)
        if not energies.any():
            raise InputError(f"{self.name}: is silent or too short; give some speech")
        return Recording(front_end, energies, self.start, self.end)


def checked(span: Span) -> tuple[float, float]:
    """With 0 and infinity for the ends that are open."""
    start = span[0] or 0.0
    end = math.inf if span[1] is None else span[1]
    if not 0 <= start < end:
        raise InputError(f"there is no time from {start:g} to {end:g} s; give a start from 0 up, and a later end")
    return start, end
