"""The Free Spoken Digit Dataset: single English digits at 8 kHz, in files named DIGIT_SPEAKER_TAKE."""

import re
from pathlib import Path

from asr.corpus import Utterance
from corpora_scripts.manifests import audio_by_stem, write_manifests
from corpora_scripts.sources import Download, files_under, local_copy, obtain
from lm.errors import InputError
from lm.files import PathLike

DOWNLOAD = Download(
    "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/v1.0.10.tar.gz",
    "feb479fad3a37883c3d21ed7f982281c2dd1c18d5aefd7e8a5d50f58023392aa",
)
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_NAME = re.compile(r"(\d)_([^_]+)_(\d+)")
_TEST_TAKES = range(5)  # The dataset's own split.


def prepare_fsdd(output: PathLike, source: PathLike | None = None) -> dict[str, Path]:
    """Write fsdd-train.tsv and fsdd-test.tsv, and return their paths by name."""
    folder = obtain(source or local_copy("fsdd") or DOWNLOAD, output)
    parts: dict[str, list[Utterance]] = {"fsdd-train": [], "fsdd-test": []}
    for name, audio in sorted(audio_by_stem(files_under(folder)).items()):
        if match := _NAME.fullmatch(name):
            digit, speaker, take = match.groups()
            part = "fsdd-test" if int(take) in _TEST_TAKES else "fsdd-train"
            parts[part].append(Utterance(id=name, audio=audio, text=_DIGITS[int(digit)], speaker=speaker))
    if not any(parts.values()):
        raise InputError(f"{folder}: holds no audio named like 7_jackson_32.wav; give the dataset's folder")
    return write_manifests(parts, output)
