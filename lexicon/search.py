"""The beam search for a word's likeliest sequences of graphones."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from lm.automaton import Automaton, step
from lm.jit import kernel

_BEAM = 10.0  # How far, in log probability, a path may fall behind the best.


class _Paths(NamedTuple):
    """The paths kept after each letter, best first. All arrays but `kept` are (letters + 1) x width."""

    kept: np.ndarray  # int64 (letters + 1)
    log_prob: np.ndarray  # float64
    state: np.ndarray  # int64
    graphone: np.ndarray  # int64; the path's last
    parent: np.ndarray  # int64; its place in the row before


def best_paths(automaton: Automaton, choices: list[np.ndarray], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `width` paths (paths x letters) and their log probabilities, given the ids of each letter's graphones."""
    first_choice = np.array([0, *itertools.accumulate(map(len, choices))])
    shape = (len(choices) + 1, width)
    paths = _Paths(np.zeros(shape[0], np.int64), np.empty(shape), *np.empty((3, *shape), np.int64))
    graphones, log_probs = np.empty((width, len(choices)), np.int64), np.empty(width)
    _search(automaton, first_choice, np.concatenate(choices), paths, graphones, log_probs)
    return graphones[: paths.kept[-1]], log_probs[: paths.kept[-1]]


@kernel
def _search(
    automaton: Automaton,
    first_choice: np.ndarray,
    choices: np.ndarray,
    paths: _Paths,
    graphones: np.ndarray,
    log_probs: np.ndarray,
) -> None:
    letters, width = len(first_choice) - 1, len(log_probs)
    paths.kept[0], paths.log_prob[0, 0], paths.state[0, 0] = 1, 0.0, automaton.start
    for row in range(1, letters + 1):
        floor = -math.inf
        for parent in range(paths.kept[row - 1]):
            so_far = paths.log_prob[row - 1, parent]
            if so_far <= floor:
                break
            for choice in range(first_choice[row - 1], first_choice[row]):
                graphone = choices[choice]
                log_prob, state = step(automaton, paths.state[row - 1, parent], graphone)
                if row == letters and so_far + log_prob > floor:
                    log_prob += step(automaton, state, automaton.end_word)[0]
                if so_far + log_prob > floor:
                    place = _make_room(paths, row, so_far + log_prob)
                    paths.log_prob[row, place], paths.state[row, place] = so_far + log_prob, state
                    paths.graphone[row, place], paths.parent[row, place] = graphone, parent
                    floor = paths.log_prob[row, 0] - _BEAM
                    if paths.kept[row] == width:
                        floor = max(floor, paths.log_prob[row, width - 1])
        while paths.kept[row] and paths.log_prob[row, paths.kept[row] - 1] < floor:
            paths.kept[row] -= 1
    for path in range(paths.kept[letters]):
        log_probs[path], place = paths.log_prob[letters, path], path
        for row in range(letters, 0, -1):
            graphones[path, row - 1], place = paths.graphone[row, place], paths.parent[row, place]


@kernel
def _make_room(paths: _Paths, row: int, log_prob: float) -> int:
    """Move worse paths down, dropping the last of a full row, and return the place that is then free."""
    place = min(paths.kept[row], paths.log_prob.shape[1] - 1)
    paths.kept[row] = place + 1
    while place and paths.log_prob[row, place - 1] < log_prob:
        paths.log_prob[row, place] = paths.log_prob[row, place - 1]
        paths.state[row, place] = paths.state[row, place - 1]
        paths.graphone[row, place] = paths.graphone[row, place - 1]
        paths.parent[row, place] = paths.parent[row, place - 1]
        place -= 1
    return place
