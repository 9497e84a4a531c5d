"""Lattice rescoring: composing a lattice with a language model.

A word's probability depends on its history, so each node is split into one *copy* for each history that reaches it.
"""

import numpy as np

from asr.lattice.graph import ARC, NO_WORD, Lattice
from lm.automaton import Automaton, step
from lm.jit import inlined, int64, kernel, record
from lm.model import NgramModel

UNKNOWN_LOG_PROB = -18.0  # for a word that the language model lacks
BEAM = 6.0
_EPSILON = -1
_UNKNOWN = -2

_COPY = record([("node", "i4"), ("state", "i4"), ("next", "i4"), ("score", "f8")], align=True)


def rescore(lattice: Lattice, model: NgramModel, beam: float = BEAM) -> Lattice:
    """The lattice with the scores of another language model, of any order, in place of its own."""
    used = np.unique(lattice.arcs["word"])
    numbers = [model.word_id(lattice.words[word]) for word in used.tolist()]
    known = np.array([_UNKNOWN if number is None else number for number in numbers], np.int32)
    return compose(lattice, model.automaton, known[np.searchsorted(used, lattice.arcs["word"])], beam)


def compose(lattice: Lattice, prior: Automaton, prior_words: np.ndarray, beam: float) -> Lattice:
    """The lattice with the `prior`'s scores, pruned to `beam`. Its own scores only guide the pruning.

    `prior_words` is (arcs), and has each arc's word as the prior numbers it.
    """
    if len(lattice.arcs) == 0:
        return lattice
    ends = lattice.arcs["target"] == len(lattice.times) - 1
    labels = np.where(lattice.arcs["word"] == NO_WORD, _EPSILON, prior_words).astype(np.int32)
    allowance = np.maximum(beam - lattice.slack(), 0)
    room = 4 * len(lattice.arcs)
    while True:
        copies = np.empty(room + 1, _COPY)
        arcs = np.empty(room, ARC)
        newest = np.full(len(lattice.times), -1, np.int32)
        made, count = _compose(lattice.arcs, labels, ends, allowance, prior, newest, copies, arcs)
        if count >= 0:
            break
        room *= 4
    copies = copies[:made]
    arcs = arcs[:count]
    order = np.argsort(copies["node"], kind="stable")
    number = np.argsort(order)
    arcs["source"], arcs["target"] = number[arcs["source"]], number[arcs["target"]]
    return Lattice.trimmed(lattice.words, lattice.times[copies["node"][order]], arcs).prune(beam)


@kernel
def _compose(
    old: np.ndarray,
    labels: np.ndarray,
    ends: np.ndarray,
    allowance: np.ndarray,
    prior: Automaton,
    newest: np.ndarray,
    copies: np.ndarray,
    arcs: np.ndarray,
) -> tuple[int, int]:
    """For each `old` arc in order, write a new one from each copy of its source that is within its allowance.

    A node's copies form a linked list from `newest[node]`. Returns the numbers of copies and of arcs, or -1 for the
    second if there is no room.
    """
    _, made = _find_copy(copies, newest, int64(0), int64(0), prior.start)
    count = 0
    best = 0.0
    copies[0].score = 0
    for i in range(len(old)):
        if i == 0 or old[i].source != old[i - 1].source:
            copy = newest[old[i].source]
            best = -np.inf
            while copy >= 0:
                copy, best = copies[copy].next, max(best, copies[copy].score)
        copy = newest[old[i].source]
        while copy >= 0:
            if copies[copy].score >= best - allowance[i]:
                if count == len(arcs):
                    return made, -1
                log_prob, state = _follow(prior, int64(copies[copy].state), int64(labels[i]), ends[i])
                target, made = _find_copy(copies, newest, made, int64(old[i].target), state)
                copies[target].score = max(copies[target].score, copies[copy].score + old[i].acoustic + log_prob)
                arcs[count] = old[i]
                arcs[count].source = copy
                arcs[count].target = target
                arcs[count].lm = log_prob
                count += 1
            copy = copies[copy].next
    return made, count


@inlined
def _follow(prior: Automaton, state: int, label: int, ends: bool) -> tuple[float, int]:
    """The log probability of an arc's word, and of stopping if the arc `ends` the sentence, and the state after it."""
    log_prob = 0.0
    if label != _EPSILON:
        log_prob, state = step(prior, state, label)
    if ends:
        log_prob = log_prob + step(prior, state, prior.end_word)[0]
        state = 0
    return (UNKNOWN_LOG_PROB if log_prob == -np.inf else log_prob), state


@inlined
def _find_copy(copies: np.ndarray, newest: np.ndarray, made: int, node: int, state: int) -> tuple[int, int]:
    """The copy of a node for a state, which is made if it is new, and the number of copies that there then are."""
    copy = int64(newest[node])
    while copy >= 0 and copies[copy].state != state:
        copy = int64(copies[copy].next)
    if copy >= 0:
        return copy, made
    copies[made].node = node
    copies[made].state = state
    copies[made].next = newest[node]
    copies[made].score = -np.inf
    newest[node] = made
    return made, made + 1
