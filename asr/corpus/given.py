"""Reading whatever the Python API was given as audio."""

import io
import os
from typing import IO, cast

import numpy as np
import numpy.typing as npt

from asr.audio.files import has_header
from asr.audio.reading import Blocks, array_blocks, file_blocks
from asr.corpus.records import Utterance
from lm.files import PathLike

Audio = PathLike | Utterance | bytes | IO[bytes] | npt.ArrayLike | tuple[npt.ArrayLike, int]


def sample_blocks(audio: Audio, rate: int, sample_rate: int | None = None, channel: int | None = None) -> Blocks:
    """Mono samples at `rate`, some seconds at a time. See `Recognizer.transcribe` for the kinds of audio."""
    if isinstance(audio, Utterance):
        return file_blocks(audio.audio, rate, channel=channel or audio.channel, start=audio.start, end=audio.end)
    if isinstance(audio, str | os.PathLike):
        return file_blocks(audio, rate, channel=channel)
    if isinstance(audio, bytes | bytearray | memoryview):
        if not sample_rate or has_header(bytes(audio[:64])):
            return file_blocks(io.BytesIO(audio), rate, channel=channel)
        audio = np.frombuffer(audio, "<i2", memoryview(audio).nbytes // 2)
    if hasattr(audio, "read"):
        return file_blocks(cast(IO[bytes], audio), rate, channel=channel)
    if isinstance(audio, tuple) and len(audio) == 2 and np.ndim(audio[0]) != np.ndim(audio[1]):
        own_rate, audio = sorted(audio, key=np.ndim)  # soundfile gives them in one order, and SciPy in the other.
        sample_rate = int(cast(int, own_rate))
    return array_blocks(cast(npt.ArrayLike, audio), sample_rate or 0, rate, channel=channel)


def start_of(audio: Audio) -> float:
    """Where its first sample is on the clock of the original."""
    return (audio.start or 0.0) if isinstance(audio, Utterance) else 0.0
