"""Putting a language model's scores on a lattice, which splits nodes until each has one history."""

import numpy as np

from asr.lattice.graph import ARC, NO_WORD, Lattice
from lm.automaton import Automaton, step
from lm.jit import inlined, int64, kernel
from lm.model import NgramModel

UNKNOWN_LOG_PROB = -18.0  # for a word that the language model lacks
BEAM = 6.0
_TRANSPARENT, _UNKNOWN = -1, -2

_COPY = np.dtype([("node", "i4"), ("state", "i4"), ("next", "i4"), ("score", "f8")], align=True)


def rescore(lattice: Lattice, model: NgramModel, beam: float = BEAM) -> Lattice:
    """The lattice with the scores of another language model, of any order, in place of its own."""
    used = np.unique(lattice.arcs["word"])
    numbers = [model.word_id(lattice.words[word]) for word in used.tolist()]
    known = np.array([_UNKNOWN if number is None else number for number in numbers], np.int32)
    return compose(lattice, model.automaton, known[np.searchsorted(used, lattice.arcs["word"])], beam)


def compose(lattice: Lattice, prior: Automaton, prior_words: np.ndarray, beam: float) -> Lattice:
    """`prior_words` has each arc's word as the prior numbers it. The lattice's own scores only guide the pruning."""
    if len(lattice.arcs) == 0:
        return lattice
    ends = lattice.arcs["target"] == len(lattice.times) - 1
    labels = np.where(lattice.arcs["word"] == NO_WORD, _TRANSPARENT, prior_words).astype(np.int32)
    allowance, room = np.maximum(beam - lattice.slack(), 0), 4 * len(lattice.arcs)
    while True:
        copies, arcs, newest = np.empty(room + 1, _COPY), np.empty(room, ARC), np.full(len(lattice.times), -1, np.int32)
        made, count = _compose(lattice.arcs, labels, ends, allowance, prior, newest, copies, arcs)
        if count >= 0:
            break
        room *= 4
    copies, arcs = copies[:made], arcs[:count]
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
    """A node's copies, one for each history, form a list from `newest[node]`. Returns how many copies and arcs."""
    made, count, best = _find_copy(copies, newest, int64(0), int64(0), prior.start)[1], 0, 0.0
    copies[0].score = 0
    for i in range(len(old)):
        if i == 0 or old[i].source != old[i - 1].source:
            copy, best = newest[old[i].source], -np.inf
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
                arcs[count].source, arcs[count].target, arcs[count].lm = copy, target, log_prob
                count += 1
            copy = copies[copy].next
    return made, count


@inlined
def _follow(prior: Automaton, state: int, label: int, ends: bool) -> tuple[float, int]:
    log_prob = 0.0
    if label != _TRANSPARENT:
        log_prob, state = step(prior, state, label)
    if ends:
        log_prob, state = log_prob + step(prior, state, prior.end_word)[0], 0
    return (UNKNOWN_LOG_PROB if log_prob == -np.inf else log_prob), state


@inlined
def _find_copy(copies: np.ndarray, newest: np.ndarray, made: int, node: int, state: int) -> tuple[int, int]:
    copy = int64(newest[node])
    while copy >= 0 and copies[copy].state != state:
        copy = int64(copies[copy].next)
    if copy >= 0:
        return copy, made
    copies[made].node, copies[made].state, copies[made].next, copies[made].score = node, state, newest[node], -np.inf
    newest[node] = made
    return made, made + 1
