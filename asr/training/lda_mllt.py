"""Learning the front end's projection.

Linear discriminant analysis (LDA) picks the directions of the spliced cepstra that tell tied states apart. A maximum
likelihood linear transform (MLLT, or semi-tied covariance) then turns them so that diagonal covariances fit.
"""

import dataclasses
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse

from asr.acoustic.gmm.statistics import GaussianStatistics, expected_slopes, weighted_scatters
from asr.features.front_end import splice
from asr.training.expectation import AlignedShard, Parameters

DIMENSIONS = 40
_MLLT_ITERATIONS = 20
_MLLT_STRIDE = 4  # Every fourth frame is plenty for one matrix.


class LdaStatistics(NamedTuple):
    counts: np.ndarray  # (states)
    sums: np.ndarray  # (states, spliced dimensions)
    scatter: np.ndarray  # (spliced dimensions, spliced dimensions)

    @classmethod
    def gather(cls, shard: AlignedShard) -> "LdaStatistics":
        frame, state, weight = shard.alignment.speech_posteriors(shard.hmms.tying)
        spliced = np.concatenate([splice(rows) for rows in shard.speech.utterances()])
        weights = scipy.sparse.csr_array((weight, (state, frame)), (shard.hmms.mixtures.states, len(spliced)))
        scatter = spliced.T * weights.sum(axis=0) @ spliced
        return cls(*(array.astype(float) for array in (weights.sum(axis=1), weights @ spliced, scatter)))

    def projection(self) -> np.ndarray:
        """(spliced dimensions, DIMENSIONS): the directions of greatest variance between states, for that within them.

        They are the leading generalised eigenvectors of the two covariances, scaled to unit variance within states.
        """
        total = self.counts.sum()
        mean_scatter = self.sums.T / np.maximum(self.counts, 1e-10) @ self.sums
        mean = self.sums.sum(axis=0) / total
        within = (self.scatter - mean_scatter) / total
        between = mean_scatter / total - np.outer(mean, mean)
        ridge = 1e-5 * np.trace(within) / len(within) * np.eye(len(within))
        directions = scipy.linalg.eigh(between, within + ridge)[1][:, ::-1][:, :DIMENSIONS]
        # In the order that a checkpoint gives back, since BLAS may round a product differently in the other.
        return directions.astype(np.float32, order="C")


class MlltStatistics(NamedTuple):
    gaussians: GaussianStatistics
    scatters: np.ndarray  # (dimensions, dimensions, dimensions): of the features, weighted by each precision

    @classmethod
    def gather(cls, shard: AlignedShard) -> "MlltStatistics":
        mixtures = shard.hmms.mixtures
        posteriors = shard.alignment.speech_posteriors(shard.hmms.tying)
        posteriors = posteriors.where(posteriors.frame % _MLLT_STRIDE == 0)
        precisions = -2 * np.split(expected_slopes(mixtures, shard.frames, posteriors)[::_MLLT_STRIDE], 2, axis=1)[1]
        scatters = weighted_scatters(shard.features[::_MLLT_STRIDE], precisions)
        return cls(GaussianStatistics.gather(mixtures, shard.frames, posteriors), scatters)

    def rotate(self, parameters: Parameters) -> Parameters:
        """Multiply the features and the means by the matrix A that maximises the likelihood (Gales, 1999).

        With G[i] as the scatter about the means, weighted by the precisions in dimension i, and c as row i's cofactors:

            A[i] = c G[i]⁻¹ * sqrt(frames / (c G[i]⁻¹ c))
        """
        front_end = parameters.acoustic.front_end
        hmms = parameters.acoustic.hmms
        means = hmms.mixtures.means.astype(float)
        precisions = 1 / hmms.mixtures.variances
        counts = self.gaussians.counts
        size = means.shape[1]
        # sum(gamma * (x - mean)(x - mean)) is the scatter of x, less `cross` and its transpose.
        midpoints = self.gaussians.sums[:, :size] - counts[:, None] * means / 2
        cross = np.array([(midpoints.T * precision) @ means for precision in precisions.T])
        # As many imagined frames as dimensions, which fit the model as it is, keep a tiny corpus from upsetting it.
        imagined = size * np.array(
            [np.diag(precision / precisions.mean(axis=0)) for precision in precisions.mean(axis=0)]
        )
        inverses = np.linalg.inv(self.scatters - cross - cross.transpose(0, 2, 1) + imagined)
        matrix = np.eye(size)
        for row in list(range(size)) * _MLLT_ITERATIONS:
            cofactors = np.linalg.inv(matrix)[:, row]
            matrix[row] = inverses[row] @ cofactors
            matrix[row] *= np.sqrt((counts.sum() + size) / (matrix[row] @ cofactors))
        mixtures = dataclasses.replace(hmms.mixtures, means=(means @ matrix.T).astype(np.float32))
        return parameters.with_acoustic(
            front_end=dataclasses.replace(front_end, projection=(front_end.projection @ matrix.T).astype(np.float32)),
            hmms=dataclasses.replace(hmms, mixtures=mixtures),
        )
