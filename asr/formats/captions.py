"""Cues as SRT and WebVTT."""

import html
import re
from collections.abc import Iterable

from asr.formats.cues import Cue

# SRT has no escapes, and players show "&lt;" as it is. An invisible character keeps text from being taken as markup.
_SRT_MARKUP = re.compile(r"<(?=\s*/?\s*[A-Za-z])|\{(?=\\|[A-Za-z]:)|\\(?=[Nnh])|&(?=#?\w+;)|-(?=\s?>)")


def srt(cues: Iterable[Cue]) -> str:
    texts = ((cue, _SRT_MARKUP.sub("\\g<0>\N{WORD JOINER}", _lines(cue))) for cue in cues)
    return "\n".join(f"{number}\n{_times(cue, ',')}\n{text}\n" for number, (cue, text) in enumerate(texts, 1))


def vtt(cues: Iterable[Cue]) -> str:
    blocks = ["WEBVTT\n"]
    for cue in cues:
        voice = f"<v {html.escape(' '.join(cue.speaker.split()), quote=False)}>" if cue.speaker else ""
        blocks.append(f"{_times(cue, '.')}\n{voice}{html.escape(_lines(cue), quote=False)}\n")
    return "\n".join(blocks)


def _lines(cue: Cue) -> str:
    """A blank line would end the cue."""
    return "\n".join(filter(None, map(str.strip, cue.text.splitlines())))


def _times(cue: Cue, decimal_mark: str) -> str:
    start = max(0, round(cue.start * 1000))
    end = max(start + 1, round(cue.end * 1000))
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{decimal_mark}{ms % 1000:03}"
        for ms in (start, end)
    )
