"""Reading whatever the Python API was given as audio."""

import os

import numpy.typing as npt

from asr.audio.reading import Blocks, array_blocks, file_blocks
from asr.corpus.records import Utterance
from lm.files import PathLike

Audio = PathLike | Utterance | npt.ArrayLike


def sample_blocks(audio: Audio, rate: int, sample_rate: int | None = None, channel: int | None = None) -> Blocks:
    """Mono samples at `rate`, some seconds at a time: a file's, an utterance's, or an array's at `sample_rate`."""
    if isinstance(audio, Utterance):
        return file_blocks(audio.audio, rate, channel=channel or audio.channel, start=audio.start, end=audio.end)
    if isinstance(audio, str | os.PathLike):
        return file_blocks(audio, rate, channel=channel)
    return array_blocks(audio, sample_rate or 0, rate, channel=channel)


def start_of(audio: Audio) -> float:
    """Where its first sample is on the clock of the original."""
    return (audio.start or 0.0) if isinstance(audio, Utterance) else 0.0
