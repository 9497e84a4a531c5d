"""Maximum a posteriori adaptation: each Gaussian moves towards new speech, as far as it has seen enough of it."""

import dataclasses

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.statistics import GaussianStatistics

PRIOR_FRAMES = 15.0  # what an old mean counts for


def adapt_means(mixtures: Mixtures, statistics: GaussianStatistics) -> Mixtures:
    sums = statistics.sums[:, : mixtures.means.shape[1]]
    means = (PRIOR_FRAMES * mixtures.means + sums) / (PRIOR_FRAMES + statistics.counts[:, None])
    return dataclasses.replace(mixtures, means=means.astype(np.float32))
