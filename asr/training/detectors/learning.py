"""`asr.activity.network`'s network in PyTorch, and the loop that trains it."""

import logging
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from asr.acoustic.hybrid.dense import Dense
from asr.activity.network import Lstm, RecurrentNetwork
from asr.training.neural.optimiser import Precision, muon

log = logging.getLogger(__name__)

_RATE = 0.01


class Trainable(nn.Module):
    """`kind` is "mlp", "lstm" or "cg-lstm".

    Inputs are standardised to be like those of the (frames, inputs) `sample`.
    """

    def __init__(
        self, kind: str, sample: np.ndarray, window: tuple[int, int, int], sizes: tuple[int, int], outputs: int
    ) -> None:
        super().__init__()
        width = sizes[0]
        cells = 0 if kind == "mlp" else sizes[1]
        self.window = window
        self.mean = torch.tensor(sample.mean(0))
        self.spread = torch.tensor(sample.std(0))
        self.entry = nn.Linear(sum(window) * sample.shape[1], width)
        self.lstm = nn.LSTM(width, cells, batch_first=True) if cells else None
        self.coordination = nn.Parameter(torch.zeros(3, 3, cells), requires_grad=kind == "cg-lstm")
        self.middle = nn.Linear(width + cells, width)
        self.exit = nn.Linear(width, window[1] * outputs)
        nn.init.zeros_(self.exit.weight)
        if self.lstm is not None:
            nn.init.ones_(dict(self.lstm.named_parameters())["bias_hh_l0"][cells : 2 * cells])  # Remember, at first.

    def forward(self, inputs: Tensor) -> Tensor:
        """(sequences, frames, outputs), where the frames are a whole number of steps."""
        (behind, step, ahead) = self.window
        frames = inputs.shape[1]
        index = torch.arange(0, frames, step)[:, None] + torch.arange(-behind, step + ahead)
        hidden = self.entry(((inputs - self.mean) / self.spread)[:, index.clamp(0, frames - 1)].flatten(2)).relu()
        if self.lstm is not None:
            remembered = self._coordinated(hidden) if self.coordination.requires_grad else self.lstm(hidden)[0]
            hidden = torch.cat([hidden, remembered], 2)
        return self.exit(self.middle(hidden).relu()).reshape(len(inputs), frames, -1)

    def _coordinated(self, hidden: Tensor) -> Tensor:
        assert self.lstm is not None
        entry, recurrent, bias, more_bias = self.lstm.parameters()
        i = f = o = cell = output = hidden.new_zeros(len(hidden), self.lstm.hidden_size)
        (to_i, to_f, to_o) = (row.unbind() for row in self.coordination.unbind())
        outputs = []

        def gate(drive: Tensor, links: tuple[Tensor, ...]) -> Tensor:
            return drive.addcmul(links[0], i).addcmul(links[1], f).addcmul(links[2], o).sigmoid()

        for drive in nn.functional.linear(hidden.transpose(0, 1), entry, bias + more_bias).unbind():
            drive_i, drive_f, candidate, drive_o = drive.addmm(output, recurrent.T).chunk(4, 1)
            i, f = gate(drive_i, to_i), gate(drive_f, to_f)  # Both see the old i and f.
            o = gate(drive_o, to_o)
            cell = (f * cell).addcmul(i, candidate.tanh())
            outputs.append(output := o * cell.tanh())
        return torch.stack(outputs, 1)

    def export(self) -> RecurrentNetwork:
        """For numpy and numba, with the standardisation folded into the first layer."""

        def dense(weight: Tensor, bias: Tensor) -> Dense:
            return Dense(weight.detach().T.numpy().copy(), bias.detach().numpy().copy())

        weight = self.entry.weight / self.spread.repeat(sum(self.window))
        entry = dense(weight, self.entry.bias - weight @ self.mean.repeat(sum(self.window)))
        lstm = None
        if self.lstm is not None:
            into, recurrent, bias, more_bias = self.lstm.parameters()
            lstm = Lstm(
                dense(into, bias + more_bias), *(x.detach().numpy().copy() for x in (recurrent, self.coordination))
            )
        later = (dense(layer.weight, layer.bias) for layer in (self.middle, self.exit))
        return RecurrentNetwork(*self.window, entry, lstm, *later)


def fit(network: Trainable, next_loss: Callable[[], Tensor], steps: int) -> None:
    """Muon for the hidden matrices, and Adam for the outputs and biases."""
    matrices = [each for each in network.parameters() if each.ndim == 2 and each is not network.exit.weight]
    others = [each for each in network.parameters() if all(each is not matrix for matrix in matrices)]
    hidden = muon(matrices, 0.03)
    adam = torch.optim.Adam(others)
    losses = []
    torch.set_flush_denormal(True)
    for step in range(steps):
        now = _RATE * min((step + 1) / 30, 1, 1.5 * (1 - step / steps))
        network.zero_grad()
        (loss := next_loss()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        hidden.param_groups[0]["lr"] = now
        adam.param_groups[0]["lr"] = 0.3 * now
        with Precision(torch.float32):
            hidden.step()
        adam.step()
        losses.append(loss.item())
        if (step + 1) % 100 == 0:
            log.info("Step %d of %d: loss %.4f", step + 1, steps, np.mean(losses[-100:]))
    torch.set_flush_denormal(False)
