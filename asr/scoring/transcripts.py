"""Reading references and hypotheses in the forms that corpora, recognisers and people give them."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import click

from asr.corpus import Corpus, read_corpus, read_inputs
from asr.corpus.tables import read_table
from lm.errors import InputError
from lm.files import PathLike, open_text
from lm.text import END, START, fold, words

log = logging.getLogger(__name__)

_JSON = re.compile(r'^[\[ ]*\{\s*"', re.MULTILINE)
_TRN = re.compile(r"(.*)\(([^()\s]+)(?: -?\d+)?\)")  # Sphinx may put a score after the id.
_ID_MARK = re.compile(r"[\d_-]")
_HEADER_LINES = 100

_Lines = dict[int, str]  # The lines that are not blank, by number.


class _Entry(NamedTuple):
    id: str
    text: str
    origin: str
    columns: Mapping[str, str] = {}


@dataclass(frozen=True)
class Transcripts:
    """Texts by id, and each id's other columns, such as its speaker."""

    texts: dict[str, str]
    columns: dict[str, Mapping[str, str]] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)  # Where each id stands, such as "test.tsv:12".

    def column(self, name: str) -> dict[str, str]:
        """Each id's value in a column; empty if there is no such column."""
        name = name.lower()
        return {key: cells[name] for key, cells in self.columns.items() if name in cells}


@dataclass(frozen=True)
class _BareText:
    """Lines that do not show their form: either Kaldi's `id words` or one plain transcript."""

    path: Path
    lines: _Lines

    @property
    def first_words(self) -> list[str]:
        return [line.split()[0] for line in self.lines.values()]

    def as_kaldi(self) -> Transcripts:
        return _collect(_keyed_entries(self.path, self.lines, None))

    def as_plain(self, name: str) -> Transcripts:
        return Transcripts({name: " ".join(self.lines.values())})

    def like(self, other: Transcripts) -> Transcripts:
        """The reading that fits the other side's ids."""
        if len(other.texts) == 1:
            [(name, text)] = other.texts.items()
            # The transcript of yes.wav may well begin with "yes".
            if name not in self.first_words or words(text)[:1] == [fold(name)]:
                return self.as_plain(name)
        elif other.texts.keys().isdisjoint(self.first_words):
            return self.as_plain(self.path.stem)
        return self.as_kaldi()


def read_transcripts(path: PathLike) -> Transcripts:
    """Read one file or corpus folder whose utterances have ids."""
    found = _read(Path(path))
    return found.as_kaldi() if isinstance(found, _BareText) else found


def read_both(reference: PathLike, hypothesis: PathLike) -> tuple[Transcripts, Transcripts]:
    """Read the two files or corpus folders that `asr score` takes. Each result's `texts` maps an id to a text.

    They are read together, since one side's ids tell whether the other's lines begin with ids.
    """
    said = _read(Path(reference))
    heard = _read(Path(hypothesis))
    if isinstance(said, _BareText):
        if isinstance(heard, Transcripts):
            return said.like(heard), heard
        if not _begin_with_ids(said.first_words, heard.first_words):
            if len(said.lines) > 1:
                log.info("The lines have no ids, so each file is scored as one transcript.")
            return said.as_plain(said.path.stem), heard.as_plain(said.path.stem)
        return said.as_kaldi(), heard.as_kaldi()
    return said, heard.like(said) if isinstance(heard, _BareText) else heard


def _begin_with_ids(said: list[str], heard: list[str]) -> bool:
    if len(said) == 1:  # One line may begin "1984" or "Well-known", so more is asked of it.
        return said == heard and bool(re.search(r"[^\W\d]\d|\d-\d|\w_\w", said[0]))
    return _most(_ID_MARK.search(word) for word in said) and _most(_ID_MARK.search(word) for word in heard)


def _most(tests: Iterable[object]) -> bool:
    return sum(1 if passed else -1 for passed in tests) > 0


def _read(path: Path) -> Transcripts | _BareText:
    if path.is_dir():
        return _read_folder(path)
    lines = _read_lines(path)
    if _JSON.search("\n".join(list(lines.values())[:_HEADER_LINES])):
        return _collect(_json_entries(path, lines))
    if key := _key_column(path, lines):
        return _collect(_table_entries(path, key))
    if _most("\t" in line.lstrip() for line in lines.values()):
        return _collect(_keyed_entries(path, lines, "\t"))
    uncommented = {number: line.strip() for number, line in lines.items() if not line.startswith(";;")}
    if _most(map(_TRN.fullmatch, uncommented.values())):
        return _collect(_trn_entries(path, uncommented))
    bare = _BareText(path, lines)
    return bare.as_kaldi() if path.name == "text" else bare


def _read_lines(path: Path) -> _Lines:
    with open_text(path) as stream:
        lines = click.unstyle(stream.read()).split("\n")  # Output that was saved from a terminal may have colour codes.
    return {number: line for number, line in enumerate(lines, 1) if line.strip()}


def _read_folder(folder: Path) -> Transcripts:
    if (folder / "text").is_file():  # A Kaldi folder, whose audio need not be at hand.
        speakers = read_transcripts(folder / "utt2spk").texts if (folder / "utt2spk").is_file() else {}
        columns: dict[str, Mapping[str, str]] = {name: {"speaker": speaker} for name, speaker in speakers.items()}
        return Transcripts(read_transcripts(folder / "text").texts, columns)
    corpus = read_corpus(folder)
    if not corpus.utterances:
        raise InputError(corpus.problems[0])
    for problem in corpus.problems:
        log.warning("Not scored: %s", problem)
    return _collect(_corpus_entries(corpus))


def _corpus_entries(corpus: Corpus) -> Iterator[_Entry]:
    for utterance in corpus.utterances:
        speaker = {"speaker": utterance.speaker} if utterance.speaker else {}
        yield _Entry(utterance.id, utterance.text or "", utterance.origin, {**utterance.columns, **speaker})


def _key_column(path: Path, lines: _Lines) -> str | None:
    """The column that names the rows, if the file is a table with a header."""
    suffixes = {suffix.lower() for suffix in path.suffixes}
    for line in list(lines.values())[:_HEADER_LINES]:
        names = [cell.strip('#" ') for cell in re.split(r"[\t,;|]", line.lower())]
        keys = [key for key in ("id", "audio") if key in names]
        if keys and ("text" in names or ("\t" in line and names[0] in keys)):
            return keys[0]
    return "id" if ".csv" in suffixes else None


def _table_entries(path: Path, key: str) -> list[_Entry]:
    entries = []
    for row in read_table(path, [key, "text"]):
        name = row.cells.get("id") or PureWindowsPath(row.cells.get("audio", "")).stem  # Takes either slash.
        entries.append(_Entry(name, row.cells["text"], row.origin, row.cells))
    unnamed = [entry for entry in entries if entry.id and not entry.columns.get("id")]
    if len({entry.id for entry in unnamed}) == len(unnamed):
        return entries
    # Rows that share a file's stem must get the longer names that decoding gives them.
    corpus = read_inputs([path])
    if corpus.problems:
        raise InputError(corpus.problems[0])
    return list(_corpus_entries(corpus))


def _json_entries(path: Path, lines: _Lines) -> Iterator[_Entry]:
    for number, line in lines.items():
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        match record:
            case {"id": str() | int() as name, "text": str(text)}:
                columns = {key.lower(): str(value) for key, value in record.items() if isinstance(value, str | int)}
                if "concepts" in record and "concepts" not in columns:
                    columns["concepts"] = json.dumps(record["concepts"])
                yield _Entry(str(name), text, f"{path}:{number}", columns)
            case _:
                raise InputError(f'{path}:{number}: expected one JSON object a line, with "id" and "text"')


def _keyed_entries(path: Path, lines: _Lines, separator: str | None) -> Iterator[_Entry]:
    for number, line in lines.items():
        name, *rest = line.strip().split(separator if "\t" in line else None, 1)
        text = "".join(rest).strip()
        if separator and separator in text:
            raise InputError(f"{path}:{number}: more than two columns; add a header that names id and text")
        yield _Entry(name.strip(), text, f"{path}:{number}")


def _trn_entries(path: Path, lines: _Lines) -> Iterator[_Entry]:
    for number, line in lines.items():
        if not (match := _TRN.fullmatch(line)):
            raise InputError(f"{path}:{number}: does not end in (id) as the other lines do; add its id")
        text = " ".join(word for word in match[1].split() if word.lower() not in (START, END))
        yield _Entry(match[2], text, f"{path}:{number}")


def _collect(entries: Iterable[_Entry]) -> Transcripts:
    by_id: dict[str, _Entry] = {}
    for entry in entries:
        if not entry.id:
            raise InputError(f"{entry.origin}: no id; give the row one or remove it")
        if (first := by_id.setdefault(entry.id, entry)) is not entry:
            raise InputError(f"{entry.origin}: duplicate id {entry.id!r}, first at {first.origin}; rename one")
    return Transcripts(
        {name: entry.text for name, entry in by_id.items()},
        {name: entry.columns for name, entry in by_id.items()},
        {name: entry.origin for name, entry in by_id.items()},
    )
