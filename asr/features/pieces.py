"""Dividing long speech, so that memory does not grow with its length.

A *piece* is short enough to search at once. A *run* is a few minutes of pieces, which a scorer is given
together, so that those of one voice can share a mean and a transform.
"""

import collections
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from asr.features.framing import FRAMES_PER_SECOND
from asr.features.front_end import frame_energy

Piece = TypeVar("Piece")

# All in frames.
PAUSE = FRAMES_PER_SECOND // 4
LONGEST_PIECE = 40 * FRAMES_PER_SECOND
_EARLIEST_CUT = 10 * FRAMES_PER_SECOND
_LATEST_CUT = LONGEST_PIECE - 10 * PAUSE
LONGEST_RUN = 390 * FRAMES_PER_SECOND

_MOST_PIECES = 200  # in a run; grouping them by voice takes the square of their number


def quietest(energies: np.ndarray) -> int:
    """The frame in the middle of the quietest quarter second of these (frames, columns) energies."""
    loudness = np.log(frame_energy(energies) + 1e-30)
    return int(np.convolve(loudness, np.ones(PAUSE), "valid").argmin()) + PAUSE // 2


def cut_points(energies: np.ndarray) -> list[int]:
    """The first frame of each piece, and then the number of frames."""
    cuts = [0]
    while len(energies) - cuts[-1] > LONGEST_PIECE:
        earliest = cuts[-1] + _EARLIEST_CUT
        cuts.append(earliest + quietest(energies[earliest : cuts[-1] + _LATEST_CUT]))
    return [*cuts, len(energies)]


def runs_of(
    pieces: Iterable[Piece], frames: Callable[[Piece], int], speaker: Callable[[Piece], Hashable] = lambda _: None
) -> Iterator[list[Piece]]:
    """Group pieces into runs as they come. `frames` gives a piece's length, and no run mixes values of `speaker`."""
    waiting: dict[Hashable, list[Piece]] = collections.defaultdict(list)
    for piece in pieces:
        own = waiting[speaker(piece)]
        own.append(piece)
        if sum(map(frames, own)) > LONGEST_RUN or len(own) > _MOST_PIECES:
            # A quarter stays behind, so that the last run has enough to adapt to.
            count = max(1, len(own) * 3 // 4)
            yield own[:count]
            del own[:count]
    yield from filter(None, waiting.values())
