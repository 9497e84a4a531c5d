"""Features that hide the speaker: the last hidden layer of the English model's network, every 30 ms.

A sound of another language lands near the English ones that are most like it, in much the same place for any voice.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from asr.acoustic.hybrid.dense import Dense
from asr.acoustic.hybrid.network import BANDS, STEP, AcousticNetwork, ForwardPass
from asr.activity.endpoints import spoken_span
from asr.features.causal import RunningMean
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.pieces import cut_points
from asr.features.recordings import Recording

SECONDS_PER_ROW = STEP / FRAMES_PER_SECOND
_MARGIN = 2  # frames of silence kept around an example
_CONTEXT = 30  # frames around an example that the network hears too


def recording_layer(network: AcousticNetwork, recording: Recording) -> Iterator[np.ndarray]:
    """The hidden layer in blocks of (steps, channels). The recording must have the network's finer bands."""
    cuts = [cut + -cut % STEP for cut in cut_points(recording.energies)]
    for first, end in itertools.pairwise(cuts):
        yield ForwardPass(network).hidden(recording.energies[first:end, -BANDS:], last=True)


def example_layer(network: AcousticNetwork, clip: Recording, name: str) -> np.ndarray:
    """(steps, channels) for the one word or phrase of a clip. `name` is for messages."""
    span = spoken_span(clip.cepstra(), name, _MARGIN)
    energies = clip.energies[:, -BANDS:]
    mean = RunningMean(network.usual)
    mean.push(energies[span])  # Otherwise it would have no level to go by when the word begins.
    lead = min(span.start, _CONTEXT) // STEP
    heard = energies[span.start - STEP * lead : span.stop + _CONTEXT]
    steps = -(-(span.stop - span.start) // STEP)
    return ForwardPass(network, mean).hidden(heard, last=True)[lead : lead + steps]


def projected(hidden: np.ndarray, projection: Dense) -> np.ndarray:
    """(steps, dimensions) with rows of unit length, so that a dot product is a cosine."""
    rows = projection(hidden.astype(np.float32, copy=False))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
