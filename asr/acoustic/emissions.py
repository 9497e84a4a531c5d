"""Emission log likelihoods, log b[s](x[t]), for forward-backward and Viterbi, which need only a few states a frame.

A network's come as a table. A GMM's are computed on demand, since most of its thousands of states are never asked for.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr._support.kernels import larger
from asr.acoustic.topology import Topology
from lm.arrays import offsets
from lm.jit import inlined, int64, kernel, subroutine

_F = np.float32


class LinearMixtures(NamedTuple):
    """Diagonal Gaussians, ready to score: log(weight * N(x; mean, variance)) = `slopes[g] @ [x, x²] + constants[g]`."""

    first: np.ndarray  # int32 (states + 1): state s has the Gaussians `first[s]:first[s + 1]`
    slopes: np.ndarray  # float32 (Gaussians, 2 * dimensions): [mean / variance, -1 / (2 variance)]
    constants: np.ndarray  # float32 (Gaussians)


NO_MIXTURES = LinearMixtures(np.zeros(1, np.int32), np.zeros((0, 0), _F), np.zeros(0, _F))


class Emissions(NamedTuple):
    """Those of one or more utterances, end to end. Utterance u has the rows `bounds[u]:bounds[u + 1]`."""

    topology: Topology
    rows: np.ndarray  # float32 (steps, 2 * dimensions) of [x, x²] or, with no mixtures, (steps, outputs) of scores
    bounds: np.ndarray
    mixtures: LinearMixtures = NO_MIXTURES
    garbage: LinearMixtures = NO_MIXTURES  # if given, one mixture that scores every state of the noise phone

    @classmethod
    def joined(cls, parts: Sequence["Emissions"]) -> "Emissions":
        """Single utterances, all from one scorer, as one."""
        rows = [part.rows for part in parts]
        return parts[0]._replace(rows=np.concatenate(rows), bounds=offsets([len(own) for own in rows]))

    def scoring(self) -> "Scoring":
        is_garbage = np.zeros(self.topology.outputs, bool)
        is_garbage[self.topology.noise_outputs] = self.garbage is not NO_MIXTURES
        most = max(np.diff(each.first).max(initial=0) for each in (self.mixtures, self.garbage))
        return Scoring(self.rows, self.mixtures, self.garbage, is_garbage, np.empty(most, _F))

    def along(self, steps: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """The log likelihood of each of `steps` under the one of `outputs` that goes with it."""
        scores = np.empty(len(steps))
        _score_along(self.scoring(), steps.astype(np.int32), outputs.astype(np.int32), scores)
        return scores


class Scoring(NamedTuple):
    """Emissions as kernels take them."""

    rows: np.ndarray
    mixtures: LinearMixtures
    garbage: LinearMixtures
    is_garbage: np.ndarray  # bool (outputs)
    shares: np.ndarray  # room for one mixture's Gaussians


@inlined
def emission(scoring: Scoring, t: int, output: int) -> float:
    if len(scoring.shares) == 0:
        return scoring.rows[t, output]
    if scoring.is_garbage[output]:
        return _garbage_emission(scoring, t)
    return score_state(scoring.mixtures, int64(output), scoring.rows[t], scoring.shares)


@subroutine
def _garbage_emission(scoring: Scoring, t: int) -> float:
    return score_state(scoring.garbage, int64(0), scoring.rows[t], scoring.shares)


@inlined
def score_state(mixtures: LinearMixtures, state: int, frame: np.ndarray, shares: np.ndarray) -> float:
    """log sum over g of weight[g] N(x; mean[g], variance[g]), for one state and one [x, x²] frame.

    Each Gaussian's share of the sum, which is its posterior within the state, is left in `shares`.
    """
    first = mixtures.first[state]
    count = mixtures.first[state + 1] - first
    best = _F(-np.inf)
    for g in range(count):
        slopes = mixtures.slopes[first + g]
        score = mixtures.constants[first + g]
        for d in range(len(frame)):
            score += slopes[d] * frame[d]
        shares[g] = score
        best = larger(best, score)
    total = _F(0)
    for g in range(count):
        shares[g] = _exp_of_negative(shares[g] - best)
        total += shares[g]
    for g in range(count):
        shares[g] /= total
    return best + np.log(total)


@kernel
def _score_along(scoring: Scoring, steps: np.ndarray, outputs: np.ndarray, scores: np.ndarray) -> None:
    for i in range(len(steps)):
        scores[i] = emission(scoring, steps[i], outputs[i])


@inlined
def _exp_of_negative(x: np.float32) -> np.float32:
    """exp(x) as exp(x / 32) ** 32, to within 1e-5: unlike the library's, this vectorises."""
    y = larger(x, _F(-20)) * _F(1 / 32)
    y = _F(1) + y * (_F(1) + y * (_F(1 / 2) + y * (_F(1 / 6) + y * _F(1 / 24))))
    for _ in range(5):
        y *= y
    return y
