"""Raw text to sentences and words."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from lm.errors import InputError
from lm.files import PathLike, open_text
from lm.kinds import HEAD_LINES, Kind, kind_of, wrong_kind

START, END, UNKNOWN = "<s>", "</s>", "<unk>"

_APOSTROPHE = re.compile("[‘’ʼ]")
_UNSPACED = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af]")
_LONGEST_WORD = 30
_PLAIN_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789 \t\r\n'"
_WORD = r"""(?x)
    </?\p{L}[\w-]*> | \[\p{L}[\w-]*\]         # a tag
    | [\p{L}\p{N}] [\p{L}\p{M}\p{N}]*
      (?: (?: ['\u200c\u200d] | (?<=\d)[.,:](?=\d) ) [\p{L}\p{M}\p{N}]+ )*   # don't, zero-width joiners, 3.14
"""

_OTHER_STOPS = "。！？।॥؟۔։።"  # Unlike the full stop, these never mark an abbreviation.
_STOP = re.compile(f"[.!?{_OTHER_STOPS}]")
_FINAL_STOP = re.compile(rf"{_STOP.pattern}\W*$")
_INNER_STOP = re.compile(r"[.!?][^\w\s]{0,4}\s+\S")
_AFTER_OTHER_STOP = re.compile(f"(?<=[{_OTHER_STOPS}])")
_CURLY_QUOTE = re.compile("[“”‘’«»]")
_ABBREVIATIONS = frozenset(
    "mr mrs ms messrs mme mlle dr prof rev hon st sr jr capt col gen lt lieut maj sgt gov sen mt ft "  # noqa: SIM905
    "vs viz cf e.g i.e a.m p.m u.s u.k vol pp approx dept inc ltd co jan feb aug sept oct nov dec".split()
)
_NARROWEST_MARGIN, _WIDEST_MARGIN = 30, 200
_BLOCK_LINES = 500


def fold(word: str) -> str:
    """The form in which spellings are compared: lower case, composed accents and straight apostrophes."""
    if word.isascii():
        return word.lower()
    return _APOSTROPHE.sub("'", unicodedata.normalize("NFC", word.lower()))


def find_marker(vocabulary: Sequence[str], marker: str) -> int:
    """The index of a marker such as `<s>` in either letter case. Raises ValueError if it is absent."""
    return vocabulary.index(marker if marker in vocabulary else marker.upper())


def words(text: str, known: Container[str] = ()) -> list[str]:
    """The words of `text` in lower case, in any script, without punctuation. Tags such as `[noise]` stay whole.

    The `known` words decide whether an apostrophe at a word's edge is part of it, and split a script with no spaces.
    """
    text = fold(text)
    if _is_plain(text):
        return text.split()
    text = text.replace("\N{SOFT HYPHEN}", "")
    if not known:
        return [word for word in _word_pattern().findall(text) if word not in (START, END)]
    found = []
    for match in _word_pattern().finditer(text):
        before = "'" * text.endswith("'", 0, match.start())
        after = "'" * text.startswith("'", match.end())
        forms = before + match[0] + after, match[0] + after, before + match[0]
        found += split_unspaced(next((form for form in forms if form in known), match[0]), known)
    return [word for word in found if word not in (START, END)]


def split_unspaced(run: str, known: Container[str]) -> list[str]:
    """A run of Chinese, Japanese, Thai or the like as the fewest known words. What none covers stays together."""
    if not _UNSPACED.search(run) or fold(run) in known:
        return [run]
    best = [(0, 0, 0)]  # for each prefix: its letters outside any word, its pieces, and where the last begins
    for end in range(1, len(run) + 1):
        starts = [start for start in range(max(0, end - _LONGEST_WORD), end) if fold(run[start:end]) in known]
        unknown = best[end - 1][0] + run[end - 1].isalnum(), best[end - 1][1] + 1, end - 1
        best.append(min([unknown, *((best[start][0], best[start][1] + 1, start) for start in starts)]))
    cuts = [len(run)]
    while cuts[-1]:
        cuts.append(best[cuts[-1]][2])
    pieces = [run[start:end] for start, end in itertools.pairwise(reversed(cuts))]
    groups = itertools.groupby(pieces, key=lambda piece: fold(piece) in known)
    return [piece for is_known, group in groups for piece in (group if is_known else ["".join(group)])]


def sentences(lines: Iterable[str]) -> Iterator[list[str]]:
    """The words of each sentence in `lines`, which may hold a sentence or a paragraph each, or be hard-wrapped."""
    for block in _blocks(lines):
        joined = " ".join(block)
        if _is_plain(joined.lower()):
            yield from (line.lower().split() for line in block)
            continue
        for passage in [joined] if _is_wrapped(block) else block:
            yield from filter(None, map(words, _split_sentences(passage)))


def read_sentences(path: PathLike) -> Iterator[list[str]]:
    """The `words` of each sentence in the UTF-8 file at `path`, which may be compressed.

    The file may hold a sentence or a paragraph on each line, or hard-wrapped prose. Captions, tables and markup are
    refused.
    """
    with open_text(path) as stream:
        head = list(itertools.islice(stream, 2 * HEAD_LINES))
        if (kind := kind_of(head, path)) is not Kind.PROSE:
            raise wrong_kind(path, kind, "plain text")
        yield from sentences(itertools.chain(head, stream))


def without_markers(text: Iterable[Sequence[str]]) -> Iterator[list[str]]:
    """The sentences of `text` that have words, without any <s> and </s> of their own."""
    for sentence in text:
        require_word_list(sentence, "a sentence")
        if kept := [word for word in sentence if fold(word) not in (START, END)]:
            yield kept


def require_word_list(given: object, what: str) -> None:
    """Refuse a string, which would pass for a list of one-letter words."""
    if isinstance(given, str):
        raise InputError(f"{what} must be a list of words, not a string; split it with lm.text.words")


def _is_plain(text: str) -> bool:
    """Whether lower-case text is already just words and spaces, so that no pattern need run over it."""
    if not text.isascii() or text.encode().translate(None, _PLAIN_BYTES):
        return False
    pieces = text.split("'")
    return all(left[-1:].isalnum() and right[:1].isalnum() for left, right in itertools.pairwise(pieces))


def _blocks(lines: Iterable[str]) -> Iterator[list[str]]:
    """Paragraphs as lists of lines. A very long one comes in parts, cut at the end of a sentence if there is one."""
    block: list[str] = []
    for line in map(str.strip, lines):
        if line:
            block.append(line)
        too_long = len(block) >= _BLOCK_LINES and (len(block) >= 2 * _BLOCK_LINES or _ends_sentence(line))
        if block and (too_long or not line):
            yield block
            block = []
    if block:
        yield block


def _ends_sentence(line: str) -> bool:
    tail = line[-12:].lower()
    return bool(_FINAL_STOP.search(tail)) and tail.split()[-1].strip(".\"'(“‘") not in _ABBREVIATIONS


def _is_wrapped(block: list[str]) -> bool:
    """Whether this is punctuated prose whose lines mostly break in mid-sentence, for lack of room."""
    margin = max(map(len, block))
    if not _NARROWEST_MARGIN <= margin <= _WIDEST_MARGIN:
        return False
    if len(block) > 3 and all(line[0].isupper() and not line.isupper() for line in block):
        return False
    # Prose ends a sentence every few lines. One long sentence is believed only if the paragraph ends properly.
    stops = sum(map(_ends_sentence, filter(_STOP.search, " ".join(block).split())))
    leads_on = block[-1].endswith((",", ";", ":", "--", "—"))
    most_lines = 15 * (stops + leads_on) if leads_on or _FINAL_STOP.search(block[-1][-12:]) else 5 * stops
    if len(block) > most_lines:
        return False
    forced_breaks = sum(
        len(line) + 1 + len(following.split()[0]) > 0.85 * margin and not _ends_sentence(line)
        for line, following in itertools.pairwise(block)
    )
    return 2 * forced_breaks >= len(block) - 1


def _split_sentences(passage: str) -> Iterator[str]:
    for part in [passage] if passage.isascii() else _AFTER_OTHER_STOP.split(passage):
        if _INNER_STOP.search(part):
            # Punkt knows only straight quotes. The swap keeps every offset, so the spans fit the original.
            spans = _punkt().span_tokenize(_CURLY_QUOTE.sub('"', part))
            yield from (part[start:end] for start, end in spans)
        else:
            yield part


@functools.cache
def _word_pattern() -> Any:
    import regex  # The standard `re` has no class for combining marks.

    return regex.compile(_WORD)


@functools.cache
def _punkt() -> Any:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS)
    return PunktSentenceTokenizer(parameters)
