"""The one front end: samples -> mel energies -> cepstra -> (CMN, in `cmn.py`) -> spliced and projected features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr._support.arrays import require
from asr.features import mfcc, prediction
from asr.features.framing import Analyser, Splicer

KINDS = ("mfcc", "plp", "lpc")
BANDS = 23
CEPSTRA = 13
CONTEXT = 4  # frames on each side that a feature vector sees

_LOUD_PERCENTILE = 95
_DIGITAL_SILENCE = 1e-11  # of the loudest frame's energy
NOISE_FLOOR = 1e-7  # of a loud frame's energy, added to every band so that digital silence resembles a quiet room
_ROUNDING = 1e-5  # of a frame's own energy: enough noise to hide the rounding of its autocorrelations
_SPEECH_RANGE = 1e-3  # frames weaker than this share of a loud one are left out of the mean
_HUM_HZ = 100


class Cepstra(NamedTuple):
    values: np.ndarray  # float32 (frames, CEPSTRA)
    speech: np.ndarray  # bool (frames): whether the frame is loud enough to count in a mean


@dataclass(frozen=True)
class FrontEnd:
    """Deltas and LDA are both linear in a run of neighbouring frames, so either is one `projection` matrix."""

    sample_rate: int
    projection: np.ndarray  # float32 ((2 * CONTEXT + 1) * CEPSTRA, dimensions)
    kind: str = "mfcc"  # of cepstra

    def __post_init__(self) -> None:
        require(self.sample_rate in (8000, 16000), "the sample rate is neither 8 nor 16 kHz")
        require(self.projection.shape[:-1] == ((2 * CONTEXT + 1) * CEPSTRA,), "the projection has the wrong shape")
        require(self.kind in KINDS, f"no features are called {self.kind!r}; choose among {', '.join(KINDS)}")

    @classmethod
    def with_deltas(cls, sample_rate: int, kind: str = "mfcc") -> "FrontEnd":
        """Cepstra with their first and second time derivatives, by regression over two frames on each side."""
        slope = np.arange(-2, 3) / 10
        filters = [np.ones(1), slope, np.convolve(slope, slope)]
        taps = np.stack([np.pad(taps, CONTEXT - len(taps) // 2) for taps in filters], axis=1)
        return cls(sample_rate, np.kron(taps, np.eye(CEPSTRA)).astype(np.float32), kind)

    @property
    def lags(self) -> int:
        """The autocorrelations that follow the mel bands in each row of energies."""
        return prediction.lpc_order(self.sample_rate) + 1 if self.kind == "lpc" else 0

    def energies(self, samples: np.ndarray, finer: int = 0) -> np.ndarray:
        """(frames, BANDS + lags + finer), where the `finer` mel bands are for a network."""
        return mfcc.mel_energies(samples, self.sample_rate, BANDS, self.lags, finer)

    def voice_power(self, energies: np.ndarray) -> np.ndarray:
        """(frames): the power above any hum, with pre-emphasis undone, which makes a voice's words most alike."""
        centres = mfcc.band_edges(self.sample_rate, BANDS)[1:-1]
        emphasis = np.abs(1 - mfcc.PREEMPHASIS * np.exp(2j * np.pi * centres / self.sample_rate)) ** 2
        return energies[:, :BANDS] @ ((centres > _HUM_HZ) / emphasis)

    def stream(self, finer: int = 0) -> Analyser:
        """`energies` for samples that come in blocks."""
        return mfcc.mel_analyser(self.sample_rate, BANDS, self.lags, finer)

    def cepstra(self, samples: np.ndarray) -> Cepstra:
        """The cepstra of mono samples at the front end's rate."""
        return self.to_cepstra([self.energies(samples)])

    def to_cepstra(self, energies: Sequence[np.ndarray], level: float | None = None) -> Cepstra:
        """A recording's cepstra from blocks of its energies, on a scale that its gain does not affect.

        The energies are divided by `level`, by default that of their own loud frames. Digital silence has no cepstra.
        """
        total = np.concatenate([frame_energy(block) for block in energies])
        loud = np.float32(loud_level(total) if level is None else level)
        if loud == 0:
            return Cepstra(np.zeros((0, CEPSTRA), np.float32), np.zeros(0, bool))
        values = np.concatenate([self._cepstra(block / loud) for block in energies])
        return Cepstra(values, speech=total >= loud * _SPEECH_RANGE)

    def features(self, cepstra: np.ndarray) -> np.ndarray:
        """The feature vectors, (frames, dimensions), of (frames, CEPSTRA) mean-normalised cepstra."""
        return splice(cepstra) @ self.projection

    def _cepstra(self, energies: np.ndarray) -> np.ndarray:
        bands = energies[:, :BANDS] + np.float32(NOISE_FLOOR)
        if self.kind == "mfcc":
            return mfcc.cepstra(bands, CEPSTRA)
        if self.kind == "plp":
            filters = prediction.perceptual_prediction(bands, self.sample_rate)
        else:
            lags = energies[:, BANDS : BANDS + self.lags].astype(float)
            lags[:, 0] += _ROUNDING * lags[:, 0] + NOISE_FLOOR / BANDS  # White noise adds to the first lag alone.
            filters = prediction.levinson_durbin(lags)
        return (filters.cepstra(CEPSTRA) * mfcc.lifter(CEPSTRA)).astype(np.float32)


def frame_energy(energies: np.ndarray) -> np.ndarray:
    """(frames): the sum of each frame's mel bands."""
    return energies[:, :BANDS].sum(axis=1)


def loud_level(frame_energies: np.ndarray) -> float:
    """The energy of a loud frame among these, or 0 if all are digital silence."""
    sounding = frame_energies[frame_energies > _DIGITAL_SILENCE * frame_energies.max(initial=0)]
    return float(np.percentile(sounding, _LOUD_PERCENTILE)) if len(sounding) else 0.0


def splice(cepstra: np.ndarray) -> np.ndarray:
    """Each frame side by side with its neighbours: (frames, CEPSTRA) -> (frames, (2 * CONTEXT + 1) * CEPSTRA)."""
    return Splicer(CONTEXT, 1, CONTEXT).push(cepstra, last=True)[0]


def trim_digital_silence(samples: np.ndarray) -> tuple[np.ndarray, int]:
    """The samples without constant padding at either end, and how many were cut from the front."""
    changes = samples[1:] != samples[:-1]
    if not changes.any():
        return samples[:0], 0
    first = int(changes.argmax()) + 1
    last = len(changes) - int(changes[::-1].argmax())
    return samples[first:last], first
