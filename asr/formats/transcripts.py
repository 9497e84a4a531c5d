"""A transcript in each of `asr decode`'s formats."""

import json
import re

from asr.corpus.tables import csv_line
from asr.formats.slf import slf
from asr.results import Transcript, by_speaker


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
    if output_format == "csv":
        cells = [name, transcript.text, *[json.dumps(transcript.concepts, ensure_ascii=False)] * concepts]
        return csv_line(cells)
    alternatives = transcript.alternatives(nbest) if nbest else []
    if output_format == "json":
        record: dict[str, object] = {
            "id": name,
            "text": transcript.text,
            "words": [word.as_json() for word in transcript.words],
        }
        if concepts:
            record |= command_fields(transcript)
        if nbest:
            record["alternatives"] = [{"text": text, "score": round(score, 3)} for text, score in alternatives]
        return json.dumps(record, ensure_ascii=False)
    prefix = line_prefix(name) * named
    if not nbest and any(word.speaker for word in transcript.words):
        turns = ((run[0].speaker or "", Transcript(tuple(run))) for run in by_speaker(transcript.words))
        return "\n".join(prefix + line_prefix(speaker) + said.text for speaker, said in turns)
    text = "; ".join(command.text for command in transcript.commands) or transcript.text
    lines = [f"{score - alternatives[0].score:.2f}\t{own}" for own, score in alternatives] or [text]
    return "\n".join(prefix + line for line in lines)


def command_fields(transcript: Transcript) -> dict[str, object]:
    """What a grammar adds to a transcript's JSON."""
    return {
        **{name: getattr(transcript, name) for name in ("concepts", "rule", "probability", "heard")},
        "commands": [each.as_json() for each in transcript.commands],
        "rejections": [each.as_json() for each in transcript.rejections],
    }


def line_prefix(name: str) -> str:
    """The name as the first column of a line."""
    return re.sub(r"[\t\r\n]", " ", name) + "\t"
