"""One word's left-to-right HMM. hmmlearn runs forward-backward; the Gaussians are scored and updated as a phone's are.

hmmlearn's own `GMMHMM` has no variance floor, which a handful of examples needs.
"""

from collections.abc import Sequence

import numpy as np

from asr.acoustic.gmm.estimation import HmmStatistics, Smoothing, reestimate, single_gaussians, split
from asr.acoustic.gmm.hmms import Hmms
from asr.acoustic.gmm.mixtures import with_squares
from asr.acoustic.posteriors import Posteriors
from asr.acoustic.tying import LEAF, Tying
from asr.isolated.chain import occupancies
from lm.arrays import offsets

_ROUNDS_PER_SIZE = 3
_SMOOTHING = Smoothing(variance_floor=0.2)
_LEAST_POSTERIOR = 1e-3


def untied(states: int) -> Tying:
    """A whole word has no context to ask about."""
    return Tying(np.full(states, LEAF, np.int32), np.zeros((states, 0), bool), np.arange(states, dtype=np.int32))


def train_word(examples: Sequence[np.ndarray], states: int, gaussians: int) -> Hmms:
    """Baum-Welch from an even division of each example. States gain Gaussians as far as their frames allow."""
    features, lengths = _joined(examples, states)
    frames = with_squares(features)
    hmms = single_gaussians(untied(states), features.mean(axis=0), features.var(axis=0) + 1e-3)
    occupancy = np.eye(states)[np.concatenate([np.arange(length) * states // length for length in lengths])]
    for done in range(_ROUNDS_PER_SIZE * (1 + (gaussians - 1).bit_length())):
        if done:
            occupancy = np.concatenate([gamma for gamma, _ in _forward_backward(hmms, features, lengths)])
        frame, state = np.ascontiguousarray(np.nonzero(occupancy > _LEAST_POSTERIOR), np.int32)
        weight = occupancy[frame, state].astype(np.float32)
        # Each example leaves each state once, and all its other frames there are self-loops.
        stays = weight * np.maximum(0, 1 - len(examples) / occupancy.sum(axis=0))[state]
        statistics = HmmStatistics.gather(hmms.mixtures, frames, Posteriors(frame, state, weight), stays)
        hmms = reestimate(hmms, statistics, _SMOOTHING)
        if (done + 1) % _ROUNDS_PER_SIZE == 0 and 1 << done // _ROUNDS_PER_SIZE < gaussians:
            hmms = Hmms(hmms.tying, hmms.stay, split(hmms.mixtures, statistics.gaussians.counts, states * gaussians))
    return hmms


def log_likelihoods(hmms: Hmms, clips: Sequence[np.ndarray]) -> np.ndarray:
    """Each clip's log likelihood per frame, summed over all paths."""
    features, lengths = _joined(clips, len(hmms.stay))
    return np.array([total for _, total in _forward_backward(hmms, features, lengths)]) / lengths


def _forward_backward(hmms: Hmms, features: np.ndarray, lengths: list[int]) -> list[tuple[np.ndarray, float]]:
    return occupancies(hmms.stay, np.split(hmms.mixtures.log_likelihoods(features), offsets(lengths)[1:-1]))


def _joined(clips: Sequence[np.ndarray], states: int) -> tuple[np.ndarray, list[int]]:
    """The clips end to end, and their lengths. One with fewer frames than there are states is slowed down."""
    clips = [clip.repeat(-(-states // len(clip)), axis=0) for clip in clips]
    return np.concatenate(clips), [len(clip) for clip in clips]
