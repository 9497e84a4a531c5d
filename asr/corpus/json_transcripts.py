"""Transcripts in JSON, as we, Whisper, Vosk, PocketSphinx and NeMo write them."""

import json
import re
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from lm.errors import InputError
from lm.files import PathLike

_SPACE = re.compile(r"\s*")


class Record(NamedTuple):
    id: str | None  # of the recording, if the record names one
    text: str
    line: int
    columns: dict[str, str]  # its other plain fields
    is_live: bool  # Is it one of several utterances that a stream gave?


def parse_json(text: str, path: PathLike) -> Iterator[Record]:
    """The records of one or more objects, or lists of objects. A stream's partial results are passed over."""
    decoder = json.JSONDecoder()
    line = 1
    position = 0
    while (start := _skip_space(text, position)) < len(text):
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            value = None
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict) and ("partial" in each or each.get("final") is False):
                continue
            if (record := _record(each, line)) is None:
                raise InputError(f'{path}:{line}: expected one JSON object a line, with "id" and "text"')
            yield record
        line += text.count("\n", start, position)


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _record(value: Any, line: int) -> Record | None:
    match value:
        case {"text": str(text)} | {"t": str(text), "w": list()}:
            pass
        case {"segments": [{"text": str()}, *_] as segments}:
            text = " ".join(str(segment.get("text", "")) for segment in segments if isinstance(segment, dict))
        case _:
            return None
    columns = {key.lower(): str(field) for key, field in value.items() if isinstance(field, str | int)}
    if "concepts" in value and "concepts" not in columns:
        columns["concepts"] = json.dumps(value["concepts"])
    name = columns.get("id", PureWindowsPath(columns.get("audio_filepath", "")).stem or None)
    is_segment = "start" in value and isinstance(value.get("id"), int)  # Whisper numbers one recording's segments.
    return Record(None if is_segment else name, text, line, columns, "final" in value)
