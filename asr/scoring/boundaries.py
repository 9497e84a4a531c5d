"""How far one alignment's edges are from another's."""

import collections
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from asr.corpus.documents import parse_tiers, read_text
from asr.corpus.names import composed, for_nist
from asr.corpus.tables import parse_table
from asr.corpus.tiers import Interval, labelled_tiers
from lexicon.ipa import is_ipa, nearest_arpabet
from lexicon.phones import without_stress
from lm.errors import InputError
from lm.files import PathLike
from lm.kinds import Kind, kind_of
from lm.text import words

LEVELS = "words", "phones"
TOLERANCES = 10, 20, 50  # milliseconds
Timed = dict[str, dict[str, list[Interval]]]  # by recording, and then by level

_SUFFIXES = {".textgrid", ".eaf", ".json", ".jsonl", ".csv", ".ctm", ".wrd", ".phn"}
_PAUSES = {"", "sil", "sp", "<sil>", "<eps>", "h#", "pau", "epi"}
_TIMIT_RATE = 16000
_TIMIT = {"ax": "ah", "ax-h": "ah", "axr": "er", "ix": "ih", "ux": "uw", "hv": "hh", "dx": "t", "nx": "n"}
_TIMIT |= {"el": "l", "em": "m", "en": "n", "eng": "ng"}


@dataclass(frozen=True)
class BoundaryScore:
    """`errors` are in milliseconds, for the start and the end of each of the gold's items that the other has too."""

    errors: np.ndarray
    unmatched: int  # of the gold's items

    def summary(self) -> dict[str, float]:
        """The mean and median error, and the per cent within each tolerance. An unmatched item's edges are misses."""
        sizes = np.abs(self.errors).round(6)
        edges = len(sizes) + 2 * self.unmatched
        within = {f"within_{most}_ms": round(100 * float((sizes <= most).sum()) / edges, 2) for most in TOLERANCES}
        middle = {"mean_ms": round(float(sizes.mean()), 2), "median_ms": round(float(np.median(sizes)), 2)}
        return {"edges": len(sizes), "unmatched": self.unmatched} | middle | within


def score_boundaries(gold: PathLike, other: PathLike) -> tuple[dict[str, BoundaryScore], list[str]]:
    """The score at each level that both have, and the gold's recordings that the other lacks.

    Each is an alignment or a folder of them. Items are paired by the fewest edits of their labels.
    """
    wanted, found = read_alignments(Path(gold)), read_alignments(Path(other))
    if len(wanted) == len(found) == 1:
        found = dict(zip(wanted, found.values(), strict=True))
    scores = {}
    for level in LEVELS:
        sides = [(own[level], found.get(name, {}).get(level, [])) for name, own in wanted.items() if level in own]
        if pairs := [pair for ours, theirs in sides for pair in paired(ours, theirs, level)]:
            errors = 1000 * np.array([(b.start - a.start, b.end - a.end) for a, b in pairs]).ravel()
            scores[level] = BoundaryScore(errors, sum(len(ours) for ours, _ in sides) - len(pairs))
    if not scores:
        raise InputError(
            f"{gold} and {other} have no timed words or phones in common; check the names of files and tiers"
        )
    return scores, [name for name in wanted if name not in found]


def paired(gold: Sequence[Interval], other: Sequence[Interval], level: str) -> Iterator[tuple[Interval, Interval]]:
    """A phone may be paired with another in its place, since transcriptions differ. A word may not."""
    for edit in Levenshtein.opcodes(_labels(gold, level), _labels(other, level)):
        if edit.tag == "equal" or (edit.tag == "replace" and level == "phones"):
            yield from zip(gold[edit.src_start : edit.src_end], other[edit.dest_start : edit.dest_end], strict=True)


def _labels(items: Sequence[Interval], level: str) -> list[str]:
    labels = [each.text for each in items]
    if level == "words":
        return ["".join(words(label)) for label in labels]
    if is_ipa(labels):
        return [nearest_arpabet(label) or label for label in labels]
    return [without_stress(label).upper() for label in labels]


def read_alignments(path: Path) -> Timed:
    if not path.is_dir():
        return {for_nist(composed(name)): levels for name, levels in _read_file(path, path.stem).items()}
    files = [each for each in sorted(path.rglob("[!.]*")) if each.suffix.lower() in _SUFFIXES]
    stems = Counter(stem.name for stem in {each.with_suffix("") for each in files})
    timed: Timed = collections.defaultdict(dict)
    for file in files:
        name = file.stem if stems[file.stem] == 1 else file.relative_to(path).with_suffix("").as_posix()
        for own, levels in _read_file(file, name).items():
            timed[for_nist(composed(own))] |= levels
    return timed


def _read_file(path: Path, name: str) -> Timed:
    timed: Timed = collections.defaultdict(dict)
    try:
        for own, level, interval in _rows(read_text(path), path):
            if interval.text.lower() not in _PAUSES:
                timed[own or name].setdefault(level, []).append(interval)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: is not an alignment; give a TextGrid, ELAN, CTM, or our JSON or CSV") from None
    return {own: {level: sorted(items) for level, items in levels.items()} for own, levels in timed.items()}


def _rows(text: str, path: Path) -> Iterator[tuple[str | None, str, Interval]]:
    lines = [line for line in text.split("\n") if line.strip() and not line.startswith(";;")]
    kind = kind_of(lines, path)
    if (tiers := parse_tiers(text, path)) is not None:
        yield from ((None, tier.kind, each) for tier in labelled_tiers(tiers, path) for each in tier.intervals)
    elif path.suffix.lower() in (".wrd", ".phn"):
        items = [Interval(int(a) / _TIMIT_RATE, int(b) / _TIMIT_RATE, label) for a, b, label in map(str.split, lines)]
        is_phones = path.suffix.lower() == ".phn"
        yield from ((None, LEVELS[is_phones], each) for each in (timit_phones(items) if is_phones else items))
    elif kind is Kind.JSON:
        for record in map(json.loads, lines):
            for word in (each for each in record["words"] if each["start"] is not None):
                yield record["id"], "words", Interval(word["start"], word["end"], word["word"])
                for phone in word.get("phones", ()):
                    yield record["id"], "phones", Interval(phone["start"], phone["end"], phone["phone"])
    elif kind is Kind.TABLE:
        for cells in (
            row.cells for row in parse_table(text, path, ["tier", "text", "start", "end"]) if row.cells["start"]
        ):
            yield cells.get("id"), cells["tier"], Interval(float(cells["start"]), float(cells["end"]), cells["text"])
    elif kind is Kind.CTM:
        for own, _, start, duration, label, *_ in map(str.split, lines):
            yield own, "words", Interval(float(start), float(start) + float(duration), label)
    else:
        raise ValueError(kind)


def timit_phones(items: Sequence[Interval]) -> list[Interval]:
    """In a dictionary's terms: a closure and its release are one stop, and a glottal stop is part of what follows."""
    phones: list[Interval] = []
    previous = ""
    for start, end, label in items:
        is_release = previous.endswith("cl") and label in (previous[0], {"t": "ch", "d": "jh"}.get(previous[0]))
        if is_release or (previous == "q" and label not in _PAUSES):
            start = phones.pop().start
        phones.append(Interval(start, end, _TIMIT.get(label, label.removesuffix("cl"))))
        previous = label
    return phones
