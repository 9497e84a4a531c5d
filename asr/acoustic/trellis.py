"""The forward pass over a triphone graph, which forward-backward and Viterbi share.

    alpha[t, s] = b[s](x[t]) * sum over r of alpha[t - 1, r] * a[r, s]

Viterbi takes the maximum in place of the sum, and keeps a backpointer. The alphas are probabilities, not logarithms,
rescaled so that each frame's best is 1. Only the states within a beam of the best are kept, as *cells*, and only their
successors are scored. Graph state 3n + k is state k of node n, and a frame here is a step of the topology.
`reference.py` has both algorithms with none of these short cuts.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.emissions import Emissions, Scoring, emission
from asr.acoustic.graphs import TriphoneGraph
from asr.acoustic.posteriors import Alignment
from asr.acoustic.topology import ADVANCE, LEAVE, LOOP
from asr.acoustic.tying import PHONE, STATES_PER_PHONE
from lm.jit import inlined, int64, kernel, record

BEAMS = (50.0, 150.0, 600.0)  # in nats, tried in turn until a path reaches the end; float64 holds exp(-600)
NO_CELL = -1
_FIRST_CELLS = 1 << 16

_CELL = record(
    [
        ("frame", "i4"),
        ("state", "i4"),
        ("backpointer", "i4"),  # Viterbi's best predecessor, as a cell
        ("alpha", "f8"),
        ("likelihood", "f8"),  # b[state](x[frame]), rescaled like alpha
        ("beta", "f8"),
        ("gamma", "f8"),  # the posterior of being in this state at this frame
        ("xi", "f8"),  # the posterior of that, and of taking the self-loop next
    ],
    align=True,
)


class Boost(NamedTuple):
    """For boosted MMI: `amount` is taken from the score of each state whose phone is that frame's `true_phone`."""

    amount: float
    true_phone: np.ndarray  # int32 (frames)


class Trellis(NamedTuple):
    """All that the kernels read and write."""

    graph: TriphoneGraph
    scoring: Scoring
    allowed: np.ndarray  # the topology's
    output: np.ndarray  # (graph states): each one's tied state
    stay: np.ndarray  # (outputs): a[s, s]
    leave: np.ndarray  # (outputs): the weight of going on
    scale: float  # the acoustic scale
    boost: Boost
    viterbi: bool
    score: np.ndarray  # (outputs): each one's latest emission,
    scored_at: np.ndarray  # and the frame that it is for
    cells: np.ndarray  # _CELL: the survivors, frame after frame
    inflow: np.ndarray  # (graph states): the sum over r in the formula; zero between frames
    came_from: np.ndarray  # (graph states): for Viterbi, the cell that gave the inflow
    reached: np.ndarray  # the graph states that have an inflow
    log_alpha: np.ndarray  # for each of those, before rescaling

    @classmethod
    def of(
        cls, graph: TriphoneGraph, emissions: Emissions, *, viterbi: bool, scale: float = 1, boost: Boost | None = None
    ) -> "Trellis":
        topology = emissions.topology
        output = topology.tying.states(graph.context).ravel()
        return cls(
            graph=graph,
            scoring=emissions.scoring(),
            allowed=topology.allowed,
            output=output,
            stay=topology.stay.astype(float) ** scale,
            leave=topology.leave.astype(float) ** scale,
            scale=float(scale),
            boost=boost or Boost(0.0, np.zeros(len(emissions.rows), np.int32)),
            viterbi=viterbi,
            score=np.empty(topology.outputs),
            scored_at=np.full(topology.outputs, -1, np.int32),
            cells=np.empty(_FIRST_CELLS, _CELL),
            inflow=np.zeros(len(output)),
            came_from=np.empty(len(output), np.int32),
            reached=np.empty(len(output), np.int32),
            log_alpha=np.empty(len(output)),
        )


def align_utterances(
    trellis: Trellis, bounds: np.ndarray, beams: Sequence[float], backward: Callable[[Trellis, int], None], least: float
) -> tuple[Alignment, np.ndarray]:
    """For each utterance, the forward pass and then `backward`, which fills in the gamma and xi of so many cells.

    Returns the posteriors above `least`, and each utterance's log likelihood, which is -inf if no path fits.
    """
    kept = [trellis.cells[:0]]
    log_likelihoods = np.full(len(bounds) - 1, -np.inf)
    for utterance in np.flatnonzero(np.diff(bounds)).tolist():
        span = int(bounds[utterance]), int(bounds[utterance + 1])
        for beam in beams:
            while (result := _forward(trellis, utterance, span, beam))[0] < 0:
                trellis = trellis._replace(cells=np.empty(2 * len(trellis.cells), _CELL))
            count, log_likelihoods[utterance] = result
            if log_likelihoods[utterance] > -np.inf:
                backward(trellis, count)
                kept.append(trellis.cells[:count].compress(trellis.cells["gamma"][:count] > least))
                break
    cells = np.concatenate(kept)
    alignment = Alignment(
        context=trellis.graph.context,
        pronunciation=trellis.graph.pronunciation,
        frame=cells["frame"].copy(),
        state=cells["state"].copy(),
        weight=cells["gamma"].astype(np.float32),
        stays=cells["xi"].astype(np.float32),
    )
    return alignment, log_likelihoods


@kernel
def _forward(trellis: Trellis, utterance: int, span: tuple[int, int], beam: float) -> tuple[int, float]:
    """Fill in the alphas. Returns the number of cells, or -1 if there is no room, and the log likelihood."""
    graph = trellis.graph
    reached = int64(0)
    for start in range(graph.first_start[utterance], graph.first_start[utterance + 1]):
        state = STATES_PER_PHONE * graph.start_node[start]
        reached = _flow(trellis, reached, state, graph.start_weight[start], int64(NO_CELL))
    first = 0  # The latest frame has the cells `first:count`.
    count = int64(0)
    log_scale = 0.0
    for t in range(span[0], span[1]):
        for i in range(first, count):
            reached = _take_transitions(trellis, reached, i)
        if count + reached > len(trellis.cells):
            trellis.inflow[:] = 0
            return -1, 0.0
        first = count
        count, best = _emit(trellis, reached, first, t, beam)
        reached = int64(0)
        log_scale += best
    total = 0.0
    for i in range(first, count):
        ending = trellis.cells[i].alpha * final_weight(trellis, trellis.cells[i].state)
        total = max(total, ending) if trellis.viterbi else total + ending
    return count, log_scale + np.log(total)


@inlined
def _take_transitions(trellis: Trellis, reached: int, i: int) -> int:
    """Send cell i's alpha along its self-loop, to the phone's next state, and to the phones that may follow."""
    graph = trellis.graph
    cell = trellis.cells[i]
    state = int64(cell.state)
    output = trellis.output[state]
    node, k = divmod(state, STATES_PER_PHONE)
    leaving = cell.alpha * trellis.leave[output]
    if trellis.allowed[LOOP, k]:
        reached = _flow(trellis, reached, state, cell.alpha * trellis.stay[output], i)
    if trellis.allowed[ADVANCE, k]:
        reached = _flow(trellis, reached, state + 1, leaving, i)
    if trellis.allowed[LEAVE, k]:
        for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
            reached = _flow(trellis, reached, STATES_PER_PHONE * graph.target[edge], leaving * graph.weight[edge], i)
    return reached


@inlined
def _flow(trellis: Trellis, reached: int, state: int, probability: float, cell: int) -> int:
    """Add to a state's inflow. Returns the new number of states that have been `reached`."""
    if trellis.inflow[state] == 0 and probability > 0:
        trellis.reached[reached] = state
        reached += 1
    if not trellis.viterbi:
        trellis.inflow[state] += probability
    elif probability > trellis.inflow[state]:
        trellis.inflow[state] = probability
        trellis.came_from[state] = cell
    return reached


@inlined
def _emit(trellis: Trellis, reached: int, first: int, t: int, beam: float) -> tuple[int, float]:
    """Multiply the inflows by frame t's likelihoods, and make cells from `first` on of the states in the beam.

    Returns the new number of cells, and the log of what their alphas were divided by.
    """
    best = -np.inf
    for i in range(reached):
        state = trellis.reached[i]
        output = trellis.output[state]
        if trellis.scored_at[output] != t:
            trellis.score[output] = trellis.scale * emission(trellis.scoring, t, output)
            trellis.scored_at[output] = t
            if trellis.graph.context[state // STATES_PER_PHONE, PHONE] == trellis.boost.true_phone[t]:
                trellis.score[output] -= trellis.boost.amount
        trellis.log_alpha[i] = np.log(trellis.inflow[state]) + trellis.score[output]
        best = max(best, trellis.log_alpha[i])
    count = first
    for i in range(reached):
        state = trellis.reached[i]
        log_alpha = trellis.log_alpha[i] - best
        if log_alpha > -beam:
            cell = trellis.cells[count]
            cell.frame = t
            cell.state = state
            cell.backpointer = trellis.came_from[state]
            cell.alpha = np.exp(log_alpha)
            cell.likelihood = cell.alpha / trellis.inflow[state]
            count += 1
        trellis.inflow[state] = 0
    return count, best


@inlined
def final_weight(trellis: Trellis, state: int) -> float:
    """The weight of ending the utterance in a graph state."""
    node, k = divmod(state, STATES_PER_PHONE)
    return trellis.leave[trellis.output[state]] * trellis.graph.final_weight[node] if trellis.allowed[LEAVE, k] else 0.0
