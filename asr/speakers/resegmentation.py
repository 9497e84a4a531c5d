"""Moving the changes of speaker to where they fit best, with an HMM that has a state for each speaker."""

import numpy as np

_PASSES = 3
_SWITCH, _SWITCH_IN_PAUSE = 0.8, 0.2  # what a change of speaker costs, in summed cosines
_CLEAR_PAUSE = 0.3  # seconds


def viterbi(scores: np.ndarray, switch_costs: np.ndarray) -> np.ndarray:
    """The best state at each step, given (steps, states) log likelihoods and what a change before each step costs."""
    best = np.zeros(scores.shape[1])
    states = np.arange(scores.shape[1])
    came_from = np.empty(scores.shape, int)
    for step, (own, cost) in enumerate(zip(scores, switch_costs, strict=True)):
        switching = best[leader := best.argmax()] - cost
        came_from[step] = np.where(best >= switching, states, leader)
        best = np.maximum(best, switching) + own
    path = np.empty(len(scores), int)
    state = best.argmax()
    for step in reversed(range(len(scores))):
        path[step] = state
        state = came_from[step, state]
    return path


def resegment(embeddings: np.ndarray, labels: np.ndarray, pauses: np.ndarray) -> np.ndarray:
    """Better labels for a sequence of short blocks, each after a pause of so many seconds. A label may die out.

    A state scores a block by the cosine with its mean, which is a von Mises-Fisher density.
    """
    costs = _SWITCH_IN_PAUSE + (_SWITCH - _SWITCH_IN_PAUSE) * np.exp(-pauses / _CLEAR_PAUSE)
    for _ in range(_PASSES):
        members = (labels[:, None] == np.unique(labels)).astype(np.float32)
        sums = members.T @ embeddings
        # A block is left out of its own state's mean, where it would vote for itself.
        products = embeddings @ sums.T - members
        lengths = np.square(sums).sum(axis=1)
        cosines = products / np.sqrt(np.maximum(lengths - members * (2 * products + 1), 1e-3))
        labels = viterbi(cosines, costs)
    return np.unique(labels, return_inverse=True)[1]
