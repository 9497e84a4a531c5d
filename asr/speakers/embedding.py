"""From any amount of speech to one vector, such that two clips of a voice point the same way.

A universal background mixture (UBM) describes all voices. A clip's supervector says how far each of its means must move
to fit that clip, and a projection keeps what differs between speakers and not between one speaker's clips.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asr._support.arrays import require
from asr.acoustic.gmm.mixtures import Mixtures, with_squares
from asr.acoustic.gmm.statistics import GaussianStatistics
from asr.speakers.features import COLUMNS

RELEVANCE = 2.0  # rows that a Gaussian must see before its mean moves halfway
_ROWS_PER_BLOCK = 1024
_DVECTOR_WEIGHT = np.float32(2)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-20))


def shares(background: Mixtures, frames: np.ndarray) -> np.ndarray:
    """Each Gaussian's posterior probability for each [x, x²] frame, (frames, Gaussians)."""
    scores = background.linear.slopes @ frames.T + background.linear.constants[:, None]
    scores -= scores.max(axis=0)
    np.exp(np.maximum(scores, -30, out=scores), out=scores)  # Smaller numbers would be slow to multiply.
    return (scores / scores.sum(axis=0)).T


def statistics(background: Mixtures, features: np.ndarray) -> GaussianStatistics:
    """As `GaussianStatistics.gather`, but with one state a pair of matrix products does it."""
    counts = np.zeros_like(background.weights)
    sums = np.zeros_like(background.linear.slopes)
    for first in range(0, len(features), _ROWS_PER_BLOCK):
        frames = with_squares(features[first : first + _ROWS_PER_BLOCK])
        weights = shares(background, frames)
        counts = counts + weights.sum(axis=0)
        sums = sums + weights.T @ frames
    return GaussianStatistics(counts, sums)


@dataclass(frozen=True)
class View:
    """One way to hear a clip: some columns of its rows, perhaps `centred` on their mean.

    Centring removes the microphone's colour, but also the voice's. The two kinds of view make different mistakes.
    """

    first: int
    end: int
    centred: bool

    def features(self, rows: np.ndarray) -> np.ndarray:
        features = rows[:, self.first : self.end].astype(np.float32)
        return features - features.mean(axis=0) if self.centred else features


def offsets_of(background: Mixtures, counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Sums of x as sums of its distances from each mean, in standard deviations: (..., Gaussians, dimensions)."""
    return (sums - counts[..., None] * background.means) / np.sqrt(background.variances)


def supervectors(counts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The maximum a posteriori moves of the means. A square root keeps a few large ones from deciding everything."""
    moves = (offsets / (counts[..., None] + np.float32(RELEVANCE))).reshape(*counts.shape[:-1], -1)
    return np.copysign(np.sqrt(np.abs(moves)), moves)


def supervector_of(background: Mixtures, features: np.ndarray) -> np.ndarray:
    counts, sums = statistics(background, features)
    return supervectors(counts, offsets_of(background, counts, sums[:, : features.shape[1]]))


@dataclass(frozen=True)
class Embedder:
    view: View
    background: Mixtures
    mean: np.ndarray  # of the supervectors
    projection: np.ndarray  # (supervector, embedding)

    def __post_init__(self) -> None:
        first = self.view.first
        end = self.view.end
        size = self.background.means.size
        require(0 <= first < end <= COLUMNS and self.background.means.shape[1] == end - first, "a view does not fit")
        fitting = self.mean.shape == self.projection.shape[:-1] == (size,) and np.isfinite(self.projection).all()
        require(fitting, "a projection does not fit")

    def project(self, vectors: np.ndarray) -> np.ndarray:
        return unit((vectors - self.mean) @ self.projection)

    def embed(self, rows: np.ndarray) -> np.ndarray:
        return self.project(supervector_of(self.background, self.view.features(rows)))


@dataclass(frozen=True)
class Extractor:
    mel: Embedder
    linear: Embedder
    centred_mel: Embedder
    centred_linear: Embedder

    @functools.cached_property
    def embedders(self) -> tuple[Embedder, ...]:
        return self.mel, self.linear, self.centred_mel, self.centred_linear

    @property
    def size(self) -> int:
        return sum(each.projection.shape[1] for each in self.embedders)

    def embed(self, rows: np.ndarray) -> np.ndarray:
        return joined([each.embed(rows) for each in self.embedders])


def joined(views: Sequence[np.ndarray]) -> np.ndarray:
    """Vectors of length 1, such that the cosine of two is the mean of their views' cosines."""
    return unit(np.concatenate(views, axis=-1))


def fused(supervectors: np.ndarray, dvectors: np.ndarray) -> np.ndarray:
    """Both are of unit length. The d-vectors count for more, since a supervector also says much about the channel."""
    return joined([supervectors, _DVECTOR_WEIGHT * dvectors])


def without(directions: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    """Less their parts along orthonormal `directions` (nuisance attribute projection), at unit length."""
    return unit(embeddings - embeddings @ directions.T @ directions)
