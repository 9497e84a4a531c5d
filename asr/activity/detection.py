"""Voice activity detection (VAD): samples in, and for each frame its energies and the probability that it is speech."""

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from asr.activity.detectors import DELTAS, RATE, SPEECH, Detector
from asr.activity.network import Level, NetworkRun, network_inputs
from asr.features.framing import Analyser, Splicer
from asr.features.front_end import BANDS, CEPSTRA, CONTEXT
from asr.features.mfcc import mel_filterbank
from lm.jit import kernel

# The two-state HMM behind the "gmm" detector.
_LAG = 15  # frames that it sees ahead
_SWITCH = 0.005  # its probability of leaving speech or non-speech
_ACOUSTIC_SCALE = 0.15

_DIGITAL_SILENCE = 1e-11  # of the level


class Frames(NamedTuple):
    """What a block of samples adds. A detector looks ahead, so the probabilities trail the energies until the last."""

    energies: np.ndarray  # (frames, columns)
    probabilities: np.ndarray  # (frames)
    last: bool


class Detection:
    """A detector's pass over one signal. The `analyser`'s rows begin with the front end's mel bands."""

    def __init__(self, detector: Detector, analyser: Analyser) -> None:
        self._detector = detector
        self._analyser = analyser
        self._level = Level()
        self._network = detector.network and NetworkRun(detector.network)
        self._neighbours = Splicer(CONTEXT, 1, CONTEXT)
        self._future = Splicer(0, 1, _LAG)
        self._log_odds = np.zeros(1)

    def push(self, samples: np.ndarray, *, last: bool = False) -> Frames:
        energies = self._analyser.push(samples, last=last)
        return Frames(energies, self._probabilities(energies[:, :BANDS], last), last)

    def scan(self, blocks: Iterable[np.ndarray]) -> Iterator[Frames]:
        """`push` for all of a signal."""
        yield from map(self.push, blocks)
        yield self.push(np.zeros(0, np.float32), last=True)

    def _probabilities(self, bands: np.ndarray, last: bool) -> np.ndarray:
        if self._analyser.rate != RATE:
            bands = bands @ _regrouping(self._analyser.rate)
        relative = bands / self._level.follow(bands)
        if self._network:
            logits = self._network.push(network_inputs(relative), last=last)[:, SPEECH]
            return 0.5 + 0.5 * np.tanh(logits / 2)
        if mixtures := self._detector.mixtures:
            features = self._neighbours.push(network_inputs(relative)[:, :CEPSTRA], last=last)[0] @ DELTAS
            ratios = _ACOUSTIC_SCALE * np.diff(mixtures.log_likelihoods(features))
            windows = self._future.push(ratios, last=last)[0]
            speech = np.empty(len(windows))
            _posteriors(windows, self._log_odds, speech)
            return speech
        return (relative.sum(axis=1) > _DIGITAL_SILENCE).astype(float)


@functools.cache
def _regrouping(rate: int) -> np.ndarray:
    """(bands, bands): shares each mel band of a lower rate among those that the detectors know."""
    own = mel_filterbank(rate, BANDS)
    return (own / own.sum(axis=0)).T @ mel_filterbank(RATE, BANDS)[: len(own)]


@kernel
def _posteriors(ratios: np.ndarray, odds: np.ndarray, speech: np.ndarray) -> None:
    """Forward-backward in a two-state HMM, in log odds.

    Each row has a frame's log likelihood ratio and the next few.
    """
    for t in range(len(ratios)):
        odds[0] = _after_transition(odds[0]) + ratios[t, 0]
        later = 0.0
        for k in range(ratios.shape[1] - 1, 0, -1):
            later = _after_transition(later + ratios[t, k])
        speech[t] = 0.5 + 0.5 * np.tanh((odds[0] + later) / 2)


@kernel
def _after_transition(log_odds: float) -> float:
    lead = (1 - 2 * _SWITCH) * np.tanh(log_odds / 2)
    return np.log((1 + lead) / (1 - lead))
