"""The hybrid as it is saved: a network, its tied states, and how it is best decoded."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr._support.arrays import require, within
from asr.acoustic.hybrid.diphones import PhoneCounts, PhoneLoop
from asr.acoustic.hybrid.network import STEP, AcousticNetwork
from asr.acoustic.topology import Topology
from asr.acoustic.tying import Tying
from asr.features.framing import FRAMES_PER_SECOND


class Tuning(NamedTuple):
    """How a network is best decoded."""

    acoustic_scale: float  # what its scores are multiplied by, at the usual language-model weight
    word_penalty: float
    beams: np.ndarray  # float32 (3): for the fast, default and accurate presets
    confidence: np.ndarray  # float32: see `asr.decoding.confidence`


@dataclass(frozen=True)
class Hybrid:
    """A network, and all that is saved with it."""

    network: AcousticNetwork
    tying: Tying
    tuning: Tuning
    phone_counts: PhoneCounts

    @functools.cached_property
    def topology(self) -> Topology:
        """Transitions are free: having an output for entering and one for staying, the network knows the durations."""
        free = np.ones(self.network.outputs, np.float32)
        return Topology(self.tying, (False, True), (True, True), free, free, STEP / FRAMES_PER_SECOND)

    @functools.cached_property
    def phone_loop(self) -> PhoneLoop:
        return PhoneLoop.of(self.phone_counts, self.tying)

    def check(self, phones: int) -> None:
        self.tying.check(phones, self.network.outputs)
        trigrams, counts = self.phone_counts
        fitting = len(counts) > 0 and trigrams.shape == (*counts.shape, 5) and within(counts, 1, 2**31)
        require(fitting and within(trigrams[:, :3], 0, phones) and within(trigrams[:, 3:], 0, 2), "bad phone counts")
        scale, _, beams, confidence = self.tuning
        require(scale > 0 and beams.shape == (3,) and confidence.shape == (5,), "the network's tuning is broken")
