"""Reading ELAN's annotation files, through pympi."""

import re
import tempfile
from pathlib import Path
from typing import Any

from asr.corpus.tiers import Interval, RawTier
from lm.errors import InputError
from lm.files import PathLike

_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")  # It may name the encoding that the text had.
_SAID = re.compile(r"(?i)(tx|txt|text|orth\w*|transcri\w*|utterances?|words?|phones?)(?![a-z])")


def parse_elan(text: str, path: PathLike) -> list[RawTier]:
    document = elan_document(text, path)
    tiers = []
    for name in document.get_tier_names():
        about = document.get_parameters_for_tier(name)
        try:
            rows = [row for row in document.get_annotation_data_for_tier(name) if None not in row[:2]]
        except KeyError:
            raise InputError(
                f"{path}: the tier {name} refers to something that is missing; save it from ELAN"
            ) from None
        intervals = sorted(Interval(row[0] / 1000, row[1] / 1000, row[2] or "") for row in rows)
        # In files from Toolbox and FLEx, the text hangs from a tier that only numbers the utterances.
        only_numbers = any(_SAID.match(child) for child in document.get_child_tiers_for(name)) and name.startswith(
            "ref"
        )
        is_dependent = only_numbers or ("PARENT_REF" in about and not _SAID.match(name))
        tiers.append(
            RawTier(name, name.endswith("not found"), intervals, about.get("PARTICIPANT") or None, is_dependent)
        )
    return tiers


def elan_document(text: str, path: PathLike) -> Any:
    import pympi

    with tempfile.TemporaryDirectory() as folder:  # pympi reads only files.
        (copy := Path(folder, "a.eaf")).write_text(_DECLARATION.sub("", text), encoding="utf-8")
        try:
            return pympi.Eaf(str(copy), suppress_version_warning=True)
        except Exception:  # pympi raises just this for bad XML.
            raise InputError(f"{path}: is cut off or not an ELAN file; save it from ELAN") from None
