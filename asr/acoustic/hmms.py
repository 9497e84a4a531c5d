"""The acoustic model proper: tying, transitions and mixtures together."""

from dataclasses import dataclass

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.tying import Tying
from asr.arrays import require


@dataclass(frozen=True)
class Hmms:
    """The HMMs of all triphones."""

    tying: Tying
    stay: np.ndarray  # float32 (states): the probability of a self-loop; the rest moves on to the next state
    mixtures: Mixtures

    def __post_init__(self) -> None:
        require(self.stay.shape == (self.mixtures.states,), "transitions and mixtures differ in number")
        require(self.stay.min() > 0 and self.stay.max() < 1, "a transition probability is out of range")
