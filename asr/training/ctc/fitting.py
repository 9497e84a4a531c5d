"""The CTC network's training loop."""

import logging
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from asr._support.parallel import Workers
from asr.acoustic.ctc.model import Ctc, CtcTuning
from asr.features.framing import FRAMES_PER_SECOND
from asr.training.ctc.batches import Batch, Batches, unchanged
from asr.training.ctc.examples import Example
from asr.training.ctc.layers import TrainableCtcNetwork
from asr.training.neural.fitting import hardware
from asr.training.neural.optimiser import Precision, computing, muon
from lm.files import replacing

log = logging.getLogger(__name__)

# Chosen on dev-quick, with a network of train-clean-5.
USUAL_TUNING = CtcTuning(
    lm_weight=0.8, word_penalty=0.0, unknown_word=-14.0, unknown_letter=-2.0, beams=np.array([10, 13, 16], np.float32)
)
_MUON_RATE = 0.01
_ADAM_RATE = 0.003
_WARM_UP = 40  # updates
_FORGETTINGS = 3  # Weight decay is set to shrink a weight by e this many times in a run.
_SAVE_SECONDS = 120  # within an epoch


class Plan(NamedTuple):
    units: int  # in each direction of a recurrent layer
    epochs: float

    @classmethod
    def for_speech(cls, examples: Sequence[Example], epochs: float | None = None) -> "Plan":
        """More speech supports a wider network, and needs fewer `epochs` (passes over it)."""
        hours = sum(len(each.log_energies) for each in examples) / FRAMES_PER_SECOND / 3600
        units = 32 * round(np.clip(3.6 * hours**0.2, 2, 12))
        return cls(units, epochs or round(np.clip(35 * hours**-0.35, 15, 100)))


class Fitter:
    """One run of training, which resumes from its `checkpoint`."""

    def __init__(
        self,
        examples: Sequence[Example],
        held_out: Sequence[Example],
        sample_rate: int,
        plan: Plan,
        checkpoint: Path,
        workers: Workers,
    ) -> None:
        self._held_out = held_out
        self._sample_rate = sample_rate
        self._checkpoint = checkpoint
        self._workers = workers
        self._batches = Batches(examples, sample_rate)
        self._updates = max(1, round(plan.epochs * self._batches.in_an_epoch))
        self.epochs = -(-self._updates // self._batches.in_an_epoch)
        letters = {letter for each in [*examples, *held_out] for letter in each.text}
        self._labels = ("", " ", *sorted(letters - {" "}))
        self._device, self._dtype = hardware()
        torch.manual_seed(0)
        self._network = TrainableCtcNetwork(plan.units, len(self._labels)).to(self._device)
        matrices = self._network.hidden_matrices()
        others = [each for each in self._network.parameters() if all(each is not matrix for matrix in matrices)]
        self._muon = muon(matrices, min(0.2, _FORGETTINGS / (_MUON_RATE * self._updates)))
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
        self._parts: list[Any] = [self._network, self._muon, self._adam]
        self._update_losses: list[float] = []
        self._epoch_losses: list[tuple[float, float]] = []
        if checkpoint.exists():
            *states, self._update_losses, self._epoch_losses = torch.load(checkpoint, self._device, weights_only=True)
            for part, state in zip(self._parts, states, strict=True):
                part.load_state_dict(state)
            log.info("Resuming after update %d of %d", len(self._update_losses), self._updates)

    def run(self) -> Iterator[Ctc]:
        """The network after each epoch that has yet to end, or after the last if all have."""
        if len(self._epoch_losses) == self.epochs:
            yield self._export()
        for epoch in range(len(self._epoch_losses), self.epochs):
            began = time.monotonic()
            with computing(self._workers.count):
                losses = self._train(epoch), self._validate()
            self._epoch_losses.append(losses)
            self._save()
            minutes = (time.monotonic() - began) * (self.epochs - epoch - 1) / 60
            news = epoch + 1, self.epochs, *losses, minutes
            log.info("Epoch %d of %d: training loss %.3f, validation loss %.3f, about %.0f min to go", *news)
            yield self._export()

    def _train(self, epoch: int) -> float:
        """The rest of an epoch. Returns its mean loss."""
        first = epoch * self._batches.in_an_epoch
        remaining = self._batches.epoch(epoch)[len(self._update_losses) - first : self._updates - first]
        saved = time.monotonic()
        self._network.train()
        for batch in self._workers.map(self._batches, remaining):
            self._update(batch)
            if time.monotonic() - saved > _SAVE_SECONDS:
                self._save()
                saved = time.monotonic()
        return float(np.mean(self._update_losses[first:]))

    def _update(self, batch: Batch) -> None:
        done = len(self._update_losses)
        torch.manual_seed(done)
        self._network.zero_grad()
        loss = self._loss(batch, self._dtype) / max(1, sum(map(len, batch.texts)))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        share = min((done + 1) / _WARM_UP, 1, 1.5 * (1 - done / self._updates))
        for optimiser, rate in (self._muon, _MUON_RATE), (self._adam, _ADAM_RATE):
            optimiser.param_groups[0]["lr"] = share * rate
            with Precision(self._dtype):
                optimiser.step()
        self._update_losses.append(loss.item())

    def _validate(self) -> float:
        """The loss for each letter of the held-out speech, or 0 if there is none."""
        self._network.eval()
        with torch.no_grad():
            total = sum(self._loss(self._batches(each), torch.float32).item() for each in unchanged(self._held_out))
        return total / max(1, sum(len(each.text) for each in self._held_out))

    def _loss(self, batch: Batch, dtype: torch.dtype) -> Tensor:
        """-log P(texts | audio), summed over all their alignments."""
        with torch.autocast(self._device, self._dtype, enabled=dtype != torch.float32):
            log_probs = self._network(torch.from_numpy(batch.spectrograms).to(self._device))
        targets = torch.tensor([self._labels.index(letter) for letter in "".join(batch.texts)], dtype=torch.long)
        lengths = [len(text) for text in batch.texts]
        # On the CPU, since not every GPU has this loss.
        return functional.ctc_loss(log_probs.cpu(), targets, batch.steps, lengths, reduction="sum")  # type: ignore[arg-type]

    def _export(self) -> Ctc:
        network = self._network.export(self._batches.usual)
        return Ctc(network, self._labels, self._sample_rate, np.array(self._epoch_losses, np.float32), USUAL_TUNING)

    def _save(self) -> None:
        states = [part.state_dict() for part in self._parts]
        with replacing(self._checkpoint) as temporary:
            torch.save([*states, self._update_losses, self._epoch_losses], temporary)
