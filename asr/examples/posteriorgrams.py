"""Features that hide the speaker: for each frame, how probable each state of each English phone is.

A sound of another language spreads over the English ones that are nearest to it, in much the same way for any voice.
"""

import functools
import itertools

import numpy as np

from asr.acoustic.tying import LEAF, STATES_PER_PHONE, Tying
from asr.acoustic.vocabulary import FILLERS
from asr.features.front_end import Cepstra
from asr.features.recordings import cut_points
from asr.model import Model

STRIDE = 2  # Every second frame is kept: features overlap so much that the others add little.
_TEMPERATURE = 2.0  # The Gaussians are too sure of themselves.
_FRAMES_PER_BLOCK = 256
_BABBLE_PHONES = 800
# The mean of one word is mostly the word and not the voice, so it leans on that of 80 utterances of train-clean-5.
_USUAL_MEAN = np.array([-38.1, -4.5, -5.5, 7.3, -9.0, -10.3, -11.5, -10.2, -0.1, -2.9, -1.9, -2.1, -2.7])
_USUAL_FRAMES = 60


class PhoneEar:
    """Makes posteriorgrams with the bundled model's speaker-independent Gaussians."""

    def __init__(self) -> None:
        acoustic = Model.load().acoustic
        self.front_end, self._mixtures = acoustic.front_end, acoustic.hmms.mixtures
        self._phone_state = _roots(acoustic.hmms.tying, self._mixtures.states)
        self._members = np.eye(self._phone_state.max() + 1, dtype=np.float32)[self._phone_state]

    def posteriorgram(self, cepstra: Cepstra) -> np.ndarray:
        """(frames / STRIDE, phone states): square roots of probabilities, so that a dot product is a cosine."""
        cuts = [cut + cut % STRIDE for cut in cut_points(cepstra.values[:, 0])]
        rows = np.empty((cuts[-1] // STRIDE, self._members.shape[1]), np.float32)
        for first, end in itertools.pairwise(cuts if len(rows) else []):
            values, speech = cepstra.part(first, end)
            total = values[speech].sum(axis=0, dtype=np.float64) + _USUAL_FRAMES * _USUAL_MEAN
            mean = (total / (speech.sum() + _USUAL_FRAMES)).astype(np.float32)
            rows[first // STRIDE : end // STRIDE] = self._rows(self.front_end.features(values - mean)[::STRIDE])
        return rows

    @functools.cached_property
    def babble(self) -> np.ndarray:
        """The posteriorgram of random phones drawn from the model: speech that holds no word in particular."""
        rng, mixtures = np.random.default_rng(0), self._mixtures
        phones = rng.integers(len(FILLERS), self._members.shape[1] // STATES_PER_PHONE, _BABBLE_PHONES)
        wanted = (STATES_PER_PHONE * phones[:, None] + np.arange(STATES_PER_PHONE)).ravel()
        gaussians = mixtures.first[[rng.choice(np.flatnonzero(self._phone_state == each)) for each in wanted]]
        features = rng.normal(mixtures.means[gaussians], np.sqrt(mixtures.variances[gaussians]))
        return self._rows(features.astype(np.float32)).repeat(rng.integers(1, 3, len(features)), axis=0)

    def _rows(self, features: np.ndarray) -> np.ndarray:
        blocks = []
        for first in range(0, len(features), _FRAMES_PER_BLOCK):
            scores = self._mixtures.log_likelihoods(features[first : first + _FRAMES_PER_BLOCK])
            scores -= scores.max(axis=1, keepdims=True)
            scores /= _TEMPERATURE
            shares = np.exp(np.maximum(scores, -30, out=scores), out=scores) @ self._members  # no slow denormals
            blocks.append(np.sqrt(shares / shares.sum(axis=1, keepdims=True)))
        return np.concatenate(blocks)


@functools.cache
def phone_ear() -> PhoneEar:
    return PhoneEar()


def speech_frames(posteriorgram: np.ndarray) -> float:
    """How many frames are expected to be neither silence nor noise."""
    return float(np.square(posteriorgram[:, len(FILLERS) * STATES_PER_PHONE :]).sum())


def _roots(tying: Tying, states: int) -> np.ndarray:
    """For each tied state, the state of a phone whose tree it is in."""
    root, leaf = np.arange(len(tying.column)), tying.column == LEAF
    for node in np.flatnonzero(~leaf).tolist():
        root[tying.target[node] : tying.target[node] + 2] = root[node]
    roots = np.zeros(states, int)
    roots[tying.target[leaf]] = root[leaf]
    return roots
