"""From transcribed speech to a `Matcher`. It needs PyTorch."""

import logging
from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA

from asr._support.parallel import open_workers
from asr.acoustic.hybrid.dense import Dense
from asr.corpus import Utterance
from asr.degrade import Noises
from asr.examples.matcher import Matcher
from asr.model import Model
from asr.training.matcher.candidates import find_candidates
from asr.training.matcher.cuts import Speech, cut_speech
from asr.training.matcher.learning import train_classifier
from asr.training.neural.optimiser import computing

log = logging.getLogger(__name__)

DIMENSIONS = 64
_NOISES = 200


def train_matcher(utterances: Sequence[Utterance], model: Model, steps: int = 6000, jobs: int | None = None) -> Matcher:
    """For a `model` that has a network. The utterances need texts and speakers."""
    assert model.hybrid
    with open_workers(jobs) as workers:
        noises = Noises([], np.random.default_rng(0), _NOISES)
        speech = cut_speech(utterances, model, model.hybrid.network, noises, workers)
        log.info("Seeking %d cuts in %d utterances", sum(len(each.cuts) for each in speech), len(speech))
        projection = fit_projection(speech)
        candidates = find_candidates(speech, projection)
        with computing(workers.count):
            return Matcher(projection, train_classifier(candidates, steps))


def fit_projection(speech: Sequence[Speech]) -> Dense:
    """PCA with whitening, so that a few strong directions do not rule the cosine."""
    sample = np.concatenate([each.hidden[::5] for each in speech], dtype=np.float32)
    pca = PCA(DIMENSIONS, svd_solver="covariance_eigh").fit(sample)
    weights = pca.components_.T / np.sqrt(pca.explained_variance_)
    return Dense(weights, -pca.mean_ @ weights)
