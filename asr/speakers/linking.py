"""Which clusters are one speaker. A voice falls into several when it changes its place, its mood or its microphone."""

from collections.abc import Sequence

import numpy as np

from asr.speakers.embedding import unit
from asr.speakers.model import SpeakerModel, Voice, evidence, voice_of

SAME_SPEAKER = 4.0  # the least score at which two groups are joined
LEAST_SECONDS = 3.0  # A group with less speech joins the one most like it.
_CENTRED_STRESS = 2.0  # Centred views need more speech than a short clip has. Given it, they are the better ones.


def link(
    clusters: Sequence[tuple[np.ndarray, float]], model: SpeakerModel, speakers: int | None, narrow: bool
) -> np.ndarray:
    """A speaker's number for each (embedding, seconds), by joining the likeliest pair of groups over and over."""
    views = model.extractor.embedders
    stress = np.concatenate(
        [np.full(each.projection.shape[1], _CENTRED_STRESS if each.view.centred else 1, np.float32) for each in views]
    )
    cohort = unit(model.cohort * stress)
    voices = [voice_of(embedding * stress, seconds, narrow, cohort) for embedding, seconds in clusters]
    groups = Voice._make(map(np.array, zip(*voices, strict=True)))  # an array for each field
    seconds = np.array(groups.seconds)  # infinite for a group that has joined another
    sums = groups.direction * np.sqrt(seconds, dtype=np.float32)[:, None]

    def scores_of(voice: Voice) -> np.ndarray:
        return evidence(groups.direction @ voice.direction, voice, groups) @ model.calibration

    scores = np.array([scores_of(each) for each in voices])
    group = np.arange(len(voices))
    np.fill_diagonal(scores, -np.inf)
    for _ in range(len(voices) - (speakers or 1)):
        one, other = np.unravel_index(scores.argmax(), scores.shape)
        if scores[one, other] < SAME_SPEAKER:
            if seconds.min() < LEAST_SECONDS:
                one = scores[seconds.argmin()].argmax()
                other = seconds.argmin()
            elif not speakers:
                break
        sums[one] += sums[other]
        group[group == other] = one
        seconds[one] = seconds[one] + seconds[other]
        seconds[other] = np.inf
        merged = voice_of(sums[one], seconds[one], narrow, cohort)
        for column, value in zip(groups, merged, strict=True):
            np.asarray(column)[one] = value
        scores[one] = scores[:, one] = np.where(np.isfinite(seconds), scores_of(merged), -np.inf)
        scores[other] = scores[:, other] = scores[one, one] = -np.inf
    return group
