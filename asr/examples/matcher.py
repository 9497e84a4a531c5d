"""What search by example adds to the English model, and its view of recordings and examples."""

import functools
from dataclasses import dataclass

import numpy as np

from asr._support.storage import read_record
from asr.acoustic.hybrid.dense import Dense
from asr.acoustic.hybrid.network import BANDS
from asr.corpus.given import Audio
from asr.examples.classifier import Classifier
from asr.examples.features import example_layer, projected, recording_layer
from asr.features.recordings import Recording
from asr.model import BUNDLED, Model

MATCHER_FILE = BUNDLED / "matcher.npz"


@dataclass(frozen=True)
class Matcher:
    projection: Dense  # of the network's last hidden layer
    classifier: Classifier


class Ear:
    """Turns speech into rows of unit length. A matcher suits only the network that it was trained with."""

    def __init__(self) -> None:
        model = Model.load()
        assert model.hybrid
        self.matcher = read_record(Matcher, MATCHER_FILE)
        self._front_end = model.front_end
        self._network = model.hybrid.network

    def read(self, audio: Audio, sample_rate: int | None, channel: int | None = None) -> Recording:
        return Recording.read(audio, self._front_end, sample_rate, channel, finer=BANDS)

    def of_recording(self, recording: Recording) -> np.ndarray:
        projection = self.matcher.projection
        layers = recording_layer(self._network, recording) if recording.frames else []
        nothing = np.zeros((0, len(projection.bias)), np.float32)
        return np.concatenate([nothing, *(projected(hidden, projection) for hidden in layers)])

    def of_example(self, clip: Recording, name: str) -> np.ndarray:
        return projected(example_layer(self._network, clip, name), self.matcher.projection)


@functools.cache
def english_ear() -> Ear:
    return Ear()
