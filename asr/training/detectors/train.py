"""Training the speech detectors, all on the same staged scenes."""

import numpy as np
import torch
from torch import Tensor

from asr.acoustic.gmm.estimation import HmmStatistics, reestimate, split
from asr.acoustic.gmm.hmms import Hmms
from asr.acoustic.gmm.mixtures import Mixtures, with_squares
from asr.acoustic.posteriors import Posteriors
from asr.acoustic.tying import Tying
from asr.activity.detectors import DEGRADED, SPEECH, Detector
from asr.degrade import RATE
from asr.features.front_end import BANDS, CEPSTRA, FrontEnd
from asr.training.detectors.learning import Trainable, fit
from asr.training.detectors.scenes import FRAMES, Scenes

CROP = 360
SEQUENCES = 64
WINDOW = (3, 3, 15)
MLP_WINDOW = (24, 3, 15)
SIZES = (96, 80)
MLP_SIZES = (128, 0)
GAUSSIANS = 256


def train_detector(kind: str, scenes: Scenes, steps: int) -> Detector:
    """One of `asr.activity.detectors.KINDS`, with its smoothing yet to be tuned."""
    if kind == "gmm":
        return Detector(mixtures=_mixtures(scenes))
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    shape = (MLP_WINDOW, MLP_SIZES) if kind == "mlp" else (WINDOW, SIZES)
    network = Trainable(kind, scenes.inputs[:200].reshape(-1, BANDS).astype(np.float32), *shape, outputs=2)

    def next_loss() -> Tensor:
        # Mostly short crops, which are quicker to learn from, but whole scenes keep the memory stable.
        length = FRAMES if rng.random() < 0.15 else CROP
        chosen = rng.integers(len(scenes.inputs), size=(SEQUENCES * CROP // length, 1))
        frames = np.maximum(0, rng.integers(-CROP // 2, FRAMES - length + 1, chosen.shape)) + np.arange(length)
        inputs, truth = (torch.tensor(column[chosen, frames]).float() for column in scenes)
        losses = torch.nn.functional.binary_cross_entropy_with_logits(network(inputs), truth, reduction="none")
        return (losses[..., SPEECH] + 0.15 * truth[..., SPEECH] * losses[..., DEGRADED]).mean()

    fit(network, next_loss, steps)
    return Detector(network.export())


def _mixtures(scenes: Scenes) -> Mixtures:
    front_end = FrontEnd.with_deltas(RATE)
    chosen = slice(None, None, 1 + len(scenes.inputs) // 2000)
    features = np.concatenate([front_end.features(each[:, :CEPSTRA])[::5] for each in scenes.inputs[chosen]])
    state = scenes.truth[chosen, ::5, SPEECH].ravel().astype(np.int32)
    frames = with_squares(features)
    posteriors = Posteriors(np.arange(len(state), dtype=np.int32), state, np.ones(len(state), np.float32))
    flat = (np.tile(row, (2, 1)) for row in (features.mean(axis=0), features.var(axis=0)))
    mixtures = Mixtures(np.arange(3, dtype=np.int32), np.ones(2, np.float32), *flat)
    for size in [*np.geomspace(4, GAUSSIANS, 7).round().astype(int).tolist(), 0]:
        for _ in range(2 if size else 6):
            statistics = HmmStatistics.gather(mixtures, frames, posteriors, np.zeros(len(state)))
            mixtures = reestimate(Hmms(Tying.monophones(1), np.full(2, 0.5), mixtures), statistics).mixtures
        mixtures = split(mixtures, statistics.gaussians.counts, size) if size else mixtures
    return mixtures
