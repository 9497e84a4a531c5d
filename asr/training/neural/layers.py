"""`asr.acoustic.hybrid.network` in PyTorch."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from asr.acoustic.hybrid.dense import Dense
from asr.acoustic.hybrid.network import EPSILON, INPUTS, AcousticNetwork, Block

_TAPS = 5
_EXPANSION = 3
_LOOKING_BLOCKS = 4  # Each sees one trunk step ahead, which makes 0.29 s in all.
_DROPOUT = 0.25  # Each channel of a chunk is scaled by 1 plus or minus up to this.


class _Convolution(torch.autograd.Function):
    """A filter for each channel. On a CPU, PyTorch's own gradient for the taps would take a tenth of all the time."""

    @staticmethod
    def forward(context: Any, rows: Tensor, taps: Tensor, ahead: int) -> Tensor:
        context.save_for_backward(rows, taps)
        context.ahead = ahead
        return _convolved(rows, taps, ahead)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:  # type: ignore[override]
        rows, taps = context.saved_tensors
        behind = _TAPS - 1 - context.ahead
        steps = rows.shape[1]
        padded = functional.pad(rows, (0, 0, behind, context.ahead))
        of_taps = [(gradient * padded[:, k : k + steps]).sum((0, 1)) for k in range(_TAPS)]
        return _convolved(gradient, taps.flip(0), behind), torch.stack(of_taps), None


def _convolved(rows: Tensor, taps: Tensor, ahead: int) -> Tensor:
    """As an image one pixel high with its channels last, which is the quickest layout on a CPU."""
    image = rows[:, None].permute(0, 3, 1, 2)
    kernels = taps.T[:, None, None].contiguous()
    convolved = functional.conv2d(image, kernels, groups=len(kernels), padding=(0, _TAPS - 1))
    return convolved.permute(0, 2, 3, 1)[:, 0, ahead : ahead + rows.shape[1]]


class TrainableBlock(nn.Module):
    def __init__(self, channels: int, ahead: int) -> None:
        super().__init__()
        self.ahead = ahead
        self.taps = nn.Parameter(0.4 * torch.randn(_TAPS, channels))
        self.expand = nn.Linear(channels, _EXPANSION * channels)
        self.contract = nn.Linear(_EXPANSION * channels, channels, bias=False)
        nn.init.normal_(self.expand.weight, std=channels**-0.5)
        nn.init.zeros_(self.contract.weight)

    def forward(self, rows: Tensor) -> Tensor:
        """(chunks, steps, channels)"""
        chunks, _, channels = rows.shape
        mixed = _normalised(rows + _Convolution.apply(rows, self.taps.to(rows.dtype), self.ahead))
        if self.training:
            mixed = mixed * mixed.new_empty(chunks, 1, channels).uniform_(1 - _DROPOUT, 1 + _DROPOUT)
        return rows + self.contract(functional.hardswish(self.expand(mixed)))

    def take(self, block: Block) -> None:
        self.ahead = block.ahead
        _fill(self.taps, block.taps)
        _fill_layer(self.expand, block.expand)
        _fill(self.contract.weight, block.contract.T)

    def export(self) -> Block:
        return Block(_array(self.taps), self.ahead, _dense(self.expand), _array(self.contract.weight.T))


class TrainableNetwork(nn.Module):
    """It has two output layers. `classifier` learns by cross-entropy, and only steadies `exit`, which gives scores."""

    def __init__(self, width: int, blocks: int, outputs: int) -> None:
        super().__init__()
        top_width = width * 3 // 4
        looking = np.linspace(0, 0.7 * blocks, _LOOKING_BLOCKS).astype(int)
        self.entry = nn.Linear(INPUTS, width)
        self.trunk = nn.ModuleList(TrainableBlock(width, int(number in looking)) for number in range(blocks))
        self.split = nn.Linear(width, 2 * top_width)
        self.top = nn.ModuleList([TrainableBlock(top_width, 0)])
        self.classifier = nn.Linear(top_width, outputs)
        self.exit = nn.Linear(top_width, outputs)
        nn.init.zeros_(self.classifier.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        """(chunks, trunk steps, INPUTS) -> (chunks, steps, channels): what the output layers take."""
        hidden = self.entry(inputs)
        for block in self.trunk:
            hidden = block(hidden)
        hidden = self.split(_normalised(hidden)).reshape(len(inputs), 2 * inputs.shape[1], -1)
        for block in self.top:
            hidden = block(hidden)
        return _normalised(hidden)

    def hidden_matrices(self) -> list[nn.Parameter]:
        layers = (layer for layer in self.modules() if isinstance(layer, nn.Linear))
        return [layer.weight for layer in layers if layer not in (self.classifier, self.exit)]  # type: ignore[misc]

    @torch.no_grad()
    def start_exit(self, log_priors: np.ndarray, scale: float) -> None:
        """Bayes' rule makes the classifier's posteriors into likelihoods."""
        self.exit.weight.copy_(scale * self.classifier.weight)
        self.exit.bias.copy_(scale * (self.classifier.bias - self.exit.bias.new_tensor(log_priors - log_priors.mean())))

    def take(self, network: AcousticNetwork, scale: float) -> None:
        """The weights of a finished network of this shape. The classifier was not saved, so it starts as the exit."""
        for layer, dense in (self.entry, network.entry), (self.split, network.split), (self.exit, network.exit):
            _fill_layer(layer, dense)
        _fill_layer(self.classifier, Dense(network.exit.weights / scale, network.exit.bias / scale))
        for own, block in zip([*self.trunk, *self.top], network.trunk + network.top, strict=True):
            own.take(block)  # type: ignore[operator]

    def export(self, usual: np.ndarray) -> AcousticNetwork:
        trunk, top = ([block.export() for block in blocks] for blocks in (self.trunk, self.top))  # type: ignore[operator]
        return AcousticNetwork(usual, _dense(self.entry), trunk, _dense(self.split), top, _dense(self.exit))


def _normalised(rows: Tensor) -> Tensor:
    return functional.layer_norm(rows, rows.shape[-1:], eps=EPSILON)


@torch.no_grad()
def _fill(parameter: Tensor, values: np.ndarray) -> None:
    parameter.copy_(torch.tensor(values))


def _fill_layer(layer: nn.Linear, dense: Dense) -> None:
    _fill(layer.weight, dense.weights.T)
    _fill(layer.bias, dense.bias)


def _dense(layer: nn.Linear) -> Dense:
    return Dense(_array(layer.weight.T), _array(layer.bias))


def _array(weights: Tensor) -> np.ndarray:
    return weights.detach().cpu().numpy().copy()
