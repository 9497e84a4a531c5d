"""`asr.diarize`: who spoke when.

The speech is taken a few minutes at a time, so that the cost grows only with its length. Each section is clustered and
resegmented alone, and then all the sections' clusters are linked into speakers.
"""

import itertools
import logging

import numpy as np

from asr._support.parallel import one_blas_thread
from asr.acoustic.gmm.mixtures import with_squares
from asr.activity.detectors import Detector
from asr.activity.segments import Segment, segments_of
from asr.corpus.given import Audio, start_of
from asr.corpus.rttm import Turn
from asr.features.framing import FRAMES_PER_SECOND
from asr.speakers.clustering import spectral_clusters
from asr.speakers.embedding import Embedder, offsets_of, shares, supervectors, unit
from asr.speakers.features import ROWS_PER_SECOND, STRIDE, Speech, is_narrow, read_speech
from asr.speakers.linking import link
from asr.speakers.model import SpeakerModel
from asr.speakers.resegmentation import resegment
from lm.errors import InputError
from lm.files import PathLike

log = logging.getLogger(__name__)

_BLOCK = 12  # the most rows in a block, the unit that gets a speaker
_HOP = 3  # blocks between windows; a window is two hops
_SECTION = 1000  # blocks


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
    edges = _block_edges(speech.frames)
    before = speech.frames[edges[1:-1] - 1] + STRIDE
    after = speech.frames[edges[1:-1]]
    pauses = _pauses(speech, edges)
    voices = list[tuple[np.ndarray, float]]()
    clusters = []
    for blocks in np.array_split(np.arange(len(edges) - 1), 1 + len(edges) // _SECTION):
        own = edges[blocks[0] : blocks[-1] + 2]
        rows = speech.rows[own[0] : own[-1]]
        sizes = np.diff(own)
        labels = _cluster(rows, sizes, pauses[blocks], model, speakers or 1)
        clusters.append(len(voices) + labels)
        for label in range(labels.max() + 1):
            said = rows[np.repeat(labels == label, sizes)]
            voices.append((model.extractor.embed(said), len(said) / ROWS_PER_SECOND))
    speaker = link(voices, model, speakers, is_narrow(speech.rows))[np.concatenate(clusters)]
    changes = np.flatnonzero(np.diff(speaker))
    times = (before + after)[changes] / 2 / FRAMES_PER_SECOND
    return _cut(segments, times, speaker[[0, *(changes + 1)]].tolist())


def _block_edges(frames: np.ndarray) -> np.ndarray:
    """The row at which each block starts, and the end. No block spans a gap in the speech."""
    runs = [0, *(np.flatnonzero(np.diff(frames) > STRIDE) + 1), len(frames)]
    starts = (np.linspace(a, b, -((a - b) // _BLOCK), endpoint=False) for a, b in itertools.pairwise(runs))
    return np.concatenate([*starts, [len(frames)]]).astype(int)


def _pauses(speech: Speech, edges: np.ndarray) -> np.ndarray:
    """For each block, the seconds without speech between the middle of the one before and its own."""
    middles = speech.frames[(edges[:-1] + edges[1:]) // 2]
    return np.diff(np.cumsum(speech.probabilities < 0.5)[middles], prepend=0) / FRAMES_PER_SECOND


def _cluster(rows: np.ndarray, sizes: np.ndarray, pauses: np.ndarray, model: SpeakerModel, least: int) -> np.ndarray:
    """A label for each block. Within a recording the microphone is a clue, so the views that keep it are used."""
    views = [_embeddings(each, rows, sizes) for each in (model.extractor.mel, model.extractor.linear)]
    blocks, windows = (unit(np.hstack(own)) for own in zip(*views, strict=True))
    nearest_window = (np.arange(len(sizes)) - _HOP // 2) // _HOP
    first = spectral_clusters(windows, least).take(nearest_window, mode="clip")
    labels = resegment(blocks, first, pauses)
    return labels if labels.max() + 1 >= least else np.unique(first, return_inverse=True)[1]


def _embeddings(embedder: Embedder, rows: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each block and of each window. A window's statistics are the sums of its blocks'."""
    features = embedder.view.features(rows)
    filled = np.arange(_BLOCK) < sizes[:, None]
    weights, padded = (np.zeros((*filled.shape, size), np.float32) for size in embedder.background.means.shape)
    weights[filled] = shares(embedder.background, with_squares(features))
    padded[filled] = features
    counts = weights.sum(axis=1)
    offsets = offsets_of(embedder.background, counts, weights.transpose(0, 2, 1) @ padded)

    def windowed(values: np.ndarray) -> np.ndarray:
        hops = np.array([values[first : first + _HOP].sum(axis=0) for first in range(0, len(values), _HOP)])
        return hops[:-1] + hops[1:] if len(hops) > 1 else hops

    windows = supervectors(windowed(counts), windowed(offsets))
    return embedder.project(supervectors(counts, offsets)), embedder.project(windows)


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
