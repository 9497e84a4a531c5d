"""A CTC recogniser as it is saved: a network, its letters, and how its training went."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr._support.arrays import require
from asr.acoustic.ctc.labels import Labels
from asr.acoustic.ctc.network import STEP, CtcNetwork
from asr.acoustic.ctc.topology import ctc_topology
from asr.acoustic.topology import Topology
from asr.features.framing import FRAMES_PER_SECOND


class CtcTuning(NamedTuple):
    """How a CTC network is best decoded."""

    lm_weight: float
    word_penalty: float
    unknown_word: float  # the log probability of a word that the language model lacks,
    unknown_letter: float  # and of each of its letters
    beams: np.ndarray  # float32 (3): for the fast, default and accurate presets


@dataclass(frozen=True)
class Ctc:
    network: CtcNetwork
    labels: tuple[str, ...]  # the blank, which is "", the space, and then the letters
    sample_rate: int
    losses: np.ndarray  # float32 (epochs, 2): for a letter of the training speech, and of any held out, or else 0
    tuning: CtcTuning

    def __post_init__(self) -> None:
        require(len(self.labels) == self.network.outputs and self.labels[:2] == ("", " "), "the labels do not fit")
        require(self.losses.shape[1:] == (2,), "the losses have the wrong shape")
        require(self.tuning.beams.shape == (3,), "the network's tuning is broken")

    @functools.cached_property
    def units(self) -> Labels:
        return Labels.of(self.labels)

    @functools.cached_property
    def topology(self) -> Topology:
        return ctc_topology(self.units, STEP / FRAMES_PER_SECOND)
