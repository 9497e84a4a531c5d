"""Features that hide the speaker: for each frame, how probable each state of each English phone is.

A sound of another language spreads over the English ones that are nearest to it, in much the same way for any voice.
"""

import functools
import itertools

import numpy as np

from asr.acoustic.gmm.scorer import GmmScorer, GmmScores
from asr.acoustic.tying import STATES_PER_PHONE
from asr.acoustic.vocabulary import FILLERS
from asr.features.cmn import MeanPrior
from asr.features.pieces import cut_points
from asr.features.recordings import Recording
from asr.model import Model

STRIDE = 2  # Every second frame is kept: features overlap so much that the others add little.
_TEMPERATURE = 2.0  # The Gaussians are too sure of themselves.
_BABBLE_PHONES = 800
# The mean of one word is mostly the word and not the voice, so it leans on that of 80 utterances of train-clean-5.
_USUAL_MEAN = np.array([-38.1, -4.5, -5.5, 7.3, -9.0, -10.3, -11.5, -10.2, -0.1, -2.9, -1.9, -2.1, -2.7])
_MEAN_PRIOR = MeanPrior(_USUAL_MEAN, frames=60)


class PhoneEar:
    """Makes posteriorgrams with the bundled model's speaker-independent Gaussians."""

    def __init__(self) -> None:
        acoustic = Model.load().acoustic
        self.front_end = acoustic.front_end
        self._mixtures = acoustic.hmms.mixtures
        self._scorer = GmmScorer(acoustic, stride=STRIDE, mean_prior=_MEAN_PRIOR)
        self._phone_state = acoustic.hmms.tying.roots()
        self._members = np.eye(self._phone_state.max() + 1, dtype=np.float32)[self._phone_state]

    def posteriorgram(self, recording: Recording) -> np.ndarray:
        """(frames / STRIDE, phone states): square roots of probabilities, so that a dot product is a cosine."""
        cuts = [cut + cut % STRIDE for cut in cut_points(recording.energies)]
        rows = np.empty((cuts[-1] // STRIDE, self._members.shape[1]), np.float32)
        for first, end in itertools.pairwise(cuts if len(rows) else []):
            (scores,) = self._scorer.score([recording.part(first, end)])
            rows[first // STRIDE : end // STRIDE] = self._rows(scores)
        return rows

    @functools.cached_property
    def babble(self) -> np.ndarray:
        """The posteriorgram of random phones drawn from the model: speech that holds no word in particular."""
        rng = np.random.default_rng(0)
        mixtures = self._mixtures
        phones = rng.integers(len(FILLERS), self._members.shape[1] // STATES_PER_PHONE, _BABBLE_PHONES)
        wanted = (STATES_PER_PHONE * phones[:, None] + np.arange(STATES_PER_PHONE)).ravel()
        gaussians = mixtures.first[[rng.choice(np.flatnonzero(self._phone_state == each)) for each in wanted]]
        features = rng.normal(mixtures.means[gaussians], np.sqrt(mixtures.variances[gaussians]))
        scores = self._scorer.scores(features.astype(np.float32).repeat(STRIDE, axis=0))
        return self._rows(scores).repeat(rng.integers(1, 3, len(features)), axis=0)

    def _rows(self, scored: GmmScores) -> np.ndarray:
        blocks = []
        for scores in scored.strided_blocks():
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
