"""The CTC network, in numpy and numba. `asr.training.ctc` trains it; this only runs it.

    log mel spectrogram -> convolution to 32 channels -> 4 residual convolutions -> dense
                        -> 4 bidirectional GRU layers -> dense -> dense -> a score for each label, every 40 ms

It follows Deep Speech 2 (Amodei and others, 2016). Each GRU layer takes normalised rows and is added to its input.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view

from asr._support.arrays import require
from asr.acoustic.hybrid.dense import Dense
from asr.acoustic.hybrid.network import BANDS, EPSILON
from asr.features.causal import RunningMean
from lm.jit import inlined, kernel

STEP = 4  # frames to a row of scores
CHANNELS = 32
_F = np.float32


class Window(NamedTuple):
    """What a convolution sees. Each field is (frames, bands)."""

    size: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[int, int]


ENTRY_WINDOW = Window((2 * STEP, 5), (STEP, 2), (STEP // 2, 2))
BLOCK_WINDOW = Window((3, 3), (1, 1), (1, 1))
CONVOLVED = CHANNELS * BANDS // ENTRY_WINDOW.stride[1]  # numbers for each step, after the convolutions


class Gru(NamedTuple):
    """One direction of a gated recurrent layer (Cho and others, 2014). Outputs are reset, update and candidate."""

    inputs: Dense
    recurrent: Dense


class Bidirectional(NamedTuple):
    forward: Gru
    backward: Gru


@dataclass(frozen=True)
class CtcNetwork:
    """A convolution is a dense layer over each window's (channels, frames, bands)."""

    usual: np.ndarray  # (BANDS): see RunningMean
    entry: Dense
    blocks: list[Dense]
    projection: Dense
    recurrent: list[Bidirectional]
    hidden: Dense
    exit: Dense

    def __post_init__(self) -> None:
        width = len(self.projection.bias)
        shapes = [(self.entry, np.prod(ENTRY_WINDOW.size), CHANNELS), (self.projection, CONVOLVED, width)]
        shapes += [(block, CHANNELS * np.prod(BLOCK_WINDOW.size), CHANNELS) for block in self.blocks]
        for gru in self._grus():
            shapes += [(gru.inputs, width, 3 * width // 2), (gru.recurrent, width // 2, 3 * width // 2)]
        shapes += [(self.hidden, width, width), (self.exit, width, self.outputs)]
        fitting = all(layer.weights.shape == (m, n) and layer.bias.shape == (n,) for layer, m, n in shapes)
        require(fitting and width % 2 == 0 and self.usual.shape == (BANDS,), "layers do not fit")

    @property
    def outputs(self) -> int:
        return len(self.exit.bias)

    @property
    def weights(self) -> int:
        """How many there are in its matrices."""
        recurrent = [layer for gru in self._grus() for layer in gru]
        layers = [self.entry, *self.blocks, self.projection, *recurrent, self.hidden, self.exit]
        return sum(layer.weights.size for layer in layers)

    def __call__(self, energies: np.ndarray) -> np.ndarray:
        """(steps, outputs) log probabilities, from a whole utterance's (frames, BANDS) mel energies."""
        if len(energies) == 0:
            return np.zeros((0, self.outputs), _F)
        image = _convolved(spectrogram(energies, self.usual)[:, :, None], self.entry, ENTRY_WINDOW)
        for block in self.blocks:
            image += _convolved(_silu(image), block, BLOCK_WINDOW)
        rows = self.projection(_silu(image).reshape(len(image), CONVOLVED))
        for forward, backward in self.recurrent:
            normalised = _layer_norm(rows)
            rows += np.hstack([_recurred(forward, normalised), _recurred(backward, normalised[::-1])[::-1]])
        return scipy.special.log_softmax(self.exit(_silu(self.hidden(_layer_norm(rows)))), axis=1)

    def _grus(self) -> list[Gru]:
        return [gru for layer in self.recurrent for gru in layer]


def spectrogram(energies: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The network's input: log energies less their running mean, with zeros to fill the last step."""
    return np.pad(RunningMean(usual).push(energies)[:, :BANDS], ((0, -len(energies) % STEP), (0, 0)))


def _convolved(image: np.ndarray, layer: Dense, window: Window) -> np.ndarray:
    """Images are (frames, bands, channels)."""
    padded = np.pad(image, [(margin, margin) for margin in (*window.padding, 0)])
    patches = sliding_window_view(padded, window.size, axis=(0, 1))[:: window.stride[0], :: window.stride[1]]
    return layer(patches.reshape(-1, len(layer.weights))).reshape(*patches.shape[:2], -1)


def _silu(values: np.ndarray) -> np.ndarray:
    """x * sigmoid(x)"""
    half = values * _F(0.5)
    return half + half * np.tanh(half)


def _layer_norm(rows: np.ndarray) -> np.ndarray:
    return (rows - rows.mean(axis=1, keepdims=True)) / np.sqrt(rows.var(axis=1, keepdims=True) + _F(EPSILON))


def _recurred(gru: Gru, rows: np.ndarray) -> np.ndarray:
    """(steps, units): the state after each row."""
    states = np.zeros((len(rows) + 1, len(gru.recurrent.weights)), _F)
    _run_gru(gru.inputs(np.ascontiguousarray(rows)), *gru.recurrent, states, np.empty_like(gru.recurrent.bias))
    return states[1:]


@kernel
def _run_gru(inputs: np.ndarray, weights: np.ndarray, bias: np.ndarray, states: np.ndarray, fed: np.ndarray) -> None:
    """Fill in `states[1:]`. `fed` is room for what a state feeds back."""
    units = states.shape[1]
    for t in range(len(inputs)):
        state = states[t]
        for j in range(len(fed)):
            fed[j] = bias[j]
        for i in range(units):
            row = weights[i]
            value = state[i]
            for j in range(len(fed)):
                fed[j] += value * row[j]
        for i in range(units):
            reset = _sigmoid(inputs[t, i] + fed[i])
            update = _sigmoid(inputs[t, units + i] + fed[units + i])
            candidate = np.tanh(inputs[t, 2 * units + i] + reset * fed[2 * units + i])
            states[t + 1, i] = update * state[i] + (_F(1) - update) * candidate


@inlined
def _sigmoid(x: np.float32) -> np.float32:
    return _F(1) / (_F(1) + np.exp(-x))
