"""A transcript in each of `asr decode`'s formats."""

import dataclasses
import json
import re

from asr.formats.slf import slf
from asr.results import Transcript


def render(
    name: str,
    transcript: Transcript,
    output_format: str,
    *,
    named: bool,
    nbest: int | None = None,
    concepts: bool = False,
) -> str:
    """`named` puts the name before each line of text. The other formats always have it."""
    if output_format == "slf":
        return slf(name, transcript.lattice)
    alternatives = transcript.alternatives(nbest) if nbest else []
    if output_format == "json":
        record: dict[str, object] = {
            "id": name,
            "text": transcript.text,
            "words": [dataclasses.asdict(word) for word in transcript.words],
        }
        if concepts:
            record["concepts"] = transcript.concepts
        if nbest:
            record["alternatives"] = [{"text": text, "score": round(score, 3)} for text, score in alternatives]
        return json.dumps(record, ensure_ascii=False)
    prefix = line_prefix(name) * named
    lines = [f"{score - alternatives[0].score:.2f}\t{text}" for text, score in alternatives] or [transcript.text]
    return "\n".join(prefix + line for line in lines)


def line_prefix(name: str) -> str:
    """The name as the first column of a line."""
    return re.sub(r"[\t\r\n]", " ", name) + "\t"
