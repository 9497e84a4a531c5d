"""Training a speaker model: background mixtures, projections, a cohort, and the calibration of scores."""

import dataclasses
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
from asr.speakers.embedding import Embedder, Extractor, View, joined, statistics, supervector_of, unit
from asr.speakers.examples import Example, few_clips, make_examples
from asr.speakers.features import LINEAR, MEL, ROWS_PER_SECOND, is_narrow
from asr.speakers.model import SpeakerModel, Voice, evidence, voice_of
from asr.speakers.nuisances import find_nuisances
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
_COHORT = 1200
_FALSE_ACCEPTS = 0.05  # on held-out speakers, at the default threshold
_FOLDS = 4
_MOST_HELD_OUT = 800
_ENOUGH_PAIRS = 200


class _Embedded(NamedTuple):
    """The embedder that all the examples give, and their embeddings under it and under each fold's."""

    embedder: Embedder
    by_all: np.ndarray
    by_fold: list[np.ndarray]


class _Pairs(NamedTuple):
    evidence: np.ndarray
    same: np.ndarray
    one_session: np.ndarray


def train_speakers(
    corpus: PathLike | Corpus | Iterable[Utterance],
    *,
    noise: PathLike | Corpus | Iterable[Utterance] = (),
    jobs: int | None = None,
) -> SpeakerModel:
    """Train a speaker model on a manifest, a Kaldi data folder or utterances, of at least 8 speakers. It needs no text.

    `noise` is a folder, manifest or list of utterances with noise and music, which is mixed into some of the speech.
    The work is done on `jobs` cores, by default all.
    """
    utterances = utterances_in(corpus)
    noises = utterances_in(noise)
    with open_workers(jobs) as workers:
        log.info("Reading and varying the speech")
        model = fit(make_examples(utterances, noises, workers), workers)
        log.info("Finding the marks that codecs leave")
        clips = few_clips(utterances)
        return dataclasses.replace(model, nuisances=find_nuisances(model.extractor, clips, workers)) if clips else model


def fit(examples: Sequence[Example], workers: Workers) -> SpeakerModel:
    """Scores are calibrated by cross-validation, since those of voices that the projections know would flatter."""
    names, speaker = np.unique([each.speaker for each in examples], return_inverse=True)
    unchanged_speed = np.array([each.speed == 1 for each in examples], bool)
    plain = unchanged_speed & ~np.array([each.degraded for each in examples], bool)
    if (usable := int((np.bincount(speaker[unchanged_speed]) > 1).sum())) < LEAST_SPEAKERS:
        raise InputError(
            f"only {usable} speakers have several clips of speech; give at least {LEAST_SPEAKERS}, and if possible 100"
        )
    log.info("Fitting to %d clips of %d speakers", len(examples), len(names))
    rng = np.random.default_rng(0)
    fold = rng.permutation(len(names))[speaker] % _FOLDS
    shuffled = rng.permutation(len(examples))
    views = list(workers.map(lambda view: _embedded(view, examples, fold), VIEWS))
    narrow = np.array([is_narrow(each.rows) for each in examples])
    log.info("%d clips are of telephone bandwidth", narrow.sum())
    wide_trials = list[_Pairs]()
    narrow_trials = list[_Pairs]()
    for number in range(_FOLDS):
        embeddings = joined([view.by_fold[number] for view in views])
        held_out = fold[shuffled] == number
        cohort = embeddings[shuffled[~held_out][:_COHORT]]
        for kind, trials in (plain, wide_trials), (narrow, narrow_trials):
            if len(tested := shuffled[held_out & kind[shuffled]][:_MOST_HELD_OUT]) > 1:
                trials.append(_pairs([examples[i] for i in tested], embeddings[tested], cohort))
    weights, threshold = _calibrate(wide_trials)
    enough = sum(pairs.same.sum() for pairs in narrow_trials) >= _ENOUGH_PAIRS
    narrow_weights, narrow_threshold = _calibrate(narrow_trials) if enough else (weights, threshold)
    # One threshold serves both, so the constant makes up any difference.
    calibration = np.concatenate([weights, narrow_weights - [0, 0, 0, narrow_threshold - threshold]], dtype=np.float32)
    cohort = joined([view.by_all[shuffled[:_COHORT]] for view in views])
    return SpeakerModel(Extractor(*(view.embedder for view in views)), cohort, calibration, threshold)


def _embedded(view: View, examples: Sequence[Example], fold: np.ndarray) -> _Embedded:
    gaussians = GAUSSIANS * (1 + view.centred)
    step = max(1, sum(len(each.rows) for each in examples) // (_ROWS_A_GAUSSIAN * gaussians))
    background = train_background(np.vstack([view.features(each.rows)[::step].copy() for each in examples]), gaussians)
    vectors = np.array([supervector_of(background, view.features(each.rows)) for each in examples])
    vectors -= (mean := vectors.mean(axis=0))
    voices = np.unique([f"{each.speed} {each.speaker}" for each in examples], return_inverse=True)[1]
    sessions = np.unique([f"{each.speed} {each.speaker}\n{each.session}" for each in examples], return_inverse=True)[1]
    sessions[[each.degraded for each in examples]] = -1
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


def _pairs(examples: Sequence[Example], embeddings: np.ndarray, cohort: np.ndarray) -> _Pairs:
    """Every pair that was played at one speed."""
    seconds = (len(each.rows) / ROWS_PER_SECOND for each in examples)
    numbers = np.array([voice_of(*own, False, cohort)[1:] for own in zip(embeddings, seconds, strict=True)])
    speeds = np.array([each.speed for each in examples])
    one, other = np.nonzero(np.triu(speeds[:, None] == speeds, 1))
    voices = (Voice(np.zeros(0), *numbers[side].T) for side in (one, other))
    speaker, session = (
        np.unique([getattr(each, name) for each in examples], return_inverse=True)[1] for name in ("speaker", "session")
    )
    found = evidence((embeddings @ embeddings.T)[one, other], *voices)
    return _Pairs(found[:, :4], speaker[one] == speaker[other], session[one] == session[other])


def _calibrate(trials: Sequence[_Pairs]) -> tuple[np.ndarray, float]:
    """Weights and a threshold. Both kinds of pair count equally, so that a score is a log likelihood ratio."""
    from sklearn.linear_model import LogisticRegression

    found, same, one_session = map(np.concatenate, zip(*trials, strict=True))
    if (same & ~one_session).sum() >= _ENOUGH_PAIRS:
        found = found[~(same & one_session)]
        same = same[~(same & one_session)]
    else:
        log.warning("Few speakers have two sessions, so the threshold will be too strict for clips from another day.")
    if same.all() or not same.any():
        raise InputError("too few speakers have speech to set a threshold on; give more")
    weights = LogisticRegression(class_weight="balanced", fit_intercept=False, max_iter=500).fit(found, same).coef_[0]
    scores = found @ weights
    threshold = max(0.0, float(np.quantile(scores[~same], 1 - _FALSE_ACCEPTS)))
    accepted = scores >= threshold
    log.info(
        "The threshold is %.2f. On held-out speakers it gives %.1f%% false accepts and %.1f%% false rejects",
        threshold,
        100 * accepted[~same].mean(),
        100 * (1 - accepted[same].mean()),
    )
    return weights.astype(np.float32), threshold
