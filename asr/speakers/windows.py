"""Speech as short blocks, each with an embedding of the second or so around it."""

import itertools
from typing import NamedTuple

import numpy as np

from asr.acoustic.gmm.mixtures import with_squares
from asr.features.framing import FRAMES_PER_SECOND
from asr.speakers.embedding import Embedder, joined, offsets_of, shares, supervectors, unit
from asr.speakers.features import STRIDE, Speech
from asr.speakers.model import SpeakerModel
from asr.speakers.network import STEP, network_input

BLOCK = 12  # the most rows in a block, the unit that gets a speaker
REACH = 2  # blocks on each side that are in its window
_CLEAR_PAUSE = 0.3  # seconds
_SUPERVECTOR_WEIGHT = np.float32(0.3)  # beside the d-vector's 1


class Blocks(NamedTuple):
    edges: np.ndarray  # the row at which each starts, and the end. No block spans a gap in the speech.
    ties: np.ndarray  # to the block before: 1 with no pause between them, and near 0 after a clear one

    @classmethod
    def of(cls, speech: Speech) -> "Blocks":
        frames = speech.frames
        runs = [0, *(np.flatnonzero(np.diff(frames) > STRIDE) + 1), len(frames)]
        starts = (np.linspace(a, b, -((a - b) // BLOCK), endpoint=False) for a, b in itertools.pairwise(runs))
        edges = np.concatenate([*starts, [len(frames)]]).astype(int)
        middles = frames[(edges[:-1] + edges[1:]) // 2]
        pauses = np.diff(np.cumsum(speech.probabilities < 0.5)[middles], prepend=0) / FRAMES_PER_SECOND
        return cls(edges, np.exp(-pauses / _CLEAR_PAUSE, dtype=np.float32))

    def part(self, first: int, end: int) -> "Blocks":
        return Blocks(self.edges[first : end + 1], self.ties[first:end])


def window_embeddings(speech: Speech, blocks: Blocks, model: SpeakerModel) -> np.ndarray:
    """(blocks, dimensions), of unit length. Within a recording the microphone is a clue, so no view is centred."""
    first, end = blocks.edges[[0, -1]]
    network = model.network or SpeakerModel.load().network
    assert network
    inputs = network_input(np.exp(speech.log_energies[STRIDE * first : STRIDE * end], dtype=np.float32))
    sums = network.sums(inputs, (STRIDE * (blocks.edges - first) + 1) // STEP)
    dvectors = unit(network.dvectors(_windowed(sums, blocks.ties)))
    views = [_view(each, speech.rows[first:end], blocks) for each in (model.extractor.mel, model.extractor.linear)]
    return joined([dvectors, _SUPERVECTOR_WEIGHT * joined(views)])


def _view(embedder: Embedder, rows: np.ndarray, blocks: Blocks) -> np.ndarray:
    features = embedder.view.features(rows)
    filled = np.arange(BLOCK) < np.diff(blocks.edges)[:, None]
    weights, padded = (np.zeros((*filled.shape, size), np.float32) for size in embedder.background.means.shape)
    weights[filled] = shares(embedder.background, with_squares(features))
    padded[filled] = features
    counts = weights.sum(axis=1)
    offsets = offsets_of(embedder.background, counts, weights.transpose(0, 2, 1) @ padded)
    return embedder.project(supervectors(_windowed(counts, blocks.ties), _windowed(offsets, blocks.ties)))


def _windowed(sums: np.ndarray, ties: np.ndarray) -> np.ndarray:
    """Each block's sums with its neighbours', which count for less across a pause, where speakers mostly change."""
    total = sums.copy()
    weights = np.ones(len(ties), np.float32)
    for distance in range(1, min(REACH + 1, len(ties))):
        weights = weights[:-1] * ties[distance:]
        shaped = np.expand_dims(weights, tuple(range(1, sums.ndim)))
        total[distance:] += shaped * sums[:-distance]
        total[:-distance] += shaped * sums[distance:]
    return total
