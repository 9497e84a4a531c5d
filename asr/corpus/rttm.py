"""Reading RTTM, NIST's format for who spoke when."""

from typing import NamedTuple

from lm.errors import InputError
from lm.files import PathLike, open_text


class Turn(NamedTuple):
    """A stretch in which one `speaker` talks, from `start` to `end` seconds on the original audio."""

    start: float
    end: float
    speaker: str


def read_rttm(path: PathLike) -> list[Turn]:
    """The SPEAKER lines of one recording's file. An empty file means that nobody speaks."""
    turns = []
    recordings = set()
    others = 0
    with open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            fields = line.split()
            if not fields or fields[0].upper() != "SPEAKER":
                others += bool(fields) and not fields[0].startswith((";;", "#"))
                continue
            try:
                start = float(fields[3])
                duration = float(fields[4])
            except (IndexError, ValueError):
                start = duration = -1
            if not (0 <= start < 1e9 and 0 <= duration < 1e9):
                raise InputError(f"{path}:{number}: has no start and duration; write SPEAKER name 1 start duration ...")
            recordings.add(fields[1])
            turns.append(Turn(start, start + duration, fields[7] if len(fields) > 7 else ""))
    if len(recordings) > 1:
        raise InputError(f"{path}: describes {len(recordings)} recordings; give each its own file")
    if others and not turns:
        raise InputError(f"{path}: has no SPEAKER lines with spaces between the fields; save it as RTTM")
    return sorted(turns)
