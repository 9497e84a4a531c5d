"""Hiding where a codec or a resampler has cut the top off a spectrum.

The model would take a shared cut for a shared voice. It knows two bandwidths, the whole 8 kHz and a telephone's, so
any other is made into one of those.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# In bins of the FFT, of which there are 32 to a kilohertz.
_TELEPHONE = 120
_NEARLY_TELEPHONE = 136
_NEARLY_WHOLE = 208
_SLOPE = 16
_DROP = 1e-4  # Within its slope, a cut falls to this share of the power below it. A microphone falls less steeply.
_SHOULDER = 0.03  # In a single frame, it is taken to begin at this share.


def with_known_bandwidth(power: np.ndarray, so_far: np.ndarray) -> np.ndarray:
    """Changes (frames, bins) power spectra in place, and returns them.

    `so_far` is the sum of the recording's spectra, since a cut that only one of its speakers has does tell them apart.
    """
    edge = _edge(so_far)
    if edge == power.shape[1]:
        _fill_passing_cuts(power)
    elif edge >= _NEARLY_WHOLE:
        power[:, edge:] = power[:, edge - 1 :: -1][:, : power.shape[1] - edge]
    elif edge >= _NEARLY_TELEPHONE:
        power[:, _TELEPHONE:] *= np.float32(0.2) ** np.minimum(np.arange(power.shape[1] - _TELEPHONE), 20)
    return power


def _fill_passing_cuts(power: np.ndarray) -> None:
    """AAC drops the top of only those frames in which it would not be heard."""
    below = power[:, _NEARLY_WHOLE - 2 * _SLOPE : _NEARLY_WHOLE].mean(axis=1)
    cut = np.flatnonzero(power[:, -_SLOPE // 2 :].mean(axis=1) < _DROP * below)
    top = power[cut, _NEARLY_WHOLE:]
    missing = np.maximum.accumulate(top[:, ::-1], axis=1)[:, ::-1] < _SHOULDER * below[cut, None]
    mirrored = power[cut, _NEARLY_WHOLE - 1 :: -1][:, : top.shape[1]]
    power[cut, _NEARLY_WHOLE:] = np.where(missing, mirrored / 2, top)


def _edge(spectrum: np.ndarray) -> int:
    """The bin at which a cut begins, or else the number of bins."""
    beyond = np.maximum.accumulate(spectrum[::-1])[::-1][2 * _SLOPE :]
    below = sliding_window_view(spectrum, _SLOPE).mean(axis=1)[: len(beyond)]
    empty = np.flatnonzero(beyond < _DROP * below)
    return int(empty[0]) + 3 * _SLOPE // 2 if len(empty) else len(spectrum)
