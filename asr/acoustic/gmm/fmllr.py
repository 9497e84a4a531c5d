"""Speaker adaptation by feature-space maximum likelihood linear regression (fMLLR; Gales, 1998).

    x' = A x + b,  maximising  sum over t of log p(x'[t] | state[t]) + frames * log|A|

A transform is the (dimensions, dimensions + 1) matrix [A b]. That is about 1,600 numbers, too many for a few seconds
of speech. So it is a MAP estimate, under a Gaussian prior that is wide along the directions in which the training
speakers differ (the basis) and narrow along all others. Short clips move along the basis alone, and minutes of speech
give the full transform.
"""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr._support.arrays import require
from asr.acoustic.gmm.mixtures import Mixtures, with_squares
from asr.acoustic.gmm.statistics import expected_slopes, weighted_scatters
from asr.acoustic.posteriors import Posteriors

# These were tuned on dev-quick.
FRAMES_PER_OBSERVATION = 2.0  # Neighbouring frames are far from independent, so this many count as one.
BASIS_SIZE = 200
_UNINFORMED_VARIANCE = 0.02  # of Z, in any direction, with no basis
_FULL_TRANSFORM_FRAMES = 4000  # With this many, no direction is held more tightly than that.
_ITERATIONS = 8
_SAMPLED_POSTERIORS = 1200  # about how many an early round takes
_F = np.float32


class FmllrStatistics(NamedTuple):
    """Over rows w of [A b], the log likelihood is `frames * log|A| + sum(w @ linear - w @ quadratic @ w / 2)`."""

    frames: float
    linear: np.ndarray  # (dimensions, dimensions + 1)
    quadratic: np.ndarray  # (dimensions, dimensions + 1, dimensions + 1)

    @classmethod
    def gather(
        cls, mixtures: Mixtures, features: np.ndarray, posteriors: Posteriors, transform: np.ndarray | None = None
    ) -> "FmllrStatistics":
        """From (frames, dimensions) unadapted `features` and their state posteriors.

        `transform` is the estimate so far, which helps in sharing each frame among its state's Gaussians.
        """
        used, frame = np.unique(posteriors.frame, return_inverse=True)
        features = features[used]
        adapted = features if transform is None else apply_transform(transform, features)
        slopes = expected_slopes(mixtures, with_squares(adapted), posteriors._replace(frame=frame.astype(np.int32)))
        scaled_means, half_precisions = np.split(slopes, 2, axis=1)
        extended = np.hstack([features, np.ones((len(features), 1), _F)])
        quadratic = weighted_scatters(extended, -2 * half_precisions)
        return cls(float(posteriors.weight.sum()), (scaled_means.T @ extended).astype(float), quadratic)

    def gradient(self, transform: np.ndarray) -> np.ndarray:
        """That of the log likelihood with respect to a transform, in its shape."""
        gradient = self.linear - (self.quadratic @ transform[:, :, None])[:, :, 0]
        gradient[:, :-1] += self.frames * np.linalg.inv(transform[:, :-1]).T
        return gradient


@dataclass(frozen=True)
class TransformPrior:
    """The prior over transforms, in whitened coordinates Z, in which one frame's curvature is about 1:

    transform = identity + rows[:, None] * Z @ columns
    """

    rows: np.ndarray  # float32 (dimensions)
    columns: np.ndarray  # float32 (dimensions + 1, dimensions + 1), symmetric
    basis: np.ndarray  # float32 (directions, dimensions * (dimensions + 1)), orthonormal
    variances: np.ndarray  # float32 (directions + 1): of Z along each direction, and then along all others

    def __post_init__(self) -> None:
        size = len(self.rows)
        require(self.columns.shape == (size + 1, size + 1), "the adaptation prior has the wrong shape")
        require(self.basis.shape == (len(self.variances) - 1, size * (size + 1)), "the adaptation basis is cut off")
        require(self.variances.min() > 0, "an adaptation variance is not positive")

    @classmethod
    def uninformed(cls, mixtures: Mixtures) -> "TransformPrior":
        """A prior with no basis, scaled to the features that the mixtures describe."""
        weights = mixtures.weights.astype(float) / mixtures.states
        means = np.column_stack([mixtures.means, np.ones(len(weights))])
        values, vectors = np.linalg.eigh(means.T * weights @ means + np.diag([*weights @ mixtures.variances, 0]))
        rows = (weights @ (1 / mixtures.variances)) ** -0.5
        columns = vectors / np.sqrt(values) @ vectors.T
        basis = np.zeros((0, len(rows) * len(columns)), _F)
        return cls(rows.astype(_F), columns.astype(_F), basis, np.array([_UNINFORMED_VARIANCE], _F))

    def direction(self, statistics: FmllrStatistics) -> np.ndarray:
        """Roughly the Z that some speech calls for: one Newton step from the identity."""
        return self._to_z(statistics.gradient(identity(len(self.rows)))) / statistics.frames

    def with_basis(self, scatter: np.ndarray, count: float) -> "TransformPrior":
        """The prior of the principal components of `count` directions, given the sum of their outer products."""
        import scipy.linalg  # slow to import, and only training needs it

        size = int(min(BASIS_SIZE, count // 2))
        total = len(scatter)
        if size == 0:
            return self
        variances, vectors = scipy.linalg.eigh(scatter / _F(count), subset_by_index=(total - size, total - 1))
        rest = (np.trace(scatter) / count - variances.sum()) / (total - size)
        basis = np.ascontiguousarray(vectors.T[::-1])
        variances = np.maximum(np.append(variances[::-1], rest), 1e-6)
        return dataclasses.replace(self, basis=basis.astype(_F), variances=variances.astype(_F))

    def estimate(self, statistics: FmllrStatistics, start: np.ndarray | None = None) -> np.ndarray:
        """The most probable transform, by preconditioned conjugate gradients with Newton steps along each line."""
        # The basis comes from first steps, which understate slow directions. With enough speech those are let go.
        least = _UNINFORMED_VARIANCE * min(1.0, statistics.frames / _FULL_TRANSFORM_FRAMES) ** 2
        origin = identity(len(self.rows))
        precision = FRAMES_PER_OBSERVATION / np.maximum(self.variances, least)
        transform = origin if start is None else start.astype(float)
        z = np.linalg.solve(self.columns, ((transform - origin) / self.rows[:, None]).T).T.ravel()
        prior_gradient = self._scale(z, precision)
        direction = np.zeros_like(z)
        previous = np.inf
        for _ in range(_ITERATIONS):
            gradient = self._to_z(statistics.gradient(transform)) - prior_gradient
            preconditioned = self._scale(gradient, 1 / (statistics.frames + precision))
            if (squared_norm := gradient @ preconditioned) < 1e-9:
                break
            # Fletcher-Reeves
            direction = preconditioned + squared_norm / previous * direction
            previous = squared_norm
            change = self.rows[:, None] * direction.reshape(origin.shape) @ self.columns
            prior_curvature = self._scale(direction, precision)
            relative = np.linalg.solve(transform[:, :-1], change[:, :-1])
            curvature = (
                np.sum(change[:, None] @ statistics.quadratic @ change[:, :, None]) + direction @ prior_curvature
            )
            # The log determinant adds curvature of either sign, so its effect is limited.
            curvature = max(curvature + statistics.frames * np.sum(relative * relative.T), curvature / 10)
            # The limit on the step keeps the transform invertible.
            step = min(gradient @ direction / curvature, 0.9 / max(np.linalg.norm(relative.T @ relative) ** 0.5, 1e-9))
            transform = transform + step * change
            prior_gradient = prior_gradient + step * prior_curvature
        return transform.astype(_F)

    def _to_z(self, gradient: np.ndarray) -> np.ndarray:
        """A gradient with respect to a transform, as one with respect to the flattened Z."""
        return (self.rows[:, None] * gradient @ self.columns).ravel()

    def _scale(self, z: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Multiply by a matrix that is diagonal in the basis, and uniform outside it."""
        along = self.basis @ z.astype(_F)
        return factors[-1] * z + (along * (factors[:-1] - factors[-1])).astype(_F) @ self.basis


def fit_transform(
    prior: TransformPrior,
    mixtures: Mixtures,
    features: np.ndarray,
    posteriors: Posteriors,
    rounds: int = 2,
    *,
    quick: bool = False,
) -> np.ndarray:
    """The transform for one voice, by `rounds` of EM.

    All but the last round take a sample of plentiful speech. A `quick` transform is from one such round alone.
    """
    transform = None
    thinned = 1 + len(posteriors.frame) // _SAMPLED_POSTERIORS
    strides = [thinned] if quick else [min(thinned, 4)] * (rounds - 1) + [1]
    for stride in strides:
        part = posteriors.where(posteriors.frame % stride == 0)
        statistics = FmllrStatistics.gather(mixtures, features, part._replace(weight=part.weight * stride), transform)
        transform = prior.estimate(statistics, transform)
    assert transform is not None
    return transform


def identity(dimensions: int) -> np.ndarray:
    return np.eye(dimensions, dimensions + 1)


def apply_transform(transform: np.ndarray, features: np.ndarray) -> np.ndarray:
    """A x + b for (frames, dimensions) features."""
    adapted = features @ transform[:, :-1].T
    adapted += transform[:, -1]
    return adapted
