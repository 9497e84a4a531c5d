"""`asr.segment`: when there is speech in a recording, by voice activity detection (VAD)."""

import contextlib
import dataclasses
from dataclasses import dataclass

import numpy as np

from asr._support.parallel import one_blas_thread
from asr.activity.detection import Detection
from asr.activity.detectors import RATE, Detector
from asr.activity.smoothing import Smoother, Smoothing
from asr.corpus.given import Audio, sample_blocks, start_of
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.front_end import BANDS
from asr.features.mfcc import mel_analyser
from lm.files import PathLike


@dataclass(frozen=True)
class Segment:
    """A stretch of speech, from `start` to `end` seconds on the original audio."""

    start: float
    end: float


def speech_probabilities(
    audio: Audio,
    sample_rate: int | None = None,
    *,
    channel: int | None = None,
    detector: Detector | PathLike | None = None,
) -> np.ndarray:
    """The probability that each hundredth of a second is speech. The arguments are as for `segment`."""
    detection = Detection(Detector.load(detector), mel_analyser(RATE, BANDS))
    with one_blas_thread(), contextlib.closing(sample_blocks(audio, RATE, sample_rate, channel)) as blocks:
        return np.concatenate([frames.probabilities for frames in detection.scan(blocks)])


def segment(
    audio: Audio,
    sample_rate: int | None = None,
    *,
    channel: int | None = None,
    detector: Detector | PathLike | None = None,
    **smoothing: float,
) -> list[Segment]:
    """The speech in a file, or in an array with its `sample_rate`.

    Channels are mixed unless a `channel` (from 1) is chosen. For `detector` see `Detector.load`. Its `smoothing` may be
    changed: speech starts at the probability `onset` and stops below `offset`; then pauses under `least_pause` seconds
    are filled, speech under `least_speech` is dropped, and the rest is widened by `padding`.
    """
    detector = Detector.load(detector)
    settings = dataclasses.replace(detector.for_segments, **smoothing)
    probabilities = speech_probabilities(audio, sample_rate, channel=channel, detector=detector)
    return segments_of(probabilities, settings, start_of(audio))


def segments_of(probabilities: np.ndarray, smoothing: Smoothing, start: float = 0.0) -> list[Segment]:
    """Stretches that padding has made touch are one segment."""
    edges = np.array(Smoother(smoothing).push(probabilities, last=True), int).ravel()
    frames, counts = np.unique(edges, return_counts=True)
    times = (start + frames[counts == 1] / FRAMES_PER_SECOND).round(3)
    return [Segment(*pair) for pair in times.reshape(-1, 2).tolist()]
