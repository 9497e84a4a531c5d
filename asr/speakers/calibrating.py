"""Fitting the calibration and the threshold, on speakers whom the embeddings have not heard."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.speakers.calibration import Voice, evidence, normalised_cosines
from asr.speakers.embedding import fused, unit
from asr.speakers.examples import Example
from asr.speakers.features import ROWS_PER_SECOND
from lm.errors import InputError

log = logging.getLogger(__name__)

FALSE_ACCEPTS = 0.015  # of strangers as they were recorded, and of those who went through the very same channel
_LEAST_THRESHOLD = 1.0  # No evidence scores 0, and must not pass.
_MOST_CLIPS = 1200  # of a fold


class Fold(NamedTuple):
    """Held-out speakers, in a random order, with embeddings of unit length."""

    examples: Sequence[Example]
    supervectors: np.ndarray
    dvectors: np.ndarray
    cohort: np.ndarray  # other speakers', joined


class _Pairs(NamedTuple):
    evidence: np.ndarray
    same: np.ndarray
    real: np.ndarray  # Are they at one speed?
    channel: np.ndarray  # the one that both went through, or else -1


def calibrate(folds: Sequence[Fold]) -> tuple[np.ndarray, float]:
    """The weights without and with d-vectors, which make a score a log likelihood ratio, and the threshold."""
    from sklearn.linear_model import LogisticRegression

    weights = []
    for with_dvectors in False, True:
        found, same, real, channel = map(
            np.concatenate, zip(*(_pairs(fold, with_dvectors) for fold in folds), strict=True)
        )
        hard = ~same & real & (channel >= 0)
        if not same.any() or not hard.any():
            raise InputError("too few speakers have speech to set a threshold on; give more")
        # Owners and strangers count equally. So do pairs as recorded, through one channel, and through two.
        kind = 3 * same + np.sign(channel) + 1
        counts = len(kind) / np.bincount(kind)[kind] / 6
        rows = found.reshape(len(found), -1).astype(float)
        regression = LogisticRegression(fit_intercept=False, solver="newton-cholesky").fit(rows, same, counts)
        weights.append(regression.coef_.reshape(found.shape[1:]))
    scores = regression.decision_function(rows)
    strict = [np.quantile(scores[hard & (kind == each)], 1 - FALSE_ACCEPTS) for each in np.unique(kind[hard])]
    threshold = max(_LEAST_THRESHOLD, float(max(strict)))
    rejected = np.mean(scores[same & (channel == 0)] < threshold) if (same & (channel == 0)).any() else 0
    log.info("The threshold is %.2f. It rejects %.1f%% of held-out owners, as recorded", threshold, 100 * rejected)
    return np.array(weights, np.float32), threshold


def _pairs(fold: Fold, with_dvectors: bool) -> _Pairs:
    """Clips at one speed, and also a speaker's at two. Those are strangers who share a microphone and their words."""
    examples = fold.examples[:_MOST_CLIPS]
    points = (fused(fold.supervectors, fold.dvectors) if with_dvectors else fold.supervectors)[:_MOST_CLIPS]
    scores = normalised_cosines(points, points, unit(fold.cohort[:, : points.shape[1]]))
    nothing = np.zeros(0)
    voices = [
        Voice(nothing, nothing, len(own.rows) / ROWS_PER_SECOND, own.narrowness, own.noisiness)
        for own in (each.speech for each in examples)
    ]
    speaker, speed, channel = (
        np.array([getattr(each, name) for each in examples]) for name in ("speaker", "speed", "channel")
    )
    one, other = np.nonzero(np.triu((speed[:, None] == speed) | (speaker[:, None] == speaker), 1))
    real = speed[one] == speed[other]
    same = (speaker[one] == speaker[other]) & real
    shared = np.where(channel[one] == channel[other], channel[one], -1)
    return _Pairs(evidence(scores, voices, voices)[one, other], same, real, shared)
