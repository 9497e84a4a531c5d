"""A transcript as one line of text or JSON."""

import dataclasses
import json
import re

from asr.results import Transcript


def text_line(name: str | None, transcript: Transcript) -> str:
    return transcript.text if name is None else re.sub(r"[\t\r\n]", " ", name) + "\t" + transcript.text


def json_line(name: str, transcript: Transcript) -> str:
    record = {"id": name, "text": transcript.text, "words": [dataclasses.asdict(word) for word in transcript.words]}
    return json.dumps(record, ensure_ascii=False)
