"""`asr.adapt`: speaker adaptation that is saved in the model, by fMLLR and then MAP.

MAP mean = (PRIOR_FRAMES * old mean + sum of gamma * x) / (PRIOR_FRAMES + sum of gamma)
"""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr._support.parallel import one_blas_thread
from asr.acoustic.forward_backward import forward_backward
from asr.acoustic.g2p import with_guesses
from asr.acoustic.gmm.fmllr import apply_transform, fit_transform
from asr.acoustic.gmm.mixtures import with_squares
from asr.acoustic.gmm.model import AcousticModel, Adaptive
from asr.acoustic.gmm.scorer import GmmScorer, GmmScores
from asr.acoustic.gmm.statistics import GaussianStatistics
from asr.acoustic.graphs import expand, transcript_graph
from asr.acoustic.hybrid.scorer import HybridScorer
from asr.acoustic.posteriors import Posteriors
from asr.acoustic.scorer import Scores
from asr.acoustic.viterbi import viterbi
from asr.activity.detection import Detection
from asr.activity.gate import speech_pieces
from asr.activity.smoothing import Smoothing
from asr.corpus import Corpus, Utterance, read_corpus, read_inputs
from asr.corpus.clips import AudioLimit
from asr.corpus.given import sample_blocks
from asr.decoding.decoder import Decoder
from asr.decoding.job import Prior
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.recordings import Recording
from asr.model import Model
from asr.search.settings import SearchSettings
from asr.training.neural.adapting import adapt_network
from asr.training.neural.augmentation import warp
from asr.training.neural.examples import FINE_BANDS, Aligned, examples_of
from lm.errors import InputError
from lm.files import PathLike
from lm.text import words

log = logging.getLogger(__name__)

PRIOR_FRAMES = 20.0  # what an old mean counts for, beside the new frames
LEAST_SECONDS = 5
LIMIT = AudioLimit(3, "to adapt to; give less, or use `asr train`")
_FIRST_BEAM = 11.0  # wider than decoding's, since the result is for good


def adapt(speech: PathLike | Corpus | Iterable[Utterance], model: Model | PathLike | None = None) -> Model:
    """Fit a model to some minutes of speech: a corpus, or audio alone, which is first transcribed.

    The voice's fMLLR transform goes into the front end, and then each mean moves towards the frames that it has
    seen (MAP). A network trains on for a little, which needs no PyTorch. Utterances that cannot be used are logged,
    and added to the `problems` of a Corpus.
    """
    model = Model.load(model)
    if model.ctc:
        raise InputError("adapting needs a GMM; give a model that was trained without --ctc")
    if (adaptive := model.acoustic.adaptive) is None:
        raise InputError("the model is from before adaptive training; adapt the finished one")
    if isinstance(speech, str | os.PathLike):
        speech = read_speech([speech])
    corpus = speech if isinstance(speech, Corpus) else Corpus(list(speech))
    LIMIT.check_headers(corpus.utterances)
    features, posteriors, aligned = _gather(model, corpus)
    for problem in corpus.problems:
        log.error("%s", problem)
    if posteriors.weight.sum() < LEAST_SECONDS * FRAMES_PER_SECOND:
        raise InputError(f"there is under {LEAST_SECONDS} s of usable speech to adapt to; give a few minutes")
    log.info("Adapting to %.1f minutes of speech", posteriors.weight.sum() / FRAMES_PER_SECOND / 60)
    front_end = model.front_end
    mixtures = adaptive.hmms.mixtures
    transform = fit_transform(adaptive.prior, mixtures, features, posteriors, rounds=4)
    counts, sums = GaussianStatistics.gather(mixtures, with_squares(apply_transform(transform, features)), posteriors)
    means = (PRIOR_FRAMES * mixtures.means + sums[:, : features.shape[1]]) / (PRIOR_FRAMES + counts[:, None])
    # The projection has no offset, so the means take the transform's instead.
    mixtures = dataclasses.replace(mixtures, means=(means - transform[:, -1]).astype(np.float32))
    front_end = dataclasses.replace(front_end, projection=front_end.projection @ transform[:, :-1].T)
    hmms = dataclasses.replace(adaptive.hmms, mixtures=mixtures)
    acoustic = AcousticModel(front_end, hmms, Adaptive(hmms, adaptive.prior))
    hybrid = model.hybrid
    if hybrid and aligned:
        with one_blas_thread():
            hybrid = adapt_network(hybrid, examples_of(aligned, hybrid.tying), model.sample_rate)
    return dataclasses.replace(model, acoustic=acoustic, hybrid=hybrid)


def read_speech(inputs: Sequence[PathLike]) -> Corpus:
    """Audio files, folders and manifests, with their transcripts where they have them."""
    speech = Corpus()
    for given in inputs:
        corpus = read_inputs([given])
        if Path(given).is_dir():
            with contextlib.suppress(InputError):
                corpus = transcribed if (transcribed := read_corpus(given)).utterances else corpus
        speech.utterances += corpus.utterances
        speech.problems += corpus.problems
    return speech


class _Supervised(NamedTuple):
    features: np.ndarray
    posteriors: Posteriors  # of the speech frames
    aligned: list[Aligned]  # for a network


def _gather(model: Model, corpus: Corpus) -> _Supervised:
    """All the speech, end to end."""
    spoken = (word for utterance in corpus.utterances for word in words(utterance.text or ""))
    vocabulary = with_guesses(model.vocabulary, spoken, model.letter_to_sound, n=3)
    supervisor = _Supervisor(dataclasses.replace(model, vocabulary=vocabulary))
    features = [np.zeros((0, model.front_end.projection.shape[1]), np.float32)]
    aligned = []
    parts = [Posteriors(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))]
    frames = 0
    for utterance in corpus.utterances:
        try:
            for supervised in supervisor.supervise(utterance):
                features.append(supervised.features)
                parts.append(supervised.posteriors._replace(frame=supervised.posteriors.frame + np.int32(frames)))
                aligned += supervised.aligned
                frames += len(supervised.features)
        except InputError as error:
            corpus.problems.append(f"{utterance.origin}: " + str(error).removeprefix(f"{utterance.origin}: "))
        LIMIT.check(frames / FRAMES_PER_SECOND)
    return _Supervised(np.concatenate(features), Posteriors(*map(np.concatenate, zip(*parts, strict=True))), aligned)


class _Supervisor:
    """Aligns speech with its text or, where it has none, with what the better scorer makes of it."""

    def __init__(self, model: Model) -> None:
        usual = SearchSettings(first_beam=_FIRST_BEAM)
        self._model = model
        self._gmm = GmmScorer(model.acoustic, usual.gaussian_beam)
        self._hybrid = HybridScorer(model.hybrid) if model.hybrid and not model.prefers_gmm else None
        self._decoder = Decoder(
            Prior.of(model.lm, model.vocabulary), model.settings("accurate") if self._hybrid else usual
        )

    def supervise(self, utterance: Utterance) -> Iterator[_Supervised]:
        pieces = self._pieces(utterance)
        voice = self._gmm.score(pieces)
        if utterance.text:
            if not pieces:
                raise InputError("is empty or silent; check the file")
            if not (supervised := self._align(pieces, voice, words(utterance.text))):
                raise InputError("could not be aligned; check its text")
            yield supervised
            return
        for piece, scores in zip(pieces, voice, strict=True):
            if not self._model.hybrid:  # The GMM can learn from a lattice, where a network needs one transcript.
                alignment = self._decoder.first_pass([scores.rough()])
                yield _Supervised(
                    scores.features, alignment.speech_posteriors(self._model.acoustic.final_hmms.tying), []
                )
            elif supervised := self._align([piece], [scores], self._recognise(piece, scores)):
                yield supervised

    def _pieces(self, utterance: Utterance) -> list[Recording]:
        """As decoding will hear it, except that a text needs all of its audio."""
        front_end = self._model.front_end
        detector = self._model.detector()
        detection = Detection(detector, front_end.stream(FINE_BANDS if self._model.hybrid else 0))
        signal = detection.scan(sample_blocks(utterance, front_end.sample_rate))
        return [
            Recording(front_end, speech.energies, speech.start, speech.start + speech.frames / FRAMES_PER_SECOND)
            for speech in speech_pieces(signal, Smoothing(0, 0) if utterance.text else detector.for_decoding)
            if speech.energies.any()
        ]

    def _recognise(self, piece: Recording, scores: Scores) -> list[str]:
        if self._hybrid:
            bands = piece.energies[:, -FINE_BANDS:] @ warp(self._model.sample_rate)
            (scores,) = self._hybrid.score([piece._replace(energies=bands)])
        return [self._model.vocabulary.words[word] for word, _, _ in self._decoder.best_words(scores)]

    def _align(self, pieces: list[Recording], voice: list[GmmScores], said: list[str]) -> _Supervised | None:
        """The pieces are taken as one utterance."""
        vocabulary = self._model.vocabulary
        features = np.concatenate([scores.features for scores in voice])
        emissions = self._gmm.scores(features).emissions()
        graph = expand(transcript_graph([said], vocabulary), vocabulary)
        alignment, (log_likelihood,) = forward_backward(graph, emissions)
        if log_likelihood == -np.inf:
            return None
        aligned = []
        if self._model.hybrid and len((path := viterbi(graph, emissions)[0]).frame):
            aligned.append(Aligned.of(np.concatenate([piece.energies for piece in pieces]), path))
        return _Supervised(features, alignment.speech_posteriors(self._model.acoustic.final_hmms.tying), aligned)
