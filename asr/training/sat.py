"""Speaker-adaptive training (SAT): an fMLLR transform for each training voice, and a prior for new voices."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asr.acoustic.gmm.fmllr import FmllrStatistics, TransformPrior, fit_transform
from asr.acoustic.posteriors import Posteriors
from asr.training.expectation import AlignedShard, Transforms

_LEAST_FRAMES = 50  # of speech, for an utterance to have a say in the basis


def fit_voices(shard: AlignedShard, *, rounds: int) -> int:
    """Save a transform for each voice, for later steps to use. Returns how many."""
    mixtures = shard.hmms.mixtures
    prior = TransformPrior.uninformed(mixtures)
    matrices = [
        fit_transform(prior, mixtures, shard.features, part, rounds)
        for part in _parts(shard, shard.speech.voice_bounds)
    ]
    shard.shard.write(Transforms(np.array(matrices)))
    return len(matrices)


class BasisStatistics(NamedTuple):
    """The scatter of the directions in which single utterances pull the transform."""

    scatter: np.ndarray
    utterances: int

    @classmethod
    def gather(cls, shard: AlignedShard) -> "BasisStatistics":
        mixtures = shard.hmms.mixtures
        prior = TransformPrior.uninformed(mixtures)
        parts = (part for part in _parts(shard, shard.speech.bounds) if part.weight.sum() >= _LEAST_FRAMES)
        found = [prior.direction(FmllrStatistics.gather(mixtures, shard.features, part)) for part in parts]
        directions = np.array(found, np.float32).reshape(len(found), prior.basis.shape[1])
        return cls(directions.T @ directions, len(directions))


def _parts(shard: AlignedShard, bounds: np.ndarray) -> Iterator[Posteriors]:
    """The posteriors of the speech between each two `bounds`."""
    posteriors = shard.alignment.speech_posteriors(shard.hmms.tying)
    for first, end in itertools.pairwise(np.searchsorted(posteriors.frame, bounds)):
        yield Posteriors(*(column[first:end] for column in posteriors))
