"""`asr.adapt`: a model fitted, for good, to one person or one room."""

import contextlib
import dataclasses
import functools
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.acoustic.fmllr import apply_transform, fit_transform
from asr.acoustic.forward_backward import Posteriors, forward_backward
from asr.acoustic.gmm_scorer import GmmScorer
from asr.acoustic.graphs import expand, transcript_graph
from asr.acoustic.hybrid import HybridScorer
from asr.acoustic.mixtures import with_squares
from asr.acoustic.model import AcousticModel, Adaptive
from asr.acoustic.scorer import Scores
from asr.acoustic.statistics import GaussianStatistics
from asr.acoustic.vocabulary import SILENCE
from asr.activity.gate import Gate, pieces
from asr.activity.smoothing import Smoothing
from asr.corpus import Corpus, Utterance, read_corpus, read_inputs
from asr.corpus.given import scan_given
from asr.decoder import Decoder
from asr.features.front_end import subtract_means
from asr.features.mfcc import FRAMES_PER_SECOND
from asr.model import Model
from asr.parallel import one_blas_thread
from asr.search.network import build_network
from asr.search.settings import SearchSettings
from asr.training.neural.adapting import adapt_network
from asr.training.neural.augmentation import warp
from asr.training.neural.examples import FINE_BANDS, Aligned, examples_of
from asr.words import with_guesses
from lm.errors import InputError
from lm.files import PathLike
from lm.text import words

log = logging.getLogger(__name__)

PRIOR_FRAMES = 20.0  # what an old mean counts for, beside the new frames
LEAST_SECONDS, MOST_SECONDS = 5, 3 * 3600


def adapt(speech: PathLike | Corpus | Iterable[Utterance], model: Model | PathLike | None = None) -> Model:
    """Fit a model to some minutes of speech: a corpus, or audio alone, which is first transcribed.

    The voice's fMLLR transform goes into the front end, and then each mean moves towards the frames that it has
    seen (MAP). A network trains on for a little, which needs no PyTorch. Utterances that cannot be used are logged,
    and added to the `problems` of a Corpus.
    """
    model = Model.load(model)
    if (adaptive := model.acoustic.adaptive) is None:
        raise InputError("the model is from before adaptive training; adapt the finished one")
    if isinstance(speech, str | os.PathLike):
        speech = read_speech([speech])
    corpus = speech if isinstance(speech, Corpus) else Corpus(list(speech))
    features, posteriors, aligned = _gather(model, corpus)
    for problem in corpus.problems:
        log.error("%s", problem)
    if posteriors.weight.sum() < LEAST_SECONDS * FRAMES_PER_SECOND:
        raise InputError(f"there is under {LEAST_SECONDS} s of usable speech to adapt to; give a few minutes")
    log.info("Adapting to %.1f minutes of speech", posteriors.weight.sum() / FRAMES_PER_SECOND / 60)
    front_end, mixtures = model.front_end, adaptive.hmms.mixtures
    transform = fit_transform(adaptive.prior, mixtures, features, posteriors, rounds=4)
    counts, sums = GaussianStatistics.gather(mixtures, with_squares(apply_transform(transform, features)), posteriors)
    means = (PRIOR_FRAMES * mixtures.means + sums[:, : features.shape[1]]) / (PRIOR_FRAMES + counts[:, None])
    # The projection has no offset, so the means take the transform's instead.
    mixtures = dataclasses.replace(mixtures, means=(means - transform[:, -1]).astype(np.float32))
    front_end = dataclasses.replace(front_end, projection=front_end.projection @ transform[:, :-1].T)
    hmms = dataclasses.replace(adaptive.hmms, mixtures=mixtures)
    acoustic, hybrid = AcousticModel(front_end, hmms, Adaptive(hmms, adaptive.prior)), model.hybrid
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


class _Heard(NamedTuple):
    features: np.ndarray
    posteriors: Posteriors  # of the speech frames
    aligned: list[Aligned]  # for a network


def _gather(model: Model, corpus: Corpus) -> _Heard:
    """All the speech, end to end."""
    spoken = (word for utterance in corpus.utterances for word in words(utterance.text or ""))
    vocabulary = with_guesses(model.vocabulary, spoken, model.letter_to_sound, n=3)
    supervisor = _Supervisor(dataclasses.replace(model, vocabulary=vocabulary))
    features, aligned = [np.zeros((0, model.front_end.projection.shape[1]), np.float32)], []
    parts, frames = [Posteriors(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))], 0
    for utterance in corpus.utterances:
        try:
            for heard in supervisor.hear(utterance):
                features.append(heard.features)
                parts.append(heard.posteriors._replace(frame=heard.posteriors.frame + np.int32(frames)))
                aligned += heard.aligned
                frames += len(heard.features)
        except InputError as error:
            corpus.problems.append(f"{utterance.origin}: " + str(error).removeprefix(f"{utterance.origin}: "))
        if frames > MOST_SECONDS * FRAMES_PER_SECOND:
            raise InputError(f"there are over {MOST_SECONDS // 3600} hours to adapt to; give less, or use `asr train`")
    return _Heard(np.concatenate(features), Posteriors(*map(np.concatenate, zip(*parts, strict=True))), aligned)


class _Supervisor:
    """Aligns speech with its text or, where it has none, with what the better scorer makes of it."""

    def __init__(self, model: Model) -> None:
        self._model, usual = model, SearchSettings(first_beam=11.0)
        self._gmm = GmmScorer(model.acoustic, usual.gaussian_beam, usual.stride, usual.adapt, usual.lm_weight)
        self._hybrid = HybridScorer(model.hybrid) if model.hybrid and not model.prefers_gmm else None
        settings = model.settings("accurate") if self._hybrid else usual
        network = build_network(model.vocabulary, model.lm.words, settings.word_penalty)
        self._decoder = Decoder(model.vocabulary, network, model.lm.automaton, settings)

    def hear(self, utterance: Utterance) -> Iterator[_Heard]:
        model, front_end, detector = self._model, self._model.front_end, self._model.detector()
        # As decoding will hear it, except that a text needs all of its audio.
        smoothing = Smoothing(0, 0) if utterance.text else detector.for_decoding

        def scan(blocks: Iterable[np.ndarray]) -> list[np.ndarray]:
            speech = pieces(Gate(detector, smoothing, front_end, FINE_BANDS * bool(model.hybrid)).scan(blocks))
            return [piece.energies for piece in speech if piece.energies.any()]

        energies = scan_given(utterance, None, None, model.sample_rate, scan)
        voice = [front_end.features(rows) for rows in subtract_means([front_end.to_cepstra([x]) for x in energies])]
        if utterance.text:
            if not voice:
                raise InputError("is empty or silent; check the file")
            if not (heard := self._align(np.concatenate(energies), np.concatenate(voice), words(utterance.text))):
                raise InputError("could not be aligned; check its text")
            yield heard
        elif model.hybrid:
            texts = map(self._recognise, energies, voice)
            yield from filter(None, map(self._align, energies, voice, texts))
        else:
            for features in voice:
                alignment = self._gmm.guess_alignment([features], self._decoder.first_pass)
                yield _Heard(features, alignment.speech_posteriors(model.acoustic.final_hmms), [])

    def _recognise(self, energies: np.ndarray, features: np.ndarray) -> list[str]:
        if self._hybrid:
            bands = energies[:, -FINE_BANDS:] @ warp(self._model.sample_rate)
            topology, blocks = Scores(self._hybrid.topology, [self._hybrid.log_likelihoods(bands)])
        else:
            topology, blocks = self._gmm.scores(self._model.acoustic.hmms, features)
        segments, vocabulary = self._decoder.search(topology).decode(blocks).segments, self._model.vocabulary
        spoken = [segment.pronunciation for segment in segments if segment.pronunciation != SILENCE]
        return [vocabulary.words[word] for word in vocabulary.word[spoken]]

    def _align(self, energies: np.ndarray, features: np.ndarray, said: list[str]) -> _Heard | None:
        acoustic, vocabulary = self._model.acoustic, self._model.vocabulary
        graph, frames = expand(transcript_graph([said], vocabulary), vocabulary), with_squares(features)
        align = functools.partial(forward_backward, graph, acoustic.hmms, frames, np.array([0, len(frames)]))
        alignment, fit = align()
        if fit[0] == -np.inf:
            return None
        paths = [align(viterbi=True)[0]] if self._model.hybrid else []
        aligned = [Aligned.of(energies, path) for path in paths if len(path.frame)]
        return _Heard(features, alignment.speech_posteriors(acoustic.final_hmms), aligned)
