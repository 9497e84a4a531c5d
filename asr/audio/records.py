"""What the readers of audio files have in common."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

BLOCK_SAMPLES = 1 << 18


class OpenAudio(NamedTuple):
    """Its blocks are float32, frames x channels, and start at the first frame that was asked for."""

    rate: int
    channels: int
    blocks: Iterator[np.ndarray]


class AudioFile(NamedTuple):
    path: Path
    name: str  # What messages call it.


def frame_span(start: float, end: float | None, rate: int) -> tuple[int, int]:
    """The first frame, and the number of frames."""
    first = round(start * rate)
    return first, (sys.maxsize if end is None else round(end * rate)) - first
