"""Which clusters are one speaker. A voice falls into several when it changes its place, its mood or its microphone."""

import math

import numpy as np

from asr.speakers.calibration import normalised_cosines
from asr.speakers.embedding import unit
from asr.speakers.features import STRIDE, Speech
from asr.speakers.model import SpeakerModel

# These three were chosen on staged talks whose readers change microphone, and on calls.
SAME_SPEAKER = 5.0  # the least score at which two are joined
_OTHER_CHANNEL = 0.35  # the uncentred views' usual cosine between two microphones
_CHANNEL_WEIGHT = 10.0
_USUAL_PAIRS = 15  # More pairs are more chances for strangers to match, so they raise the threshold.
_MOST_BLOCKS = 500  # of a cluster, that are heard


def link(
    speech: Speech, edges: np.ndarray, labels: np.ndarray, model: SpeakerModel, speakers: int | None
) -> np.ndarray:
    """New labels from 0 for the blocks between the `edges`, after joining the likest pair over and over.

    A cluster has speech enough for the centred views, which hear least of the microphone. Two clusters that share one
    need more evidence, since it was their voices that kept them apart.
    """
    centred = model.extractor.mel.projection.shape[1] + model.extractor.linear.projection.shape[1]

    def points(supervectors: np.ndarray, dvectors: np.ndarray) -> np.ndarray:
        return unit(np.hstack([unit(supervectors[:, centred:]), unit(dvectors)]))

    voices = [model.voice(_said(speech, edges, np.flatnonzero(labels == each))) for each in range(labels.max() + 1)]
    supervectors, dvectors, seconds, *_ = map(np.array, zip(*voices, strict=True))
    weights = np.sqrt(seconds, dtype=np.float32)[:, None]
    sums = weights * np.hstack([unit(supervectors[:, :centred]), points(supervectors, dvectors)])
    cohort = points(*np.hsplit(model.cohort, [model.extractor.size]))
    while len(sums) > (speakers or 1):
        channel, voice = map(unit, np.hsplit(sums, [centred]))
        scores = normalised_cosines(voice, voice, cohort)
        np.fill_diagonal(scores, -np.inf)
        if not speakers:
            scores -= _CHANNEL_WEIGHT * np.maximum(channel @ channel.T - _OTHER_CHANNEL, 0)
            if scores.max() < SAME_SPEAKER + math.log(max(1, math.comb(len(sums), 2) / _USUAL_PAIRS)):
                break
        one, other = sorted(divmod(int(scores.argmax()), len(sums)))
        sums[one] += sums[other]
        sums = np.delete(sums, other, axis=0)
        labels = np.where(labels == other, one, labels - (labels > other))
    return labels


def _said(speech: Speech, edges: np.ndarray, blocks: np.ndarray) -> Speech:
    """From the longest runs of the `blocks`, which are the least likely to hold another voice."""
    runs = sorted(np.split(blocks, np.flatnonzero(np.diff(blocks) > 1) + 1), key=len, reverse=True)
    rows = np.concatenate([np.arange(edges[each], edges[each + 1]) for each in np.concatenate(runs)[:_MOST_BLOCKS]])
    frames = (STRIDE * rows[:, None] + np.arange(STRIDE)).ravel()
    return speech._replace(rows=speech.rows[rows], log_energies=speech.log_energies[frames])
