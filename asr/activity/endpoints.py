"""Finding the one word or phrase in a short clip, by loudness alone, so that it works in any language."""

import numpy as np

from asr.features.framing import FRAMES_PER_SECOND
from asr.features.front_end import BANDS, Cepstra
from lm.errors import InputError

LONGEST_SECONDS = 10
_DECIBELS = 10 / np.log(10) / np.sqrt(BANDS)  # in one unit of the first cepstrum
_RANGE = 30.0  # decibels below the peak that still count as the word
_STEADY = 3.0  # decibels
_ABOVE_NOISE = 0.2  # of the way from the quietest frames to the peak
_SMOOTHING = 5  # frames, as are the next two
_CLICK = 10
_PAUSE = 25


def spoken_span(cepstra: Cepstra, name: str, margin: int) -> slice:
    """The frames of the word, and `margin` more on each side. `name` is for messages."""
    if len(cepstra.values) == 0:
        raise InputError(f"{name}: holds no sound; give a recording of the word")
    level = np.pad(cepstra.values[:, 0] * _DECIBELS, _SMOOTHING // 2, "edge")
    level = np.convolve(level, np.ones(_SMOOTHING) / _SMOOTHING, "valid")
    quiet = np.percentile(level, 5)
    peak = level.max()
    loud = np.flatnonzero(level >= max(peak - _RANGE, quiet + _ABOVE_NOISE * (peak - quiet)))
    sounds = np.split(loud, np.flatnonzero(np.diff(loud) > _PAUSE) + 1)
    sounds = [sound for sound in sounds if len(sound) > _CLICK] or sounds
    first = int(sounds[0][0])
    end = int(sounds[-1][-1]) + 1
    if end - first > LONGEST_SECONDS * FRAMES_PER_SECOND:
        raise InputError(f"{name}: has over {LONGEST_SECONDS} s of sound; cut it down to one word or phrase")
    return slice(max(0, first - margin), min(len(level), end + margin))


def is_steady(cepstra: Cepstra) -> bool:
    """Whether the loudness hardly changes, as in hiss or hum. A word may be a tiny share of a long clip."""
    loudest = min(5, 100 * _CLICK / len(cepstra.values))  # per cent of the frames, which are passed over
    return bool(np.ptp(np.percentile(cepstra.values[:, 0], [5, 100 - loudest])) * _DECIBELS < _STEADY)
