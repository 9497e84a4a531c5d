"""The text to align, from a file of any kind that holds one."""

import dataclasses
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from asr.corpus.documents import Entry, read_document
from asr.corpus.names import composed, for_nist
from asr.corpus.passages import Passage
from lm.errors import InputError
from lm.files import PathLike
from lm.kinds import Kind

_KEYED = re.compile(r"([^\t]+)\t([^\t]*)")
_ID_MARK = re.compile(r"[\d_-]")


@dataclass(frozen=True)
class Script:
    """The `passages` of a text to align. If it is `timed`, each is aligned within its own times."""

    passages: list[Passage]
    timed: bool


def read_script(
    path: PathLike, audio: PathLike | None = None, *, tiers: Collection[str] = (), keep_lines: bool = False
) -> Script:
    """Read plain text, a TextGrid, an ELAN file, captions, or any of our own results.

    From a file with the texts of several recordings, it takes the one that is named as the `audio` is. `tiers` names
    those that hold speech. With `keep_lines`, each line of plain text is a passage.
    """
    document = read_document(path, tiers)
    name = composed(Path(audio).stem) if audio else None
    entries = _keyed(document.entries[0], name) if document.kind is Kind.PROSE else document.entries
    if len(ids := {entry.id for entry in entries}) > 1:
        entries = [entry for entry in entries if name and for_nist(composed(entry.id or "")) == for_nist(name)]
        if not entries:
            raise InputError(f"{path}: holds the texts of {len(ids)} recordings, none named {name}; give just one")
    if not entries and document.kind is Kind.TEXTGRID:
        raise InputError(f"{path}: no labelled utterances or words; add an interval tier for each speaker")
    passages = [entry.passage for entry in entries]
    if keep_lines and document.kind is Kind.PROSE:
        lines = ((each, line.strip()) for each in passages for line in each.text.split("\n"))
        passages = [dataclasses.replace(each, text=line) for each, line in lines if line]
    return Script(passages, document.timed)


def _keyed(whole: Entry, name: str | None) -> list[Entry]:
    """Plain text in which every line begins with an id, or with a speaker who comes back, and a tab."""
    rows = [_KEYED.fullmatch(line) for line in whole.passage.text.split("\n") if line.strip()]
    pairs = [(composed(row[1].strip()), row[2]) for row in rows if row and row[1].strip()]
    keys = [key for key, _ in pairs]
    if not pairs or len(pairs) < len(rows):
        return [whole]
    if len(set(keys)) < len(keys):
        return [Entry(Passage(text, speaker.removesuffix(":")), whole.origin) for speaker, text in pairs]
    if name in keys or all(map(_ID_MARK.search, keys)):
        return [Entry(Passage(text), whole.origin, key) for key, text in pairs]
    return [whole]
