"""The speaker model: embeddings, and the way from their cosine to a log likelihood ratio."""

import functools
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import numpy.typing as npt

from asr._support.arrays import require
from asr._support.storage import read_record, write_record
from asr.speakers.embedding import Extractor, unit
from lm.errors import InputError
from lm.files import PathLike, replacing

BUNDLED = Path(__file__).parents[1] / "models" / "speakers" / "speakers.npz"
FORMAT = 1

_NEAREST = 6  # One in so many of the cohort counts as near a voice.
_LONG_ENOUGH = 15.0  # seconds; the calibration has seen little that is longer

Record = TypeVar("Record")


class Voice(NamedTuple):
    direction: np.ndarray  # the embedding
    seconds: float
    rivals_mean: float  # of its cosines with the nearest voices of the cohort
    rivals_spread: float
    narrow: bool  # Is it of telephone bandwidth?


def voice_of(embedding: np.ndarray, seconds: float, narrow: bool, cohort: np.ndarray) -> Voice:
    direction = unit(embedding)
    nearest = np.sort(cohort @ direction)[-max(2, len(cohort) // _NEAREST) :]
    return Voice(direction, seconds, float(nearest.mean()), float(nearest.std()) + 1e-6, narrow)


def evidence(cosines: npt.ArrayLike, one: Voice, other: Voice) -> np.ndarray:
    """What the calibration weighs, (..., 8). The voices' numbers may be arrays, with an entry for each cosine.

    The cosine is measured against each voice's nearest impostors (adaptive s-norm), since some voices and rooms
    resemble all others. Short clips make any score less telling. Two narrow voices sound more alike, and get weights
    of their own.
    """
    score = sum((np.asarray(cosines) - each.rivals_mean) / each.rivals_spread for each in (one, other)) / 2
    shortness = sum(np.minimum(each.seconds, _LONG_ENOUGH) ** -0.5 for each in (one, other))
    terms = np.stack([score, score * shortness, shortness, np.ones_like(score)], axis=-1)
    narrow = np.logical_and(one.narrow, other.narrow)[..., None]
    return np.concatenate([terms * ~narrow, terms * narrow], axis=-1)


@dataclass(frozen=True)
class SpeakerModel:
    """What tells voices apart, from `SpeakerModel.load` or `asr.train_speakers`. Threads may share one."""

    extractor: Extractor
    cohort: np.ndarray  # (voices, embedding): strangers, to compare scores with
    calibration: np.ndarray  # the weights of `evidence`
    threshold: float  # the least score that is accepted by default
    speaker_model_format: int = FORMAT
    nuisances: np.ndarray | None = None  # (directions, embedding): what scoring leaves out, such as a codec's marks

    def __post_init__(self) -> None:
        size = sum(each.projection.shape[1] for each in self.extractor.embedders)
        require(self.cohort.shape[1:] == (size,) and len(self.cohort) > 1, "the cohort does not fit")
        require(self.calibration.shape == (8,), "the calibration does not fit")
        require(self.nuisances is None or self.nuisances.shape[1:] == (size,), "the nuisances do not fit")

    @classmethod
    def load(cls, source: "SpeakerModel | PathLike | None" = None) -> "SpeakerModel":
        """`source` is a file that `save` wrote, or a SpeakerModel. The default is the bundled one."""
        if isinstance(source, SpeakerModel):
            return source
        if source is None:
            return _bundled()
        return read_versioned(cls, Path(source), "speaker_model_format", FORMAT, "make one with `asr train-speakers`")

    def save(self, path: PathLike) -> None:
        """Write the model to `path`, as one .npz file."""
        with replacing(path) as temporary:
            write_record(self, temporary, half=True)

    @functools.cached_property
    def fingerprint(self) -> int:
        """Tells models apart, and survives the rounding in `save`."""
        return zlib.crc32(self.cohort[:16].astype("<f2").tobytes()) >> 1

    def voice(self, embedding: np.ndarray, seconds: float, narrow: bool) -> Voice:
        """An `embedding` of so many `seconds` of speech, ready to score. `narrow` means of telephone bandwidth."""
        return voice_of(self._without_nuisances(embedding), seconds, narrow, self._cohort)

    def score(self, one: Voice, other: Voice) -> float:
        """The natural log of how much likelier the voices `one` and `other` are from one speaker than from two."""
        return float(evidence(one.direction @ other.direction, one, other) @ self.calibration)

    @functools.cached_property
    def _cohort(self) -> np.ndarray:
        return unit(self._without_nuisances(self.cohort))

    def _without_nuisances(self, embeddings: np.ndarray) -> np.ndarray:
        return embeddings if self.nuisances is None else embeddings - embeddings @ self.nuisances.T @ self.nuisances


@functools.cache
def _bundled() -> SpeakerModel:
    return SpeakerModel.load(BUNDLED)


def read_versioned(kind: type[Record], path: Path, field: str, version: int, remedy: str) -> Record:
    """A record whose `field` says which format it has."""
    what = field.removesuffix("_format").replace("_", " ")
    if not path.is_file():
        raise InputError(f"{path}: no such {what}; check the path")
    try:
        with np.load(path, allow_pickle=False) as arrays:
            found = int(arrays[field])
        if found == version:
            return read_record(kind, path)
    except Exception:  # as in `read_record`
        raise InputError(f"{path}: is damaged or is not a {what}; {remedy}") from None
    raise InputError(f"{path}: has {what} format {found}, and this version reads {version}; upgrade, or {remedy}")
