"""`asr.speakers.network` in PyTorch. Its batch normalisation is folded into the layers when it is exported."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from asr.acoustic.hybrid.dense import Dense
from asr.speakers.network import HEARD, LEAST_VARIANCE, STEP, TAPS, WINDOW, VoiceNetwork

DIMENSIONS = 192
_WIDTH = 256
_TOP = 512
_DELAYS = 3


class _Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, rows: Tensor) -> Tensor:
        return self.norm(self.linear(rows.flatten(0, -2))).unflatten(0, rows.shape[:-1])

    def export(self) -> Dense:
        weights = self.linear.weight.detach().cpu().numpy().T
        scale, shift = _as_affine(self.norm)
        return Dense(weights * scale, shift)


class TrainableVoiceNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.entry = _Layer(WINDOW * HEARD, _WIDTH)
        self.delays = nn.ModuleList(_Layer(TAPS * _WIDTH, _WIDTH) for _ in range(_DELAYS))
        self.top = _Layer(_WIDTH, _TOP)
        self.norm = nn.BatchNorm1d(2 * _TOP)
        self.exit = _Layer(2 * _TOP, DIMENSIONS)
        self.exit.norm.requires_grad_(False)

    def forward(self, inputs: Tensor) -> Tensor:
        """(crops, frames, HEARD) -> (crops, DIMENSIONS)"""
        hidden = self.entry(_spliced(inputs, WINDOW, STEP, 1)).relu()
        for dilation, layer in enumerate(self.delays, 1):
            hidden = hidden + layer(_spliced(hidden, TAPS, 1, dilation)).relu()
        top = self.top(hidden).relu().float()
        means = top.mean(1)
        variances = (top.square().mean(1) - means.square()).relu()
        return self.exit(self.norm(torch.cat([means, (variances + LEAST_VARIANCE).sqrt()], 1)))

    def export(self) -> VoiceNetwork:
        scale, shift = _as_affine(self.norm)
        last = self.exit.export()
        delays = [layer.export() for layer in self.delays]  # type: ignore[operator]
        return VoiceNetwork(
            self.entry.export(), delays, self.top.export(), Dense(scale[:, None] * last.weights, last(shift))
        )


def _spliced(rows: Tensor, taps: int, stride: int, dilation: int) -> Tensor:
    padded = functional.pad(rows, (0, 0, taps // 2 * dilation, taps // 2 * dilation))
    return torch.cat([padded[:, tap * dilation : tap * dilation + rows.shape[1] : stride] for tap in range(taps)], 2)


def _as_affine(norm: nn.BatchNorm1d) -> Dense:
    """What it does outside training: x * weights + bias."""
    state = {name: each.cpu().numpy() for name, each in norm.state_dict().items()}
    scale = state["weight"] / (state["running_var"] + norm.eps) ** 0.5
    return Dense(scale, state["bias"] - scale * state["running_mean"])
