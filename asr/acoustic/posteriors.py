"""State posteriors (occupancies): gamma[t, s] = P(state s at frame t | audio, graph), as sparse tables."""

from typing import NamedTuple

import numpy as np

from asr.acoustic.tying import PHONE, STATES_PER_PHONE, Tying
from asr.acoustic.vocabulary import FILLERS


class Posteriors(NamedTuple):
    """A sparse table of P(tied state at frame)."""

    frame: np.ndarray  # int32
    tied_state: np.ndarray  # int32
    weight: np.ndarray  # float32

    def where(self, wanted: np.ndarray) -> "Posteriors":
        return Posteriors(self.frame[wanted], self.tied_state[wanted], self.weight[wanted])


class Alignment(NamedTuple):
    """The posteriors of a graph's states, in order of frame. Graph state 3n + k is state k of node n.

    It names triphones and not tied states, so it stays valid when training changes the trees or the features.
    """

    context: np.ndarray  # int32 (nodes, 4): the graph's
    pronunciation: np.ndarray  # int32 (nodes): the graph's
    frame: np.ndarray  # int32
    state: np.ndarray  # int32
    weight: np.ndarray  # float32: gamma
    stays: np.ndarray  # float32: xi[t, s, s], the part of `weight` that takes the self-loop next

    @property
    def phone(self) -> np.ndarray:
        return self.context[self.state // STATES_PER_PHONE, PHONE]

    def posteriors(self, tying: Tying) -> Posteriors:
        """With each graph state replaced by its tied state."""
        return Posteriors(self.frame, tying.states(self.context).ravel()[self.state], self.weight)

    def speech_posteriors(self, tying: Tying) -> Posteriors:
        """Without silence and noise, which say nothing about a voice."""
        return self.posteriors(tying).where(self.phone >= len(FILLERS))
