"""What kind of text a file is. Every reader of running text asks here, so none takes markup or times for words."""

import enum
import re
from collections.abc import Iterable
from pathlib import Path

from lm.errors import InputError
from lm.files import PathLike

HEAD_LINES = 100  # that the decision rests on


class Kind(enum.Enum):
    """Each value is what a message calls it."""

    PROSE = "plain text"
    TEXTGRID = "a TextGrid"
    ELAN = "an ELAN file"
    SRT = "SRT captions"
    VTT = "WebVTT captions"
    CTM = "a CTM file"
    JSON = "JSON"
    TABLE = "a table"
    ALIGNMENT = "the text output of `asr align`"
    TIMED_LINES = "lines with times"
    # Nothing reads a text out of these.
    MARKUP = "XML or HTML"
    DOCUMENT = "a word processor's file or a PDF"
    OTHER_CAPTIONS = "captions that are neither SRT nor WebVTT"
    RESULTS = "a list of times or scores"
    LATTICE = "a lattice"
    LANGUAGE_MODEL = "a language model"


CUE_TIMES = re.compile(r"\s*-?\d+:\d[\d:.,]*\s*(?:-+ ?>|[–—]>)")
_NUMBER = r"-?\d+(?:[.,]\d+)?(?:e-?\d+)?"
_CLOCK = r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?"
CTM_LINE = re.compile(r"(\S+)\s+(\d+|[A-Z])\s+(\d+\.\d*|0|\*)\s+(\d*\.\d+|\*)\s+(\S+)(?:\s+\S+){0,3}\s*")
# As Audacity, Whisper and video sites print them. The times may stand on a line of their own.
TIMED_LINE = re.compile(
    rf"(?P<start>{_NUMBER})\t(?P<end>{_NUMBER})\t(?P<label>.*)"
    rf"|\s*[\[(]{_CLOCK}(?:\s*(?:-+>?|–)\s*{_CLOCK})?[\])](?P<bracketed>.*)"
    rf"|\s*{_CLOCK}(?:(?:,|\s*[-–]\s*){_CLOCK})?\s*(?:\t(?P<tabbed>.*))?"
)
ALIGNMENT_LINE = re.compile(r" *(?:\d+\.\d{3} +\d+\.\d{3}|- +-) +(?:[01]\.\d\d|-)  (\S.*)")

_OPENINGS = {
    Kind.TEXTGRID: r'(File type *= *)?"ooTextFile|"Praat chronological|ooBinaryFile',
    Kind.ELAN: r"(<[?!][^>]*>\s*)*<ANNOTATION_DOCUMENT",
    Kind.VTT: r"WEBVTT",
    Kind.JSON: r'(\[\s*)?\{\s*["}]|\[\s*"[^"\n]*"\s*[,\]]',
    Kind.DOCUMENT: r"\{\\rtf|%PDF|PK\x03\x04",
    Kind.OTHER_CAPTIONS: r"\[Script Info\]|Scenarist_SCC|\{\d+\}\{\d+\}",
    Kind.MARKUP: r"<\?xml|<!(?i:doctype)|<[\w:]+\s+[\w:]+=|<(?!s>|S>)([\w:]+)>[\s\S]*</\1>",
    Kind.LATTICE: r"(#.*\n)*VERSION=1",
}
_ANYWHERE = {
    Kind.JSON: r'^\{"(id|text|audio_filepath)": ',
    Kind.MARKUP: r"(?i)</(p|b|i|u|a|em|strong|div|span|font|h\d|li|td|text|speak)>|<br ?/?>",
    Kind.RESULTS: r"^(SPEAKER|SPKR-INFO|LEXEME) \S+ \d ",
    Kind.LANGUAGE_MODEL: r"^\\data\\\s*$",
}
# Segments, hits, N-best lists and NIST's STM.
_RESULT_LINE = re.compile(
    rf"([^\t]*\t)?({_NUMBER}\t{_NUMBER}(\t{_NUMBER}\t.*|\tspeaker\d+)?|(0|-\d+)\.\d\d\t[^\t]*)"
    r"|\S+ +\w +\S+ +\d+\.\d+ +\d+\.\d+( .*)?"
)
_SUFFIXES = {".textgrid": Kind.TEXTGRID, ".srt": Kind.SRT, ".vtt": Kind.VTT, ".csv": Kind.TABLE, ".json": Kind.JSON}


def kind_of(lines: Iterable[str], path: PathLike) -> Kind:
    """From a file's first lines. Its name counts only where they show nothing."""
    head = [line.rstrip("\r\n") for line, _ in zip(filter(str.strip, lines), range(HEAD_LINES), strict=False)]
    head = [line[:2000] for line in head if not line.startswith(";;")]
    text = "\n".join(head).lstrip()

    def mostly(pattern: re.Pattern[str], share: float = 0.5) -> bool:
        return sum(bool(pattern.fullmatch(line)) for line in head) > share * len(head)

    for kind, opening in _OPENINGS.items():
        if re.match(opening, text):
            return kind
    if any(map(CUE_TIMES.match, head)):
        return Kind.SRT
    if table_columns(head):
        return Kind.TABLE
    for kind, mark in _ANYWHERE.items():
        if re.search(mark, text, re.MULTILINE):
            return kind
    if text.startswith("# ") and mostly(ALIGNMENT_LINE, 0.4):
        return Kind.ALIGNMENT
    if mostly(CTM_LINE):
        return Kind.CTM
    if mostly(_RESULT_LINE):
        return Kind.RESULTS
    if mostly(TIMED_LINE, 0.2):
        return Kind.TIMED_LINES
    return _SUFFIXES.get(suffix_of(path), Kind.PROSE)


def table_columns(lines: Iterable[str]) -> list[str]:
    """The names in the header of a table of transcripts, if one of the lines is such a header."""
    for line in lines:
        names = [cell.strip('#" \r\n') for cell in re.split(r"[\t,;|]", line.lower())]
        has_key = not {"id", "audio", "start", "speaker"}.isdisjoint(names)
        if has_key and ("text" in names or "concepts" in names or ("\t" in line and names[0] in ("id", "audio"))):
            return names
    return []


def suffix_of(path: PathLike) -> str:
    """In lower case, and before that of any compression."""
    return Path(re.sub(r"\.(gz|xz|bz2)$", "", Path(path).name.lower())).suffix


def wrong_kind(path: PathLike, kind: Kind, wanted: str) -> InputError:
    return InputError(f"{path}: is {kind.value}; give {wanted}")
