"""The shape of every phone's HMM, which is all that the searches know of an acoustic model besides its scores."""

from dataclasses import dataclass

import numpy as np

from asr.acoustic.tying import STATES_PER_PHONE, Tying
from asr.acoustic.vocabulary import NOISE, SILENCE
from asr.features.framing import FRAMES_PER_SECOND


@dataclass(frozen=True, eq=False)
class Topology:
    """A phone is a left-to-right chain of up to three states, entered at the first. `tying` gives each one's output.

    A GMM's phone has three states that loop, and is left from the last. The hybrid's has an entry state that does not
    loop and then one that does, and is left from either.
    """

    tying: Tying
    loops: tuple[bool, ...]  # for each state: has it a self-loop?
    exits: tuple[bool, ...]  # for each state: may the phone be left from it?
    stay: np.ndarray  # float32 (outputs): the weight of a self-loop
    leave: np.ndarray  # float32 (outputs): the weight of going on, to the next state or the next phone
    step: float  # seconds between rows of scores

    @property
    def states(self) -> int:
        return len(self.loops)

    @property
    def outputs(self) -> int:
        return len(self.stay)

    @property
    def frames_per_step(self) -> int:
        return round(self.step * FRAMES_PER_SECOND)

    @property
    def silence_outputs(self) -> np.ndarray:
        """The output of each state of silence, which is the same in any context."""
        return self.tying.target[SILENCE * STATES_PER_PHONE :][: self.states]

    @property
    def noise_outputs(self) -> np.ndarray:
        """The output of each state of the noise phone, which is the same in any context."""
        return self.tying.target[NOISE * STATES_PER_PHONE :][: self.states]

    @property
    def allowed(self) -> np.ndarray:
        """bool (3, STATES_PER_PHONE), for kernels: which states may LOOP, ADVANCE, and LEAVE the phone."""
        allowed = np.zeros((3, STATES_PER_PHONE), bool)
        allowed[LOOP, : self.states] = self.loops
        allowed[ADVANCE, : self.states - 1] = True
        allowed[LEAVE, : self.states] = self.exits
        return allowed


LOOP, ADVANCE, LEAVE = range(3)
