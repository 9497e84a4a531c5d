"""The Viterbi algorithm over a graph of what was said, which is forced alignment: the one best state for each frame.

The forward pass, with its backpointers, is in `trellis.py`. For the search over all sentences, see `asr.search`.
"""

from collections.abc import Sequence

import numpy as np

from asr.acoustic.emissions import Emissions
from asr.acoustic.graphs import TriphoneGraph
from asr.acoustic.posteriors import Alignment
from asr.acoustic.topology import LOOP
from asr.acoustic.trellis import BEAMS, NO_CELL, Trellis, align_utterances, final_weight
from asr.acoustic.tying import STATES_PER_PHONE
from lm.jit import kernel


def viterbi(graph: TriphoneGraph, emissions: Emissions, beams: Sequence[float] = BEAMS) -> tuple[Alignment, np.ndarray]:
    """The best path through each utterance, with a weight of 1 at each frame, and its log likelihood.

    An utterance that no path fits has no frames in the alignment, and a log likelihood of -inf.
    """
    return align_utterances(Trellis.of(graph, emissions, viterbi=True), emissions.bounds, beams, _trace_back, least=0)


@kernel
def _trace_back(trellis: Trellis, count: int) -> None:
    """Follow the backpointers from the best ending. The cells on the way get a gamma of 1, and all others 0."""
    cells = trellis.cells
    on_path = NO_CELL
    best = 0.0
    for i in range(count):
        cells[i].gamma = 0
        if cells[i].frame == cells[count - 1].frame:
            ending = cells[i].alpha * final_weight(trellis, cells[i].state)
            if ending > best:
                on_path = i
                best = ending
    next_state = -1
    while on_path != NO_CELL:
        cell = cells[on_path]
        cell.gamma = 1
        cell.xi = cell.state == next_state and trellis.allowed[LOOP, cell.state % STATES_PER_PHONE]
        next_state = cell.state
        on_path = cell.backpointer
