"""The speaker model: two embeddings of a voice, and the way from their cosine to a log likelihood ratio."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asr._support.arrays import require
from asr._support.storage import write_record
from asr.speakers.calibration import CONDITIONS, Voice, evidence, normalised_cosines
from asr.speakers.embedding import Extractor, fused, unit, without
from asr.speakers.features import ROWS_PER_SECOND, Speech
from asr.speakers.formats import FirstModel, read_versioned
from asr.speakers.network import VoiceNetwork
from lm.files import PathLike, replacing

BUNDLED = Path(__file__).parents[1] / "models" / "speakers" / "speakers.npz"
FORMAT = 2


@dataclass(frozen=True)
class SpeakerModel:
    """What tells voices apart, from `SpeakerModel.load` or `asr.train_speakers`. Threads may share one."""

    extractor: Extractor
    nuisances: np.ndarray  # (directions, embedding), orthonormal: what scoring leaves out, such as a codec's marks
    network: VoiceNetwork | None
    cohort: np.ndarray  # (voices, dimensions): strangers, to compare scores with
    calibration: np.ndarray  # the weights of the evidence: for supervectors alone, and then with d-vectors
    threshold: float  # the least score that is accepted by default
    fingerprint: int  # Models with the same one can share profiles.
    speaker_model_format: int = FORMAT

    def __post_init__(self) -> None:
        require(self.nuisances.shape[1:] == (self.extractor.size,), "the nuisances do not fit")
        size = self.extractor.size + self.dvector_size
        require(self.cohort.shape[1:] == (size,) and len(self.cohort) > 1, "the cohort does not fit")
        require(self.calibration.shape == (2, 2, len(CONDITIONS)), "the calibration does not fit")

    @classmethod
    def load(cls, source: "SpeakerModel | PathLike | None" = None) -> "SpeakerModel":
        """`source` is a file that `save` wrote, or a SpeakerModel. The default is the bundled one."""
        if isinstance(source, SpeakerModel):
            return source
        if source is None:
            return _bundled()
        found = read_versioned([FirstModel, cls], Path(source), "speaker model", "make one with `asr train-speakers`")
        if isinstance(found, FirstModel):
            nuisances, cohort, calibration, fingerprint = found.migrated()
            return cls(found.extractor, nuisances, None, cohort, calibration, found.threshold, fingerprint)
        return found

    def save(self, path: PathLike) -> None:
        """Write the model to `path`, as one .npz file."""
        with replacing(path) as temporary:
            write_record(self, temporary, half=True)

    @property
    def dvector_size(self) -> int:
        """0 if it has no network."""
        return len(self.network.exit.bias) if self.network else 0

    def voice(self, *clips: Speech) -> Voice:
        """Of the speech in one or more `clips`. A longer one counts for more."""
        seconds = [len(clip.rows) / ROWS_PER_SECOND for clip in clips]
        weights = np.array(list(map(math.sqrt, seconds)), np.float32)
        supervectors = [self.extractor.embed(clip.rows) for clip in clips]
        dvectors = [unit(self.network.embed(clip.log_energies)) if self.network else weights[:0] for clip in clips]
        conditions = np.average([(clip.narrowness, clip.noisiness) for clip in clips], axis=0, weights=weights)
        return Voice(unit(weights @ supervectors), unit(weights @ dvectors), sum(seconds), *conditions.tolist())

    def score(self, one: Voice, other: Voice) -> float:
        """The natural log of how much likelier the voices `one` and `other` are from one speaker than from two."""
        both = bool(len(one.dvector) and len(other.dvector))
        points = points_of([one, other], self.nuisances, with_dvectors=both)
        scores = normalised_cosines(points[:1], points[1:], self._cohorts[both])
        return float((evidence(scores, [one], [other]) * self.calibration[int(both)]).sum())

    @functools.cached_property
    def _cohorts(self) -> tuple[np.ndarray, np.ndarray]:
        return unit(self.cohort[:, : self.extractor.size]), self.cohort


def points_of(voices: Sequence[Voice], nuisances: np.ndarray, *, with_dvectors: bool) -> np.ndarray:
    """Rows of unit length."""
    projected = without(nuisances, np.array([each.supervector for each in voices]))
    return fused(projected, np.array([each.dvector for each in voices])) if with_dvectors else projected


@functools.cache
def _bundled() -> SpeakerModel:
    return SpeakerModel.load(BUNDLED)
