"""The acoustic model proper: tying, transitions and mixtures together."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.topology import Topology
from asr.acoustic.tying import Tying
from asr.arrays import require
from asr.features.mfcc import FRAMES_PER_SECOND

_FRAMES_PER_BLOCK = 160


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
        loops, exits = (True, True, True), (False, False, True)
        return Topology(self.tying, loops, exits, self.stay, 1 - self.stay, 1 / FRAMES_PER_SECOND)

    def score_blocks(self, features: np.ndarray, beam: float, stride: int = 1) -> Iterator[np.ndarray]:
        """(frames, tied states) log likelihoods, a block at a time. For `beam` see `Mixtures.log_likelihoods`.

        Only one frame in each `stride` is scored, and its scores serve for the others.
        """
        for first in range(0, len(features), stride * _FRAMES_PER_BLOCK):
            block = features[first : first + stride * _FRAMES_PER_BLOCK]
            scores = self.mixtures.log_likelihoods(block[::stride], beam)
            yield scores if stride == 1 else scores.T.repeat(stride, axis=1).T[: len(block)]
