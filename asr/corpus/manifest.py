"""Manifests: tables with one utterance a row."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from asr.corpus.records import Corpus, Utterance
from asr.corpus.tables import Row, read_table, write_table
from lm.errors import InputError
from lm.files import PathLike

_STANDARD_COLUMNS = ("id", "audio", "speaker", "start", "end", "channel", "text")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"[\d:]+,\d+")
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:\.\d+)?)")


def read_manifest(path: Path, *, need_text: bool) -> Corpus:
    """Read the rows as they stand. A row with no id gets an empty one."""
    corpus = Corpus()
    rows = read_table(path, ["audio", "text"] if need_text else ["audio"], corpus.problems)
    times = (row.cells.get(column, "") for row in rows for column in ("start", "end"))
    decimal_comma = any(_DECIMAL_COMMA.fullmatch(time) and not _THOUSANDS.fullmatch(time) for time in times)
    folder = path.absolute().parent
    for row in rows:
        try:
            corpus.utterances.append(_utterance(row, folder, decimal_comma))
        except InputError as error:
            corpus.problems.append(f"{row.origin}: {error}")
    return corpus


def _utterance(row: Row, folder: Path, decimal_comma: bool) -> Utterance:
    cells = row.cells
    if not cells["audio"]:
        raise InputError("no audio is named; fill in the audio column or remove the row")
    audio = folder / cells["audio"]
    if "\\" in cells["audio"] and not os.path.lexists(audio):
        audio = folder / cells["audio"].replace("\\", "/")
    channel = cells.get("channel", "")
    if channel and not re.fullmatch(r"0?[1-9]\d{0,3}(\.0+)?", channel):
        raise InputError(f"{channel!r} is not a channel; count channels from 1")
    return Utterance(
        id=cells.get("id", ""),
        audio=audio,
        text=" ".join(cells["text"].split()) if "text" in cells else None,
        speaker=cells.get("speaker") or None,
        start=parse_seconds(cells.get("start", ""), decimal_comma),
        end=parse_seconds(cells.get("end", ""), decimal_comma),
        origin=row.origin,
        columns=cells,
        channel=int(float(channel)) if channel else None,
    )


def parse_seconds(cell: str, decimal_comma: bool = False) -> float | None:
    """Read "75.5" or "1:15.5"; an empty cell is None."""
    if not cell:
        return None
    number = cell.replace(",", ".") if decimal_comma else cell
    if clock := _CLOCK.fullmatch(number):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    try:
        return float(number)
    except ValueError:
        raise InputError(f"{cell!r} is not a clear time; write seconds with a decimal point, such as 1234.5") from None


def write_manifest(utterances: Iterable[Utterance], path: PathLike) -> None:
    """Write `utterances` atomically to `path`: comma-separated if it is named .csv, and otherwise tab-separated.

    Their extra columns are kept, and audio paths are relative to the manifest where possible.
    """
    folder = Path(path).absolute().parent
    rows = [_cells(utterance, folder) for utterance in utterances]
    present = dict.fromkeys(["id", "audio", *(name for row in rows for name in row)])
    extra = [name for name in present if name not in _STANDARD_COLUMNS]
    write_table(path, [name for name in _STANDARD_COLUMNS if name in present] + extra, rows)


def _cells(utterance: Utterance, folder: Path) -> dict[str, str]:
    cells = {name: cell for name, cell in utterance.columns.items() if name not in _STANDARD_COLUMNS}
    cells |= {name: str(value) for name in _STANDARD_COLUMNS if (value := getattr(utterance, name)) is not None}
    cells["audio"] = _relative(Path(utterance.audio).absolute(), folder).as_posix()
    return cells


def _relative(audio: Path, folder: Path) -> Path:
    if audio.is_relative_to(folder):
        return audio.relative_to(folder)
    # ".." climbs out of a link's target, not out of the link, so the way between them needs real paths.
    audio = audio.parent.resolve() / audio.name
    folder = folder.resolve()
    share_a_folder = audio.parts[:2] == folder.parts[:2]
    return Path(os.path.relpath(audio, folder)) if share_a_folder else audio
