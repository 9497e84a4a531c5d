"""The M-step of Baum-Welch: new parameters from expected counts. And mixtures grown by splitting."""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr.acoustic.gmm.hmms import Hmms
from asr.acoustic.gmm.mixtures import Mixtures
from asr.acoustic.gmm.statistics import GaussianStatistics, moments
from asr.acoustic.posteriors import Posteriors
from asr.acoustic.tying import Tying
from lm.arrays import offsets

FRAMES_PER_GAUSSIAN = 20  # the least that a state must have for each of its Gaussians
_OCCUPANCY_POWER = 0.25  # A state's share of the Gaussians grows this slowly with its frames.
_SPLIT_DISTANCE = 0.25  # standard deviations
_F = np.float32


class HmmStatistics(NamedTuple):
    """The expected counts of Baum-Welch."""

    gaussians: GaussianStatistics
    stays: np.ndarray  # (states): self-loops taken

    @classmethod
    def gather(
        cls, mixtures: Mixtures, frames: np.ndarray, posteriors: Posteriors, stays: np.ndarray
    ) -> "HmmStatistics":
        gaussians = GaussianStatistics.gather(mixtures, frames, posteriors)
        return cls(gaussians, np.bincount(posteriors.tied_state, stays, mixtures.states))


@dataclass(frozen=True)
class Smoothing:
    """What keeps estimates from few frames sane. With all of it at zero the update is plain maximum likelihood."""

    variance_floor: float = 0.01  # as a share of the variance of all the data
    variance_prior: float = 10.0  # frames' worth of the state's pooled variance, added to each Gaussian's
    least_count: float = 3.0  # A Gaussian with fewer frames keeps its old mean and variance.
    transition_prior: float = 1.0  # imagined self-loops and exits


def reestimate(hmms: Hmms, statistics: HmmStatistics, smoothing: Smoothing = Smoothing()) -> Hmms:  # noqa: B008
    """The maximum likelihood update, with some `smoothing`. With gamma as a Gaussian's posterior at each frame:

    mean = sum(gamma * x) / sum(gamma)
    variance = sum(gamma * x²) / sum(gamma) - mean²
    weight = sum(gamma) / the state's occupancy
    self-loop = the state's expected self-loops / its occupancy
    """
    counts, sums = statistics.gaussians
    old = hmms.mixtures
    state = hmms.mixtures.state_of_gaussian
    occupancy = np.bincount(state, counts)
    means, variances = moments(counts, sums)
    scatter = counts[:, None] * variances
    pooled = np.add.reduceat(scatter, old.first[:-1]) / np.maximum(occupancy, 1e-10)[:, None]
    variances = (scatter + smoothing.variance_prior * pooled[state]) / (counts + smoothing.variance_prior)[:, None]
    floor = smoothing.variance_floor * moments(counts.sum(), sums.sum(axis=0))[1]
    seen = (counts > smoothing.least_count)[:, None]
    weights = counts + 1e-3
    mixtures = Mixtures(
        old.first,
        (weights / np.bincount(state, weights)[state]).astype(_F),
        np.where(seen, means, old.means).astype(_F),
        np.where(seen, np.maximum(variances, floor + 1e-10), old.variances).astype(_F),
    )
    stay = (statistics.stays + smoothing.transition_prior) / (occupancy + 2 * smoothing.transition_prior)
    return dataclasses.replace(hmms, stay=stay.astype(_F), mixtures=mixtures)


def single_gaussians(tying: Tying, mean: np.ndarray, variance: np.ndarray) -> Hmms:
    """HMMs whose states all have the same one Gaussian: a flat start."""
    states = int(tying.target[tying.column < 0].max()) + 1
    means, variances = (np.tile(row, (states, 1)).astype(_F) for row in (mean, variance + 1e-10))
    return Hmms(tying, np.full(states, 0.7, _F), Mixtures(offsets([1] * states), np.ones(states, _F), means, variances))


def split(mixtures: Mixtures, counts: np.ndarray, total: int) -> Mixtures:
    """Mixing up: grow towards `total` Gaussians, at most doubling, by splitting the heaviest in each state.

    `counts` is (Gaussians), in frames. The two halves share the weight, and their means move apart at random.
    """
    state = mixtures.state_of_gaussian
    sizes = np.diff(mixtures.first)
    occupancy = np.bincount(state, counts)
    deserved = np.round(total * occupancy**_OCCUPANCY_POWER / np.sum(occupancy**_OCCUPANCY_POWER))
    wanted = np.minimum(deserved, occupancy // FRAMES_PER_GAUSSIAN) - sizes
    heaviest_first = np.lexsort((-counts, state))
    rank = np.arange(len(state)) - mixtures.first[state]
    copies = 1 + ((rank < wanted[state]) & (counts[heaviest_first] > FRAMES_PER_GAUSSIAN))
    parent = np.repeat(heaviest_first, copies)
    is_half = np.repeat(copies, copies) == 2
    is_second = np.diff(parent, prepend=-1) == 0
    side = is_half * np.where(is_second, -1, 1)
    direction = np.random.default_rng(len(state)).standard_normal(mixtures.means.shape)
    shift = side[:, None] * _SPLIT_DISTANCE * (direction * np.sqrt(mixtures.variances))[parent]
    return Mixtures(
        offsets(np.bincount(state[parent])),
        (mixtures.weights[parent] / np.repeat(copies, copies)).astype(_F),
        (mixtures.means[parent] + shift).astype(_F),
        mixtures.variances[parent],
    )
