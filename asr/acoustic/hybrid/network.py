"""The hybrid's network, in numpy and numba. `asr.training.neural` trains it; this only runs it.

    log mel window -> dense -> trunk blocks (60 ms) -> dense, split in two -> top blocks (30 ms) -> dense -> scores

A block mixes each channel over time, and then the channels of each step, as in ConvNeXt (Liu and others, 2022):

    x + contract(hardswish(expand(layer_norm(x + convolve(x)))))
"""

import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr._support.arrays import require
from asr._support.kernels import larger
from asr.acoustic.hybrid.dense import Dense
from asr.features.causal import RunningMean
from asr.features.framing import Splicer
from lm.jit import inlined, kernel

BANDS = 40
STEP = 3  # frames to a row of scores
TRUNK_STEP = 2 * STEP
MARGIN = 2  # frames in a window on each side of its step
WINDOW = TRUNK_STEP + 2 * MARGIN
INPUTS = (WINDOW + 1) * BANDS  # a window's log energies, and the mean's shape at its last frame
EPSILON = 1e-5  # of layer normalisation
_F = np.float32


class Block(NamedTuple):
    taps: np.ndarray  # (steps, channels): a filter for each channel
    ahead: int  # how many of the taps lie in the future
    expand: Dense
    contract: np.ndarray  # (hidden units, channels)


@dataclass(frozen=True)
class AcousticNetwork:
    usual: np.ndarray  # (BANDS): see RunningMean
    entry: Dense
    trunk: list[Block]
    split: Dense
    top: list[Block]
    exit: Dense

    def __post_init__(self) -> None:
        width = len(self.entry.bias)
        top_width = len(self.exit.weights)
        layers = [(self.entry, INPUTS), (self.split, width), (self.exit, top_width)]
        for blocks, channels in (self.trunk, width), (self.top, top_width):
            for block in blocks:
                layers.append((block.expand, channels))
                require(block.contract.shape == (*block.expand.bias.shape, channels), "a block has the wrong shape")
                require(block.taps.shape[1:] == (channels,) and 0 <= block.ahead < len(block.taps), "bad filters")
        require(all(layer.weights.shape == (size, *layer.bias.shape) for layer, size in layers), "layers do not fit")
        require(self.usual.shape == (BANDS,) and self.split.bias.shape == (2 * top_width,), "layers do not fit")

    @property
    def outputs(self) -> int:
        return len(self.exit.bias)

    @property
    def weights(self) -> int:
        """How many there are in its matrices."""
        in_blocks = sum(2 * block.contract.size for block in self.trunk + self.top)
        return in_blocks + sum(layer.weights.size for layer in (self.entry, self.split, self.exit))

    @property
    def look_ahead(self) -> int:
        """The most frames after its own that a step's scores depend on."""
        in_trunk, in_top = (sum(block.ahead for block in blocks) for blocks in (self.trunk, self.top))
        return STEP + MARGIN + TRUNK_STEP * in_trunk + STEP * in_top


def inputs_of(windows: np.ndarray) -> np.ndarray:
    """(steps, INPUTS), from windows of the rows that RunningMean gives."""
    rows = windows.reshape(len(windows), WINDOW, 2, BANDS)
    return np.hstack([rows[:, :, 0].reshape(len(rows), WINDOW * BANDS), rows[:, -1, 1]])


class ForwardPass:
    """A network's pass over one stretch of speech, which may come in blocks of any size."""

    def __init__(self, network: AcousticNetwork, mean: RunningMean | None = None) -> None:
        """It carries on with a `mean` that earlier speech has left."""
        self._network = network
        self._mean = mean or RunningMean(network.usual)
        self._windows = Splicer(MARGIN, TRUNK_STEP, MARGIN)
        self._trunk, self._top = ([_BlockPass(block) for block in blocks] for blocks in (network.trunk, network.top))
        self._frames = self._steps = 0

    def push(self, energies: np.ndarray, *, last: bool = False) -> np.ndarray:
        """(steps, outputs) log likelihoods for the earliest steps that have not had theirs."""
        layer = self._network.exit
        scores = layer.weights.T @ self.hidden(energies, last=last).T  # The search reads each output's steps together.
        scores += layer.bias[:, None]
        return scores.T

    def hidden(self, energies: np.ndarray, *, last: bool = False) -> np.ndarray:
        """In place of `push`: the last hidden layer, (steps, channels), from which the scores would be made."""
        network = self._network
        hidden = network.entry(inputs_of(self._windows.push(self._mean.push(energies), last=last)[0]))
        for block in self._trunk:
            hidden = block.push(hidden, last=last)
        hidden = network.split(_normalised(hidden)).reshape(2 * len(hidden), len(network.exit.weights))
        for block in self._top:
            hidden = block.push(hidden, last=last)
        self._frames += len(energies)
        hidden = hidden[: -(-self._frames // STEP) - self._steps]  # The last trunk step may be half empty.
        self._steps += len(hidden)
        return _normalised(hidden)

    def peek(self) -> np.ndarray:
        """The scores that are still owed, as they would be if the speech ended here."""
        ending = copy.copy(self)
        ending._windows = copy.copy(self._windows)
        ending._trunk, ending._top = (list(map(copy.copy, blocks)) for blocks in (self._trunk, self._top))
        return ending.push(np.zeros((0, BANDS), _F), last=True)


class _BlockPass:
    """Holds the steps that a block's filters still need. There are zeros beyond the ends."""

    def __init__(self, block: Block) -> None:
        self._block = block
        self._behind = len(block.taps) - 1 - block.ahead
        self._held = np.zeros((self._behind, block.taps.shape[1]), _F)

    def push(self, rows: np.ndarray, *, last: bool) -> np.ndarray:
        block = self._block
        held = np.concatenate([self._held, rows, np.zeros((block.ahead * last, rows.shape[1]), _F)])
        steps = max(0, len(held) - len(block.taps) + 1)
        own = held[self._behind :][:steps]
        self._held = held[steps:]
        mixed = own.copy()
        _mix_and_normalise(held, block.taps, mixed)
        hidden = mixed @ block.expand.weights
        _activate(hidden, block.expand.bias)
        result = hidden @ block.contract
        result += own
        return result


def _normalised(rows: np.ndarray) -> np.ndarray:
    _mix_and_normalise(rows, rows[:0], rows)
    return rows


@kernel
def _mix_and_normalise(held: np.ndarray, taps: np.ndarray, rows: np.ndarray) -> None:
    """Add the convolution of `held` to `rows`, and then give each row a mean of 0 and a variance of 1."""
    for t in range(len(rows)):
        row = rows[t]
        for k in range(len(taps)):
            tap = taps[k]
            other = held[t + k]
            for channel in range(len(row)):
                row[channel] += tap[channel] * other[channel]
        _layer_norm(row)


@inlined
def _layer_norm(row: np.ndarray) -> None:
    mean = spread = _F(0)
    for channel in range(len(row)):
        mean += row[channel]
    mean /= _F(len(row))
    for channel in range(len(row)):
        spread += (row[channel] - mean) * (row[channel] - mean)
    scale = _F(1) / np.sqrt(spread / _F(len(row)) + _F(EPSILON))
    for channel in range(len(row)):
        row[channel] = (row[channel] - mean) * scale


@kernel
def _activate(hidden: np.ndarray, bias: np.ndarray) -> None:
    """Add the bias, and apply hardswish: x * clip(x / 6 + 1 / 2, 0, 1)."""
    for t in range(len(hidden)):
        row = hidden[t]
        for unit in range(len(row)):
            x = row[unit] + bias[unit]
            gate = larger(x * _F(1 / 6) + _F(0.5), _F(0))
            row[unit] = x * (gate if gate < _F(1) else _F(1))
