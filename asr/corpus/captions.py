"""Reading SRT and WebVTT, also as video sites and other recognisers write them."""

import dataclasses
import html
import itertools
import re

from asr.corpus.passages import Passage
from lm.errors import InputError
from lm.files import PathLike
from lm.kinds import CUE_TIMES

_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,6}))?"
_TIMES = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_SRT_MARKUP = re.compile(
    r"(?i)</?(?:[bicusv]|font|span|em|strong)(?:[\s.][^<>]*)?>|<[\d:.,]+>|\{\\[^{}]*\}|\{/?[biu]\}"
)
_VTT_MARKUP = re.compile(r"<rt>[^<]*|<[/\w][^<>]*>")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]+)>")
NUMBERED_SPEAKER = re.compile(r"(?i)speaker[ _]?\d+")
_SPEAKER_LABEL = re.compile(r"(?i)\[?(speaker[ _]?\d+)\]?:(?!\d)\s*")
_NOT_A_CUE = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")
_ENTITY = re.compile(r"&#?\w{1,30};")
_TOUCHING = 0.1  # seconds between two cues, of which one may carry on from the other


def parse_captions(text: str, path: PathLike, *, is_vtt: bool) -> list[Passage]:
    """The cues that have any text, in the file's order and without their markup."""
    lines = [line.strip() for line in text.split("\n")]
    timings = [number for number, line in enumerate(lines) if CUE_TIMES.match(line)]
    if not timings and (lines[1:] if is_vtt else lines) != [""] * (len(lines) - is_vtt):
        raise InputError(f"{path}: no captions with times; save it as SRT or WebVTT, or name it .txt if it is text")
    cues: list[Passage] = []
    payloads = []
    named = None  # A label names the speaker of the later cues too.
    for first, following in itertools.pairwise([*timings, len(lines)]):
        if not (times := _TIMES.fullmatch(lines[first])):
            example = "00:01:02.500 --> 00:01:04.000".replace(".", "." if is_vtt else ",")
            raise InputError(f"{path}:{first + 1}: not a caption's times; write them as {example}")
        payload = _payload(lines[first + 1 : following], is_vtt=is_vtt, is_last=following == len(lines))
        plain = _without_markup(payload, _VTT_MARKUP if is_vtt else _SRT_MARKUP)
        if label := _SPEAKER_LABEL.match(plain):
            named = label[1]
            plain = plain[label.end() :]
        voices = {html.unescape(voice).strip() for voice in _VOICE.findall(payload)}
        if plain := plain.replace("\N{WORD JOINER}", ""):
            speaker = voices.pop() if len(voices) == 1 else named
            cues.append(Passage(plain, speaker, _seconds(*times.groups()[:4]), _seconds(*times.groups()[4:])))
            payloads.append(payload)
    return _with_repeats(cues, payloads)


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return round(3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}"), 6)


def _payload(lines: list[str], *, is_vtt: bool, is_last: bool) -> str:
    """A cue's text, from all that lies between its times and the next cue's. Blank lines in it are only padding."""
    # The next cue's number or name stands just above its times.
    if not is_last and lines and lines[-1] and (lines[-2:-1] == [""] if is_vtt else lines[-1].isdecimal()):
        lines = lines[:-1]
    for number in range(1, len(lines) if is_vtt else 0):
        if not lines[number - 1] and _NOT_A_CUE.match(lines[number]):
            return "\n".join(lines[:number])
    return "\n".join(lines)


def _without_markup(payload: str, markup: re.Pattern[str]) -> str:
    text = markup.sub("", re.sub(r"<br ?/?>|\\N", "\n", payload))
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return "\n".join(filter(None, map(str.strip, text.split("\n"))))


def _with_repeats(cues: list[Passage], payloads: list[str]) -> list[Passage]:
    """Mark the text that a cue only shows again.

    A line that comes back with its markup moved is highlighting the next word. And where most cues begin with the last
    lines of the one before, and some then add to them, the captions roll or grow. Otherwise a repeat was really said.
    """
    overlaps = [0, *itertools.starmap(_overlap, itertools.pairwise(cues))]
    adding = sum(0 < overlap < len(cue.text) for cue, overlap in zip(cues, overlaps, strict=False))
    roll = adding > 0 and sum(map(bool, overlaps)) > max(1, len(cues) / 3)
    marked = []
    for number, (cue, overlap) in enumerate(zip(cues, overlaps, strict=False)):
        highlights = overlap and cue.text == cues[number - 1].text and payloads[number] != payloads[number - 1]
        marked.append(dataclasses.replace(cue, repeated=overlap) if roll or highlights else cue)
    return marked


def _overlap(before: Passage, cue: Passage) -> int:
    """How many characters at the start of a cue are the last lines of the one just before."""
    if (cue.start or 0) - (before.end or 0) > _TOUCHING:
        return 0
    own = list(re.finditer(r"\S+", cue.text))
    lines = before.text.split("\n")
    for first in range(max(0, len(lines) - 10), len(lines)):
        shown = " ".join(lines[first:]).split()
        if [word[0] for word in own[: len(shown)]] == shown:
            return own[len(shown) - 1].end()
    return 0
