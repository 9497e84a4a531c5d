"""The probability that a word was said where it was aligned, by logistic regression on how well it fits.

A word that was not said is squeezed in, fits badly and pushes its neighbours aside. All of that is judged against how
well this voice fits at all. `benchmarks/alignment.py DATA confidence` fits the weights.
"""

import numpy as np

# For the `predictors`, with one word in twenty wrong.
WEIGHTS = {
    "gmm": np.array([-3.7, 1.58, 0.47, 1.83, 0.09, 1.86, 1.64]),
    "hybrid": np.array([-4.22, 2.74, 1.58, 1.65, -0.34, 1.97, 1.53]),
}
_NATS = 50.0  # brings a word's total near 1


def usual_fit(path: np.ndarray) -> float:
    """How far the median frame of a path's words is above garbage."""
    own = path[path["token"] >= 0]
    frames = np.ceil(own["end"] - own["first"]).astype(int)
    return float(np.median(np.repeat(own["fit"] / frames, frames))) if len(own) else 0.0


def predictors(path: np.ndarray) -> np.ndarray:
    """(words found, 7), from a path of SEGMENTs."""
    usual = usual_fit(path)
    own = path[path["token"] >= 0]
    _, firsts, phones = np.unique(own["token"], return_index=True, return_counts=True)
    lengths = own["end"] - own["first"]
    frames = np.add.reduceat(lengths, firsts)
    lead = np.add.reduceat(own["fit"] - usual * lengths, firsts)
    total = np.arcsinh(lead / _NATS)
    padded = np.pad(total, 1)
    neighbours = np.minimum(padded[:-2], padded[2:])
    columns = np.arcsinh(lead / frames), total, neighbours, np.log(frames / phones), np.log(phones)
    return np.column_stack([np.ones(len(frames)), np.full(len(frames), np.arcsinh(usual)), *columns])


def word_confidences(path: np.ndarray, scorer: str) -> list[float]:
    """For each word that a path has."""
    return _logistic(predictors(path) @ WEIGHTS[scorer]) if (path["token"] >= 0).any() else []


def phone_confidences(phones: np.ndarray) -> list[float]:
    """These only rank: they rise with the log likelihood, a frame, by which garbage was beaten."""
    return _logistic(phones["fit"] / (phones["end"] - phones["first"]) + 1)


def _logistic(log_odds: np.ndarray) -> list[float]:
    return (0.5 + 0.5 * np.tanh(log_odds / 2)).round(3).tolist()
