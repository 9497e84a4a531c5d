"""Fitting a network to one voice or room: a short run of its own training, with small steps."""

import copy
import dataclasses
import logging

import numpy as np

from asr.acoustic.hybrid.diphones import LARGEST_SCORE
from asr.acoustic.hybrid.model import Hybrid
from asr.features.framing import FRAMES_PER_SECOND
from asr.training.neural.augmentation import Augmenter
from asr.training.neural.backpropagation import differentiate
from asr.training.neural.batches import CHUNK_FRAMES, Batches
from asr.training.neural.examples import Examples
from asr.training.neural.lfmmi import build_denominator, mmi_gradient

log = logging.getLogger(__name__)

_CHUNKS = 8
_EPOCHS = 10
_MOST_UPDATES = 400
_RATE = 0.0006  # Each update moves a matrix by this share of its norm.
_MOMENTUM = 0.8
_NOISES = 24


def adapt_network(hybrid: Hybrid, examples: Examples, sample_rate: int) -> Hybrid:
    """The speech keeps its own voice, but gets the training's rooms and noises, so that those are not forgotten."""
    network = copy.deepcopy(hybrid.network)
    graph, diphone = build_denominator(examples.labels, hybrid.phone_counts)
    augmenter = Augmenter(sample_rate, [], _NOISES)
    batches = Batches(examples, diphone, augmenter, _CHUNKS, usual=network.usual, new_voices=False)
    seconds = len(examples.log_energies) / FRAMES_PER_SECOND
    updates = min(1 + round(_EPOCHS * len(examples.log_energies) / (_CHUNKS * CHUNK_FRAMES)), _MOST_UPDATES)
    log.info("Adapting the network to %.1f minutes, in %d updates", seconds / 60, updates)
    momenta: dict[int, np.ndarray] = {}
    for number, batch in enumerate(map(batches, range(updates))):
        scores, backward = differentiate(network, batch.inputs)
        likelihoods = np.exp(scores.T.clip(-LARGEST_SCORE, LARGEST_SCORE), order="C")
        ascent = np.ascontiguousarray(mmi_gradient(graph, batch.numerators, likelihoods).of_scores.T)
        ascent[np.abs(ascent) < 1e-8] = 0  # Numbers near the least float are very slow.
        for i, (weights, gradient) in enumerate(backward(ascent)):
            momentum = momenta[i] = _MOMENTUM * momenta.get(i, 0) + gradient
            length = _RATE * min(1, 2 * (1 - number / updates)) * np.linalg.norm(weights)
            weights += momentum * np.float32(length / (np.linalg.norm(momentum) + 1e-12))
    return dataclasses.replace(hybrid, network=network)
