"""Training the network to name the voice, with an additive angular margin (ArcFace: Deng and others, 2019)."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from asr._support.parallel import Workers
from asr.speakers.network import VoiceNetwork
from asr.training.neural.fitting import hardware
from asr.training.neural.optimiser import Precision, computing, muon
from asr.training.voices.batches import Batches
from asr.training.voices.layers import DIMENSIONS, TrainableVoiceNetwork
from lm.files import replacing

log = logging.getLogger(__name__)

_MARGIN = 0.2  # radians. It grows over the first third of the run.
_SCALE = 30.0
_MUON_RATE = 0.006
_ADAM_RATE = 0.005
_WARM_UP = 100  # updates
_REPORT = 500


def fit_network(batches: Batches, updates: int, checkpoint: Path, workers: Workers) -> VoiceNetwork:
    """It resumes from its `checkpoint`."""
    device, dtype = hardware()
    torch.manual_seed(0)
    network = TrainableVoiceNetwork().to(device)
    centres = nn.Embedding(len(batches.voices), DIMENSIONS, device=device)
    nn.init.normal_(centres.weight, std=0.05)
    matrices = [each for each in network.parameters() if each.ndim == 2]
    others = [each for each in network.parameters() if each.ndim == 1]
    rates = {muon(matrices, 0.06): _MUON_RATE, torch.optim.AdamW([*others, centres.weight], fused=True): _ADAM_RATE}
    parts: list[Any] = [network, centres, *rates]
    losses: list[float] = []
    if checkpoint.exists():
        *states, losses = torch.load(checkpoint, device, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    with computing(workers.count):
        for batch in workers.map(batches, range(len(losses), updates)):
            progress = len(losses) / updates
            inputs, voices = (torch.from_numpy(each).to(device) for each in batch)
            with torch.autocast(device, dtype, enabled=dtype != torch.float32):
                cosines = functional.normalize(network(inputs.to(dtype))) @ functional.normalize(centres.weight).T
            loss = _margin_loss(cosines.float(), voices, _MARGIN * min(1, 3 * progress))
            loss.backward()
            losses.append(loss.item())
            for optimiser, rate in rates.items():
                optimiser.param_groups[0]["lr"] = rate * min(len(losses) / _WARM_UP, 1, 1.4 * (1 - progress))
                with Precision(dtype):
                    optimiser.step()
                optimiser.zero_grad()
            if len(losses) % _REPORT == 0 or len(losses) == updates:
                log.info("Update %d of %d: loss %.2f", len(losses), updates, np.mean(losses[-_REPORT:]))
                with replacing(checkpoint) as temporary:
                    torch.save([*(part.state_dict() for part in parts), losses], temporary)
    return network.export()


def _margin_loss(cosines: Tensor, voices: Tensor, margin: float) -> Tensor:
    """A crop must be nearer to its own voice's centre than to any other, by an angle."""
    own = cosines.gather(1, voices[:, None]).clamp(-0.999, 0.999)
    return functional.cross_entropy(_SCALE * cosines.scatter(1, voices[:, None], (own.acos() + margin).cos()), voices)
