"""The second stage: a convolutional network that looks at a similarity matrix and says whether it shows a match.

    matrices -> convolve twice -> max pool -> convolve twice -> mean and max over all cells -> dense -> dense -> logit

Every convolution is 3 by 3 and padded, so an example may have any length. `asr.training.matcher` trains it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr._support.arrays import require
from asr.acoustic.hybrid.dense import Dense

MARGIN = 4  # rows of the recording that are seen on each side of a candidate
CHANNELS = 3
SUMMARIES = 3
TAPS = 3
POOLED = 2  # The layer of this number takes pooled input.


def similarity_matrices(example: np.ndarray, recording: np.ndarray, first: int, last: int) -> np.ndarray:
    """(example rows, example rows + 2 * MARGIN, CHANNELS), for the candidate at rows `first` to `last` of a recording.

    The candidate is stretched to the example's length, so a match lies near the diagonal. The first channel has the
    cosines of the example against the candidate. The others have each against itself, as a perfect match would look.
    """
    before = np.arange(first - MARGIN, first)
    after = np.arange(last + 1, last + 1 + MARGIN)
    places = np.concatenate([before, np.linspace(first, last, len(example)).round().astype(int), after])
    inside = (places >= 0) & (places < len(recording))
    candidate = recording.take(places, axis=0, mode="clip") * inside[:, None]
    own = np.zeros((len(example), len(places)), np.float32)
    own[:, MARGIN:-MARGIN] = example @ example.T
    return np.stack([example @ candidate.T, own, candidate[MARGIN:-MARGIN] @ candidate.T], axis=2)


def summaries_of(rows: int, similarities: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(candidates, SUMMARIES): DTW's similarity, and the two lengths that pooling and stretching hide."""
    columns = 4 * similarities - 2, np.full(len(lengths), np.log(rows / 15)), 2 * np.log(lengths / rows)
    return np.column_stack(columns).astype(np.float32)


@dataclass(frozen=True)
class Classifier:
    convolutions: list[Dense]  # Each takes a patch of (TAPS, TAPS, channels), flattened.
    middle: Dense
    exit: Dense

    def __post_init__(self) -> None:
        channels = [CHANNELS, *(len(layer.bias) for layer in self.convolutions)]
        sizes = [*(TAPS * TAPS * each for each in channels[:-1]), 2 * channels[-1] + SUMMARIES, len(self.middle.bias)]
        layers = zip([*self.convolutions, self.middle, self.exit], sizes, strict=True)
        require(all(layer.weights.shape == (size, *layer.bias.shape) for layer, size in layers), "layers do not fit")

    def __call__(self, matrices: np.ndarray, summaries: np.ndarray) -> np.ndarray:
        """The log odds of a match, for a stack of `similarity_matrices` and their `summaries_of`."""
        hidden = matrices
        for number, layer in enumerate(self.convolutions):
            hidden = _convolved(_pooled(hidden) if number == POOLED else hidden, layer)
        pooled = np.hstack([hidden.mean(axis=(1, 2)), hidden.max(axis=(1, 2)), summaries])
        return self.exit(np.maximum(self.middle(pooled), 0))[:, 0]


def _convolved(images: np.ndarray, layer: Dense) -> np.ndarray:
    """A convolution and a ReLU of (images, rows, columns, channels)."""
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1), (0, 0)))
    patches = sliding_window_view(padded, (TAPS, TAPS), axis=(1, 2)).transpose(0, 1, 2, 4, 5, 3)
    return np.maximum(layer(patches.reshape(-1, len(layer.weights))), 0).reshape(*images.shape[:3], -1)


def _pooled(images: np.ndarray) -> np.ndarray:
    """The largest of each 2 by 2 cells. An odd side is padded with zeros, which never beat a ReLU's output."""
    padded = np.pad(images, ((0, 0), (0, images.shape[1] % 2), (0, images.shape[2] % 2), (0, 0)))
    rows = np.maximum(padded[:, ::2], padded[:, 1::2])
    return np.maximum(rows[:, :, ::2], rows[:, :, 1::2])
