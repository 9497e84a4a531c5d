"""Subsequence dynamic time warping: a path may start and end anywhere in the recording.

Each frame of the example takes one step of 0, 1 or 2 frames along the recording. So all paths have the same number of
terms, and the best sum is also the best mean.
"""

from typing import NamedTuple

import numpy as np

from lm.jit import kernel

PENALTY = np.float32(0.1)  # for each frame that a path is off the diagonal
_FRAMES_PER_BLOCK = 4096
_OVERLAP = 0.25  # of a match, which may lie within better ones


class Matches(NamedTuple):
    """The best path that ends at each frame of the recording."""

    scores: np.ndarray  # float32: its mean similarity, less penalties
    starts: np.ndarray  # int32: its first frame


def scan(example: np.ndarray, recording: np.ndarray) -> Matches:
    """Both are float32 (frames, dimensions), with rows of unit length. One block's similarities are held at a time."""
    matches = Matches(np.empty(len(recording), np.float32), np.empty(len(recording), np.int32))
    for first in range(0, len(recording), _FRAMES_PER_BLOCK):
        lead = min(first, 2 * len(example))  # No path is longer than this.
        end = first + _FRAMES_PER_BLOCK
        block = _warp(example @ recording[first - lead : end].T)[0]
        matches.scores[first:end] = block.scores[lead:]
        matches.starts[first:end] = block.starts[lead:] + (first - lead)
    return matches


def best_path(similarity: np.ndarray) -> np.ndarray:
    """(example frames, 2): the cells of the best path through an (example frames, recording frames) matrix."""
    matches, steps = _warp(np.ascontiguousarray(similarity, np.float32))
    columns = [int(matches.scores.argmax())]
    for row in steps[:0:-1]:
        columns.append(columns[-1] - int(row[columns[-1]]))
    return np.column_stack([np.arange(len(steps)), columns[::-1]])


def peaks(matches: Matches, threshold: float) -> np.ndarray:
    """The ends, in order, of the matches that reach the threshold and hardly overlap a better one."""
    candidates = np.flatnonzero(matches.scores >= threshold)
    taken, chosen = np.zeros((2, len(matches.scores)), np.bool_)
    _choose(candidates[np.argsort(-matches.scores[candidates], kind="stable")], matches.starts, taken, chosen)
    return np.flatnonzero(chosen)


def _warp(similarity: np.ndarray) -> tuple[Matches, np.ndarray]:
    totals = similarity[0].copy()
    starts = np.arange(similarity.shape[1], dtype=np.int32)
    steps = np.empty(similarity.shape, np.uint8)
    _advance(similarity, totals, starts, steps)
    return Matches(totals / len(similarity), starts), steps


@kernel
def _advance(similarity: np.ndarray, totals: np.ndarray, starts: np.ndarray, steps: np.ndarray) -> None:
    """Extend the paths of the first row through all the others. Going backwards lets one row be updated in place."""
    for i in range(1, len(similarity)):
        row = similarity[i]
        for t in range(len(row) - 1, -1, -1):
            best = totals[t] + row[t] - PENALTY
            step = 0
            if t >= 1:
                straight = totals[t - 1] + row[t]
                step = 1 if straight > best else step
                best = max(best, straight)
            if t >= 2:
                skipping = totals[t - 2] + (row[t - 1] + row[t] - PENALTY) * np.float32(0.5)
                step = 2 if skipping > best else step
                best = max(best, skipping)
            totals[t] = best
            starts[t] = starts[t - step]
            steps[i, t] = step


@kernel
def _choose(best_first: np.ndarray, starts: np.ndarray, taken: np.ndarray, chosen: np.ndarray) -> None:
    for end in best_first:
        shared = 0
        for t in range(starts[end], end + 1):
            shared += taken[t]
        if shared <= _OVERLAP * (end + 1 - starts[end]):
            chosen[end] = True
            for t in range(starts[end], end + 1):
                taken[t] = True
