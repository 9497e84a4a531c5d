"""The final words of a lattice, each with the probability that it is right.

A word's share of its slot is too sure of itself, since the search has dropped most other words and knows nothing
of words outside its vocabulary. Logistic regression on that share and a few other predictors corrects it.
`benchmarks/everyday.py` fits the weights and measures them on other speakers.
"""

import math
from collections.abc import Sequence

import numpy as np

from asr.lattice.mbr import Choice
from asr.results import Word

# For the `predictors`, fitted on LibriSpeech's dev-clean. A network's are in its file.
GMM_WEIGHTS = np.array([-0.362, -0.68, -0.143, -0.74, 0.026])


def choose_words(network: Sequence[Sequence[Choice]], weights: np.ndarray) -> list[Word]:
    """The likeliest word of each slot of a confusion network."""
    chosen = [slot[0] for slot in network if slot[0].word]
    confidences = 1 / (1 + np.exp(-predictors(network) @ weights))
    # Words from different paths may overlap a little.
    times = np.array([(choice.start, choice.end) for choice in chosen]).reshape(-1, 2)
    for i in np.flatnonzero(times[:-1, 1] > times[1:, 0]):
        times[i, 1] = times[i + 1, 0] = (times[i, 1] + times[i + 1, 0]) / 2
    times = np.sort(times, axis=None).reshape(-1, 2).round(3).tolist()
    return [
        Word(str(choice.word), start, end, confidence)
        for choice, (start, end), confidence in zip(chosen, times, confidences.round(3).tolist(), strict=True)
    ]


def predictors(network: Sequence[Sequence[Choice]]) -> np.ndarray:
    """(words, 5): a constant, log(1 - posterior), the neighbours' mean of that, the slot's entropy and log P(word)."""
    slots = [slot for slot in network if slot[0].word]
    if not slots:
        return np.zeros((0, len(GMM_WEIGHTS)))
    doubt = np.log([1.002 - slot[0].probability for slot in slots])
    neighbours = np.convolve(np.pad(doubt, 1, mode="edge"), [0.5, 0, 0.5], "valid")
    entropy = [-sum(choice.probability * math.log(choice.probability) for choice in slot) for slot in slots]
    return np.column_stack([np.ones(len(slots)), doubt, neighbours, entropy, [max(slot[0].lm, -15) for slot in slots]])
