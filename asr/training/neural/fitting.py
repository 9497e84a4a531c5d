"""The network's training loop: cross-entropy against the GMM's timing, and then lattice-free MMI."""

import functools
import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from asr._support.parallel import Workers
from asr.acoustic.hybrid.diphones import LARGEST_SCORE
from asr.acoustic.hybrid.network import STEP, AcousticNetwork
from asr.acoustic.tying import LEAF
from asr.features.framing import FRAMES_PER_SECOND
from asr.training.neural.augmentation import Augmenter
from asr.training.neural.batches import CHUNK_FRAMES, STEPS, Batch, Batches
from asr.training.neural.examples import Examples
from asr.training.neural.layers import TrainableNetwork
from asr.training.neural.lfmmi import Numerators, build_denominator, mmi_gradient
from asr.training.neural.optimiser import Precision, computing, muon
from lm.files import replacing

log = logging.getLogger(__name__)

CROSS_ENTROPY = "network, cross-entropy"
MMI = "network, lattice-free MMI"
# These were chosen with networks of train-clean-5, on dev-quick.
_CROSS_ENTROPY_SHARE = 0.1  # of the updates
_MUON_RATE = 0.008
_ADAM_RATE = 0.003
_WARM_UP = 60
_FORGETTINGS = 6  # Weight decay is set to shrink a weight by e this many times in a run.
_CLASSIFIER_WEIGHT = 0.15  # of cross-entropy beside MMI
_SCORE_PENALTY = 2e-5  # on the scores' squares, which MMI alone would let drift
_POSTERIOR_SCALE = 0.6  # Neighbouring steps' posteriors repeat the same evidence.
_REPORT_SECONDS = 60


class Plan(NamedTuple):
    width: int
    blocks: int
    chunks: int  # in a batch
    updates: int
    start: AcousticNetwork | None = None  # a finished network to train on from

    @classmethod
    def for_speech(cls, hours: float, epochs: float | None = None, start: AcousticNetwork | None = None) -> "Plan":
        """More speech supports a larger network, and needs fewer `epochs` (passes over it)."""
        width = 32 * round(np.clip(4.3 * hours**0.2, 3, 12))
        blocks, chunks = (10, 32) if hours > 2 else (6, 16)
        if start:
            width = len(start.entry.bias)
            blocks = len(start.trunk)
        epochs = epochs or float(np.clip(115 * hours**-0.4, 8, 200))
        batch_hours = chunks * CHUNK_FRAMES / FRAMES_PER_SECOND / 3600
        return cls(width, blocks, chunks, max(2, round(epochs * hours / batch_hours)), start)


class Fitter:
    """One run of training, which resumes from its `checkpoint`."""

    def __init__(
        self, examples: Examples, augmenter: Augmenter, plan: Plan, checkpoint: Path, workers: Workers
    ) -> None:
        self._plan = plan
        self._checkpoint = checkpoint
        self._workers = workers
        self._graph, diphone = build_denominator(examples.labels)
        usual = plan.start.usual if plan.start else None
        self._batches = Batches(examples, diphone, augmenter, plan.chunks, usual=usual)
        self._device, self._dtype = hardware()
        tying = examples.labels.tying
        outputs = int(tying.target[tying.column == LEAF].max()) + 1
        loops = np.maximum(np.diff(examples.labels.first_frame)[:-1] / STEP - 1, 0)
        counts = np.bincount(self._graph.entry[diphone], minlength=outputs)
        self._log_priors = np.log(counts + np.bincount(self._graph.loop[diphone[1:]], loops, outputs) + 1)
        torch.manual_seed(0)
        self._network = TrainableNetwork(plan.width, plan.blocks, outputs).to(self._device)
        if plan.start:
            self._network.take(plan.start, _POSTERIOR_SCALE)
        matrices = self._network.hidden_matrices()
        others = [each for each in self._network.parameters() if all(each is not matrix for matrix in matrices)]
        decay = min(0.2, _FORGETTINGS / (_MUON_RATE * plan.updates))
        self._muon = muon(matrices, decay)
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
        self._parts: list[Any] = [self._network, self._muon, self._adam]
        self._done = 0
        if checkpoint.exists():
            *states, self._done = torch.load(checkpoint, self._device, weights_only=True)
            for part, state in zip(self._parts, states, strict=True):
                part.load_state_dict(state)

    def stages(self) -> Iterator[tuple[str, AcousticNetwork]]:
        """The network after each stage that has yet to end."""
        switch = max(1, round(_CROSS_ENTROPY_SHARE * self._plan.updates))
        if self._done <= switch and not self._plan.start:
            self._run(CROSS_ENTROPY, switch)
            self._network.start_exit(self._log_priors, _POSTERIOR_SCALE)
            yield CROSS_ENTROPY, self._network.export(self._batches.usual)
        self._run(MMI, self._plan.updates)
        yield MMI, self._network.export(self._batches.usual)

    def _run(self, stage: str, end: int) -> None:
        losses = []
        reported = time.monotonic()
        with computing(self._workers.count):
            for batch in self._workers.map(self._batches, range(self._done, end)):
                losses.append(self._update(stage, batch))
                if (seconds := time.monotonic() - reported) > _REPORT_SECONDS or self._done == end:
                    self._save()
                    minutes = seconds / len(losses) * (self._plan.updates - self._done) / 60
                    news = self._done, self._plan.updates, stage, np.mean(losses), minutes
                    log.info("Update %d of %d, %s: loss %.3f, about %.0f min to go", *news)
                    losses = []
                    reported = time.monotonic()

    def _update(self, stage: str, batch: Batch) -> float:
        """One step of gradient descent. Returns the stage's loss for each step of speech."""
        network = self._network
        torch.manual_seed(self._done)
        network.zero_grad()
        with torch.autocast(self._device, self._dtype, enabled=self._dtype != torch.float32):
            hidden = network(torch.from_numpy(batch.inputs).to(self._device)).transpose(0, 1).contiguous()
            if stage == CROSS_ENTROPY:
                loss = self._cross_entropy(hidden, batch.numerators.outputs(self._graph, STEPS))
                outcomes = [loss]
                gradients = [torch.ones_like(loss)]
                reported = loss.item()
            else:
                scores = torch.addmm(network.exit.bias[:, None], network.exit.weight, hidden.flatten(0, 1).T)
                scores = scores.unflatten(1, hidden.shape[:2])
                gradient, reported, likeliest = self._mmi(scores.detach(), batch.numerators)
                some = slice(self._done % 3, None, 3)  # Neighbouring steps say much the same.
                loss = self._cross_entropy(hidden[some], likeliest[some])
                outcomes = [scores, loss]
                gradients = [gradient, torch.full_like(loss, _CLASSIFIER_WEIGHT)]
        torch.autograd.backward(outcomes, gradients)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        share = min((self._done + 1) / _WARM_UP, 1, 1.25 * (1 - self._done / self._plan.updates))
        for optimiser, rate in (self._muon, _MUON_RATE), (self._adam, _ADAM_RATE):
            optimiser.param_groups[0]["lr"] = share * rate
            with Precision(self._dtype):
                optimiser.step()
        self._done += 1
        return reported

    def _cross_entropy(self, hidden: Tensor, outputs: np.ndarray) -> Tensor:
        targets = torch.tensor(outputs.ravel(), dtype=torch.long, device=self._device)
        return functional.cross_entropy(self._network.classifier(hidden.flatten(0, 1)), targets)

    def _mmi(self, scores: Tensor, numerators: Numerators) -> tuple[Tensor, float, np.ndarray]:
        """The gradient of the loss for (outputs, steps, chunks) `scores`, the loss, and the likeliest outputs."""
        likelihoods = scores.clamp(-LARGEST_SCORE, LARGEST_SCORE).float().exp_().cpu().numpy()

        def of_some(chunks: slice) -> tuple[np.ndarray, float, np.ndarray]:
            own = Numerators(*(column[chunks] for column in numerators))
            return mmi_gradient(self._graph, own, np.ascontiguousarray(likelihoods[:, :, chunks]))

        size = max(8, -(-self._plan.chunks // self._workers.count))
        groups = [slice(first, first + size) for first in range(0, self._plan.chunks, size)]
        gradients, objectives, likeliest = zip(*self._workers.map(of_some, groups), strict=True)
        steps = STEPS * self._plan.chunks
        gradient = torch.cat([torch.from_numpy(each).to(scores) for each in gradients], dim=2)
        gradient = gradient.sub_(scores, alpha=_SCORE_PENALTY).div_(-steps)
        return gradient, -sum(objectives) / steps, np.hstack(likeliest)

    def _save(self) -> None:
        with replacing(self._checkpoint) as temporary:
            torch.save([*(part.state_dict() for part in self._parts), self._done], temporary)


@functools.cache
def hardware() -> tuple[str, torch.dtype]:
    """A GPU if there is one, and bfloat16 where it is built in, since an imitation of it is very slow."""
    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    return "cpu", torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
