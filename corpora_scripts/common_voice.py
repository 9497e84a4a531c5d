"""Mozilla's Common Voice: sentences read by volunteers, many of whom state their accent, age and gender."""

import html
import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from asr.corpus import Utterance
from asr.corpus.tables import Row, read_table
from asr.scoring.report import name_some
from corpora_scripts.manifests import audio_by_stem, keep_recorded, write_manifests
from corpora_scripts.sources import Source, files_under, obtain
from lm.errors import InputError
from lm.files import PathLike
from lm.text import words

log = logging.getLogger(__name__)

_COLUMNS = ["client_id", "path", "sentence"]
_DEFAULT_PARTS = ("train", "dev", "test")
# Digits, tags and symbols have no single spoken form, so the label would not say what the audio holds.
_UNSPOKEN = re.compile(r"[\d<>\[\]{}@#$%&+=/\\€£¥°\ufffd]")
_SEXES = {"female": "f", "female_feminine": "f", "male": "m", "male_masculine": "m"}


def prepare_common_voice(
    output: PathLike, source: Source, parts: Sequence[str] = (), accents: Sequence[str] = ()
) -> dict[str, Path]:
    """Write common-voice-PART.tsv for each part of one language, and return their paths by name.

    With `accents`, only speakers whose accent label holds one of them as whole words are kept, and the
    accents go into the manifests' names, so that one selection does not replace another.
    """
    folder = obtain(source, output)
    files = list(files_under(folder))
    tables = _find_tables(folder, files, parts)
    audio = audio_by_stem(files)
    manifests: dict[str, list[Utterance]] = {}
    labels: Counter[str] = Counter()
    any_accent_matched = False
    for part, table in tables.items():
        rows = read_table(table, _COLUMNS)
        if accents:
            labels.update(filter(None, map(_accent, rows)))
            rows = [row for row in rows if any(_has_accent(row, accent) for accent in accents)]
            any_accent_matched |= bool(rows)
        manifests["-".join(["common-voice", *words(" ".join(accents)), part])] = _utterances(part, rows, audio)
    if accents and not any_accent_matched:
        commonest = "; ".join(label for label, _ in labels.most_common(8)) or "none"
        raise InputError(f"no clip has the accent {' or '.join(accents)}; the commonest labels are: {commonest}")
    return write_manifests(manifests, output)


def validated_clips(folder: Path) -> list[Utterance]:
    """Those that listeners found to match their sentences."""
    files = list(files_under(folder))
    rows = read_table(_find_tables(folder, files, ["validated"])["validated"], _COLUMNS)
    return _utterances("validated", rows, audio_by_stem(files))


def _find_tables(folder: Path, files: list[Path], parts: Sequence[str]) -> dict[str, Path]:
    tables = [path for path in files if path.suffix == ".tsv" and path.stem in (parts or _DEFAULT_PARTS)]
    languages = sorted({str(path.parent) for path in tables})
    if len(languages) > 1:
        raise InputError(f"{folder}: holds several languages or releases; give one, such as {languages[0]}")
    found = {path.stem: path for path in tables}
    absent = [part for part in parts or _DEFAULT_PARTS if part not in found]
    if not found or (parts and absent):
        raise InputError(f"{folder}: holds no {absent[0]}.tsv; name a part that it holds, such as validated")
    return {part: found[part] for part in parts or _DEFAULT_PARTS if part in found}


def _accent(row: Row) -> str:
    return row.cells.get("accents") or row.cells.get("accent", "")  # The column was renamed between releases.


def _has_accent(row: Row, accent: str) -> bool:
    """Whole words, so that "us" does not find "Australian"."""
    return f" {' '.join(words(accent))} " in f" {' '.join(words(_accent(row)))} " and bool(words(accent))


def clean_label(sentence: str) -> str:
    """A sentence as lower-case words without punctuation; empty if its spoken words are uncertain."""
    sentence = html.unescape(sentence)
    return "" if _UNSPOKEN.search(sentence) else " ".join(words(sentence))


def _utterances(part: str, rows: list[Row], audio: dict[str, Path]) -> list[Utterance]:
    clips = {Path(row.cells["path"]).stem: row for row in rows}
    utterances = []
    recorded = keep_recorded(part, clips, audio)
    for name in recorded:
        cells = clips[name].cells
        if text := clean_label(cells["sentence"]):
            sex = _SEXES.get(cells.get("gender", ""), "")
            columns = {"accent": _accent(clips[name]), "sex": sex, "age": cells.get("age", "")}
            utterances.append(Utterance(name, audio[name], text, cells["client_id"] or None, columns=columns))
    if unclear := sorted(set(recorded) - {utterance.id for utterance in utterances}):
        log.warning("%s: left out for a label with digits, symbols or no words: %s", part, name_some(unclear, 5))
    return utterances
