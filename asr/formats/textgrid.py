"""An alignment or a transcript as a Praat TextGrid, with the tiers that the Montreal Forced Aligner writes."""

from collections.abc import Sequence
from typing import Any

from asr.alignment.results import AlignedText, AlignedWord
from asr.corpus.tiers import Interval, RawTier, tier_speaker
from asr.results import Word

_DECIMALS = 4  # Finer than a sample at 8 kHz, and never written with an exponent, which some readers refuse.

Entry = tuple[float, float, str]


def textgrid(aligned: AlignedText, given: Sequence[RawTier] = ()) -> str:
    """The tiers that were `given` with the text come first."""
    return _written([*kept_tiers(given, own := aligned_tiers(aligned, given)), *own], aligned.start, aligned.end)


def aligned_tiers(aligned: AlignedText, given: Sequence[RawTier] = ()) -> list[RawTier]:
    """The speakers are in the order of the `given` tiers."""
    order = [tier_speaker(tier) for tier in given]
    speakers = sorted({each.speaker: 0 for each in aligned.passages}, key=lambda name: (*order, name).index(name))
    tiers = []
    points = []
    for speaker in speakers or [None]:
        prefix = _prefix(speaker)
        words = [word for word in aligned.words if aligned.passages[word.passage].speaker == speaker]
        found = [(word.start, word.end, word.word) for word in words if word.start is not None and word.end is not None]
        phones = [(phone.start, phone.end, phone.phone) for word in words for phone in word.phones]
        tiers.append(RawTier(prefix + "words", False, _in_order(found), speaker))
        tiers.append(RawTier(prefix + "phones", False, _in_order(phones), speaker))
        if missing := _not_found(aligned, words):
            points.append(RawTier(prefix + "not found", True, [Interval(at, at, run) for at, run in missing], speaker))
    if aligned.untranscribed:
        tiers.append(RawTier("untranscribed", False, _in_order([(*span, "speech") for span in aligned.untranscribed])))
    return tiers + points


def kept_tiers(given: Sequence[RawTier], own: Sequence[RawTier]) -> list[RawTier]:
    """One that has the name of one of ours is marked as the input's."""
    taken = {tier.name for tier in own}
    return [tier._replace(name=f"{tier.name} (input)") if tier.name in taken else tier for tier in given]


def heard_textgrid(words: Sequence[Word]) -> str:
    """Recognised words, on a tier for each speaker."""
    tiers: dict[str, list[Entry]] = {} if words else {"words": []}
    for word in words:
        tiers.setdefault(_prefix(word.speaker) + "words", []).append((word.start, word.end, word.word))
    return _written([RawTier(name, False, _in_order(entries)) for name, entries in tiers.items()], 0.0, 0.0)


def _prefix(speaker: str | None) -> str:
    return f"{' '.join(speaker.split())} - " if speaker else ""


def _written(tiers: Sequence[RawTier], start: float, end: float) -> str:
    from praatio.utilities.textgrid_io import getTextgridAsStr

    times = [time for tier in tiers for interval in tier.intervals for time in interval[:2]]
    start = min([round(start, _DECIMALS), *times])
    end = max([round(end, _DECIMALS), round(start + 10**-_DECIMALS, _DECIMALS), *times])
    records: list[dict[str, Any]] = [
        {
            "class": "TextTier" if has_points else "IntervalTier",
            "name": name,
            "xmin": start,
            "xmax": end,
            "entries": [each[1:] if has_points else each for each in intervals if has_points or each.start < each.end],
        }
        for name, has_points, intervals, *_ in tiers
    ]
    grid = {"xmin": start, "xmax": end, "tiers": records}
    return getTextgridAsStr(grid, "long_textgrid", includeBlankSpaces=True).removesuffix("\n")


def _in_order(entries: list[Entry]) -> list[Interval]:
    """Rounded, so that edges that should meet do. Praat allows no overlap and no interval of zero length."""
    tier: list[Interval] = []
    for exact_start, exact_end, label in sorted(entries):
        start = max(round(exact_start, _DECIMALS), tier[-1][1] if tier else 0.0)
        tier.append(Interval(start, round(max(exact_end, start + 10**-_DECIMALS), _DECIMALS), label))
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
