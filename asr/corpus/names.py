"""The ids of recordings: one for each, and the same however a system spells its accents."""

# ruff: noqa: PTH100

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from asr.corpus.records import Utterance


def composed(name: str) -> str:
    """The form in which ids and speakers are kept (NFC). Bytes of a file's name that are not UTF-8 are escaped."""
    return unicodedata.normalize("NFC", name.encode(errors="surrogateescape").decode(errors="backslashreplace"))


def on_disk(path: Path) -> Path:
    """The path, or else the same name in the other Unicode form, as after a copy to or from a Mac."""
    if str(path).isascii() or os.path.lexists(path):
        return path
    parent = on_disk(path.parent)
    forms = (parent / unicodedata.normalize(form, path.name) for form in ("NFC", "NFD"))
    return next(filter(os.path.lexists, forms), parent / path.name)


def for_nist(name: str) -> str:
    """An id in the characters that CTM allows. A space becomes `_`, and any other its code, as in `_xE9_`."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda other: "_" if other[0].isspace() else f"_x{ord(other[0]):X}_", name) or "_"


def names_of(utterances: list[Utterance]) -> list[str]:
    """Name each utterance by its file's stem, adding only as much as tells different utterances apart."""
    of_file = file_names({utterance.audio for utterance in utterances if not utterance.id})
    names = [utterance.id or of_file[utterance.audio] for utterance in utterances]
    details: list[Callable[[Utterance], str]] = [
        lambda u: f"{u.start or 0:.3f}-" + ("end" if u.end is None else f"{u.end:.3f}"),
        lambda u: f"channel{u.channel or 's'}",
        lambda u: u.speaker or "",
    ]
    for detail in details:
        values = defaultdict(set)
        for name, utterance in zip(names, utterances, strict=True):
            values[name].add(detail(utterance))
        names = [f"{n}_{detail(u)}" if len(values[n]) > 1 else n for n, u in zip(names, utterances, strict=True)]
    return names


def file_names(files: set[Path]) -> dict[Path, str]:
    """Each file's stem or, where stems clash, its path below the folder that all the files share."""
    names = {path: composed(path.stem) for path in files}
    if len(set(names.values())) == len(names):
        return names
    plain = {path: Path(os.path.abspath(path)) for path in files}  # A name must not hold "..".
    root = os.path.commonpath([path.parent for path in plain.values()])
    for keep_suffix in (False, True):
        counts = Counter(names.values())
        clashing = [path for path in files if counts[names[path]] > 1]
        for path in clashing:
            own = plain[path].parent / (path.name if keep_suffix else path.stem)
            names[path] = composed(own.relative_to(root).as_posix())
    # Only names that differ in nothing but their Unicode form are still alike.
    seen: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(files):
        alike = seen[names[path]]
        if plain[path] not in alike:
            alike.append(plain[path])
        names[path] += f"~{alike.index(plain[path]) + 1}" if plain[path] != alike[0] else ""
    return names
