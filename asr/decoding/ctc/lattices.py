"""From a CTC search to a lattice of whole words, which is made only if it is wanted."""

import collections
import dataclasses
import functools
import heapq
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from asr.acoustic.ctc.spellings import Spellings
from asr.lattice.graph import ARC, NO_WORD, Lattice
from asr.search.beam import BeamSearch
from asr.search.lattices import lattice_of

_MOST_SPELLINGS = 8  # that are kept at a node inside a word


class LaterLattice(Sequence[Lattice]):
    """A transcript's one piece. Making it takes several times as long as the search did."""

    def __init__(self, search: BeamSearch, spellings: Spellings, times: np.ndarray) -> None:
        """`times` has the start of each step of the finished `search`, and then the end."""
        self._search = search.snapshot()
        self._spellings = spellings
        self._times = times

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: Any) -> Any:
        return self._pieces[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._pieces,)

    @functools.cached_property
    def _pieces(self) -> tuple[Lattice]:
        lattice = lattice_of(self._search, self._spellings)
        steps = np.round(lattice.times / self._search.topology.step).astype(int)
        lattice = dataclasses.replace(lattice, times=self._times[steps])
        return (with_whole_words(lattice, self._spellings).prune(self._search.settings.lattice_beam),)


class _Begun(NamedTuple):
    """Part of a word that is being spelt out."""

    path_score: float  # from the start of the lattice
    source: int
    text: str
    acoustic: float
    lm: float


def with_whole_words(lattice: Lattice, spellings: Spellings) -> Lattice:
    """Each run of fragments becomes one arc. The result has only its own words, and may have dead ends."""
    if not np.any(lattice.arcs["word"] >= spellings.first_fragment):
        return lattice.with_own_words()
    forward = lattice.forward_backward(viterbi=True)[0].tolist()
    inside: dict[int, list[_Begun]] = collections.defaultdict(list)
    numbers = {spellings.words[NO_WORD]: NO_WORD}
    arcs = []
    for source, target, word, acoustic, lm in lattice.arcs.tolist():
        for before in _best(inside.get(source, [])) or [_Begun(forward[source], source, "", 0.0, 0.0)]:
            text = before.text + spellings.texts[word]
            scores = before.acoustic + acoustic, before.lm + lm
            if spellings.first_fragment <= word < spellings.first_ending:
                inside[target].append(_Begun(before.path_score + acoustic + lm, before.source, text, *scores))
            else:  # Should the search have ended in mid-word, the closing arc has no word of its own to add.
                text = before.text if word == NO_WORD and before.text else text
                arcs.append((before.source, target, numbers.setdefault(text, len(numbers)), *scores))
    return Lattice.trimmed(list(numbers), lattice.times, np.array(arcs, ARC))


def _best(begun: list[_Begun]) -> list[_Begun]:
    """The likeliest few, each with its best timing."""
    distinct = {(each.source, each.text): each for each in sorted(begun)}
    return heapq.nlargest(_MOST_SPELLINGS, distinct.values())
