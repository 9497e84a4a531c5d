"""Fitting the weights of the confidences on half of each dev set, and judging confidences on the other half."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

import asr
from asr.corpus import Utterance
from asr.decoding.confidence import predictors
from asr.scoring import score
from asr.training.tuning import or_raise


class Judged(NamedTuple):
    """Each word that a recogniser wrote."""

    predictors: np.ndarray  # (words, weights)
    confidence: np.ndarray
    right: np.ndarray  # bool

    @classmethod
    def of(cls, utterances: Sequence[Utterance], results: Sequence[asr.Transcript]) -> "Judged":
        heard = {each.id: result for each, result in zip(utterances, results, strict=True)}
        report = score({each.id: each.text or "" for each in utterances}, {key: heard[key].text for key in heard})
        return cls(
            np.vstack([predictors(heard[each.id].confusion_network) for each in report.utterances]),
            np.array([word.confidence for each in report.utterances for word in heard[each.id].words]),
            np.array([pair.edit == "C" for each in report.utterances for pair in each.pairs if pair.hypothesis]),
        )

    @property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy, over ten bins of equal width."""
        bins = np.minimum(self.confidence * 10, 9).astype(int)
        return float(np.abs(np.bincount(bins, self.confidence - self.right)).sum() / len(self.right))


def halves(utterances: Sequence[Utterance]) -> tuple[list[Utterance], list[Utterance]]:
    """Every other speaker's for fitting, and the rest. Where speakers are not named, every other utterance."""
    fitting = set(sorted({each.speaker or each.id for each in utterances})[::2])
    return (
        [each for each in utterances if (each.speaker or each.id) in fitting],
        [each for each in utterances if (each.speaker or each.id) not in fitting],
    )


def transcripts(recognizer: asr.Recognizer, utterances: Sequence[Utterance]) -> list[asr.Transcript]:
    return [or_raise(result) for result in recognizer.transcribe_all(utterances)]


def fit_confidence(recognizer: asr.Recognizer, sets: Sequence[Sequence[Utterance]]) -> np.ndarray:
    """Each set counts the same, whatever its size."""
    judged = [Judged.of(half, transcripts(recognizer, half)) for half, _ in map(halves, sets)]
    shares = np.concatenate([np.full(len(each.right), 1 / len(each.right)) for each in judged])
    known, _, right = map(np.concatenate, zip(*judged, strict=True))
    regression = LogisticRegression(fit_intercept=False, C=100, max_iter=1000)
    return regression.fit(known, right, shares / shares.mean()).coef_[0].astype(np.float32)
