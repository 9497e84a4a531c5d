"""The speech detectors: mel energies in, and for each frame the probability that it is speech."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.activity.smoothing import Smoothing
from asr.arrays import require
from asr.features.front_end import BANDS, CEPSTRA, CONTEXT, FrontEnd
from asr.features.mfcc import mel_filterbank
from asr.features.recurrent import Level, NetworkRun, RecurrentNetwork, Windows, network_inputs
from asr.storage import read_record, write_record
from lm.errors import InputError
from lm.files import PathLike, replacing
from lm.jit import kernel

BUNDLED = Path(__file__).parents[1] / "models" / "detectors"
KINDS = "gmm", "mlp", "lstm", "cg-lstm"
DEFAULT = "lstm"
RATE = 16000
# The outputs: is it speech? And, only to help it learn, is it noisy, reverberant or from a telephone?
SPEECH, DEGRADED = range(2)

_LAG = 15  # frames that the HMM sees ahead
_SWITCH = 0.005  # its probability of leaving speech or non-speech
_ACOUSTIC_SCALE = 0.15
_DELTAS = FrontEnd.with_deltas(RATE).projection


@dataclass(frozen=True)
class Detector:
    """A speech detector, from `Detector.load`. Immutable, so threads may share one.

    It has a `network`, or `mixtures` for non-speech and speech. With neither, all but digital silence is speech.
    `for_segments` is the smoothing for `asr.segment`, and `for_decoding` the one for recognition.
    """

    network: RecurrentNetwork | None = None
    mixtures: Mixtures | None = None
    for_segments: Smoothing = Smoothing()
    for_decoding: Smoothing = Smoothing(least_pause=1.0, least_speech=0.0)

    def __post_init__(self) -> None:
        require(not self.network or self.network.outputs == 2, "the network is not a detector's")
        fitting = not self.mixtures or (self.mixtures.states, self.mixtures.means.shape[1]) == (2, _DELTAS.shape[1])
        require(fitting, "the mixtures are not a detector's")

    @classmethod
    def load(cls, name: "Detector | PathLike | None" = None) -> "Detector":
        """`name` is "lstm" (the default), "cg-lstm", "mlp", "gmm", "none", a file that `save` wrote, or a Detector."""
        if isinstance(name, Detector):
            return name
        if name == "none":
            return cls()
        if name is None or name in KINDS:
            return _bundled(name or DEFAULT)
        if not Path(name).is_file():
            raise InputError(f"{name}: no such detector; give {', '.join(KINDS)}, none, or a file from `asr tune`")
        return read_record(cls, Path(name))

    def save(self, path: PathLike) -> None:
        """Write the detector and its smoothing to `path`, as one .npz file."""
        with replacing(path) as temporary:
            write_record(self, temporary, half=True)


@functools.cache
def _bundled(kind: str) -> Detector:
    return read_record(Detector, BUNDLED / f"{kind}.npz")


class Detection:
    """A detector's pass over one signal, whose energies were computed at `rate`."""

    def __init__(self, detector: Detector, rate: int = RATE) -> None:
        self._detector, self._rate, self._level = detector, rate, Level()
        self._network = detector.network and NetworkRun(detector.network)
        self._neighbours, self._future, self._odds = Windows(CONTEXT, 1, CONTEXT), Windows(0, 1, _LAG), np.zeros(1)

    def push(self, energies: np.ndarray, *, last: bool = False) -> np.ndarray:
        """(frames, 2) probabilities for the earliest frames that have not had theirs."""
        if self._rate != RATE:
            energies = energies @ _regrouping(self._rate)
        relative = energies / self._level.follow(energies)
        if self._network:
            return 0.5 + 0.5 * np.tanh(self._network.push(network_inputs(relative), last=last) / 2)
        if mixtures := self._detector.mixtures:
            features = self._neighbours.push(network_inputs(relative)[:, :CEPSTRA], last=last)[0] @ _DELTAS
            ratios = _ACOUSTIC_SCALE * np.diff(mixtures.log_likelihoods(features))
            windows = self._future.push(ratios, last=last)[0]
            _posteriors(windows, self._odds, speech := np.empty(len(windows)))
        else:
            speech = relative.sum(axis=1) > 1e-11
        return np.column_stack([speech, np.ones(len(speech))])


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
        odds[0], later = _after_transition(odds[0]) + ratios[t, 0], 0.0
        for k in range(ratios.shape[1] - 1, 0, -1):
            later = _after_transition(later + ratios[t, k])
        speech[t] = 0.5 + 0.5 * np.tanh((odds[0] + later) / 2)


@kernel
def _after_transition(log_odds: float) -> float:
    lead = (1 - 2 * _SWITCH) * np.tanh(log_odds / 2)
    return np.log((1 + lead) / (1 - lead))
