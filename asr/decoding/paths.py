"""A search's best path, with what each word on it scored."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from asr.lattice.graph import NO_WORD, Lattice


class Stretch(NamedTuple):
    """A word or, with None, a pause, from step `first` up to step `end`. Scores are as in a lattice."""

    word: str | None
    first: int
    end: int
    acoustic: float
    lm: float

    @property
    def middle(self) -> float:
        return (self.first + self.end) / 2


def best_path(lattice: Lattice, step: float, first: int = 0) -> list[Stretch]:
    """For a lattice that has a row of scores every `step` seconds, from row `first`."""
    steps = (first + np.round(lattice.times / step).astype(int)).tolist()
    return with_whole_pauses(
        Stretch(None if word == NO_WORD else lattice.words[word], steps[source], steps[target], acoustic, lm)
        for source, target, word, acoustic, lm in lattice.best_path().tolist()
        if steps[source] < steps[target]
    )


def with_whole_pauses(path: Iterable[Stretch]) -> list[Stretch]:
    """Pauses in a row become one."""
    joined: list[Stretch] = []
    for each in path:
        if joined and each.word is None and joined[-1].word is None:
            joined[-1] = joined[-1]._replace(end=each.end, acoustic=joined[-1].acoustic + each.acoustic)
        else:
            joined.append(each)
    return joined


def words_of(path: Iterable[Stretch]) -> list[Stretch]:
    return [each for each in path if each.word]


def acoustic_so_far(path: Sequence[Stretch], steps: npt.ArrayLike) -> np.ndarray:
    """The path's acoustic score up to each of some steps. It is exact where a stretch ends."""
    totals = np.cumsum([0, *(each.acoustic for each in path)])
    return np.interp(np.asarray(steps), [path[0].first, *(each.end for each in path)], totals)
