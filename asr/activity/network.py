"""The small recurrent network behind speech detection. `asr.training.detectors` trains it; this only runs it.

    MFCC window -> dense -> LSTM -> dense -> outputs
                        `------------^

It takes several frames at a step, and sees only a little of the future, so it serves streams as well as files.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr._support.arrays import require
from asr.acoustic.hybrid.dense import Dense
from asr.features import mfcc
from asr.features.framing import Splicer
from asr.features.front_end import BANDS, NOISE_FLOOR
from lm.jit import inlined, kernel

_LEVEL_FRAMES = 500
_F = np.float32


class Level:
    """The mean energy of the latest few seconds. Dividing by it makes a network deaf to the gain."""

    def __init__(self) -> None:
        self._state = np.zeros(2)

    def follow(self, energies: np.ndarray) -> np.ndarray:
        """(frames, 1): the level at each of the next frames."""
        levels = energies.sum(axis=1, dtype=float)
        _follow(self._state, levels)
        return np.maximum(levels, 1e-30).astype(_F)[:, None]


def network_inputs(relative: np.ndarray) -> np.ndarray:
    """All the cepstra of energies that have been divided by their level."""
    return mfcc.cepstra(relative + _F(NOISE_FLOOR), BANDS)


class Lstm(NamedTuple):
    """The gates are in the order input, forget, candidate, output."""

    entry: Dense
    recurrent: np.ndarray  # (4 * cells, cells)
    coordination: np.ndarray  # (3, 3, cells): what each gate takes from the three gates' latest values, if anything


@dataclass(frozen=True)
class RecurrentNetwork:
    """With no `lstm` it is a multi-layer perceptron."""

    behind: int  # frames in the window before a step's own,
    step: int
    ahead: int  # and after them
    entry: Dense
    lstm: Lstm | None
    middle: Dense
    exit: Dense

    def __post_init__(self) -> None:
        width = len(self.entry.bias)
        cells = self.cells
        require(min(self.behind, self.step - 1, self.ahead) >= 0, "the network's window is empty")
        layers = [(self.entry, (self.behind + self.step + self.ahead) * BANDS), (self.middle, width + cells)]
        layers += [(self.exit, len(self.middle.bias))]
        if self.lstm:
            layers += [(self.lstm.entry, width)]
            shapes = self.lstm.entry.bias.shape, self.lstm.recurrent.shape, self.lstm.coordination.shape
            require(shapes == ((4 * cells,), (4 * cells, cells), (3, 3, cells)), "the LSTM has the wrong shape")
        require(all(layer.weights.shape == (size, *layer.bias.shape) for layer, size in layers), "layers do not fit")
        require(len(self.exit.bias) % self.step == 0, "the outputs do not divide among the frames")

    @property
    def cells(self) -> int:
        return self.lstm.recurrent.shape[-1] if self.lstm else 0

    @property
    def outputs(self) -> int:
        return len(self.exit.bias) // self.step


class NetworkRun:
    """A network's pass over one signal."""

    def __init__(self, network: RecurrentNetwork) -> None:
        self._network = network
        self._windows = Splicer(network.behind, network.step, network.ahead)
        self._state = np.zeros((5, network.cells), _F)

    def push(self, inputs: np.ndarray, *, last: bool = False) -> np.ndarray:
        """(frames, outputs) for the earliest frames that have not had theirs."""
        network = self._network
        (windows, frames) = self._windows.push(inputs, last=last)
        hidden = np.maximum(network.entry(windows), 0)
        if lstm := network.lstm:
            remembered = np.empty((len(hidden), network.cells), _F)
            _remember(lstm.entry(hidden), lstm.recurrent, lstm.coordination, self._state, remembered)
            hidden = np.hstack([hidden, remembered])
        return network.exit(np.maximum(network.middle(hidden), 0)).reshape(-1, network.outputs)[:frames]


@kernel
def _follow(state: np.ndarray, energies: np.ndarray) -> None:
    for t in range(len(energies)):
        if state[0] > 0 or energies[t] > 0:
            state[1] = min(state[1] + 1, _LEVEL_FRAMES)
            state[0] += (energies[t] - state[0]) / state[1]
        energies[t] = state[0]


@kernel
def _remember(
    drives: np.ndarray, recurrent: np.ndarray, coordination: np.ndarray, state: np.ndarray, outputs: np.ndarray
) -> None:
    """The coordinated-gate LSTM, which with no coordination is the usual one."""
    entering = state[0]
    keeping = state[1]
    leaving = state[2]
    cell = state[3]
    output = state[4]
    cells = len(cell)
    for t in range(len(drives)):
        drive = drives[t]
        for j in range(cells):
            w0, w1, w2, w3 = recurrent[j], recurrent[cells + j], recurrent[2 * cells + j], recurrent[3 * cells + j]
            s0 = s1 = s2 = s3 = _F(0)
            for k in range(cells):
                s0, s1 = s0 + w0[k] * output[k], s1 + w1[k] * output[k]
                s2, s3 = s2 + w2[k] * output[k], s3 + w3[k] * output[k]
            i = entering[j]
            f = keeping[j]
            o = leaving[j]
            i, f = (
                _gate(drive[j] + s0, coordination, 0, j, i, f, o),
                _gate(drive[cells + j] + s1, coordination, 1, j, i, f, o),
            )
            entering[j] = i
            keeping[j] = f
            leaving[j] = _gate(drive[3 * cells + j] + s3, coordination, 2, j, i, f, o)
            cell[j] = f * cell[j] + i * _tanh(drive[2 * cells + j] + s2)
        for j in range(cells):
            outputs[t, j] = output[j] = leaving[j] * _tanh(cell[j])


@inlined
def _gate(
    drive: np.float32, links: np.ndarray, gate: int, j: int, i: np.float32, f: np.float32, o: np.float32
) -> np.float32:
    total = drive + links[gate, 0, j] * i + links[gate, 1, j] * f + links[gate, 2, j] * o
    return _F(0.5) + _F(0.5) * _tanh(_F(0.5) * total)


@inlined
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, to within 1e-4."""
    x = min(max(x, _F(-4.97)), _F(4.97))
    y = x * x
    return (
        x
        * (_F(135135) + y * (_F(17325) + y * (_F(378) + y)))
        / (_F(135135) + y * (_F(62370) + y * (_F(3150) + y * _F(28))))
    )
