"""Which pieces of a long recording sound alike, and so should be normalised and adapted together.

This is agglomerative clustering by the Bayesian information criterion (BIC; Chen and Gopalakrishnan, 1998). Each group
is one full-covariance Gaussian over its cepstra. With cost = frames * log|covariance| / 2, merging two changes BIC by

    cost(both) - cost(one) - cost(other) - PENALTY * parameters / 2 * log(frames)

The pair with the lowest is merged, for as long as that is negative. Splitting a voice costs little, so it errs
that way.
"""

from collections.abc import Sequence

import numpy as np

from asr.features.front_end import CEPSTRA, Cepstra

PENALTY = 2.0  # 1 would be the criterion itself, if frames were independent
_PRIOR_FRAMES = 30.0  # of the recording's overall spread, so that a short piece has a covariance
_SIZE = CEPSTRA  # the cepstra without the loudness, and then a constant


def cluster_by_voice(pieces: Sequence[Cepstra]) -> list[list[int]]:
    """The numbers of the pieces in each group."""
    rows = [np.column_stack([piece.values[piece.speech, 1:], np.ones(piece.speech.sum())]) for piece in pieces]
    moments = np.array([each.T @ each for each in rows])
    groups = [[number] for number in range(len(pieces))]
    prior = _PRIOR_FRAMES * (
        _scatter(moments.sum(axis=0)) / max(1, moments[:, -1, -1].sum()) + 1e-3 * np.eye(_SIZE - 1)
    )

    def cost(moments: np.ndarray) -> np.ndarray:
        frames = moments[..., -1, -1]
        covariance = (_scatter(moments) + prior) / (frames + _PRIOR_FRAMES)[..., None, None]
        return frames * np.linalg.slogdet(covariance)[1] / 2

    def delta_bic(i: int) -> np.ndarray:
        together = moments + moments[i]
        penalty = PENALTY * _SIZE * (_SIZE + 1) / 4 * np.log(together[:, -1, -1] + 2)
        return np.where(
            [bool(group) and group is not groups[i] for group in groups],
            cost(together) - cost(moments) - cost(moments[i]) - penalty,
            np.inf,
        )

    table = np.array([delta_bic(i) for i in range(len(groups))])
    while table.min() < 0:
        i, j = sorted(divmod(int(table.argmin()), len(groups)))
        groups[i] = groups[i] + groups[j]
        groups[j] = []
        moments[i] = moments[i] + moments[j]
        table[j] = table[:, j] = np.inf
        table[i] = table[:, i] = delta_bic(i)
    return [sorted(group) for group in groups if group]


def _scatter(moments: np.ndarray) -> np.ndarray:
    """The sum of outer products about the mean, from those of [x, 1]."""
    sums = moments[..., :-1, -1:]
    frames = np.maximum(moments[..., -1:, -1:], 1)
    return moments[..., :-1, :-1] - sums * sums.swapaxes(-1, -2) / frames
