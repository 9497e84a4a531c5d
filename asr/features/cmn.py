"""Cepstral mean normalisation (CMN).

A microphone multiplies every spectrum by the same curve, which adds the same vector to every frame's cepstra.
Subtracting their mean removes it. The mean of a few words says more about the words than about the microphone, so it
is a MAP estimate that leans on a prior:

    mean = (sum of the speech frames + prior.frames * prior.mean) / (number of speech frames + prior.frames)
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.features.front_end import CEPSTRA, Cepstra

_VOICE_FRAMES = 400  # what the mean of a whole voice counts for, beside an utterance's own frames


class MeanPrior(NamedTuple):
    mean: np.ndarray  # (CEPSTRA)
    frames: float  # what it counts for


NO_PRIOR = MeanPrior(np.zeros(CEPSTRA), 0)


def subtract_means(voice: Sequence[Cepstra], prior: MeanPrior | None = None) -> list[np.ndarray]:
    """The (frames, CEPSTRA) values of each utterance less its mean. The default `prior` is the mean of them all."""
    sums = [each.values[each.speech].sum(axis=0, dtype=np.float64) for each in voice]
    counts = [int(each.speech.sum()) for each in voice]
    if prior is None:
        prior = MeanPrior(np.sum(sums, axis=0) / max(1, sum(counts)), _VOICE_FRAMES)
    normalised = []
    for each, total, count in zip(voice, sums, counts, strict=True):
        mean = (total + prior.frames * prior.mean) / (count + prior.frames)
        normalised.append(each.values - mean.astype(np.float32))
    return normalised
