"""The tiers of a TextGrid or an ELAN file, and which of them hold what was said."""

import logging
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from lm.errors import InputError
from lm.files import PathLike
from lm.text import fold

log = logging.getLogger(__name__)

# A tier's name may start with a speaker, as in "Anna - words".
_KINDS = {
    "words": "words?",
    "phones": "phones?|phonemes?|syllables?",
    "notes": "notes?|comments?|untranscribed",
    "not found": "not found",
    "utterances": "utterances?|sentences?|phrases?|text|transcript(?:ion)?",
}
_ABOUT_SPEECH = re.compile(
    r"(?i)(?<![a-z])(transl\w*|tradu\w*|übersetzung|gloss\w*|morph\w*|notes?|comments?|ft|pos)(?![a-z])|\(input\)$"
)


class Interval(NamedTuple):
    """A point has the same start and end."""

    start: float
    end: float
    text: str


class RawTier(NamedTuple):
    name: str
    has_points: bool
    intervals: list[Interval]  # in order of time
    speaker: str | None = None  # if the file says so apart from the name
    is_dependent: bool = False  # Does it only annotate another tier?


class Tier(NamedTuple):
    kind: str  # utterances, words, phones, notes, or the aligner's points for words that were "not found"
    speaker: str | None
    intervals: list[Interval]


def labelled_tiers(tiers: Sequence[RawTier], path: PathLike, chosen: Collection[str] = ()) -> list[Tier]:
    """The tiers that bear on what was said, with only their labelled intervals.

    They are the `chosen` ones or else all but translations and the like, which go by their names or by having just the
    intervals of an earlier tier.
    """
    wanted = {fold(name) for name in chosen}
    if wanted and wanted.isdisjoint(fold(tier.name.strip()) for tier in tiers):
        names = ", ".join(tier.name for tier in tiers)
        raise InputError(f"{path}: has no tier {' or '.join(chosen)}; choose among {names}")
    found: list[Tier] = []
    for name, has_points, intervals, participant, is_dependent in tiers:
        kind, speaker = _kind_and_speaker(name.strip(' \t"'))
        labelled = [each._replace(text=each.text.strip()) for each in intervals if each.text.strip()]
        if wanted and fold(name.strip()) not in wanted:
            continue
        if wanted:
            kind = "words" if kind == "words" else "utterances"
        elif kind == "utterances" and (_ABOUT_SPEECH.search(name) or is_dependent):
            kind = "notes"
        elif kind == "utterances" and any(_is_parallel(labelled, other) for other in found):
            log.warning(
                "%s: the tier %s has another's times, so it is not taken as speech; choose tiers if it is", path, name
            )
            kind = "notes"
        if labelled and has_points == (kind == "not found"):
            found.append(Tier(kind, participant or speaker, labelled))
    return found


def tier_speaker(tier: RawTier) -> str | None:
    return tier.speaker or _kind_and_speaker(tier.name.strip(' \t"'))[1]


def _is_parallel(intervals: list[Interval], other: Tier) -> bool:
    """One interval each may be two speakers on two channels."""
    spans = {each[:2] for each in other.intervals}
    return other.kind == "utterances" and len(intervals) > 1 and all(each[:2] in spans for each in intervals)


def _kind_and_speaker(name: str) -> tuple[str, str | None]:
    for kind, pattern in _KINDS.items():
        if match := re.fullmatch(f"(?:(.*) - )?(?:{pattern})", name, re.IGNORECASE):
            return kind, match[1] or None
    return "utterances", name or None
