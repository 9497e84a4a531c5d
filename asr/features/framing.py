"""Cutting a signal into overlapping windows: samples into frames, and frames into runs of neighbours.

Both work on a signal that comes in blocks of any size. A whole signal is one block, with `last=True`.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

FRAMES_PER_SECOND = 100
WINDOW_SECONDS = 0.025
_FRAMES_PER_BLOCK = 256  # Small enough for a block's spectra to stay in the processor's cache.


class Framer:
    """Samples to 25 ms windows. Frame t is centred on the span from t to t + 1 hundredths of a second.

    The signal is mirrored beyond its ends.
    """

    def __init__(self, rate: int) -> None:
        self._hop = rate // FRAMES_PER_SECOND
        self._length = round(rate * WINDOW_SECONDS)
        self._overhang = (self._length - self._hop) // 2
        self._held = np.zeros(0, np.float32)  # from the start of the next window
        self._begun = False

    def push(self, samples: np.ndarray, *, last: bool = False, multiple: int = 1) -> np.ndarray:
        """The (frames, samples) windows that are now whole. Until the last, their number is a `multiple`."""
        held = np.concatenate([self._held, samples]) if len(self._held) else samples
        before = 0 if self._begun else self._overhang
        if last:
            count = (before + len(held) - self._overhang + self._hop // 2) // self._hop
        else:
            count = ((before + len(held) - self._length) // self._hop + 1) // multiple * multiple
        if count <= 0:
            self._held = held.copy()
            return np.zeros((0, self._length), np.float32)
        if before or last:
            held = np.pad(held, (before, self._length * last), mode="symmetric")
        self._held = held[count * self._hop :].copy()
        self._begun = True
        return sliding_window_view(held, self._length)[:: self._hop][:count]


class Analyser:
    """Samples to one row for each frame. `analyse` turns a block of (frames, samples) windows into their rows.

    With `fixed_block`, it always gets that many windows until the end, however the samples arrive.
    """

    def __init__(self, rate: int, analyse: Callable[[np.ndarray], np.ndarray], fixed_block: int | None = None) -> None:
        self.rate = rate
        self._framer = Framer(rate)
        self._analyse = analyse
        self._fixed_block = fixed_block

    def push(self, samples: np.ndarray, *, last: bool = False) -> np.ndarray:
        """The rows of the frames that these samples complete."""
        windows = self._framer.push(samples, last=last, multiple=self._fixed_block or 1)
        size = self._fixed_block or _FRAMES_PER_BLOCK
        return np.concatenate([self._analyse(windows[i : i + size]) for i in range(0, len(windows) or 1, size)])


class Splicer:
    """Rows to windows of `behind + step + ahead` rows side by side, one window for each `step` rows.

    The first and last rows stand in for those beyond the ends.
    """

    def __init__(self, behind: int, step: int, ahead: int) -> None:
        self._behind = behind
        self._step = step
        self._ahead = ahead
        self._held: np.ndarray | None = None

    def push(self, rows: np.ndarray, *, last: bool = False) -> tuple[np.ndarray, int]:
        """The windows that are now whole, (steps, window * columns), and the number of rows that they stand for."""
        before = rows[:1].repeat(self._behind, axis=0) if self._held is None else self._held
        held = np.concatenate([before, rows])
        waiting = max(0, len(held) - self._behind)
        steps = -(-waiting // self._step) if last else max(0, waiting - self._ahead) // self._step
        index = self._step * np.arange(steps)[:, None] + np.arange(self._behind + self._step + self._ahead)
        self._held = held[steps * self._step :] if len(held) else None
        windows = held.take(index, axis=0, mode="clip").reshape(steps, index.shape[1] * rows.shape[1])
        return windows, min(waiting, steps * self._step)
