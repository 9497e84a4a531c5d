"""Training a speaker model without PyTorch: background mixtures, projections, a cohort and a calibration."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg

from asr._support.parallel import Workers, open_workers
from asr.acoustic.gmm.estimation import split
from asr.acoustic.gmm.mixtures import Mixtures
from asr.acoustic.gmm.statistics import moments
from asr.corpus import Corpus, Utterance
from asr.corpus.clips import utterances_in
from asr.speakers.calibrating import Fold, calibrate
from asr.speakers.embedding import Embedder, Extractor, View, fused, joined, statistics, supervector_of, unit
from asr.speakers.examples import Example, make_examples
from asr.speakers.features import LINEAR, MEL
from asr.speakers.formats import fingerprint_of
from asr.speakers.model import SpeakerModel
from asr.speakers.network import VoiceNetwork
from lm.arrays import offsets
from lm.errors import InputError
from lm.files import PathLike

log = logging.getLogger(__name__)

LEAST_SPEAKERS = 8
GAUSSIANS = 64  # A centred view, which has only the finer shape of each sound to go on, gets twice as many.
VIEWS = [View(scale.start, scale.stop, centred) for centred in (False, True) for scale in (MEL, LINEAR)]

_ROWS_A_GAUSSIAN = 1500
_EM_STEPS = 4
_COMPONENTS, _DIMENSIONS = 600, 200  # after PCA, and after LDA
_RIDGE = 0.1  # of the mean variance within a speaker, added in every direction
_SESSION_WEIGHT = 2.0
COHORT = 1200
SHARED_CHANNELS = 24
_FOLDS = 4


class _Embedded(NamedTuple):
    """The embedder that all the examples give, and their embeddings under it and under each fold's."""

    embedder: Embedder
    by_all: np.ndarray
    by_fold: list[np.ndarray]


def train_speakers(
    corpus: PathLike | Corpus | Iterable[Utterance],
    *,
    noise: PathLike | Corpus | Iterable[Utterance] = (),
    jobs: int | None = None,
) -> SpeakerModel:
    """Train a speaker model on a manifest, a Kaldi data folder or utterances, of at least 8 speakers. It needs no text.

    The bundled network's d-vectors are fused with the new supervectors, so PyTorch is not needed.
    `noise` is a folder, manifest or list of utterances with noise and music, which is mixed into some of the speech.
    The work is done on `jobs` cores, by default all.
    """
    utterances = utterances_in(corpus)
    noises = utterances_in(noise)
    with open_workers(jobs) as workers:
        log.info("Reading and varying the speech")
        return fit(make_examples(utterances, noises, workers, SHARED_CHANNELS), SpeakerModel.load().network, workers)


def fit(examples: Sequence[Example], network: VoiceNetwork | None, workers: Workers) -> SpeakerModel:
    """Scores are calibrated by cross-validation, since those of voices that the projections know would flatter."""
    names, speaker = np.unique([each.speaker for each in examples], return_inverse=True)
    unchanged_speed = np.array([each.speed == 1 for each in examples], bool)
    if (usable := int((np.bincount(speaker[unchanged_speed]) > 1).sum())) < LEAST_SPEAKERS:
        raise InputError(
            f"only {usable} speakers have several clips of speech; give at least {LEAST_SPEAKERS}, and if possible 100"
        )
    log.info("Fitting to %d clips of %d speakers", len(examples), len(names))
    rng = np.random.default_rng(0)
    fold = rng.permutation(len(names))[speaker] % _FOLDS
    shuffled = rng.permutation(len(examples))
    views = list(workers.map(lambda view: _embedded(view, examples, fold), VIEWS))
    dvectors = dvectors_of(examples, network, workers)
    folds = []
    for number in range(_FOLDS):
        supervectors = joined([view.by_fold[number] for view in views])
        held_out = shuffled[fold[shuffled] == number]
        others = shuffled[fold[shuffled] != number][:COHORT]
        cohort = fused(supervectors[others], dvectors[others])
        folds.append(Fold([examples[i] for i in held_out], supervectors[held_out], dvectors[held_out], cohort))
    extractor = Extractor(*(view.embedder for view in views))
    cohort = fused(joined([view.by_all for view in views]), dvectors)[shuffled[:COHORT]]
    nuisances = np.zeros((0, extractor.size), np.float32)  # The projections have heard the codecs.
    return SpeakerModel(extractor, nuisances, network, cohort, *calibrate(folds), fingerprint_of(cohort))


def dvectors_of(examples: Sequence[Example], network: VoiceNetwork | None, workers: Workers) -> np.ndarray:
    """Of unit length, or with no `network` of no length."""
    if network is None:
        return np.zeros((len(examples), 0), np.float32)
    return unit(np.array(list(workers.map(network.embed, [each.speech.log_energies for each in examples]))))


def voices_and_sessions(examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
    """A number for each. Each speed makes a new voice, and what went through a channel has the session -1."""
    voices = np.unique([f"{each.speed} {each.speaker}" for each in examples], return_inverse=True)[1]
    sessions = np.unique([f"{each.speed} {each.speaker}\n{each.session}" for each in examples], return_inverse=True)[1]
    sessions[[each.channel > 0 for each in examples]] = -1
    return voices, sessions


def _embedded(view: View, examples: Sequence[Example], fold: np.ndarray) -> _Embedded:
    gaussians = GAUSSIANS * (1 + view.centred)
    step = max(1, sum(len(each.speech.rows) for each in examples) // (_ROWS_A_GAUSSIAN * gaussians))
    background = train_background(
        np.vstack([view.features(each.speech.rows)[::step].copy() for each in examples]), gaussians
    )
    vectors = np.array([supervector_of(background, view.features(each.speech.rows)) for each in examples])
    vectors -= (mean := vectors.mean(axis=0))
    voices, sessions = voices_and_sessions(examples)
    scatters = [(own := vectors[fold == number]).T @ own for number in range(_FOLDS)]
    total = np.sum(scatters, axis=0)

    def projection(chosen: np.ndarray, scatter: np.ndarray) -> np.ndarray:
        components = _principal_components(scatter, min(_COMPONENTS, int(chosen.sum()) // 4))
        directions = discriminants(vectors[chosen] @ components, voices[chosen], sessions[chosen])
        return components @ directions[:, :_DIMENSIONS]

    by_fold = [unit(vectors @ projection(fold != number, total - own)) for number, own in enumerate(scatters)]
    final = projection(fold >= 0, total)
    return _Embedded(Embedder(view, background, mean, final), unit(vectors @ final), by_fold)


def train_background(features: np.ndarray, gaussians: int) -> Mixtures:
    """Grown from one Gaussian by splitting, with a few steps of EM at each size."""
    spread = features.var(axis=0) + np.float32(1e-6)
    counts = np.array([len(features)])
    mixture = Mixtures(np.array([0, 1]), np.ones(1, np.float32), features.mean(axis=0)[None], spread[None])
    for _ in range(gaussians.bit_length() - 1):
        mixture = split(mixture, counts, gaussians)
        sample = features[:: max(1, len(features) // (_ROWS_A_GAUSSIAN * len(mixture.weights)))]
        for _ in range(_EM_STEPS):
            counts, sums = statistics(mixture, sample)
            (means, variances) = moments(counts, sums)
            weights = (counts + 1) / (counts + 1).sum()
            mixture = Mixtures(mixture.first, weights, means, np.maximum(variances, spread / 100))
    return mixture


def _principal_components(scatter: np.ndarray, count: int) -> np.ndarray:
    """Randomised PCA: an orthonormal basis for about the `count` directions of most variance."""
    from sklearn.utils.extmath import randomized_range_finder

    return randomized_range_finder(scatter, size=count, n_iter=1, power_iteration_normalizer="QR", random_state=0)


def discriminants(vectors: np.ndarray, voices: np.ndarray, sessions: np.ndarray) -> np.ndarray:
    """Linear discriminant analysis, best direction first. Each is shrunk by how little of it is between voices.

    Most of a voice's clips share a session, and most real trials do not, so the changes between sessions count extra.
    Session -1 is left out of those.
    """
    means = _class_means(vectors, voices)
    known = sessions >= 0
    moves = _class_means(vectors[known], sessions[known]) - _class_means(vectors[known], voices[known])
    within = np.cov((vectors - means).T) + _SESSION_WEIGHT * np.cov(moves.T)
    within += (_RIDGE * np.trace(within) / len(within) + 1e-9) * np.eye(len(within))
    ratios, directions = scipy.linalg.eigh(np.cov(means.T), within)
    ratios = ratios.clip(0)
    return (directions * (ratios / (1 + ratios)) ** 0.25)[:, ::-1].astype(np.float32)


def _class_means(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each vector, the mean of those with its label."""
    _, label, counts = np.unique(labels, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(vectors[np.argsort(label)], offsets(counts)[:-1])
    return (sums / counts[:, None])[label]
