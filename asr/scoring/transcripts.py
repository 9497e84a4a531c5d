"""Reading references and hypotheses in the forms that corpora, recognisers and people give them."""

import collections
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from asr.audio.files import AUDIO_SUFFIXES
from asr.corpus import Corpus, read_corpus, read_inputs
from asr.corpus.documents import Document, read_document
from asr.corpus.names import composed, for_nist
from lm.errors import InputError
from lm.files import PathLike
from lm.kinds import Kind
from lm.text import END, START, fold, words

log = logging.getLogger(__name__)

_TRN = re.compile(r"(.*)\(([^()\s]+)(?: -?\d+)?\)")  # Sphinx may put a score after the id.
_ID_MARK = re.compile(r"[\d_-]")
_RESULT_SUFFIXES = {".srt", ".vtt", ".textgrid", ".eaf", ".ctm", ".json", ".txt", ".lab"}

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

    @property
    def has_texts(self) -> bool:
        """A table of concepts need not."""
        return any(self.texts.values()) or bool(self.column("text")) or not self.column("concepts")

    def column(self, name: str) -> dict[str, str]:
        """Each id's value in a column; empty if there is no such column."""
        name = name.lower()
        return {key: composed(cells[name]) for key, cells in self.columns.items() if name in cells}


@dataclass(frozen=True)
class _BareText:
    """Lines that do not show their form: either Kaldi's `id words` or one plain transcript."""

    path: Path
    lines: _Lines
    is_plain: bool = False  # Is it known to be one transcript, as the words of captions are?

    @property
    def first_words(self) -> list[str]:
        return [] if self.is_plain else [composed(line.split()[0]) for line in self.lines.values()]

    def as_kaldi(self) -> Transcripts:
        return self.as_plain(self.path.stem) if self.is_plain else _collect(_keyed_entries(self.path, self.lines, None))

    def as_plain(self, name: str) -> Transcripts:
        return Transcripts({composed(name): " ".join(self.lines.values())})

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
    return said, heard.like(said) if isinstance(heard, _BareText) else _with_ids_of(said, heard)


def _with_ids_of(said: Transcripts, heard: Transcripts) -> Transcripts:
    """CTM cannot hold every character, so its ids are matched with those that they were made from."""
    original = {
        for_nist(name): name for name in said.texts if name not in heard.texts and for_nist(name) not in said.texts
    }

    def renamed(by_id: dict[str, Any]) -> dict[str, Any]:
        return {original.get(name, name): value for name, value in by_id.items()}

    return Transcripts(renamed(heard.texts), renamed(heard.columns), renamed(heard.origins))


def _begin_with_ids(said: list[str], heard: list[str]) -> bool:
    if len(said) == 1:  # One line may begin "1984" or "Well-known", so more is asked of it.
        return said == heard and bool(re.search(r"[^\W\d]\d|\d-\d|\w_\w", said[0]))
    return _most(_ID_MARK.search(word) for word in said) and _most(_ID_MARK.search(word) for word in heard)


def _most(tests: Iterable[object]) -> bool:
    return sum(1 if passed else -1 for passed in tests) > 0


def _read(path: Path) -> Transcripts | _BareText:
    if path.is_dir():
        return _read_folder(path)
    document = read_document(path)
    if document.kind is not Kind.PROSE:
        return _structured(path, document)
    numbered = enumerate(document.entries[0].passage.text.split("\n"), 1)
    lines = {number: line for number, line in numbered if line.strip()}
    if _most("\t" in line.lstrip() for line in lines.values()):
        return _collect(_keyed_entries(path, lines, "\t"))
    uncommented = {number: line.strip() for number, line in lines.items() if not line.startswith(";;")}
    if _most(map(_TRN.fullmatch, uncommented.values())):
        return _collect(_trn_entries(path, uncommented))
    bare = _BareText(path, lines)
    return bare.as_kaldi() if path.name == "text" else bare


def _structured(path: Path, document: Document) -> Transcripts | _BareText:
    entries = [_Entry(each.id or "", each.passage.spoken, each.origin, each.columns) for each in document.entries]
    if all(each.id is None for each in document.entries):
        return _BareText(path, dict(enumerate(entry.text for entry in entries)), is_plain=True)
    unnamed = [entry.id for entry in entries if entry.columns.get("audio") and not entry.columns.get("id")]
    if len(set(unnamed)) < len(unnamed):
        # Rows that share a file's stem must get the longer names that decoding gives them.
        corpus = read_inputs([path])
        if corpus.problems:
            raise InputError(corpus.problems[0])
        return _collect(_corpus_entries(corpus))
    if document.one_entry_each:
        return _collect(entries)
    parts = collections.defaultdict(list)
    for entry in entries:
        parts[entry.id].append(entry)
    return _collect(own[0]._replace(text=" ".join(part.text for part in own)) for own in parts.values())


def _read_folder(folder: Path) -> Transcripts:
    if (folder / "text").is_file():  # A Kaldi folder, whose audio need not be at hand.
        speakers = read_transcripts(folder / "utt2spk").texts if (folder / "utt2spk").is_file() else {}
        columns: dict[str, Mapping[str, str]] = {name: {"speaker": speaker} for name, speaker in speakers.items()}
        return Transcripts(read_transcripts(folder / "text").texts, columns)
    files = [path for path in sorted(folder.rglob("*")) if not path.name.startswith(".")]
    results = [path for path in files if path.suffix.lower() in _RESULT_SUFFIXES]
    if results and not any(path.suffix.lower() in AUDIO_SUFFIXES for path in files):  # such as captions that we wrote
        return _collect(_file_entry(path, folder) for path in results)
    corpus = read_corpus(folder)
    if not corpus.utterances:
        raise InputError(corpus.problems[0])
    for problem in corpus.problems:
        log.warning("Not scored: %s", problem)
    return _collect(_corpus_entries(corpus))


def _file_entry(path: Path, folder: Path) -> _Entry:
    text = " ".join(entry.passage.spoken for entry in read_document(path).entries)
    return _Entry(unquote(path.relative_to(folder).with_suffix("").as_posix()), text, str(path))


def _corpus_entries(corpus: Corpus) -> Iterator[_Entry]:
    for utterance in corpus.utterances:
        speaker = {"speaker": utterance.speaker} if utterance.speaker else {}
        yield _Entry(utterance.id, utterance.text or "", utterance.origin, {**utterance.columns, **speaker})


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
        if (first := by_id.setdefault(composed(entry.id), entry)) is not entry:
            raise InputError(f"{entry.origin}: duplicate id {entry.id!r}, first at {first.origin}; rename one")
    return Transcripts(
        {name: entry.text for name, entry in by_id.items()},
        {name: entry.columns for name, entry in by_id.items()},
        {name: entry.origin for name, entry in by_id.items()},
    )
