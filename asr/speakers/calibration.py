"""From the likeness of two voices to a log likelihood ratio, given how long, narrow and noisy their clips are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_NEAREST = 6  # One in so many of the cohort counts as near a voice.
_LONG_ENOUGH = 15.0  # seconds; the calibration has seen little that is longer
CONDITIONS = "always", "shortness", "both narrow", "either narrow", "both noisy", "either noisy"


class Voice(NamedTuple):
    """All that is kept of some speech."""

    supervector: np.ndarray  # as the extractor projects it
    dvector: np.ndarray  # empty if the model had no network
    seconds: float
    narrowness: float  # These two are as in `Speech`.
    noisiness: float


def normalised_cosines(ones: np.ndarray, others: np.ndarray, cohort: np.ndarray) -> np.ndarray:
    """(ones, others), from rows of unit length.

    A cosine is measured against each voice's nearest impostors (adaptive s-norm), since some voices and rooms resemble
    all others.
    """

    def against_rivals(cosines: np.ndarray, points: np.ndarray) -> np.ndarray:
        nearest = np.sort(points @ cohort.T)[:, -max(2, len(cohort) // _NEAREST) :]
        return (cosines - nearest.mean(axis=1, keepdims=True)) / (nearest.std(axis=1, keepdims=True) + 1e-6)

    cosines = ones @ others.T
    return (against_rivals(cosines, ones) + against_rivals(cosines.T, others).T) / 2


def evidence(scores: np.ndarray, ones: Sequence[Voice], others: Sequence[Voice]) -> np.ndarray:
    """(ones, others, 2, CONDITIONS): what the calibration weighs. Each condition changes a score's slope and offset."""
    first, second = (np.array([each[2:] for each in voices], np.float32).T for voices in (ones, others))
    seconds, narrowness, noisiness = np.stack(np.broadcast_arrays(first[:, :, None], second[:, None]), axis=1)
    shortness = (np.minimum(seconds, _LONG_ENOUGH) ** -0.5).sum(axis=0)
    spoilt = [extreme(own, axis=0) for own in (narrowness, noisiness) for extreme in (np.min, np.max)]
    conditions = np.stack([np.ones_like(shortness), shortness, *spoilt], axis=-1)
    return np.stack([scores[..., None] * conditions, conditions], axis=-2)
