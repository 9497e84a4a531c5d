"""Tab- and comma-separated tables with a header, as scripts write them and as spreadsheets save them."""

import csv
import functools
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from lm.errors import InputError
from lm.files import PathLike, open_text, write_text

_SEPARATORS = "\t,;|"
_MAX_TITLE_LINES = 100
_FORMULA = re.compile(r"[=@]|[+-](?![\d.]+$)")


@dataclass(frozen=True, slots=True)
class Row:
    """One row: its stripped cells by lower-case column name, and where it starts, such as "train.tsv:12"."""

    cells: Mapping[str, str]
    line: int
    origin: str


def read_table(path: PathLike, required_columns: Sequence[str], problems: list[str] | None = None) -> list[Row]:
    """Read the rows under the first line that names all of `required_columns`, in any letter case.

    A row with more cells than the header raises InputError or, if `problems` is given, is named there and left out.
    """
    with open_text(path) as stream:
        text = click.unstyle(stream.read())  # Rows that `grep` picked may have colour codes.
    return parse_table(text, path, required_columns, problems)


def parse_table(
    text: str, path: PathLike, required_columns: Sequence[str], problems: list[str] | None = None
) -> list[Row]:
    """`read_table` for a file that has been read already."""
    separator, header_line, header = _find_header(path, text, required_columns)
    rows = []
    for line, cells in _records(text, separator):
        if line <= header_line or not any(cells) or cells == ["```"]:  # It may have been copied out of Markdown.
            continue
        if _column_name(cells[0]) == header[0] and _column_names(cells) == header:
            continue  # Tables joined with `cat` repeat their header.
        if any(cells[len(header) :]):
            problem = (
                f"{path}:{line}: {len(cells)} cells under a header of {len(header)};"
                f" remove the extra {separator!r}" + ("" if separator == "\t" else " or put its cell in double quotes")
            )
            if problems is None:
                raise InputError(problem)
            problems.append(problem)
            continue
        cells += [""] * (len(header) - len(cells))
        rows.append(
            Row({name: cell for name, cell in zip(header, cells, strict=False) if name}, line, f"{path}:{line}")
        )
    return rows


def write_table(path: PathLike, columns: Sequence[str], rows: Iterable[Mapping[str, str]]) -> None:
    """Write a table atomically, one line a row: comma-separated if it is named .csv, else tab-separated."""
    separator = "," if ".csv" in (suffix.lower() for suffix in Path(path).suffixes[-2:]) else "\t"
    with write_text(path) as stream:
        writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
        writer.writerow(map(_as_text, columns))
        writer.writerows([_as_text(row.get(name, "")) for name in columns] for row in rows)


def _as_text(cell: str) -> str:
    cell = re.sub(r"[\t\r\n]+", " ", cell)
    # A leading space keeps a spreadsheet from running the cell as a formula, and read_table strips it.
    return " " + cell if _FORMULA.match(cell) else cell


def _find_header(path: PathLike, text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    """Return the separator, the header's line number and the column names."""
    wanted = {name.lower() for name in required}
    nearest: list[str] = []
    for number, line in enumerate(text.split("\n", _MAX_TITLE_LINES)[:_MAX_TITLE_LINES], 1):
        for separator in _SEPARATORS:
            names = _column_names(next(_records(line, separator), (1, []))[1])
            if names and wanted <= set(names):
                repeated = [name for name in names if name and names.count(name) > 1]
                if repeated:
                    raise InputError(f"{path}:{number}: two columns are named {repeated[0]!r}; rename one")
                return separator, number, names
            if len(wanted.intersection(names)) > len(wanted.intersection(nearest)):
                nearest = names
    missing = " and ".join(repr(name) for name in required if name.lower() not in nearest)
    raise InputError(
        f"{path}: no column named {missing}; start the file with a header that names {' and '.join(required)},"
        " separated by tabs or commas"
    )


def _column_name(cell: str) -> str:
    return cell.lstrip("#\ufeff ").lower()


def _column_names(cells: list[str]) -> list[str]:
    names = [_column_name(cell) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


@functools.cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    # The csv module would let a transcript that opens a quotation swallow the rows after it. Here a cell counts as
    # quoted only if it is well formed and, in a TSV, holds no tab, so that it cannot reach into another row.
    inside = r'[^"\t]' if separator == "\t" else '[^"]'
    return re.compile(rf' *"((?:{inside}++|"")*+)" *(?![^{separator}\n])|([^{separator}\n]*)')


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's first line number and its cells."""
    position = 0
    number = 1
    while position < len(text):
        end = text.find("\n", position)
        end = len(text) if end < 0 else end
        if text.find('"', position, end) < 0:
            cells = text[position:end].split(separator)
        else:
            cells, end = _quoted_record(text, position, separator)
        yield number, [cell.strip() for cell in cells]
        number += 1 + text.count("\n", position, end)
        position = end + 1


def _quoted_record(text: str, position: int, separator: str) -> tuple[list[str], int]:
    cells = []
    while match := _cell_pattern(separator).match(text, position):
        quoted, plain = match.groups()
        cells.append(plain if quoted is None else quoted.replace('""', '"'))
        position = match.end()
        if not text.startswith(separator, position):
            break
        position += 1
    return cells, position


def csv_line(cells: Iterable[str]) -> str:
    """One row, without its line break."""
    csv.writer(line := io.StringIO(), lineterminator="").writerow(map(_as_text, cells))
    return line.getvalue()
