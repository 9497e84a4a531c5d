"""What was said according to a Praat TextGrid."""

import re
from pathlib import Path
from typing import NamedTuple

from lm.errors import InputError

# A tier's name may start with a speaker, as in "Anna - words".
_KINDS = {
    "words": "words?",
    "phones": "phones?|phonemes?|syllables?",
    "notes": "notes?|comments?|untranscribed",
    "utterances": "utterances?|sentences?|phrases?|text|transcript(?:ion)?",
}


class Interval(NamedTuple):
    start: float
    end: float
    text: str


class Tier(NamedTuple):
    kind: str  # utterances, words, phones or notes
    speaker: str | None
    intervals: list[Interval]


def read_tiers(path: Path) -> list[Tier]:
    """The interval tiers that have labels, with only their labelled intervals."""
    from praatio import textgrid
    from praatio.utilities.errors import PraatioException

    try:
        grid = textgrid.openTextgrid(str(path), False, reportingMode="silence", duplicateNamesMode="rename")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path and the file") from None
    except (PraatioException, ValueError, LookupError, AttributeError, TypeError):
        raise InputError(f"{path}: not a readable TextGrid; save it from Praat as a text file") from None
    return [
        Tier(*_kind_and_speaker(tier.name.strip(' \t"')), [Interval(*entry) for entry in tier.entries])
        for tier in grid.tiers
        if isinstance(tier, textgrid.IntervalTier) and tier.entries
    ]


def _kind_and_speaker(name: str) -> tuple[str, str | None]:
    for kind, pattern in _KINDS.items():
        if match := re.fullmatch(f"(?:(.*) - )?(?:{pattern})", name, re.IGNORECASE):
            return kind, match[1] or None
    return "utterances", name or None
