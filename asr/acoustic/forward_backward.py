"""The forward-backward algorithm over a triphone graph: how likely each state is at each frame.

Probabilities are rescaled at every frame instead of being kept as logarithms, and the forward pass keeps only the
states within a beam of the best, so that only those are scored. Graph state 3n + k is state k of node n. A frame
here is a step of the topology.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.graphs import TriphoneGraph
from asr.acoustic.hmms import Hmms
from asr.acoustic.mixtures import LinearMixtures, score_state
from asr.acoustic.topology import ADVANCE, LEAVE, LOOP, Topology
from asr.acoustic.tying import PHONE, STATES_PER_PHONE
from asr.acoustic.vocabulary import FILLERS
from lm.jit import inlined, int64, kernel

BEAMS = (50.0, 150.0, 600.0)  # tried in turn until a path reaches the end; float64 holds exp(-600)
LEAST_POSTERIOR = 0.01
_NO_MIXTURES = LinearMixtures(np.zeros(1, np.int32), np.zeros((0, 0), np.float32), np.zeros(0, np.float32))

_CELL = np.dtype(
    [("frame", "i4"), ("state", "i4"), ("previous", "i4"), ("alpha", "f8"), ("gain", "f8"), ("stays", "f8")], align=True
)


class Posteriors(NamedTuple):
    """A sparse table of P(tied state at frame)."""

    frame: np.ndarray  # int32
    tied_state: np.ndarray  # int32
    weight: np.ndarray  # float32

    def where(self, wanted: np.ndarray) -> "Posteriors":
        return Posteriors(self.frame[wanted], self.tied_state[wanted], self.weight[wanted])


class Alignment(NamedTuple):
    """P(graph state at frame | audio, graph), in order of frame. It names no tied states, so it suits any HMMs."""

    context: np.ndarray  # int32 (nodes, 4): the graph's
    pronunciation: np.ndarray  # int32 (nodes): the graph's
    frame: np.ndarray  # int32
    state: np.ndarray  # int32
    weight: np.ndarray  # float32
    stays: np.ndarray  # float32: the part of `weight` that takes the self-loop next

    @property
    def phone(self) -> np.ndarray:
        return self.context[self.state // STATES_PER_PHONE, PHONE]

    def posteriors(self, hmms: Hmms | Topology) -> Posteriors:
        return Posteriors(self.frame, hmms.tying.states(self.context).ravel()[self.state], self.weight)

    def speech_posteriors(self, hmms: Hmms) -> Posteriors:
        """Without silence and noise, which say nothing about a voice."""
        return self.posteriors(hmms).where(self.phone >= len(FILLERS))


class _Scoring(NamedTuple):
    mixtures: LinearMixtures  # with none, the frames are scores
    allowed: np.ndarray  # the topology's
    tied: np.ndarray  # (graph states)
    stay: np.ndarray  # (tied states)
    leave: np.ndarray
    scale: float
    context: np.ndarray  # (nodes, 4)
    boost: float
    true_phone: np.ndarray  # (frames)
    score: np.ndarray  # (tied states): each one's latest score,
    scored_at: np.ndarray  # and the frame that it is for
    shares: np.ndarray


class _Trellis(NamedTuple):
    cells: np.ndarray  # _CELL: the survivors, frame after frame
    mass: np.ndarray  # (graph states): what flows into each from the next or previous frame; zero between uses
    reached: np.ndarray  # the graph states that have mass
    viterbi: bool  # Keep only the largest of what flows into a state, and not the sum?
    came_from: np.ndarray  # (graph states): then, the cell that it came from


def forward_backward(
    graph: TriphoneGraph,
    hmms: Hmms | Topology,
    frames: np.ndarray,
    bounds: np.ndarray,
    *,
    scale: float = 1.0,
    beams: tuple[float, ...] = BEAMS,
    least: float = LEAST_POSTERIOR,
    boost: float = 0.0,
    true_phone: np.ndarray | None = None,
    viterbi: bool = False,
) -> tuple[Alignment, np.ndarray]:
    """The alignment, and each utterance's log likelihood, which is -inf where no path fits the audio.

    With a Topology, `frames` holds any scorer's log likelihoods. With Hmms it holds [x, x²] rows, which are scored only
    as needed. Utterance u is in `bounds[u]:bounds[u + 1]`. For discriminative training,
    `scale` tempers the HMMs' scores, and `boost` is taken from that of a state whose phone is the frame's `true_phone`.
    With `viterbi`, only the best path counts.
    """
    tied = hmms.tying.states(graph.context).ravel()
    topology, mixtures = (hmms.topology, hmms.mixtures.linear) if isinstance(hmms, Hmms) else (hmms, _NO_MIXTURES)
    stay, leave = (weights.astype(np.float64) ** scale for weights in (topology.stay, topology.leave))
    shares = np.empty(np.diff(mixtures.first).max(initial=0), np.float32)
    memo = np.empty(topology.outputs), np.full(topology.outputs, -1, np.int32), shares
    boosting = graph.context, float(boost), np.zeros(len(frames), np.int32) if true_phone is None else true_phone
    scoring = _Scoring(mixtures, topology.allowed, tied, stay, leave, float(scale), *boosting, *memo)
    reached, came_from = np.empty((2, len(tied)), np.int32)
    trellis = _Trellis(np.empty(1 << 16, _CELL), np.zeros(len(tied)), reached, viterbi, came_from)
    kept, log_likelihood = [trellis.cells[:0]], np.full(len(bounds) - 1, -np.inf)
    for utterance in np.flatnonzero(np.diff(bounds)).tolist():
        span = int(bounds[utterance]), int(bounds[utterance + 1])
        for beam in beams:
            while (result := _forward(graph, scoring, trellis, frames, span, utterance, beam))[0] < 0:
                trellis = trellis._replace(cells=np.empty(2 * len(trellis.cells), _CELL))
            count, log_likelihood[utterance] = result
            if log_likelihood[utterance] > -np.inf:
                (_trace_back if viterbi else _backward)(graph, scoring, trellis, count)
                kept.append(trellis.cells[:count].compress(trellis.cells["alpha"][:count] > least))
                break
    cells = np.concatenate(kept)
    frame, state = cells["frame"].copy(), cells["state"].copy()
    weight, stays = cells["alpha"].astype(np.float32), cells["stays"].astype(np.float32)
    return Alignment(graph.context, graph.pronunciation, frame, state, weight, stays), log_likelihood


@kernel
def _forward(
    graph: TriphoneGraph,
    scoring: _Scoring,
    trellis: _Trellis,
    frames: np.ndarray,
    span: tuple[int, int],
    utterance: int,
    beam: float,
) -> tuple[int, float]:
    """Fill in the alphas. Returns the number of cells, or -1 if there is no room, and the log likelihood."""
    cells, reached = trellis.cells, int64(0)
    for start in range(graph.first_start[utterance], graph.first_start[utterance + 1]):
        reached = _pour(
            trellis, reached, STATES_PER_PHONE * graph.start_node[start], graph.start_weight[start], int64(-1)
        )
    first, count, log_scale = 0, int64(0), 0.0
    for t in range(span[0], span[1]):
        for i in range(first, count):
            reached = _pour_onwards(graph, scoring, trellis, reached, i)
        if count + reached > len(cells):
            trellis.mass[:] = 0
            return -1, 0.0
        first = count
        count, best = _observe(scoring, trellis, reached, first, frames[t], t, beam)
        reached, log_scale = int64(0), log_scale + best
    total = 0.0
    for i in range(first, count):
        ending = cells[i].alpha * _stopping(graph, scoring, cells[i].state)
        total = max(total, ending) if trellis.viterbi else total + ending
    return count, log_scale + np.log(total)


@inlined
def _pour(trellis: _Trellis, reached: int, state: int, mass: float, cell: int) -> int:
    if trellis.mass[state] == 0 and mass > 0:
        trellis.reached[reached] = state
        reached += 1
    if not trellis.viterbi:
        trellis.mass[state] += mass
    elif mass > trellis.mass[state]:
        trellis.mass[state], trellis.came_from[state] = mass, cell
    return reached


@inlined
def _pour_onwards(graph: TriphoneGraph, scoring: _Scoring, trellis: _Trellis, reached: int, i: int) -> int:
    """Spread one cell's alpha over its transitions."""
    cell = trellis.cells[i]
    state, tied = int64(cell.state), scoring.tied[cell.state]
    node, k = divmod(state, STATES_PER_PHONE)
    leaving = cell.alpha * scoring.leave[tied]
    if scoring.allowed[LOOP, k]:
        reached = _pour(trellis, reached, state, cell.alpha * scoring.stay[tied], i)
    if scoring.allowed[ADVANCE, k]:
        reached = _pour(trellis, reached, state + 1, leaving, i)
    if scoring.allowed[LEAVE, k]:
        for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
            reached = _pour(trellis, reached, STATES_PER_PHONE * graph.target[edge], leaving * graph.weight[edge], i)
    return reached


@inlined
def _observe(
    scoring: _Scoring, trellis: _Trellis, reached: int, first: int, frame: np.ndarray, t: int, beam: float
) -> tuple[int, float]:
    """Multiply in the frame's likelihoods and keep the states in the beam, rescaled so that the best has alpha 1."""
    cells, best = trellis.cells, -np.inf
    for i in range(reached):
        state = trellis.reached[i]
        tied = scoring.tied[state]
        if scoring.scored_at[tied] != t:
            is_given = len(scoring.shares) == 0
            score = frame[tied] if is_given else score_state(scoring.mixtures, tied, frame, scoring.shares)
            scoring.score[tied] = scoring.scale * score
            scoring.scored_at[tied] = t
            if scoring.context[state // STATES_PER_PHONE, PHONE] == scoring.true_phone[t]:
                scoring.score[tied] -= scoring.boost
        cells[first + i].alpha = np.log(trellis.mass[state]) + scoring.score[tied]
        best = max(best, cells[first + i].alpha)
    count = first
    for i in range(reached):
        state, log_alpha = trellis.reached[i], cells[first + i].alpha - best
        if log_alpha > -beam:
            cell = cells[count]
            cell.frame, cell.state, cell.previous, cell.alpha = t, state, trellis.came_from[state], np.exp(log_alpha)
            cell.gain = cell.alpha / trellis.mass[state]  # the likelihood, rescaled like alpha
            count += 1
        trellis.mass[state] = 0
    return count, best


@inlined
def _stopping(graph: TriphoneGraph, scoring: _Scoring, state: int) -> float:
    node, k = divmod(state, STATES_PER_PHONE)
    return scoring.leave[scoring.tied[state]] * graph.final_weight[node] if scoring.allowed[LEAVE, k] else 0.0


@kernel
def _trace_back(graph: TriphoneGraph, scoring: _Scoring, trellis: _Trellis, count: int) -> None:
    """Give the cells on the best path a posterior of one, and all others zero."""
    cells, on_path, best, later = trellis.cells, -1, 0.0, -1
    for i in range(count):
        if (
            cells[i].frame == cells[count - 1].frame
            and cells[i].alpha * _stopping(graph, scoring, cells[i].state) > best
        ):
            on_path, best = i, cells[i].alpha * _stopping(graph, scoring, cells[i].state)
        cells[i].alpha = 0
    while on_path >= 0:
        cell = cells[on_path]
        cell.alpha, cell.stays = 1, cell.state == later and scoring.allowed[LOOP, later % STATES_PER_PHONE]
        on_path, later = cell.previous, cell.state


@kernel
def _backward(graph: TriphoneGraph, scoring: _Scoring, trellis: _Trellis, count: int) -> None:
    """Compute the betas from the last frame to the first, and turn each alpha into a posterior."""
    cells, ahead = trellis.cells, trellis.mass  # ahead[state] is likelihood * beta at the next frame
    end, next_end = count, count
    while end > 0:
        first, total = end, 0.0
        while first > 0 and cells[first - 1].frame == cells[end - 1].frame:
            first -= 1
            cell = cells[first]
            loops = scoring.allowed[LOOP, cell.state % STATES_PER_PHONE]
            staying = scoring.stay[scoring.tied[cell.state]] * ahead[cell.state] if loops else 0.0
            leaving = _stopping(graph, scoring, cell.state) if end == count else _leaving(graph, scoring, ahead, cell)
            cell.stays = cell.alpha * staying
            cell.alpha *= staying + leaving
            cell.gain *= staying + leaving
            total += cell.alpha
        for i in range(end, next_end):
            ahead[cells[i].state] = 0
        for i in range(first, end):
            cells[i].alpha /= total
            cells[i].stays /= total
            ahead[cells[i].state] = cells[i].gain / total if first > 0 else 0.0
        end, next_end = first, end


@inlined
def _leaving(graph: TriphoneGraph, scoring: _Scoring, ahead: np.ndarray, cell: np.record) -> float:
    """The part of a state's beta that comes from moving on."""
    node, k = divmod(cell.state, STATES_PER_PHONE)
    total = ahead[cell.state + 1] if scoring.allowed[ADVANCE, k] else 0.0
    if scoring.allowed[LEAVE, k]:
        for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
            total += graph.weight[edge] * ahead[STATES_PER_PHONE * graph.target[edge]]
    return total * scoring.leave[scoring.tied[cell.state]]
