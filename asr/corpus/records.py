"""What every kind of corpus is read into."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Utterance:
    """An audio file, or the part of it from `start` to `end` seconds, and what is known about it."""

    id: str
    audio: Path
    text: str | None = None
    speaker: str | None = None
    start: float | None = None
    end: float | None = None
    origin: str = ""  # For messages, such as "train.tsv:12".
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)  # The manifest's whole row.
    channel: int | None = None  # Counted from 1. None mixes the channels.


@dataclass
class Corpus:
    """The usable utterances in file order, and one line for each row or file that was left out."""

    utterances: list[Utterance] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
