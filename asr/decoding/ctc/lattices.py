"""From a CTC search to a lattice of whole words."""

import collections
import heapq
from typing import NamedTuple

import numpy as np

from asr.acoustic.ctc.spellings import Spellings
from asr.lattice.graph import ARC, Lattice

_MOST_SPELLINGS = 8  # that are kept at a node inside a word


class _Begun(NamedTuple):
    """Part of a word that is being spelt out."""

    path_score: float  # from the start of the lattice
    source: int
    text: str
    acoustic: float
    lm: float


def with_whole_words(lattice: Lattice, spellings: Spellings) -> Lattice:
    """Each run of fragments becomes one arc. The result has only its own words."""
    is_fragment = lattice.arcs["word"] >= spellings.first_fragment
    if not is_fragment.any():
        return lattice.with_own_words()
    forward = lattice.forward_backward(viterbi=True)[0].tolist()
    inside: dict[int, list[_Begun]] = collections.defaultdict(list)
    numbers = {spellings.words[0]: 0}
    arcs = []
    for source, target, word, acoustic, lm in lattice.arcs.tolist():
        begun = inside.get(source, []) if word >= spellings.first_fragment else []
        for before in _best(begun) or [_Begun(forward[source], source, "", 0.0, 0.0)]:
            text = before.text + spellings.texts[word]
            scores = before.acoustic + acoustic, before.lm + lm
            if spellings.first_fragment <= word < spellings.first_ending:
                inside[target].append(_Begun(before.path_score + acoustic + lm, before.source, text, *scores))
            else:
                arcs.append((before.source, target, numbers.setdefault(text, len(numbers)), *scores))
    # Nodes may have lost all their ways on, and pruning takes those out.
    return Lattice(list(numbers), lattice.times, np.sort(np.array(arcs, ARC), order="source")).prune(_WIDEST)


_WIDEST = 1e30


def _best(begun: list[_Begun]) -> list[_Begun]:
    """The likeliest few, each with its best timing."""
    distinct = {(each.source, each.text): each for each in sorted(begun)}
    return heapq.nlargest(_MOST_SPELLINGS, distinct.values())
