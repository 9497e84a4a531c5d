"""Which channel of a stereo recording each speaker is on."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from asr.audio.reading import channels_of, read_audio
from asr.corpus.passages import Passage
from lm.errors import InputError
from lm.files import PathLike

_RATE = 8000
_ENOUGH_SECONDS = 20.0
_CLEARLY = 2.0  # times the power of any other channel


def speakers_channels(audio: PathLike, passages: Sequence[Passage]) -> dict[str | None, int]:
    """The channel, from 1, of each speaker who has one.

    That is the one which is clearly loudest while they speak alone. If they never do, it goes by their order, as in
    the Montreal Forced Aligner: with two channels, the first half of the speakers are on the first.
    """
    speakers = list(dict.fromkeys(each.speaker for each in passages))
    if len(speakers) < 2 or not Path(audio).is_file() or (channels := channels_of(audio)) < 2:
        return {}
    found = {}
    for place, speaker in enumerate(speakers):
        if spans := _alone(speaker, passages):
            power = np.array([_power(audio, channel, spans) for channel in range(1, channels + 1)])
            if power.max() > _CLEARLY * np.sort(power)[-2]:
                found[speaker] = int(power.argmax()) + 1
        elif len(speakers) % channels == 0:
            found[speaker] = 1 + place * channels // len(speakers)
    return found


def _alone(speaker: str | None, passages: Sequence[Passage]) -> list[tuple[float, float]]:
    """Some of their passages that nobody else's overlaps."""
    timed = [
        (each.start, each.end, each.speaker) for each in passages if each.start is not None and each.end is not None
    ]
    others = np.array([span for *span, owner in timed if owner != speaker]).reshape(-1, 2)
    spans: list[tuple[float, float]] = []
    for start, end, owner in timed:
        if owner == speaker and not ((others[:, 0] < end) & (start < others[:, 1])).any():
            spans.append((start, min(end, start + _ENOUGH_SECONDS)))
            if sum(end - start for start, end in spans) >= _ENOUGH_SECONDS:
                break
    return spans


def _power(audio: PathLike, channel: int, spans: Sequence[tuple[float, float]]) -> float:
    power = 0.0
    for start, end in spans:
        with contextlib.suppress(InputError):  # Times beyond the audio are reported when it is aligned.
            power += float(np.square(read_audio(audio, _RATE, channel=channel, start=start, end=end)).sum())
    return power
