"""The noise behind a voice. Strangers score higher in one noise, so that raises the threshold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.speakers.embedding import Embedder, unit
from asr.speakers.features import Speech

_QUIETEST = 7  # One row in so many is taken to hold only noise.
_HARMLESS = 32.0  # dB below the speech
_MARGIN = 0.4  # for each dB by which the same noise is louder than that
_SAME = 0.55  # The cosine of one noise behind two voices. Any more is the voice itself, in clips with no pauses.


class Noise(NamedTuple):
    sound: np.ndarray  # its embedding
    excess: float  # in dB, over a harmless level


def noise_in(speech: Speech, embedder: Embedder) -> Noise:
    quiet = np.argsort(speech.powers)[: 1 + len(speech.powers) // _QUIETEST]
    level = 10 * float(np.log10(speech.powers[quiet].mean() / speech.powers.mean()))
    return Noise(embedder.embed(speech.rows[quiet]), max(0.0, _HARMLESS + level))


def mean_noise(noises: Sequence[Noise]) -> Noise:
    sounds, excesses = zip(*noises, strict=True)
    return Noise(unit(np.sum(sounds, axis=0)), float(np.mean(excesses)))


def noise_margin(one: Noise, other: Noise) -> float:
    """How much of a score may be owed to a noise that two clips share."""
    return _MARGIN * min(one.excess, other.excess) * float(np.clip(one.sound @ other.sound / _SAME, 0, 1))
