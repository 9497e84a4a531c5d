"""Reading speaker models and profiles, of today's format or of the first."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from asr._support.arrays import require
from asr._support.storage import read_record
from asr.speakers.calibration import CONDITIONS, Voice
from asr.speakers.embedding import Extractor, without
from lm.errors import InputError

_DECIBELS = 20.0  # in one unit of noisiness
_USUAL_SHORTNESS = 0.9  # that of two clips of 5 s
# The first format raised its threshold by these, for a shared telephone and for a noise that was partly shared.
_FOR_BOTH_NARROW = 1.5
_FOR_BOTH_NOISY = 0.25 * _DECIBELS


def read_versioned(kinds: Sequence[type], path: Path, what: str, remedy: str) -> Any:
    """A record of the kind that its format's number chooses, counting from 1."""
    if not path.is_file():
        raise InputError(f"{path}: no such {what}; check the path")
    try:
        with np.load(path, allow_pickle=False) as arrays:
            found = int(arrays[f"{what} format".replace(" ", "_")])
        if 1 <= found <= len(kinds):
            return read_record(kinds[found - 1], path)
    except Exception:  # as in `read_record`
        raise InputError(f"{path}: is damaged or is not a {what}; {remedy}") from None
    raise InputError(f"{path}: has {what} format {found}, and this version reads {len(kinds)}; upgrade, or {remedy}")


def fingerprint_of(cohort: np.ndarray) -> int:
    return zlib.crc32(cohort[:16].astype("<f2").tobytes()) >> 1


@dataclass(frozen=True)
class FirstModel:
    extractor: Extractor
    cohort: np.ndarray
    calibration: np.ndarray  # of the score, its product with shortness, shortness and 1; and then for narrow pairs
    threshold: float
    nuisances: np.ndarray | None  # orthonormal rows, which scoring left out

    def __post_init__(self) -> None:
        shapes = {rows.shape[1:] for rows in (self.cohort, self.nuisances) if rows is not None}
        require(shapes == {(self.extractor.size,)} and self.calibration.shape == (8,), "its parts do not fit")

    def migrated(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """Its nuisances, cohort, calibration and fingerprint."""
        nuisances = self.cohort[:0] if self.nuisances is None else self.nuisances
        wide, narrow = self.calibration[[0, 1, 3, 2, 4, 5, 7, 6]].reshape(2, 2, 2)
        calibration = np.zeros((2, 2, len(CONDITIONS)), np.float32)
        calibration[:, :, :2] = wide
        calibration[:, :, CONDITIONS.index("both narrow")] = (narrow - wide) @ [1, _USUAL_SHORTNESS]
        calibration[:, 1, CONDITIONS.index("both narrow")] -= _FOR_BOTH_NARROW
        calibration[:, 1, CONDITIONS.index("both noisy")] -= _FOR_BOTH_NOISY
        return nuisances, without(nuisances, self.cohort), calibration, fingerprint_of(self.cohort)


class _FirstVoice(NamedTuple):
    direction: np.ndarray
    seconds: float
    narrow: bool


class _FirstNoise(NamedTuple):
    excess: float  # dB


class FirstProfile(NamedTuple):
    name: tuple[str, ...]
    model: int
    voice: _FirstVoice
    noise: _FirstNoise | None

    def migrated(self) -> Voice:
        direction, seconds, narrow = self.voice
        noisiness = self.noise.excess / _DECIBELS if self.noise else 0.0
        return Voice(direction, direction[:0], seconds, float(narrow), noisiness)
