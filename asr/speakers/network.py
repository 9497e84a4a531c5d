"""D-vectors (Variani and others, 2014) from a time-delay network, in numpy. `asr.training.voices` trains it.

    log mel window -> dense -> three time-delay layers -> dense -> mean and spread over time -> dense -> d-vector

Only the last layer sees more than half a second, so the steps of any window can be pooled without running it again.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import scipy.ndimage

from asr._support.arrays import require
from asr.acoustic.hybrid.dense import Dense

BANDS = 64  # on the mel scale
HEARD = 60  # of them. Above 6.8 kHz, what there is depends on the codec.
STEP = 3  # frames
WINDOW = 7
TAPS = 3  # of a time-delay layer. Those of the nth lie n steps apart.
LEVEL_FRAMES = 162  # over which the loudness is evened out
FLOOR = np.float32(1e-4)  # of the mean energy
LEAST_VARIANCE = 1e-4
_STEPS_AT_ONCE = 1000


def network_input(energies: np.ndarray) -> np.ndarray:
    """(frames, HEARD) from mel energies: their logs, less the level round about. The spectrum keeps its colour."""

    def nearby(values: np.ndarray) -> np.ndarray:
        return scipy.ndimage.uniform_filter1d(values.mean(axis=1, dtype=float), LEVEL_FRAMES)[:, None].astype(
            np.float32
        )

    heard = energies[:, :HEARD]
    logs = np.log(heard + (FLOOR * np.abs(nearby(heard)) + np.float32(1e-30)))
    return logs - nearby(logs)


@dataclass(frozen=True)
class VoiceNetwork:
    entry: Dense
    delays: list[Dense]
    top: Dense
    exit: Dense

    def __post_init__(self) -> None:
        width = len(self.entry.bias)
        layers = [(self.entry, WINDOW * HEARD), (self.top, width), (self.exit, 2 * len(self.top.bias))]
        layers += [(layer, TAPS * width) for layer in self.delays]
        fitting = all(layer.weights.shape == (size, *layer.bias.shape) for layer, size in layers)
        require(fitting and all(len(layer.bias) == width for layer in self.delays), "layers do not fit")

    def sums(self, inputs: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """(parts, 1 + 2 * units): between each two `edges`, in steps, their count and the top layer's sums of x and x².

        `inputs` are from `network_input`. The sums of neighbouring parts may be added together.
        """
        sums = np.zeros((len(edges) - 1, 1 + 2 * len(self.top.bias)), np.float32)
        sums[:, 0] = np.diff(edges)
        reach = 1 + sum(range(len(self.delays) + 1))
        for first in range(edges[0], edges[-1], _STEPS_AT_ONCE):
            end = min(first + _STEPS_AT_ONCE, edges[-1])
            lead = min(first, reach)
            top = self._top(inputs[STEP * (first - lead) : STEP * (end + reach)])[lead : lead + end - first]
            parts = range(np.searchsorted(edges, first, "right") - 1, np.searchsorted(edges, end))
            for part, span in zip(parts, itertools.pairwise(edges[parts.start : parts.stop + 1] - first), strict=True):
                own = top[max(0, span[0]) : span[1]]
                sums[part, 1:] += np.concatenate([own.sum(axis=0), np.einsum("tu,tu->u", own, own)])
        return sums

    def dvectors(self, sums: np.ndarray) -> np.ndarray:
        means, squares = np.split(sums[..., 1:] / np.maximum(sums[..., :1], 1), 2, axis=-1)
        spreads = np.sqrt(np.maximum(squares - means**2, 0) + np.float32(LEAST_VARIANCE))
        return self.exit(np.concatenate([means, spreads], axis=-1))

    def embed(self, log_energies: np.ndarray) -> np.ndarray:
        inputs = network_input(np.exp(log_energies, dtype=np.float32))
        return self.dvectors(self.sums(inputs, np.array([0, -(-len(inputs) // STEP)]))[0])

    def _top(self, inputs: np.ndarray) -> np.ndarray:
        hidden = np.maximum(self.entry(_spliced(inputs.astype(np.float32), WINDOW, STEP, 1)), 0)
        for dilation, layer in enumerate(self.delays, 1):
            hidden += np.maximum(layer(_spliced(hidden, TAPS, 1, dilation)), 0)
        return np.maximum(self.top(hidden), 0)


def _spliced(rows: np.ndarray, taps: int, stride: int, dilation: int) -> np.ndarray:
    """Every `stride`th row beside its neighbours, with zeros beyond the ends."""
    reach = taps // 2 * dilation
    padded = np.zeros((len(rows) + 2 * reach, rows.shape[1]), np.float32)
    padded[reach:-reach] = rows
    return np.hstack([padded[tap * dilation :][: len(rows) : stride] for tap in range(taps)])
