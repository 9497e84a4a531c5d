"""Moving the boundaries between phones from the HMM's grid to where the spectrum really changes.

An HMM puts a boundary wherever its training found it convenient, and never less than three frames from the next. Here
each frame near a boundary is placed on the line from the sound before to the sound after, and the boundary goes to
where that position crosses the middle.
"""

import numpy as np

from asr.acoustic.vocabulary import SILENCE
from asr.alignment.paths import SEGMENT
from asr.features.front_end import BANDS, frame_energy

_REACH = 3  # frames that a boundary may move
_SIDE = 2  # frames beyond those, which stand for the sound on that side
_POWER = 0.15  # of the energies, which makes them about as loud as they seem
_FAINT = 0.5 ** (1 / _POWER)  # On that scale, this share of a phone's energy is half way to silence: -20 dB.
_MOST_TRIMMED = 0.8  # of a phone
_LONGEST_PHONE = 40  # frames. Untranscribed speech is one "phone", whose loudest word says nothing of its edges.
_SHORTEST = 0.5  # frames. A phone that would be left with less keeps its boundaries.

FINE_SEGMENT = np.dtype([(name, "f8" if name in ("first", "end") else SEGMENT[name]) for name in SEGMENT.names or ()])


def refined(path: np.ndarray, energies: np.ndarray) -> np.ndarray:
    """A path of SEGMENTs, with times in fractions of a frame."""
    fine = path.astype(FINE_SEGMENT)
    inner = np.flatnonzero(path["end"][:-1] == path["first"][1:])
    if not len(inner):
        return fine
    before = path[inner]
    after = path[inner + 1]
    edge = before["end"]
    # Each side is looked at no further than the middle of its phone.
    low = np.maximum(edge - _REACH, (before["first"] + edge + 1) // 2)
    high = np.minimum(edge + _REACH, (edge + after["end"]) // 2)

    def spectra(frames: np.ndarray) -> np.ndarray:
        return energies[frames.clip(0, len(energies) - 1), :BANDS] ** np.float32(_POWER)

    side = np.arange(_SIDE)
    left = spectra(np.maximum(low[:, None] - 1 - side, before["first"][:, None])).mean(axis=1)
    right = spectra(np.minimum(high[:, None] + side, after["end"][:, None] - 1)).mean(axis=1)
    near = low[:, None] + np.arange(2 * _REACH)
    change = right - left
    position = np.einsum("bfk,bk->bf", spectra(near) - left[:, None], change) / (
        (change**2).sum(axis=1, keepdims=True) + 1e-30
    )
    # For a clean step, the frames' summed distance from the sound after is the time before it.
    moved = low + ((1 - position.clip(0, 1)) * (near < high[:, None])).sum(axis=1)
    is_pause = path["phone"] == SILENCE
    for i in np.flatnonzero(is_pause[inner] != is_pause[inner + 1]).tolist():
        if is_pause[inner[i]]:
            moved[i] = edge[i] + _faint_frames(energies[edge[i] : after["end"][i]])
        else:
            moved[i] = edge[i] - _faint_frames(energies[before["first"][i] : edge[i]][::-1])
    fine["end"][inner] = fine["first"][inner + 1] = moved
    while len(squeezed := np.flatnonzero(fine["end"] - fine["first"] < _SHORTEST)):
        stuck = inner[np.isin(inner, squeezed) | np.isin(inner + 1, squeezed)]
        if (fine["end"][stuck] == path["end"][stuck]).all():
            break
        fine["end"][stuck] = fine["first"][stuck + 1] = path["end"][stuck]
    return fine


def _faint_frames(energies: np.ndarray) -> float:
    """How much of a phone beside a pause is only breath or echo. Its frames are given from that side."""
    level = np.log(frame_energy(energies[:_LONGEST_PHONE]) + 1e-30)
    least = level.max() + np.log(_FAINT)
    if not (first := int(np.argmax(level >= least))):
        return 0.0
    crossing = first + 0.5 - (level[first] - least) / (level[first] - level[first - 1])
    return min(float(crossing), _MOST_TRIMMED * len(level))
