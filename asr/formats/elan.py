"""An alignment as an ELAN file."""

import itertools
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asr.alignment.results import AlignedText
from asr.corpus.elan import elan_document
from asr.corpus.tiers import RawTier
from asr.formats.textgrid import aligned_tiers, kept_tiers

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def elan(
    aligned: AlignedText, given: Sequence[RawTier] = (), original: str | None = None, audio: Path | None = None
) -> str:
    """Our tiers are added to the `original` ELAN file's text, or else to the `given` tiers in a new one."""
    import pympi

    own = aligned_tiers(aligned, given)
    if original:
        document = elan_document(original, "the ELAN file")
        for tier, kept in zip(given, kept_tiers(given, own), strict=True):
            if kept.name != tier.name:
                document.rename_tier(tier.name, _free_name(kept.name, document))
    else:
        document = pympi.Eaf(author="")
        document.remove_tier("default")
        own = kept_tiers(given, own) + own
        if audio:  # ELAN looks for it beside the file, and asks if it is not there.
            document.add_linked_file(
                audio.name, f"./{audio.name}", "audio/x-wav" if audio.suffix == ".wav" else "audio/*"
            )
    if "default-lt" not in document.get_linguistic_type_names():
        document.add_linguistic_type("default-lt")
    for tier in own:
        document.add_tier(name := _free_name(tier.name, document), "default-lt", part=tier.speaker)
        for start, end, label in tier.intervals:
            if label:  # ELAN has no points, and counts in milliseconds.
                first = max(0, round(1000 * start))
                document.add_annotation(name, first, max(round(1000 * end), first + 1), _NOT_XML.sub(" ", label))
    with tempfile.TemporaryDirectory() as folder:
        document.to_file(str(path := Path(folder, "a.eaf")))
        return path.read_text(encoding="utf-8").removesuffix("\n")


def _free_name(name: str, document: Any) -> str:
    names = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
    return next(each for each in names if each not in document.get_tier_names())
