"""Forward-backward and Viterbi as in a textbook: dense matrices, logarithms and no pruning.

They are slow, and are the oracles for `forward_backward.py` and `viterbi.py`.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.graphs import TriphoneGraph
from asr.acoustic.topology import Topology
from asr.acoustic.tying import STATES_PER_PHONE


class DenseHmm(NamedTuple):
    """One utterance's graph, written out. State 3n + k is state k of node n."""

    initial: np.ndarray  # (states): pi
    transitions: np.ndarray  # (from, to): a
    final: np.ndarray  # (states): the weight of stopping
    output: np.ndarray  # (states): which of a scorer's outputs each emits

    @classmethod
    def of(cls, graph: TriphoneGraph, topology: Topology, *, viterbi: bool = False) -> "DenseHmm":
        """Where two arcs join the same states, their weights add up or, for `viterbi`, the larger counts."""
        merge = np.maximum if viterbi else np.add
        output = topology.tying.states(graph.context).ravel()
        initial = np.bincount(STATES_PER_PHONE * graph.start_node, graph.start_weight, len(output))
        transitions = np.zeros((len(output), len(output)))
        final = np.zeros(len(output))
        for node, k in np.ndindex(len(graph.context), topology.states):
            state = STATES_PER_PHONE * node + k
            leave = float(topology.leave[output[state]])
            if topology.loops[k]:
                transitions[state, state] = topology.stay[output[state]]
            if k + 1 < topology.states:
                transitions[state, state + 1] = leave
            if topology.exits[k]:
                final[state] = leave * graph.final_weight[node]
                for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
                    merge.at(transitions, (state, STATES_PER_PHONE * graph.target[edge]), leave * graph.weight[edge])
        return cls(initial, transitions, final, output)


def forward_backward(hmm: DenseHmm, scores: np.ndarray) -> tuple[np.ndarray, float]:
    """gamma, (frames, states), and log P(audio), from a scorer's (frames, outputs) log likelihoods."""
    log_a = _log(hmm.transitions)
    log_b = scores[:, hmm.output].astype(float)
    log_alpha = np.empty_like(log_b)
    log_alpha[0] = _log(hmm.initial) + log_b[0]
    for t in range(1, len(log_b)):
        log_alpha[t] = np.logaddexp.reduce(log_alpha[t - 1][:, None] + log_a, axis=0) + log_b[t]
    log_beta = np.empty_like(log_b)
    log_beta[-1] = _log(hmm.final)
    for t in reversed(range(len(log_b) - 1)):
        log_beta[t] = np.logaddexp.reduce(log_a + log_b[t + 1] + log_beta[t + 1], axis=1)
    log_likelihood = np.logaddexp.reduce(log_alpha[-1] + log_beta[-1])
    return np.exp(log_alpha + log_beta - log_likelihood), float(log_likelihood)


def viterbi(hmm: DenseHmm, scores: np.ndarray) -> tuple[np.ndarray, float]:
    """The best path's state at each frame, and its log likelihood."""
    log_a = _log(hmm.transitions)
    log_b = scores[:, hmm.output].astype(float)
    best = _log(hmm.initial) + log_b[0]
    backpointers = []
    for t in range(1, len(log_b)):
        arriving = best[:, None] + log_a
        backpointers.append(arriving.argmax(axis=0))
        best = arriving.max(axis=0) + log_b[t]
    best += _log(hmm.final)
    path = [best.argmax()]
    for came_from in reversed(backpointers):
        path.append(came_from[path[-1]])
    return np.array(path[::-1]), float(best.max())


def _log(weights: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(weights)
