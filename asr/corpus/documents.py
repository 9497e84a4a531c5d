"""What was said according to a file, whatever its kind. Scoring, alignment and language models read it here."""

import collections
import contextlib
import itertools
import logging
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import click

from asr.corpus.captions import parse_captions
from asr.corpus.elan import parse_elan
from asr.corpus.json_transcripts import parse_json
from asr.corpus.passages import Passage
from asr.corpus.tables import parse_table
from asr.corpus.textgrids import parse_textgrid
from asr.corpus.tiers import RawTier, Tier, labelled_tiers
from lm.errors import InputError
from lm.files import PathLike, open_text
from lm.kinds import ALIGNMENT_LINE, CTM_LINE, HEAD_LINES, TIMED_LINE, Kind, kind_of, table_columns, wrong_kind
from lm.text import read_sentences, sentences

log = logging.getLogger(__name__)

_REMARK = re.compile(r"  \((?:not found|pronunciation guessed|said: .*)\)$")
_TURN = re.compile(r"(?:([^\t]*)\t)?(speaker\d+)\t([^\t]*)")
_SILENCE = re.compile(r"(?i)<(eps|sil|/?s)>|!?sil|\[silence\]")


class Entry(NamedTuple):
    """A passage, and where it stands."""

    passage: Passage
    origin: str  # such as "test.tsv:12"
    id: str | None = None  # of its recording, in a file that names any
    columns: Mapping[str, str] = {}


class Document(NamedTuple):
    kind: Kind
    entries: list[Entry]
    timed: bool = False  # Are the passages' times where to look for them, as in a TextGrid of utterances?
    one_entry_each: bool = False  # Is a second entry with the same id a fault, and not more of that recording?


def read_document(path: PathLike, tiers: Collection[str] = ()) -> Document:
    """Plain text is one passage. For the choice of `tiers`, see `labelled_tiers`."""
    return parse_document(read_text(path), path, tiers)


def parse_tiers(text: str, path: PathLike) -> list[RawTier] | None:
    """All those of a TextGrid or an ELAN file, or None for any other kind."""
    parse = {Kind.TEXTGRID: parse_textgrid, Kind.ELAN: parse_elan}.get(kind_of(text.split("\n", 2 * HEAD_LINES), path))
    return parse(text, path) if parse else None


def parse_document(text: str, path: PathLike, tiers: Collection[str] = ()) -> Document:
    lines = text.split("\n")
    kind = kind_of(lines, path)
    match kind:
        case Kind.PROSE if turns := _turns(lines, path):
            return Document(Kind.TIMED_LINES, turns)
        case Kind.PROSE:
            return Document(kind, [Entry(Passage(text), str(path))])
        case Kind.TEXTGRID | Kind.ELAN:
            return _tiered(labelled_tiers(parse_tiers(text, path) or [], path, tiers), path)
        case Kind.SRT | Kind.VTT:
            return Document(
                kind, [Entry(cue, str(path)) for cue in parse_captions(text, path, is_vtt=kind is Kind.VTT)]
            )
        case Kind.CTM:
            return Document(kind, _ctm(lines, path))
        case Kind.JSON:
            records = list(parse_json(text, path))
            entries = [
                Entry(Passage(click.unstyle(each.text)), f"{path}:{each.line}", each.id, each.columns)
                for each in records
            ]
            return Document(kind, entries, one_entry_each=not any(each.is_live for each in records))
        case Kind.TABLE:
            return _table(text, lines, path)
        case Kind.ALIGNMENT:
            return Document(kind, _alignment(lines, path))
        case Kind.TIMED_LINES:
            return Document(kind, _timed_lines(lines, path))
    raise wrong_kind(path, kind, "plain text, a table, JSON, a TextGrid, CTM, SRT or WebVTT")


def spoken_sentences(path: PathLike) -> Iterator[list[str]]:
    """`lm.read_sentences` for a document of any kind. Plain text is read as it goes, so it may be of any size."""
    is_prose = not Path(path).is_file()  # A pipe can be read only once.
    if not is_prose:
        with contextlib.suppress(InputError), open_text(path) as stream:
            is_prose = kind_of(itertools.islice(stream, 2 * HEAD_LINES), path) is Kind.PROSE
    if is_prose:
        return read_sentences(path)
    return sentences(" ".join(entry.passage.spoken.split()) for entry in read_document(path).entries)


def read_text(path: PathLike) -> str:
    """All of a file, in UTF-8 or, if it is a TextGrid, in UTF-16."""
    try:
        with open_text(path) as stream:
            text = click.unstyle(stream.read())  # A text that was saved from a terminal may have colour codes.
    except InputError as error:
        # Praat writes UTF-16 unless all is ASCII.
        with contextlib.suppress(OSError, UnicodeError):
            if Path(path).is_file() and kind_of([text := Path(path).read_text("utf-16")], "") is Kind.TEXTGRID:
                return text
        raise error from None
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8")
    return text


def _tiered(tiers: list[Tier], path: PathLike) -> Document:
    """The utterance tiers or, failing those, the word tiers as turns."""

    def labelled(*kinds: str) -> list[Passage]:
        intervals = [(interval, tier.speaker) for tier in tiers if tier.kind in kinds for interval in tier.intervals]
        intervals.sort(key=lambda pair: (pair[0].start, pair[0].end > pair[0].start))
        return [Passage(label, speaker, start, end) for (start, end, label), speaker in intervals]

    if utterances := labelled("utterances"):
        return Document(Kind.TEXTGRID, [Entry(each, f"{path} at {each.start:g} s") for each in utterances], timed=True)
    labels = labelled("words", "not found")
    if not labels and (labels := labelled("phones")):
        log.warning("%s has only phones, which are read as if they were words; add a tier of utterances", path)
    return Document(Kind.TEXTGRID, [Entry(turn, str(path)) for turn in _as_turns(labels)])


def _as_turns(words: Iterable[Passage]) -> list[Passage]:
    turns = itertools.groupby(words, key=lambda word: word.speaker)
    return [Passage(" ".join(word.text for word in turn), speaker) for speaker, turn in turns]


def _ctm(lines: list[str], path: PathLike) -> list[Entry]:
    """Each recording's words in order of time, a channel after another."""
    rows = collections.defaultdict(list)
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith(";;"):
            if not (row := CTM_LINE.fullmatch(line.strip())) or "*" in row.groups()[2:4]:
                raise InputError(
                    f"{path}:{number}: not a word with its times; write id, channel, start, duration, word"
                )
            rows[row[1]].append((row[2], float(row[3]), number, "" if _SILENCE.fullmatch(row[5]) else row[5]))
    return [
        Entry(Passage(" ".join(word for *_, word in sorted(own) if word)), f"{path}:{own[0][2]}", name)
        for name, own in rows.items()
    ]


def _table(text: str, lines: list[str], path: PathLike) -> Document:
    """A row for each id or audio file or, with neither column, for each part of one recording."""
    names = table_columns(lines[: 2 * HEAD_LINES])
    key = next((name for name in ("id", "audio", "start", "speaker") if name in names), "id")
    has_phones = {"tier", "word_number"} <= set(names)  # as `asr align` writes
    entries = []
    for row in parse_table(text, path, [key, "concepts" if "concepts" in names and "text" not in names else "text"]):
        if has_phones and row.cells["tier"] != "words":
            continue
        name = row.cells.get("id") or PureWindowsPath(row.cells.get("audio", "")).stem  # Takes either slash.
        passage = Passage(row.cells.get("text", ""), row.cells.get("speaker") or None)
        entries.append(Entry(passage, row.origin, name if key in ("id", "audio") else None, row.cells))
    return Document(Kind.TABLE, entries, one_entry_each=not has_phones)


def _alignment(lines: list[str], path: PathLike) -> list[Entry]:
    recordings: list[tuple[str, int, list[Passage]]] = []
    for number, line in enumerate(lines, 1):
        if line.startswith("# "):
            recordings.append((line[2:].strip(), number, []))
        elif recordings and (row := ALIGNMENT_LINE.fullmatch(line.rstrip())):
            label = _REMARK.sub("", _REMARK.sub("", row[1]))
            if label != "(speech that is not in the text)":
                speaker, _, word = label.rpartition(": ")
                recordings[-1][2].append(Passage(word, speaker or None))
        elif line.strip():
            raise InputError(f"{path}:{number}: not a line that `asr align` writes; correct or remove it")
    return [Entry(turn, f"{path}:{number}", name) for name, number, own in recordings for turn in _as_turns(own)]


def _timed_lines(lines: list[str], path: PathLike) -> list[Entry]:
    texts = []
    for line in lines:
        timed = TIMED_LINE.fullmatch(line)
        texts.append(timed["label"] or timed["bracketed"] or timed["tabbed"] or "" if timed else line)
    return [Entry(Passage("\n".join(filter(None, map(str.strip, texts)))), str(path))]


def _turns(lines: list[str], path: PathLike) -> list[Entry]:
    """The text of `asr decode --diarize`, or nothing. Among several recordings, a silent one has only its id."""
    turns = {number: _TURN.fullmatch(line) for number, line in enumerate(lines, 1) if "\t" in line.strip()}
    if not turns or not all(turns.values()):
        return []
    entries = []
    for number, line in enumerate(lines, 1):
        if turn := turns.get(number):
            entries.append(Entry(Passage(turn[3], turn[2]), f"{path}:{number}", turn[1]))
        elif line.strip():
            if not line.endswith("\t"):
                return []
            entries.append(Entry(Passage(""), f"{path}:{number}", line.strip()))
    return entries
