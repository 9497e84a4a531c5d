"""`asr tune`: the smoothing that suits a user's recordings, found by differential evolution."""

import dataclasses
import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.optimize import differential_evolution

from asr.activity.detectors import Detector
from asr.activity.segments import speech_probabilities
from asr.activity.smoothing import Smoother, Smoothing, speech_frames
from asr.corpus import Utterance
from asr.corpus.clips import AudioLimit
from asr.corpus.rttm import Turn, read_rttm
from asr.features.framing import FRAMES_PER_SECOND
from asr.model import Model
from asr.recognizer import Recognizer
from asr.results import Transcript
from lm.errors import InputError
from lm.text import words

log = logging.getLogger(__name__)

LIMIT = AudioLimit(3, "to tune on; give less, since half an hour is plenty")
_BOUNDS = (0.05, 0.999), (0.01, 0.95), (0.05, 1.5), (0.0, 0.6), (0.0, 0.6)  # of Smoothing's fields
_MARGIN = 15  # frames: a word any nearer to the edge of its stretch is taken to be misheard
_CUT_COST = 0.3  # errors, for a cut between words with under half a second between them


class Tuned(NamedTuple):
    """Error rates are in per cent, on the recordings that were tuned on."""

    detector: Detector
    before: float
    after: float


def tune_for_frames(utterances: Sequence[Utterance], detector: Detector, miss_weight: float = 1.0) -> Tuned:
    """Tune `asr segment`. Each recording has an RTTM file of the same name, and a miss counts `miss_weight` times."""
    turns = [read_rttm(each.audio.with_suffix(".rttm")) for each in utterances]
    probabilities = _probabilities(utterances, detector)
    truths = [
        spoken_frames(own, len(p), each.start or 0)
        for own, p, each in zip(turns, probabilities, utterances, strict=True)
    ]
    truth = np.concatenate(truths)
    weights = np.where(truth, miss_weight, 1.0)

    def error(smoothing: Smoothing) -> float:
        return 100 * np.average(
            np.concatenate([speech_frames(p, smoothing) for p in probabilities]) != truth, weights=weights
        )

    best = _minimise(error, detector.for_segments)
    return Tuned(dataclasses.replace(detector, for_segments=best), error(detector.for_segments), error(best))


def tune_for_wer(utterances: Sequence[Utterance], detector: Detector, model: Model, jobs: int | None = None) -> Tuned:
    """Tune `asr decode` on recordings with their texts.

    Decoding for each of hundreds of settings would take days. So all the audio is decoded once, and a setting is
    judged by the words that it lets through. The best is then decoded in earnest, and kept if it beats the old one.
    """
    probabilities = _probabilities(utterances, detector)
    references = [words(each.text or "") for each in utterances]
    total = max(1, sum(map(len, references)))

    def decode(smoothing: Smoothing) -> list[Transcript]:
        recognizer = Recognizer(model, detector=dataclasses.replace(detector, for_decoding=smoothing))
        return [or_raise(result) for result in recognizer.transcribe_all(utterances, jobs=jobs)]

    def error(smoothing: Smoothing) -> float:
        heard = (transcript.text.split() for transcript in decode(smoothing))
        return 100 * sum(map(Levenshtein.distance, references, heard)) / total

    log.info("Decoding all of the audio")
    everything = [
        (
            np.array([word.word for word in heard.words], object),
            np.array([(word.start, word.end) for word in heard.words]).reshape(-1, 2) - (each.start or 0),
        )
        for each, heard in zip(utterances, decode(Smoothing(0, 0)), strict=True)
    ]

    def estimate(smoothing: Smoothing) -> float:
        rows = zip(references, everything, probabilities, strict=True)
        return sum(_estimated_errors(said, *heard, p, smoothing) for said, heard, p in rows)

    best = _minimise(estimate, detector.for_decoding)
    log.info("Decoding with the old settings and with the new")
    old = detector.for_decoding
    # The estimate is least sure of what padding and cuts do to the words, so the old ones get another chance.
    blends = (
        dataclasses.replace(best, padding=old.padding),
        dataclasses.replace(old, onset=best.onset, offset=best.offset),
    )
    errors = {smoothing: error(smoothing) for smoothing in dict.fromkeys([old, best, *blends])}
    best = min(errors, key=errors.__getitem__)
    return Tuned(dataclasses.replace(detector, for_decoding=best), errors[old], errors[best])


def spoken_frames(turns: Sequence[Turn], frames: int, start: float = 0.0) -> np.ndarray:
    spoken = np.zeros(frames, bool)
    for turn in turns:
        spoken[slice(*(max(0, round((time - start) * FRAMES_PER_SECOND)) for time in (turn.start, turn.end)))] = True
    return spoken


def _estimated_errors(
    said: list[str], heard: np.ndarray, times: np.ndarray, probabilities: np.ndarray, smoothing: Smoothing
) -> float:
    frames = len(probabilities)
    spans = times * FRAMES_PER_SECOND
    firsts, ends = np.array([*Smoother(smoothing).push(probabilities, last=True), (np.inf, np.inf)]).T
    middles = spans.mean(axis=1)
    stretch = np.searchsorted(ends, middles)
    passed = firsts[stretch] <= middles
    whole = (firsts[stretch] <= np.maximum(spans[:, 0] - _MARGIN, 0)) & (
        ends[stretch] >= np.minimum(spans[:, 1] + _MARGIN, frames)
    )
    cuts = (np.diff(stretch[passed]) > 0) & (times[passed, 0][1:] - times[passed, 1][:-1] < 0.5)
    return Levenshtein.distance(said, np.where(whole, heard, "")[passed].tolist()) + _CUT_COST * int(cuts.sum())


def _probabilities(utterances: Sequence[Utterance], detector: Detector) -> list[np.ndarray]:
    LIMIT.check_headers(utterances)
    found = []
    frames = 0
    for utterance in utterances:
        found.append(speech_probabilities(utterance, detector=detector))
        frames += len(found[-1])
        LIMIT.check(frames / FRAMES_PER_SECOND)
    if not frames:
        raise InputError("there is no audio to tune on; give some recordings")
    return found


def _minimise(cost: Callable[[Smoothing], float], start: Smoothing) -> Smoothing:
    def settings(values: np.ndarray) -> Smoothing:
        onset, offset, *seconds = values.tolist()
        return Smoothing(round(onset, 3), round(min(offset, onset), 3), *(round(each, 2) for each in seconds))

    log.info("Trying about 1,000 settings")
    found = differential_evolution(
        lambda x: cost(settings(x)), _BOUNDS, maxiter=25, popsize=8, tol=0, polish=False, seed=0
    )
    return min(start, settings(found.x), key=cost)


def or_raise(result: Transcript | InputError) -> Transcript:
    if isinstance(result, InputError):
        raise result
    return result
