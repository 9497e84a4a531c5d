"""The GMM-HMM proper: state tying, transition probabilities and mixtures together."""

import functools
from dataclasses import dataclass

import numpy as np

from asr._support.arrays import require
from asr.acoustic.emissions import Emissions
from asr.acoustic.gmm.mixtures import Mixtures
from asr.acoustic.topology import Topology
from asr.acoustic.tying import Tying
from asr.features.framing import FRAMES_PER_SECOND
from lm.arrays import offsets


@dataclass(frozen=True)
class Hmms:
    """The HMMs of all triphones."""

    tying: Tying
    stay: np.ndarray  # float32 (states): the probability of a self-loop; the rest moves on to the next state
    mixtures: Mixtures

    def __post_init__(self) -> None:
        require(self.stay.shape == (self.mixtures.states,), "transitions and mixtures differ in number")
        require(self.stay.min() > 0 and self.stay.max() < 1, "a transition probability is out of range")

    @functools.cached_property
    def topology(self) -> Topology:
        loops = (True, True, True)
        exits = (False, False, True)
        return Topology(self.tying, loops, exits, self.stay, 1 - self.stay, 1 / FRAMES_PER_SECOND)

    def emissions(self, frames: np.ndarray, bounds: np.ndarray | None = None) -> Emissions:
        """For [x, x²] `frames`, of which utterance u has `bounds[u]:bounds[u + 1]`. By default there is one."""
        return Emissions(
            self.topology, frames, offsets([len(frames)]) if bounds is None else bounds, self.mixtures.linear
        )

    @functools.cached_property
    def monophone_mixture(self) -> Mixtures:
        """One mixture for all speech, with a Gaussian for each monophone state: that of its tied states together."""
        own = self.mixtures
        root = self.tying.roots()[own.state_of_gaussian]
        order = np.argsort(root, kind="stable")
        first = offsets(np.bincount(root))
        means, variances = Mixtures(first, own.weights[order], own.means[order], own.variances[order]).merged(first)
        return Mixtures(offsets([len(means)]), np.full(len(means), 1 / len(means), np.float32), means, variances)
