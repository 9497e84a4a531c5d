"""The layer that all our networks share."""

from typing import NamedTuple

import numpy as np


class Dense(NamedTuple):
    """A fully connected layer: y = x @ weights + bias."""

    weights: np.ndarray  # (inputs, outputs)
    bias: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.weights + self.bias
