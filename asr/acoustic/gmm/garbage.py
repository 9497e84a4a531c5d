"""The GMM's garbage (or filler) model, which stands for any speech at all and scores the noise phone.

    garbage score = the frame's best state - cost

The right triphone beats it and a wrong one loses to it. So it takes the speech that a text or a grammar leaves out,
and is the yardstick for whether a word was really said.

The beam search scores every state, and so knows the best. Forward-backward and Viterbi score only a few, and estimate
it from one small mixture. The estimate is too coarse for the search: grammars would accept far more wrong speech.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from asr.acoustic.emissions import Emissions
from asr.acoustic.gmm.hmms import Hmms

LEAD = 9.6  # how far the best state typically is above that mixture, on dev-quick
# It is further in a larger model. Beyond this size, the lead grows by this many times the log of the excess, which was
# fitted to the bundled model's refusal of wrong texts.
_USUAL_GAUSSIANS = 36_000
_LEAD_BY_SIZE = 2.7
_STAY = 0.9  # the noise phone's self-loop in a graph


class Garbage(NamedTuple):
    cost: float  # a frame
    gaussians: int  # the model's size

    def exact(self, scores: np.ndarray) -> np.ndarray:
        """(frames), from the (frames, states) log likelihoods of all the states."""
        return scores.max(axis=1) - np.float32(self.cost)

    def estimated(self, features: np.ndarray, hmms: Hmms) -> np.ndarray:
        """(frames), from (frames, dimensions) features."""
        return hmms.monophone_mixture.log_likelihoods(features)[:, 0] + self._offset

    def added_to(self, emissions: Emissions, hmms: Hmms) -> Emissions:
        """With the estimate as the score of the noise phone."""
        mixture = hmms.monophone_mixture.linear
        stay = hmms.stay.copy()
        stay[hmms.topology.noise_outputs] = _STAY
        return emissions._replace(
            topology=dataclasses.replace(hmms.topology, stay=stay, leave=1 - stay),
            garbage=mixture._replace(constants=mixture.constants + self._offset),
        )

    @property
    def _offset(self) -> np.float32:
        excess = max(1, self.gaussians / _USUAL_GAUSSIANS)
        return np.float32(LEAD + _LEAD_BY_SIZE * math.log(excess) - self.cost)
