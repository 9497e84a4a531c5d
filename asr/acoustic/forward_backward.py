"""The forward-backward algorithm (Rabiner, 1989): how likely each state of a graph is at each frame.

    beta[t, r] = sum over s of a[r, s] * b[s](x[t + 1]) * beta[t + 1, s]
    gamma[t, s] = alpha[t, s] * beta[t, s] / P(audio)

The alphas come from `trellis.py`.
"""

from collections.abc import Sequence

import numpy as np

from asr.acoustic.emissions import Emissions
from asr.acoustic.graphs import TriphoneGraph
from asr.acoustic.posteriors import Alignment
from asr.acoustic.topology import ADVANCE, LEAVE, LOOP
from asr.acoustic.trellis import BEAMS, Boost, Trellis, align_utterances, final_weight
from asr.acoustic.tying import STATES_PER_PHONE
from lm.jit import inlined, kernel

LEAST_POSTERIOR = 0.01


def forward_backward(
    graph: TriphoneGraph,
    emissions: Emissions,
    *,
    beams: Sequence[float] = BEAMS,
    least: float = LEAST_POSTERIOR,
    scale: float = 1.0,
    boost: Boost | None = None,
) -> tuple[Alignment, np.ndarray]:
    """The state posteriors above `least`, and each utterance's log likelihood, which is -inf if no path fits.

    `scale` is the acoustic scale: the power to which emission and transition probabilities are raised.
    """
    trellis = Trellis.of(graph, emissions, viterbi=False, scale=scale, boost=boost)
    return align_utterances(trellis, emissions.bounds, beams, _backward, least)


@kernel
def _backward(trellis: Trellis, count: int) -> None:
    """Fill in beta, gamma and xi, from the last frame to the first. Each frame's gammas are scaled to sum to 1."""
    cells = trellis.cells
    ahead = trellis.inflow  # here b[s](x[t + 1]) * beta[t + 1, s]
    end = next_end = count  # Frame t has the cells `first:end`, and the next has `end:next_end`.
    while end > 0:
        first = end
        total = 0.0
        while first > 0 and cells[first - 1].frame == cells[end - 1].frame:
            first -= 1
            cell = cells[first]
            loops = trellis.allowed[LOOP, cell.state % STATES_PER_PHONE]
            staying = trellis.stay[trellis.output[cell.state]] * ahead[cell.state] if loops else 0.0
            leaving = final_weight(trellis, cell.state) if end == count else _leaving(trellis, ahead, cell.state)
            cell.beta = staying + leaving
            cell.gamma = cell.alpha * cell.beta
            cell.xi = cell.alpha * staying
            total += cell.gamma
        for i in range(end, next_end):
            ahead[cells[i].state] = 0
        for i in range(first, end):
            cell = cells[i]
            cell.gamma /= total
            cell.xi /= total
            ahead[cell.state] = cell.likelihood * cell.beta / total if first > 0 else 0.0
        next_end = end
        end = first


@inlined
def _leaving(trellis: Trellis, ahead: np.ndarray, state: int) -> float:
    """The part of a state's beta that comes from moving on."""
    graph = trellis.graph
    node, k = divmod(state, STATES_PER_PHONE)
    total = ahead[state + 1] if trellis.allowed[ADVANCE, k] else 0.0
    if trellis.allowed[LEAVE, k]:
        for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
            total += graph.weight[edge] * ahead[STATES_PER_PHONE * graph.target[edge]]
    return total * trellis.leave[trellis.output[state]]
