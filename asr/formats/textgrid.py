"""An alignment or a transcript as a Praat TextGrid, with the tiers that the Montreal Forced Aligner writes."""

from collections.abc import Sequence
from typing import Any

from asr.alignment.results import AlignedText, AlignedWord
from asr.results import Word

_DECIMALS = 4  # Finer than a sample at 8 kHz, and never written with an exponent, which some readers refuse.

Entry = tuple[float, float, str]


def textgrid(aligned: AlignedText) -> str:
    by_speaker: dict[str | None, list[AlignedWord]] = {passage.speaker: [] for passage in aligned.passages}
    for word in aligned.words:
        by_speaker[aligned.passages[word.passage].speaker].append(word)
    intervals: dict[str, list[Entry]] = {}
    points = {}
    for speaker, words in (by_speaker or {None: []}).items():
        prefix = _prefix(speaker)
        found = [(word.start, word.end, word.word) for word in words if word.start is not None and word.end is not None]
        intervals[prefix + "words"] = _in_order(found)
        intervals[prefix + "phones"] = _in_order([(p.start, p.end, p.phone) for word in words for p in word.phones])
        if missing := _not_found(aligned, words):
            points[prefix + "not found"] = missing
    if aligned.untranscribed:
        intervals["untranscribed"] = _in_order([(start, end, "speech") for start, end in aligned.untranscribed])
    return _written(intervals, points, aligned.start, aligned.end)


def heard_textgrid(words: Sequence[Word]) -> str:
    """Recognised words, on a tier for each speaker."""
    tiers: dict[str, list[Entry]] = {} if words else {"words": []}
    for word in words:
        tiers.setdefault(_prefix(word.speaker) + "words", []).append((word.start, word.end, word.word))
    return _written({name: _in_order(entries) for name, entries in tiers.items()}, {}, 0.0, 0.0)


def _prefix(speaker: str | None) -> str:
    return f"{' '.join(speaker.split())} - " if speaker else ""


def _written(
    intervals: dict[str, list[Entry]], points: dict[str, list[tuple[float, str]]], start: float, end: float
) -> str:
    from praatio.utilities.textgrid_io import getTextgridAsStr

    times = [time for tier in intervals.values() for entry in tier for time in entry[:2]]
    start = min([round(start, _DECIMALS), *times])
    end = max([round(end, _DECIMALS), round(start + 10**-_DECIMALS, _DECIMALS), *times])
    tiers: list[dict[str, Any]] = [
        {"class": kind, "name": name, "xmin": start, "xmax": end, "entries": entries}
        for kind, group in (("IntervalTier", intervals), ("TextTier", points))
        for name, entries in group.items()
    ]
    grid = {"xmin": start, "xmax": end, "tiers": tiers}
    return getTextgridAsStr(grid, "long_textgrid", includeBlankSpaces=True).removesuffix("\n")


def _in_order(entries: list[Entry]) -> list[Entry]:
    """Rounded, so that edges that should meet do. Praat allows no overlap and no interval of zero length."""
    tier: list[Entry] = []
    for exact_start, exact_end, label in sorted(entries):
        start = max(round(exact_start, _DECIMALS), tier[-1][1] if tier else 0.0)
        tier.append((start, round(max(exact_end, start + 10**-_DECIMALS), _DECIMALS), label))
    return tier


def _not_found(aligned: AlignedText, words: list[AlignedWord]) -> list[tuple[float, str]]:
    """Words with no times are points, each run at the end of the speaker's last word before it."""
    runs: dict[float, list[str]] = {}
    time = aligned.start
    for word in words:
        if word.end is None:
            runs.setdefault(round(time, _DECIMALS), []).append(word.word)
        else:
            time = word.end
    return [(time, " ".join(run)) for time, run in sorted(runs.items())]
