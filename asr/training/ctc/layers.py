"""`asr.acoustic.ctc.network` in PyTorch."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from asr.acoustic.ctc.network import (
    BLOCK_WINDOW,
    CHANNELS,
    CONVOLVED,
    ENTRY_WINDOW,
    Bidirectional,
    CtcNetwork,
    Gru,
    Window,
)
from asr.acoustic.hybrid.dense import Dense
from asr.acoustic.hybrid.network import EPSILON

_BLOCKS = 4
_RECURRENT_LAYERS = 4
_DROPOUT = 0.1  # A channel is dropped for a whole utterance, which needs far fewer random numbers.


class TrainableCtcNetwork(nn.Module):
    """A convolution's weights are kept as a matrix, which Muon needs."""

    def __init__(self, units: int, labels: int) -> None:
        """Each direction of a recurrent layer has so many `units`."""
        super().__init__()
        width = 2 * units
        self.entry = nn.Linear(math.prod(ENTRY_WINDOW.size), CHANNELS)
        self.blocks = nn.ModuleList(
            nn.Linear(CHANNELS * math.prod(BLOCK_WINDOW.size), CHANNELS) for _ in range(_BLOCKS)
        )
        self.projection = nn.Linear(CONVOLVED, width)
        self.recurrent = nn.ModuleList(nn.GRU(width, units, bidirectional=True) for _ in range(_RECURRENT_LAYERS))
        self.hidden = nn.Linear(width, width)
        self.exit = nn.Linear(width, labels)
        for layer in self.entry, self.projection:
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, spectrograms: Tensor) -> Tensor:
        """(utterances, frames, BANDS) -> (steps, utterances, labels) log probabilities."""
        image = _convolved(spectrograms[:, None], self.entry, ENTRY_WINDOW)
        image = image.contiguous(memory_format=torch.channels_last)  # the quickest layout on a CPU
        for block in self.blocks:
            image = image + _convolved(functional.silu(image), block, BLOCK_WINDOW)
        rows = self.projection(self._dropped(functional.silu(image).permute(2, 0, 3, 1).flatten(2)))
        for layer in self.recurrent:
            rows = rows + self._dropped(layer(_layer_norm(rows))[0].to(rows.dtype))
        return self.exit(functional.silu(self.hidden(_layer_norm(rows)))).float().log_softmax(2)

    def hidden_matrices(self) -> list[nn.Parameter]:
        ends = self.entry.weight, self.exit.weight
        return [each for each in self.parameters() if each.ndim == 2 and all(each is not end for end in ends)]

    def export(self, usual: np.ndarray) -> CtcNetwork:
        """A copy that runs without PyTorch."""
        arrays = {name: each.cpu().numpy().T.copy() for name, each in self.state_dict().items()}

        def dense(layer: str, suffix: str = "") -> Dense:
            return Dense(arrays[f"{layer}.weight{suffix}"], arrays[f"{layer}.bias{suffix}"])

        def gru(n: int, direction: str) -> Gru:
            return Gru(dense(f"recurrent.{n}", f"_ih_l0{direction}"), dense(f"recurrent.{n}", f"_hh_l0{direction}"))

        blocks = [dense(f"blocks.{n}") for n in range(_BLOCKS)]
        recurrent = [Bidirectional(gru(n, ""), gru(n, "_reverse")) for n in range(_RECURRENT_LAYERS)]
        return CtcNetwork(usual, dense("entry"), blocks, dense("projection"), recurrent, dense("hidden"), dense("exit"))

    def _dropped(self, rows: Tensor) -> Tensor:
        return rows * functional.dropout(torch.ones_like(rows[0]), _DROPOUT) if self.training else rows


def _convolved(image: Tensor, layer: nn.Module, window: Window) -> Tensor:
    filters = layer.get_parameter("weight").view(CHANNELS, -1, *window.size)
    return functional.conv2d(image, filters, layer.get_parameter("bias"), window.stride, window.padding)


def _layer_norm(rows: Tensor) -> Tensor:
    return functional.layer_norm(rows, rows.shape[-1:], eps=EPSILON)
