"""A transcript for people to read."""

import dataclasses
from typing import Literal

from asr.formats.captions import srt, vtt
from asr.formats.cues import Limits
from asr.formats.heard_cues import heard_cues
from asr.results import Transcript
from asr.text.digits import with_digits
from lm.errors import InputError


def in_digits(transcript: Transcript) -> Transcript:
    """With its English numbers in digits, wherever they can be read in only one way."""
    commands = (dataclasses.replace(each, words=tuple(with_digits(each.words))) for each in transcript.commands)
    if transcript.commands:
        return Transcript.of_commands([*commands, *transcript.rejections], transcript.hits)
    return dataclasses.replace(transcript, words=tuple(with_digits(transcript.words)))


def captions(
    transcript: Transcript,
    kind: Literal["srt", "vtt"] = "srt",
    *,
    line_length: int = 42,
    lines: int = 2,
    duration: float = 7.0,
    english: bool = True,
) -> str:
    """SRT or WebVTT. A cue has at most `lines` of `line_length` characters, and lasts at most `duration` seconds.

    Sentences begin with a capital, and in `english` so do "I", days and months.
    """
    if kind not in ("srt", "vtt"):
        raise InputError(f"there are no captions of the kind {kind!r}; choose srt or vtt")
    if min(line_length, lines, duration) <= 0:
        raise InputError("line_length, lines and duration must be more than 0")
    cues = heard_cues(
        transcript.words, Limits(line_length, lines, duration), english=english, name_speakers=kind == "srt"
    )
    return srt(cues) if kind == "srt" else vtt(cues)
