"""The hybrid: a network in place of the mixtures, for the same lexicon, language model and search."""

import copy
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr.acoustic.diphones import PhoneCounts, PhoneLoop
from asr.acoustic.network import BANDS, STEP, AcousticNetwork, ForwardPass
from asr.acoustic.scorer import USUAL_LM_WEIGHT, FirstPass, LiveScores, Scores
from asr.acoustic.topology import Topology
from asr.acoustic.tying import Tying
from asr.arrays import require, within
from asr.features.causal import RunningMean
from asr.features.mfcc import FRAMES_PER_SECOND

_BLOCK_FRAMES = 1200


class Tuning(NamedTuple):
    """How a network is best decoded."""

    acoustic_scale: float  # what its scores are multiplied by, at the usual language-model weight
    word_penalty: float
    beams: np.ndarray  # float32 (3): for the fast, default and accurate presets
    confidence: np.ndarray  # float32: see `asr.confidence`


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


@dataclass(frozen=True)
class HybridScorer:
    """With `garbage`, the noise phone scores that much a frame below a loop of all phones."""

    hybrid: Hybrid
    garbage: float | None = None
    finer_bands = BANDS

    @property
    def topology(self) -> Topology:
        return self.hybrid.topology

    def score(
        self, pieces: Sequence[np.ndarray], first_pass: FirstPass, *, one_voice: bool
    ) -> Iterator[tuple[int, Scores]]:
        """It needs no first pass, and gains nothing by knowing the voice."""
        for number, energies in enumerate(pieces):
            if energies.any():
                yield number, Scores(self.topology, self.listener().whole(energies))

    def log_likelihoods(self, energies: np.ndarray) -> np.ndarray:
        """(steps, outputs) for one whole stretch of speech."""
        return np.concatenate(list(self.listener().whole(energies)))

    def listener(self, memory: RunningMean | None = None) -> "_HybridListener":
        return _HybridListener(self, copy.deepcopy(memory) or RunningMean(self.hybrid.network.usual))


class _HybridListener:
    def __init__(self, scorer: HybridScorer, mean: RunningMean) -> None:
        self._hybrid, self._garbage = scorer.hybrid, scorer.garbage
        self._mean, self._pass = mean, ForwardPass(scorer.hybrid.network, mean)
        self._alpha = None if scorer.garbage is None else scorer.hybrid.phone_loop.initial

    def push(self, energies: np.ndarray, *, last: bool = False) -> LiveScores:
        settled = self._settle(energies, last=last)
        return LiveScores(settled, settled[:0] if last else self._finished(self._pass.peek())[0])

    def whole(self, energies: np.ndarray) -> Iterator[np.ndarray]:
        """The scores of a whole stretch, in blocks."""
        blocks = np.array_split(energies, 1 + len(energies) // _BLOCK_FRAMES)
        return (self._settle(block, last=block is blocks[-1]) for block in blocks)

    def memory(self) -> RunningMean:
        return self._mean

    def _settle(self, energies: np.ndarray, *, last: bool) -> np.ndarray:
        settled, self._alpha = self._finished(self._pass.push(energies[:, -BANDS:], last=last))
        return settled

    def _finished(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The network's scores on a GMM's scale and with any garbage, and the phone loop's alpha after them."""
        scale, alpha = np.float32(self._hybrid.tuning.acoustic_scale * USUAL_LM_WEIGHT), self._alpha
        if alpha is not None and self._garbage is not None:
            alpha, any_speech = self._hybrid.phone_loop.follow(alpha, scores)
            scores[:, self._hybrid.topology.noise_outputs] = any_speech[:, None] - self._garbage * STEP / scale
        scores *= scale
        return scores, alpha
