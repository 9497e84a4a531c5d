"""Keyword hits as text and JSON."""

import dataclasses
import json
from collections.abc import Sequence

from asr.formats.transcripts import line_prefix
from asr.results import Hit


def render(name: str, hits: Sequence[Hit], output_format: str, *, named: bool) -> str:
    if output_format == "json":
        return json.dumps({"id": name, "hits": list(map(dataclasses.asdict, hits))}, ensure_ascii=False)
    return "\n".join(
        f"{line_prefix(name) * named}{hit.start:.2f}\t{hit.end:.2f}\t{hit.score:.2f}\t{' '.join(hit.keyword.split())}"
        for hit in hits
    )
