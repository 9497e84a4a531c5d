"""Our CTC network as a scorer. It is bidirectional, so a stream gets no scores until an utterance ends."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from asr.acoustic.ctc.model import Ctc
from asr.acoustic.ctc.topology import ctc_scores
from asr.acoustic.emissions import Emissions
from asr.acoustic.hybrid.network import BANDS
from asr.acoustic.scorer import FirstPass, LiveScores
from asr.acoustic.topology import Topology
from asr.features.recordings import Recording
from lm.arrays import offsets


@dataclass(frozen=True)
class CtcScorer:
    ctc: Ctc
    finer_bands = BANDS

    @property
    def topology(self) -> Topology:
        return self.ctc.topology

    def score(
        self, pieces: Sequence[Recording], first_pass: FirstPass | None = None, *, one_voice: bool = True
    ) -> list["_CtcScores"]:
        """It needs no first pass, and gains nothing by knowing the voice."""
        return [_CtcScores(self.ctc, piece.energies) for piece in pieces]

    def listener(self, memory: None = None) -> "_CtcListener":
        return _CtcListener(self.ctc)


@dataclass(frozen=True)
class _CtcScores:
    """See `Scores`."""

    ctc: Ctc
    energies: np.ndarray

    @property
    def topology(self) -> Topology:
        return self.ctc.topology

    def blocks(self) -> Iterator[np.ndarray]:
        yield self.table

    def emissions(self) -> Emissions:
        return Emissions(self.topology, self.table, offsets([len(self.table)]))

    def garbage(self) -> np.ndarray:
        """Any speech scores as the greedy path does."""
        return self.table.max(axis=1)

    @functools.cached_property
    def table(self) -> np.ndarray:
        return ctc_scores(self.ctc.units, self.ctc.network(self.energies[:, -BANDS:]))


class _CtcListener:
    def __init__(self, ctc: Ctc) -> None:
        self._ctc = ctc
        self._heard: list[np.ndarray] = []

    def push(self, energies: np.ndarray, *, last: bool = False) -> LiveScores:
        self._heard.append(energies)
        settled = _CtcScores(self._ctc, np.concatenate(self._heard) if last else energies[:0]).table
        return LiveScores(settled, settled[:0])

    def memory(self) -> None:
        """Each utterance starts afresh."""
