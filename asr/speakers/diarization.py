"""`asr.diarize`: who spoke when.

The speech is taken a few minutes at a time, so that the cost grows only with its length. Each section is clustered
alone, and then all the sections' clusters are joined and linked into speakers, as many as are asked for.
"""

import itertools
import logging

import numpy as np

from asr._support.parallel import one_blas_thread
from asr.activity.detectors import Detector
from asr.activity.segments import Segment, segments_of
from asr.corpus.given import Audio, start_of
from asr.corpus.rttm import Turn
from asr.features.framing import FRAMES_PER_SECOND
from asr.speakers.clustering import join, too_many_clusters
from asr.speakers.features import STRIDE, Speech, read_speech
from asr.speakers.linking import link
from asr.speakers.model import SpeakerModel
from asr.speakers.resegmentation import resegment
from asr.speakers.windows import Blocks, window_embeddings
from lm.errors import InputError
from lm.files import PathLike

log = logging.getLogger(__name__)

_SECTION = 1000  # blocks
_ROUNDS = 2  # of joining and resegmenting


def name_of(number: int) -> str:
    return f"speaker{number + 1}"


def diarize(
    audio: Audio,
    sample_rate: int | None = None,
    *,
    speakers: int | None = None,
    channel: int | None = None,
    model: SpeakerModel | PathLike | None = None,
    detector: Detector | PathLike | None = None,
) -> list[Turn]:
    """Who spoke when in a file, or in an array with its `sample_rate`. Speakers are numbered as they first speak.

    `speakers` is how many there are, if that is known. Channels are mixed unless a `channel` (from 1) is chosen.
    `model` is a SpeakerModel or its file; the default is the bundled one. For `detector` see `Detector.load`.
    """
    if speakers is not None and speakers < 1:
        raise InputError(f"there cannot be {speakers} speakers; give 1 or more, or leave it to be found")
    model = SpeakerModel.load(model)
    detector = Detector.load(detector)
    with one_blas_thread():
        speech = read_speech(audio, sample_rate, channel, detector)
        segments = segments_of(speech.probabilities, detector.for_segments)
        turns = turns_in(speech, segments, model, speakers)
    if speakers and (found := len({turn.speaker for turn in turns})) < speakers:
        log.warning("Only %d of the %d speakers could be told apart.", found, speakers)
    start = start_of(audio)
    return [Turn(round(start + turn.start, 3), round(start + turn.end, 3), turn.speaker) for turn in turns]


def turns_in(speech: Speech, segments: list[Segment], model: SpeakerModel, speakers: int | None) -> list[Turn]:
    """The segments, cut where the speaker changes."""
    if not len(speech.rows):
        return [Turn(each.start, each.end, name_of(0)) for each in segments]
    blocks = Blocks.of(speech)
    bounds = np.linspace(0, len(blocks.ties), 2 + len(blocks.ties) // _SECTION).astype(int)
    sections = [blocks.part(first, end) for first, end in itertools.pairwise(bounds)]
    embeddings = np.concatenate([window_embeddings(speech, each, model) for each in sections])
    least = speakers or 1
    clusters = clusters_of(embeddings, blocks.ties, bounds, least)
    speaker = link(speech, blocks.edges, clusters, model, speakers) if clusters.any() else clusters
    changes = np.flatnonzero(np.diff(speaker))
    rows = blocks.edges[1:-1][changes]
    times = (speech.frames[rows - 1] + STRIDE + speech.frames[rows]) / 2 / FRAMES_PER_SECOND
    return _cut(segments, times, speaker[[0, *(changes + 1)]].tolist())


def clusters_of(embeddings: np.ndarray, ties: np.ndarray, bounds: np.ndarray, least: int) -> np.ndarray:
    """A label for each block. The sections lie between the `bounds`."""
    labels = np.zeros(len(ties), int)
    for own in itertools.starmap(slice, itertools.pairwise(bounds)):
        found = resegment(embeddings[own], too_many_clusters(embeddings[own], least), ties[own], least)
        found = resegment(embeddings[own], join(embeddings[own], found, least), ties[own], least)
        labels[own] = found + labels[: own.start].max(initial=-1) + 1
    for _ in range(_ROUNDS):
        labels = resegment(embeddings, join(embeddings, labels, least), ties, least)
    return labels


def _cut(segments: list[Segment], changes: np.ndarray, speakers: list[int]) -> list[Turn]:
    """`speakers[i]` speaks until `changes[i]`. A change near the edge of a segment is taken to be at the edge."""
    turns = list[Turn]()
    names = dict[int, str]()
    for each in segments:
        first, end = np.searchsorted(changes, [each.start + 0.2, each.end - 0.2])
        for start, stop in itertools.pairwise([each.start, *changes[first:end].tolist(), each.end]):
            speaker = speakers[np.searchsorted(changes, (start + stop) / 2)]
            turns.append(Turn(start, stop, names.setdefault(speaker, name_of(len(names)))))
    return turns
