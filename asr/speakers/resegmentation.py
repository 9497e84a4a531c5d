"""Moving the changes of speaker to where they fit best, with an HMM that has a state for each speaker."""

import numpy as np

from asr.speakers.clustering import cluster_sums
from asr.speakers.embedding import unit
from lm.jit import kernel

_PASSES = 3
_SWITCH, _SWITCH_IN_PAUSE = 0.2, 0.04  # what a change of speaker costs, in summed cosines


def viterbi(scores: np.ndarray, switch_costs: np.ndarray) -> np.ndarray:
    """The best state at each step, given (steps, states) log likelihoods and what a change before each step costs."""
    path = np.empty(len(scores), np.int32)
    _best_path(scores.astype(float), switch_costs.astype(float), path)
    return path


@kernel
def _best_path(totals: np.ndarray, switch_costs: np.ndarray, path: np.ndarray) -> None:
    """The scores in `totals` become those of the best path to each state."""
    for t in range(len(totals)):
        path[t] = 0  # For now, it is the leading state.
        for state in range(totals.shape[1]):
            if t:
                totals[t, state] += max(totals[t - 1, state], totals[t - 1, path[t - 1]] - switch_costs[t])
            if totals[t, state] > totals[t, path[t]]:
                path[t] = state
    for t in range(len(totals) - 1, 0, -1):
        if totals[t - 1, path[t]] >= totals[t - 1, path[t - 1]] - switch_costs[t]:
            path[t - 1] = path[t]


def resegment(embeddings: np.ndarray, labels: np.ndarray, ties: np.ndarray, least: int = 1) -> np.ndarray:
    """Better labels from 0 for a sequence of blocks, whose `ties` are as in `Blocks`. All but `least` may die out.

    A state scores a block by the cosine with its mean, which is a von Mises-Fisher density.
    """
    costs = _SWITCH_IN_PAUSE + (_SWITCH - _SWITCH_IN_PAUSE) * ties
    for _ in range(_PASSES):
        alive, new = np.unique(
            viterbi(embeddings @ unit(cluster_sums(embeddings, labels)).T, costs), return_inverse=True
        )
        if len(alive) < least:
            break
        labels = new
    return labels
