"""Segments of speech as text, JSON and RTTM."""

import dataclasses
import json
import re
from collections.abc import Sequence

from asr.activity.segments import Segment
from asr.formats.transcripts import line_prefix


def render(name: str, segments: Sequence[Segment], output_format: str, *, named: bool) -> str:
    if output_format == "json":
        return json.dumps({"id": name, "segments": list(map(dataclasses.asdict, segments))}, ensure_ascii=False)
    if output_format == "rttm":
        recording = re.sub(r"\s", "_", name)
        return "\n".join(
            f"SPEAKER {recording} 1 {each.start:.3f} {each.end - each.start:.3f} <NA> <NA> speech <NA> <NA>"
            for each in segments
        )
    return "\n".join(f"{line_prefix(name) * named}{each.start:.2f}\t{each.end:.2f}" for each in segments)
