"""Forward-backward through states that are all passed in order, by hmmlearn.

hmmlearn has no wheel for Python 3.14. Where it is missing, our plain forward-backward does the same more slowly.
"""

import functools
import importlib.util
from collections.abc import Sequence
from typing import Any

import numpy as np

from asr.acoustic.reference import DenseHmm, forward_backward


def occupancies(stay: np.ndarray, clips: Sequence[np.ndarray]) -> list[tuple[np.ndarray, float]]:
    """For each clip's (frames, states) log likelihoods, its gamma in that shape, and its log likelihood."""
    loops = np.append(stay[:-1].astype(float), 1)
    first, last = np.eye(len(stay))[[0, -1]]
    transitions = np.diag(loops) + np.diag(1 - loops[:-1], 1)
    if importlib.util.find_spec("hmmlearn") is None:
        hmm = DenseHmm(first, transitions, last, np.arange(len(stay)))
        return [forward_backward(hmm, scores) for scores in clips]
    chain = _hmmlearn_chain()(n_components=len(stay))
    chain.startprob_ = first
    chain.transmat_ = transitions
    return [chain.score_samples(scores)[::-1] for scores in clips]


@functools.cache
def _hmmlearn_chain() -> Any:
    from hmmlearn.base import BaseHMM

    class Chain(BaseHMM):
        """Its observations are already log likelihoods."""

        def _compute_log_likelihood(self, scores: np.ndarray) -> np.ndarray:
            scores = scores.astype(float)
            scores[-1, :-1] = -np.inf  # hmmlearn has no final state, and would let a word end half-way.
            return scores

    return Chain
