"""The hybrid's phones as a chain of *diphones*: two phones in a row, and whether a word ends between them.

A phone is one step of its entry output, and then any number of its loop output. The entry depends on the phone before
and the loop on the phone after, so a graph of any phones needs only one state for each diphone. In that state a path
loops in the left phone, or enters the right one and picks a new diphone.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.tying import WORD_END, WORD_START, Tying
from asr.acoustic.vocabulary import MOST_PHONES, SILENCE
from lm.jit import kernel, unsigned

ENTRY, LOOP = range(2)  # the two states of a phone
LARGEST_SCORE = 30.0  # Beyond this, products of likelihoods could overflow.
_LEAK = 1e-3  # the share of a phone loop's paths that may jump anywhere, at each step


class PhoneCounts(NamedTuple):
    """How often each phone followed each pair of phones in training."""

    trigrams: np.ndarray  # int32 (kinds, 5): three phones, and whether the second and the third start words
    counts: np.ndarray  # int32 (kinds)

    @property
    def diphones(self) -> tuple[np.ndarray, np.ndarray]:
        """The first of each trigram and the second, each (kinds, 3)."""
        return self.trigrams[:, [0, 1, 3]], self.trigrams[:, [1, 2, 4]]


def numbered(rows: np.ndarray) -> np.ndarray:
    """One number for each diphone or trigram, which sorts as its row does."""
    return np.ravel_multi_index(tuple(rows.T), (MOST_PHONES,) * rows.shape[1])


def outputs_of(diphones: np.ndarray, tying: Tying) -> tuple[np.ndarray, np.ndarray]:
    """For each diphone, the output on entering its right phone, and the output on staying in its left one."""
    (left, right, between_words) = diphones.T
    unasked = np.full(len(diphones), SILENCE)
    entry = tying.states(np.column_stack([WORD_START * between_words, left, right, unasked]))[:, ENTRY]
    loop = tying.states(np.column_stack([WORD_END * between_words, unasked, left, right]))[:, LOOP]
    return entry.copy(), loop.copy()


class PhoneLoop(NamedTuple):
    """The hybrid's garbage model: every sequence of phones, weighted by a bigram. Each array is (diphones)."""

    left: np.ndarray
    right: np.ndarray
    entry: np.ndarray
    loop: np.ndarray
    probability: np.ndarray  # given the left phone
    initial: np.ndarray

    @classmethod
    def of(cls, phone_counts: PhoneCounts, tying: Tying) -> "PhoneLoop":
        seen = phone_counts.diphones[0]
        _, first, number = np.unique(numbered(seen), return_index=True, return_inverse=True)
        (left, right, _) = seen[first].T.copy()
        counts = np.bincount(number, phone_counts.counts)
        probability = counts / np.bincount(left, counts)[left]
        return cls(left, right, *outputs_of(seen[first], tying), probability, counts / counts.sum())

    def follow(self, alpha: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The forward algorithm over a network's own (steps, outputs) scores, from `alpha`, at first the `initial`.

        Returns the new alpha, and the log likelihood of each step given those before it.
        """
        likelihoods = np.exp(scores.clip(-LARGEST_SCORE, LARGEST_SCORE), order="C")
        alpha = alpha.copy()
        totals = np.empty(len(scores))
        _forward(self, likelihoods, alpha, np.empty(MOST_PHONES), totals)
        return alpha, np.log(totals).astype(np.float32)


@kernel
def _forward(
    graph: PhoneLoop, likelihoods: np.ndarray, alpha: np.ndarray, entered: np.ndarray, totals: np.ndarray
) -> None:
    for t in range(len(likelihoods)):
        entered[:] = 0
        likelihood = likelihoods[t]
        total = 0.0
        for d in range(len(alpha)):
            entered[unsigned(graph.right[d])] += alpha[d] * likelihood[unsigned(graph.entry[d])]
        for d in range(len(alpha)):
            alpha[d] *= likelihood[unsigned(graph.loop[d])]
            alpha[d] += entered[unsigned(graph.left[d])] * graph.probability[d]
            total += alpha[d]
        for d in range(len(alpha)):
            alpha[d] = (1 - _LEAK) * alpha[d] / total + _LEAK * graph.initial[d]
        totals[t] = total
