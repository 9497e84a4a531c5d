"""`asr.examples.classifier`'s network in PyTorch, and the loop that trains it."""

import itertools
import logging
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from asr.acoustic.hybrid.dense import Dense
from asr.examples.classifier import CHANNELS, POOLED, SUMMARIES, TAPS, Classifier
from asr.training.matcher.candidates import Candidates

log = logging.getLogger(__name__)

WIDTHS = 16, 16, 32, 32
_MIDDLE = 32
_BATCH = 64
_RATE = 0.004


class Trainable(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = itertools.pairwise([CHANNELS, *WIDTHS])
        self.convolutions = nn.ModuleList(nn.Conv2d(inputs, outputs, TAPS, padding="same") for inputs, outputs in sizes)
        self.middle = nn.Linear(2 * WIDTHS[-1] + SUMMARIES, _MIDDLE)
        self.exit = nn.Linear(_MIDDLE, 1)
        for layer in self.convolutions:
            nn.init.kaiming_normal_(layer.get_parameter("weight"))

    def forward(self, matrices: Tensor, summaries: Tensor) -> Tensor:
        hidden = matrices.permute(0, 3, 1, 2)
        for number, layer in enumerate(self.convolutions):
            if number == POOLED:
                hidden = nn.functional.max_pool2d(hidden, 2, ceil_mode=True)
            hidden = layer(hidden).relu()
        pooled = torch.cat([hidden.mean((2, 3)), hidden.amax((2, 3)), summaries], 1)
        return self.exit(self.middle(pooled).relu())[:, 0]

    def export(self) -> Classifier:
        def dense(layer: nn.Module) -> Dense:
            weight, bias = (each.detach() for each in layer.parameters())
            return Dense(weight.movedim(1, -1).flatten(1).T.numpy().copy(), bias.numpy().copy())

        return Classifier([dense(layer) for layer in self.convolutions], dense(self.middle), dense(self.exit))


def train_classifier(candidates: Sequence[Candidates], steps: int) -> Classifier:
    """By cross-entropy. A batch has examples of one length."""
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    network = Trainable()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    sizes = np.array([len(each.truth) for each in candidates])
    losses = []
    for step in range(steps):
        group = candidates[rng.choice(len(sizes), p=sizes / sizes.sum())]
        chosen = rng.permutation(len(group.truth))[:_BATCH]
        matrices, summaries, truth = (torch.from_numpy(column[chosen]).float() for column in group)
        loss = nn.functional.binary_cross_entropy_with_logits(network(matrices, summaries), truth)
        optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 50, 1 - step / steps)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        losses.append(loss.item())
        if (step + 1) % 500 == 0:
            log.info("Step %d of %d: loss %.4f", step + 1, steps, np.mean(losses[-500:]))
    return network.export()
