"""Lists of phrases, keywords and new words, which share one syntax. docs/formats.md describes it."""

import csv
import json
import logging
import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from lm.errors import InputError
from lm.kinds import Kind, kind_of, wrong_kind

log = logging.getLogger(__name__)

_ARPABET = "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH"
_COMMENT = re.compile(r"(?:^|(?<=\s))(?:#(?!\d)|//|;;).*")
_LIST_MARK = re.compile(r"^(?:\(?\d+[.)]|[-+*•–])\s+(?=\S)")
_SPHINX_THRESHOLD = re.compile(r"\s*/[\d.]+(?:e[-+]?\d+)?/$", re.IGNORECASE)
_VARIANT = re.compile(r"(?<=\S)\(\d+\)$")
_NUMBER = re.compile(r"[-+]?[\d.,]+(?:e[-+]?\d+)?%?")
# Alternatives, options, slots, wildcards, weights, replacements and pronunciations, as other tools write them.
_NOTATION = re.compile(r"[|{}<>\[\]*\\]|(?<!\d):\s*[-+]?[\d.]+(?:\s|$)|\s[:@]\S|(?<!\S)/|\x1b")
_VOWEL = re.compile(r"(?:A[AEHOWY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]?")  # In a phrase, "B B C" is no pronunciation.
_TITLES = {"word", "words", "keyword", "keywords", "phrase", "phrases"}


class Entry(NamedTuple):
    text: str
    phones: tuple[str, ...]  # none unless they were given
    line: int


def parse_list(
    text: str, origin: str, phones: Collection[str] = (), of: Literal["phrases", "keywords", "words"] = "phrases"
) -> list[Entry]:
    """The entries of a list. A pronunciation in the model's `phones`, by default English, can do without its `=`.

    What it is a list `of` settles what a comma does: phrases may hold one, words cannot, and keywords must say.
    """
    kind = kind_of(text.split("\n"), "")
    if kind is Kind.JSON:
        return _vosk(text, origin)
    if kind is not Kind.PROSE:
        raise wrong_kind(origin, kind, "a list with one entry on each line")
    lines = {number: _COMMENT.sub("", line).strip(" \t,;") for number, line in enumerate(text.split("\n"), 1)}
    lines = {number: line for number, line in lines.items() if line}
    all_bullets = all(line.startswith("+") for line in lines.values())  # Otherwise "+" is the word "plus".
    lines = {
        number: _LIST_MARK.sub("", line) if all_bullets or line[0] != "+" else line for number, line in lines.items()
    }
    if any(map(_SPHINX_THRESHOLD.search, lines.values())):
        log.warning("%s: PocketSphinx's thresholds, such as /1e-20/, mean nothing here and are left out", origin)
    lines = _without_row_numbers({number: _SPHINX_THRESHOLD.sub("", line) for number, line in lines.items()})
    known = {_plain(phone) for phone in phones or _ARPABET.split()}
    entries: list[Entry] = []
    for number, line in lines.items():
        where = f"{origin}:{number}"
        cells = _cells(line, where, known, of, alone=len(lines) == 1)
        if entries or len(cells) == 1 or cells[0].lower() not in _TITLES:
            entries += [Entry(*entry, number) for entry in _entries(cells, where, known, loose=of == "words")]
    return entries


def parse_entry(text: str, origin: str) -> Entry:
    """One `TEXT` or `TEXT=PHONES`, as on a command line."""
    ((written, phones),) = _entries([text.strip()], origin, set())
    return Entry(written, phones, 0)


def _vosk(text: str, origin: str) -> list[Entry]:
    """A JSON list of strings. Its [unk] stands for all other speech, which needs no mark here."""
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError):
        listed = None
    if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
        raise InputError(f"{origin}:1: is JSON but not a list of strings; write one entry on each line")
    return [parse_entry(each, f"{origin}:1")._replace(line=1) for each in listed if each.strip() not in ("", "[unk]")]


def _without_row_numbers(lines: dict[int, str]) -> dict[int, str]:
    """A spreadsheet's first column may count its rows."""
    rows = [re.fullmatch(r"(\d+)\s*[\t,;]\s*(\D.*)", line) for line in lines.values()]
    if len(rows) > 1 and all(rows):
        return {number: row[2] for number, row in zip(lines, rows, strict=True) if row}
    return lines


def _cells(line: str, where: str, known: set[str], of: str, *, alone: bool) -> list[str]:
    """Tabs and semicolons separate. So do commas, except in a number, in double quotes or in a sentence."""
    bare = re.sub(r'"[^"]*"|(?<=\d),(?=\d)', "", line)
    separator = next((each for each in "\t;," if each in bare), None)
    is_sentence = line.endswith((".", "!", "?")) or (of == "phrases" and not alone)
    if separator is None or (separator != "\t" and is_sentence):
        return [line[1:-1] if re.fullmatch(r'"[^"]*"', line) else line]
    protected = re.sub(r"(?<=\d),(?=\d)", "\x1f", line)
    cells = [
        cell.strip().replace("\x1f", ",")
        for cell in next(csv.reader([protected], delimiter=separator, skipinitialspace=True))
    ]
    cells = [cell for cell in cells if cell]
    is_plain_pair = len(cells) == 2 and "=" not in line and not _are_phones(cells[1].split(), known)
    if separator == "," and is_plain_pair and of != "words" and cells[0].lower() not in _TITLES:
        raise InputError(f"{where}: is this one entry or two? Put one in double quotes, or each on its own line")
    return cells or [""]


def _entries(
    cells: list[str], where: str, known: set[str], *, loose: bool = False
) -> Iterator[tuple[str, tuple[str, ...]]]:
    if len(cells) == 2 and _are_phones(cells[1].split(), known):
        cells = ["=".join(cells)]
    for cell in cells:
        text, equals, given = (part.strip() for part in cell.partition("="))
        first, *rest = text.split() or [""]
        if not equals and _are_phones(rest, known) and (loose or any(map(_VOWEL.fullmatch, rest))):
            text, given = first, " ".join(rest)
        if mark := _NOTATION.search(cell if given.startswith((">", "/", "[")) else text):
            remedy = "write just the words, with `=` and their phones if need be"
            remedy = "give each a line, or write JSGF or a CFG" if mark[0] == "|" else remedy
            raise InputError(f"{where}: an entry cannot hold `{mark[0].strip()}`; {remedy}")
        if len(cells) > 1 and _NUMBER.fullmatch(cell) and not all(map(_NUMBER.fullmatch, cells)):
            raise InputError(f"{where}: {cell} looks like a weight or a count; remove it, or give it its own line")
        if equals and not text:
            raise InputError(f"{where}: has phones but no word; write WORD=PHONES")
        yield _VARIANT.sub("", text) if given else text, tuple(given.split())


def _are_phones(fields: list[str], known: set[str]) -> bool:
    """Most, not all, so that a slip in one phone is refused later and does not become a row of words."""
    return len(fields) > 1 and 2 * sum(_plain(field) in known for field in fields) > len(fields)


def _plain(phone: str) -> str:
    return phone.lower().rstrip("012")
