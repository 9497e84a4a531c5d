"""The hybrid as a scorer: a running mean, the network, and for garbage a loop of all phones."""

import copy
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from asr.acoustic.emissions import Emissions
from asr.acoustic.hybrid.model import Hybrid
from asr.acoustic.hybrid.network import BANDS, STEP, ForwardPass
from asr.acoustic.scorer import USUAL_LM_WEIGHT, FirstPass, LiveScores
from asr.acoustic.topology import Topology
from asr.features.causal import RunningMean
from asr.features.recordings import Recording
from lm.arrays import offsets

_BLOCK_FRAMES = 1200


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
        self, pieces: Sequence[Recording], first_pass: FirstPass | None = None, *, one_voice: bool = True
    ) -> list["_HybridScores"]:
        """It needs no first pass, and gains nothing by knowing the voice."""
        return [_HybridScores(self, piece.energies) for piece in pieces]

    def listener(self, memory: RunningMean | None = None) -> "_HybridListener":
        return _HybridListener(self, copy.deepcopy(memory) or RunningMean(self.hybrid.network.usual))


@dataclass(frozen=True)
class _HybridScores:
    """See `Scores`."""

    scorer: HybridScorer
    energies: np.ndarray

    @property
    def topology(self) -> Topology:
        return self.scorer.topology

    def blocks(self) -> Iterator[np.ndarray]:
        listener = self.scorer.listener()
        blocks = np.array_split(self.energies, 1 + len(self.energies) // _BLOCK_FRAMES)
        return (listener.settle(block, last=block is blocks[-1]) for block in blocks)

    def emissions(self) -> Emissions:
        return Emissions(self.topology, self._table, offsets([len(self._table)]))

    def garbage(self) -> np.ndarray:
        return self._table[:, self.topology.noise_outputs[0]]

    @functools.cached_property
    def _table(self) -> np.ndarray:
        return np.ascontiguousarray(np.concatenate(list(self.blocks())))


class _HybridListener:
    def __init__(self, scorer: HybridScorer, mean: RunningMean) -> None:
        self._hybrid = scorer.hybrid
        self._garbage = scorer.garbage
        self._mean = mean
        self._pass = ForwardPass(scorer.hybrid.network, mean)
        self._alpha = None if scorer.garbage is None else scorer.hybrid.phone_loop.initial

    def push(self, energies: np.ndarray, *, last: bool = False) -> LiveScores:
        settled = self.settle(energies, last=last)
        return LiveScores(settled, settled[:0] if last else self._finished(self._pass.peek())[0])

    def memory(self) -> RunningMean:
        return self._mean

    def settle(self, energies: np.ndarray, *, last: bool) -> np.ndarray:
        """(steps, outputs): the scores that no later audio can change."""
        settled, self._alpha = self._finished(self._pass.push(energies[:, -BANDS:], last=last))
        return settled

    def _finished(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The network's scores on a GMM's scale and with any garbage, and the phone loop's alpha after them."""
        scale = np.float32(self._hybrid.tuning.acoustic_scale * USUAL_LM_WEIGHT)
        alpha = self._alpha
        if alpha is not None and self._garbage is not None:
            alpha, any_speech = self._hybrid.phone_loop.follow(alpha, scores)
            scores[:, self._hybrid.topology.noise_outputs] = any_speech[:, None] - self._garbage * STEP / scale
        scores *= scale
        return scores, alpha
