"""The hybrid: a network in place of the mixtures, for the same lexicon, language model and search."""

import copy
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr.acoustic.network import BANDS, STEP, AcousticNetwork, ForwardPass
from asr.acoustic.scorer import USUAL_LM_WEIGHT, FirstPass, LiveScores, Scores
from asr.acoustic.topology import Topology
from asr.acoustic.tying import Tying
from asr.arrays import require, within
from asr.features.causal import RunningMean
from asr.features.mfcc import FRAMES_PER_SECOND
from asr.features.recurrent import Dense

ENTRY, LOOP = range(2)  # the two states of a phone


class Tuning(NamedTuple):
    """How a network is best decoded."""

    acoustic_scale: float  # what its scores are multiplied by, at the usual language-model weight
    word_penalty: float
    beams: np.ndarray  # float32 (3): for the fast, default and accurate presets
    confidence: np.ndarray  # float32: see `asr.confidence`


class PhoneCounts(NamedTuple):
    """How often each phone followed each pair of phones in training. Adapting needs them for MMI's denominator."""

    trigrams: np.ndarray  # int32 (kinds, 5): three phones, and whether the second and the third start words
    counts: np.ndarray  # int32 (kinds)


@dataclass(frozen=True)
class Hybrid:
    """It is a `Scorer`."""

    network: AcousticNetwork
    tying: Tying
    tuning: Tuning
    phone_counts: PhoneCounts

    @property
    def finer_bands(self) -> int:
        return BANDS

    @functools.cached_property
    def topology(self) -> Topology:
        """Transitions are free: having an output for entering and one for staying, the network knows the durations."""
        free = np.ones(self.network.outputs, np.float32)
        return Topology(self.tying, (False, True), (True, True), free, free, STEP / FRAMES_PER_SECOND)

    def score(
        self, pieces: Sequence[np.ndarray], first_pass: FirstPass | None = None, *, one_voice: bool = False
    ) -> Iterator[tuple[int, Scores]]:
        """It needs no first pass."""
        for number, energies in enumerate(pieces):
            if energies.any():
                yield number, Scores(self.topology, [self.log_likelihoods(energies)])

    def log_likelihoods(self, energies: np.ndarray) -> np.ndarray:
        """(steps, outputs) for one whole stretch of speech."""
        return ForwardPass(self._scaled).push(energies[:, -BANDS:], last=True)

    def listener(self, memory: RunningMean | None = None) -> "_HybridListener":
        return _HybridListener(self._scaled, copy.deepcopy(memory) or RunningMean(self.network.usual))

    def check(self, phones: int) -> None:
        self.tying.check(phones, self.network.outputs)
        trigrams, counts = self.phone_counts
        require(trigrams.shape == (*counts.shape, 5) and within(counts, 1, 2**31), "the phone counts are broken")
        require(within(trigrams[:, :3], 0, phones) and within(trigrams[:, 3:], 0, 2), "the phone counts are broken")
        scale, _, beams, confidence = self.tuning
        require(scale > 0 and beams.shape == (3,) and confidence.shape == (5,), "the network's tuning is broken")

    @functools.cached_property
    def _scaled(self) -> AcousticNetwork:
        scale = np.float32(self.tuning.acoustic_scale * USUAL_LM_WEIGHT)
        return dataclasses.replace(self.network, exit=Dense(*(scale * part for part in self.network.exit)))


class _HybridListener:
    def __init__(self, network: AcousticNetwork, mean: RunningMean) -> None:
        self._mean, self._pass = mean, ForwardPass(network, mean)

    def push(self, energies: np.ndarray, *, last: bool = False) -> LiveScores:
        settled = self._pass.push(energies[:, -BANDS:], last=last)
        return LiveScores(settled, settled[:0] if last else self._pass.peek())

    def memory(self) -> RunningMean:
        return self._mean
