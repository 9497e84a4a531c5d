"""Segments of speech, with or without speakers, as text, JSON and RTTM."""

import dataclasses
import json
import re
from collections.abc import Sequence

from asr.activity.segments import Segment
from asr.corpus.rttm import Turn
from asr.formats.transcripts import line_prefix


def render(name: str, segments: Sequence[Segment | Turn], output_format: str, *, named: bool) -> str:
    if output_format == "json":
        fields = [each._asdict() if isinstance(each, Turn) else dataclasses.asdict(each) for each in segments]
        return json.dumps({"id": name, "segments": fields}, ensure_ascii=False)
    if output_format == "rttm":
        speakers = [_field(each.speaker) if isinstance(each, Turn) else "speech" for each in segments]
        lines = [
            f"SPKR-INFO {_field(name)} 1 <NA> <NA> <NA> unknown {each} <NA> <NA>" for each in dict.fromkeys(speakers)
        ]
        for each, speaker in zip(segments, speakers, strict=True):
            start = round(each.start, 3)  # so that turns which meet do not overlap by rounding
            lines.append(f"SPEAKER {_field(name)} 1 {start:.3f} {each.end - start:.3f} <NA> <NA> {speaker} <NA> <NA>")
        return "\n".join(lines)
    return "\n".join(
        f"{line_prefix(name) * named}{each.start:.2f}\t{each.end:.2f}"
        + (f"\t{_field(each.speaker)}" if isinstance(each, Turn) else "")
        for each in segments
    )


def _field(text: str) -> str:
    return re.sub(r"\s", "_", text)
