"""The cheapest way to edit one sequence of words into another, with sclite's costs and its choice among ties."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

SUBSTITUTION_COST = 4
GAP_COST = 3  # An insertion or a deletion.
_MIN_BLOCK_ROWS = 256
_MOST_CELLS = 10**8  # of a table that is filled whole: about an hour of speech
_SURE_RUN = 6  # words in a row that agree
_SHORTEST_PART, _LONGEST_PART = 50, 2000  # words

Row = NDArray[np.int32]


class Pair(NamedTuple):
    """One column of an alignment. An insertion has no reference word, and a deletion no hypothesis word."""

    reference: str | None
    hypothesis: str | None

    @property
    def edit(self) -> str:
        """C (correct), S (substitution), I (insertion) or D (deletion)."""
        if self.reference is None:
            return "I"
        if self.hypothesis is None:
            return "D"
        return "C" if self.reference == self.hypothesis else "S"


def align_words(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    """Align two sequences. Very long ones are taken in parts, since the work grows with the square of their length."""
    cuts = _cuts(reference, hypothesis) if len(reference) * len(hypothesis) > _MOST_CELLS else ()
    parts = itertools.pairwise([(0, 0), *cuts, (len(reference), len(hypothesis))])
    return [pair for (a, b), (c, d) in parts for pair in _align(reference[a:c], hypothesis[b:d])]


def _cuts(reference: Sequence[str], hypothesis: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Places in both, amid runs of agreement on the path of fewest edits, which is far quicker to find."""
    numbers: dict[str, int] = {}
    said, heard = ([numbers.setdefault(word, len(numbers)) for word in side] for side in (reference, hypothesis))
    latest = 0
    for edit in Levenshtein.opcodes(said, heard, score_hint=len(said) // 10):
        half = min(edit.src_end - edit.src_start, edit.dest_end - edit.dest_start) // 2
        is_sure = edit.tag == "equal" and 2 * half >= _SURE_RUN
        if edit.src_start + half - latest >= (_SHORTEST_PART if is_sure else _LONGEST_PART):
            latest = edit.src_start + half
            yield latest, edit.dest_start + half


def _align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    """By dynamic programming.

    Cell (i, j) of the table is the cost of editing the first i reference words into the first j hypothesis words.
    An hour of speech has 10^8 cells, so only each block's first row is kept, and the way back fills the rest again.
    """
    numbers = {word: number for number, word in enumerate(hypothesis)}
    said = [numbers.get(word, -1) for word in reference]
    heard = np.array([numbers[word] for word in hypothesis], dtype=np.int32)
    block_rows = max(_MIN_BLOCK_ROWS, math.isqrt(len(said)))
    starts = range(0, len(said), block_rows)

    first_rows = [GAP_COST * np.arange(len(heard) + 1, dtype=np.int32)]
    for start in starts[:-1]:
        first_rows.append(_fill(first_rows[-1], said[start : start + block_rows], heard)[-1])

    pairs = []
    i = len(reference)
    j = len(hypothesis)
    for start in reversed(starts):
        rows = _fill(first_rows.pop()[: j + 1], said[start:i], heard[:j])
        while i > start:
            row = rows[i - start]
            above = rows[i - start - 1]
            # sclite settles a tie in this order, and the order can change the counts.
            if j and row[j] == above[j - 1] + SUBSTITUTION_COST * (reference[i - 1] != hypothesis[j - 1]):
                i = i - 1
                j = j - 1
                pairs.append(Pair(reference[i], hypothesis[j]))
            elif j and row[j] == row[j - 1] + GAP_COST:
                j -= 1
                pairs.append(Pair(None, hypothesis[j]))
            else:
                i -= 1
                pairs.append(Pair(reference[i], None))
    return [Pair(None, word) for word in hypothesis[:j]] + pairs[::-1]


def _fill(first_row: Row, said: list[int], heard: Row) -> list[Row]:
    """`first_row`, then one more row of the table for each word said."""
    insertions = GAP_COST * np.arange(len(first_row), dtype=np.int32)
    rows = [first_row]
    for word in said:
        above = rows[-1]
        row = above + GAP_COST
        np.minimum(row[1:], above[:-1] + np.int32(SUBSTITUTION_COST) * (heard != word), out=row[1:])
        # The best run of insertions into each cell is a running minimum, once their cost is taken out.
        rows.append(np.minimum.accumulate(row - insertions) + insertions)
    return rows
