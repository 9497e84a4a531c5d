"""Language-model look-ahead (Ortmanns and Ney, 2000): the prefix tree and the prior, combined on demand.

In a prefix tree a word is not known until its end, which is too late for its probability to help pruning. So each
edge carries a close bound on the best that any word below it could get:

    lookahead(node, history) >= max over the words w below node of log P(w | history)

`edges(node, state)` lists a node's children with those values, where `state` is the prior's state for the history. A
history's list is that of the shorter history plus the back-off weight, with its own n-grams laid over it. Where it has
no n-gram below a child, the edge pays the back-off weight at once and moves to the shorter history. That changes no
probability, and lets tokens with different histories merge early.
"""

from typing import NamedTuple

import numpy as np

from asr.search.prefix_tree import ROOT, SILENCE_LEAF, WORD_ENDS, PrefixTree
from lm.automaton import NO_STATE, Automaton, step
from lm.jit import inlined, int64, kernel, record, subroutine, unsigned

_EDGE = record([("node", "i4"), ("phone", "i4"), ("state", "i4"), ("score", "f4"), ("lookahead", "f4")], align=True)
_ENTRY = record([("node", "i4"), ("state", "i4"), ("position", "i8")], align=True)
# A successor is one number, which sorts by leaf: the leaf, and then its cost in steps of 1/64, rounded down.
_COST_BITS = 11
_STEPS = np.float32(64)
_MOST_COST = (1 << _COST_BITS) - 1
_DIGIT_BITS = 7  # Three digits cover any leaf.
_LEAST_FOR_RADIX = 24
_DIRECTORY_BITS = 17
_RING_SIZE = 1 << 18
_OLDEST = _RING_SIZE * 7 // 8  # the greatest age, in edges written since, at which a list is still whole
_EDGES, _SUCCESSORS = range(2)  # places in `used`
_KEPT_SUCCESSORS = 3_200_000  # Beyond this many, all are forgotten and found again as needed.


class LmLookAhead(NamedTuple):
    """One thread's cache. What it holds affects speed, never results.

    An edge's `score` is its `lookahead`, which is taken out again when the token leaves the phone, plus lasting costs:
    back-off weights, and a finished word's probability.
    """

    tree: PrefixTree
    prior: Automaton
    ring: np.ndarray  # _EDGE: lists of edges, the newest overwriting the oldest
    directory: np.ndarray  # _ENTRY: a hash table of where the lists are
    successors: np.ndarray  # uint32: for each state seen, where its list ends and then its n-grams' leaves in order
    first_successor: np.ndarray  # int32 (states); zero until the state is seen
    used: np.ndarray  # int64: how many edges, and how many successors, have been written


def new_lm_lookahead(tree: PrefixTree, prior: Automaton) -> LmLookAhead:
    """The arrays are large, but the system gives them memory only as they fill."""
    directory = np.zeros(1 << _DIRECTORY_BITS, _ENTRY)
    used = np.array([_RING_SIZE, 0])  # A lap ahead, so that the empty directory's entries count as overwritten.
    successors = np.empty(_KEPT_SUCCESSORS + _room(tree), np.uint32)
    ring = np.empty(_RING_SIZE, _EDGE)
    places = np.zeros(len(prior.backoff_state), np.int32)
    return LmLookAhead(tree, prior, ring, directory, successors, places, used)


@inlined
def edges(cache: LmLookAhead, node: int, state: int) -> tuple[int, int]:
    """The range of `cache.ring` that holds the edges out of a node. At the root, silence is always first."""
    entry = _entry(cache, node, state)
    position = entry.position if _holds(cache, entry, node, state) else _compute(cache, node, state)
    first = position & (_RING_SIZE - 1)
    return first, first + cache.tree.first_child[node + 1] - cache.tree.first_child[node]


@inlined
def _entry(cache: LmLookAhead, node: int, state: int) -> np.record:
    """The one slot of the directory in which this list may be."""
    return cache.directory[((int64(node) * 0x9E3779B1 + int64(state) * 0x85EBCA77) >> 12) & (len(cache.directory) - 1)]


@inlined
def _holds(cache: LmLookAhead, entry: np.record, node: int, state: int) -> bool:
    """Whether a list is there, and so young that it will stay whole while its reader asks for others."""
    return entry.node == node and entry.state == state and cache.used[_EDGES] - entry.position < _RING_SIZE // 4


@subroutine
def _compute(cache: LmLookAhead, node: int, state: int) -> int:
    """Make the list for a node and a state, and return its position. Each shorter history's list is made first."""
    done = NO_STATE
    position = int64(-1)
    while done != state:
        current = state
        while cache.prior.backoff_state[current] != done:
            current = int64(cache.prior.backoff_state[current])
        entry = _entry(cache, node, current)
        if not _holds(cache, entry, node, current):
            intact = entry.node == node and entry.state == current and cache.used[_EDGES] - entry.position < _OLDEST
            entry.position = (
                _copy(cache, node, entry.position) if intact else _write_edges(cache, node, current, position)
            )
            entry.node = node
            entry.state = current
        done = current
        position = entry.position
    return position


@subroutine
def _copy(cache: LmLookAhead, node: int, old_position: int) -> int:
    """An old list that is still in use moves to the front of the ring, which is far cheaper than making it again."""
    count = cache.tree.first_child[node + 1] - cache.tree.first_child[node]
    position = _reserve(cache, count)
    old = cache.ring[old_position & (_RING_SIZE - 1) :]
    new = cache.ring[position & (_RING_SIZE - 1) :]
    for i in range(count):
        new[i] = old[i]
    return position


@inlined
def _reserve(cache: LmLookAhead, count: int) -> int:
    """The position of room for `count` edges, which never wraps round the end of the ring."""
    if (cache.used[_EDGES] & (_RING_SIZE - 1)) + count > _RING_SIZE:
        cache.used[_EDGES] += -cache.used[_EDGES] & (_RING_SIZE - 1)
    cache.used[_EDGES] += count
    return cache.used[_EDGES] - count


@subroutine
def _write_edges(cache: LmLookAhead, node: int, state: int, backoff_position: int) -> int:
    """Make one list from that of the back-off state, which is at `backoff_position`, or is -1 for unigrams."""
    first_child = cache.tree.first_child[node]
    count = cache.tree.first_child[node + 1] - first_child
    position = _reserve(cache, count)
    out = cache.ring[position & (_RING_SIZE - 1) :][:count]
    if backoff_position < 0:
        for i in range(count):
            out[i].node = first_child + i
            out[i].phone = cache.tree.phone[first_child + i]
            out[i].state = state
            out[i].score = -np.inf
            out[i].lookahead = 0
    else:
        shorter = cache.ring[backoff_position & (_RING_SIZE - 1) :]
        for i in range(count):
            out[i] = shorter[i]
            out[i].score += cache.prior.backoff_weight[state]
    _add_own_ngrams(cache, node, state, out)
    if node == ROOT:
        # A pause only postpones the next word, so it must not look cheaper than that word.
        postponed = step(cache.prior, state, cache.prior.end_word)[0]
        for i in range(1, count):
            postponed = max(postponed, out[i].score)
        out[0].score = out[0].lookahead = postponed
    return position


@subroutine
def _add_own_ngrams(cache: LmLookAhead, node: int, state: int, out: np.ndarray) -> None:
    """Lay the n-grams of `state` over the edges in `out`. Those that have any below them keep that state."""
    tree = cache.tree
    successors = cache.successors
    low, end = _successors(cache, state)
    high = end
    while low < high:  # Binary search for the first successor below the node.
        middle = (low + high) >> 1
        if successors[middle] >> _COST_BITS < tree.first_leaf[node]:
            low = middle + 1
        else:
            high = middle
    for i in range(len(out)):
        edge = out[i]
        first = low
        least = _MOST_COST
        while low < end and successors[low] >> _COST_BITS < tree.end_leaf[edge.node]:
            least = min(least, successors[low] & _MOST_COST)
            low += 1
        if low == first:
            continue
        leaf = successors[first] >> _COST_BITS
        edge.state = state
        if edge.phone != WORD_ENDS:
            edge.score = edge.lookahead = max(-np.float32(least) / _STEPS, edge.score)
        elif leaf == SILENCE_LEAF:
            edge.score = edge.lookahead = 0
        else:
            log_prob, edge.state = step(cache.prior, state, int64(tree.word[leaf]))
            edge.score = log_prob + tree.log_weight[leaf]
            edge.lookahead = 0


@subroutine
def _successors(cache: LmLookAhead, state: int) -> tuple[int, int]:
    """The range of `cache.successors` that holds the leaves for which `state` has n-grams, in order.

    Silence is always among them, since it leaves the history alone.
    """
    tree = cache.tree
    prior = cache.prior
    if cache.first_successor[state] == 0:
        if cache.used[_SUCCESSORS] + _room(tree) > len(cache.successors):
            cache.first_successor[:] = 0
            cache.used[_SUCCESSORS] = 0
        first = cache.used[_SUCCESSORS] + 1
        cache.successors[first] = SILENCE_LEAF
        end = first + 1
        for arc in range(prior.first_arc[state], prior.first_arc[state + 1]):
            for i in range(tree.first_of_word[prior.word[arc]], tree.first_of_word[prior.word[arc] + 1]):
                leaf = tree.leaves_by_word[i]
                cost = -(prior.log_prob[arc] + tree.log_weight[leaf]) * _STEPS
                cache.successors[end] = int64(leaf) << _COST_BITS | int64(min(max(cost, 0), _MOST_COST))
                end += 1
        _sort(cache.successors[first:end], cache.successors[end:])
        cache.first_successor[state] = first
        cache.successors[first - 1] = end
        cache.used[_SUCCESSORS] = end
    first = int64(cache.first_successor[state])
    return first, int64(cache.successors[first - 1])


@kernel
def _room(tree: PrefixTree) -> int:
    """For one list of successors, which is no longer than all the leaves, and for sorting it."""
    return 2 * len(tree.word) + 2 + (1 << _DIGIT_BITS)


@subroutine
def _sort(successors: np.ndarray, spare: np.ndarray) -> None:
    """By leaf: insertion sort for a few, and radix sort for more."""
    if len(successors) < _LEAST_FOR_RADIX:
        for i in range(1, len(successors)):
            moving = successors[i]
            j = i
            while j > 0 and successors[j - 1] > moving:
                successors[j] = successors[j - 1]
                j -= 1
            successors[j] = moving
        return
    copy = spare[: len(successors)]
    places = spare[len(successors) :][: 1 << _DIGIT_BITS]
    _distribute(successors, copy, places, _COST_BITS)
    _distribute(copy, successors, places, _COST_BITS + _DIGIT_BITS)
    _distribute(successors, copy, places, _COST_BITS + 2 * _DIGIT_BITS)
    for i in range(len(successors)):
        successors[i] = copy[i]


@inlined
def _distribute(source: np.ndarray, target: np.ndarray, places: np.ndarray, shift: int) -> None:
    """A stable counting sort on one digit."""
    places[:], mask, total = 0, len(places) - 1, 0
    for i in range(len(source)):
        places[unsigned(source[i] >> shift & mask)] += 1
    for digit in range(len(places)):
        places[digit], total = total, total + places[digit]
    for i in range(len(source)):
        digit = unsigned(source[i] >> shift & mask)
        target[places[digit]] = source[i]
        places[digit] += 1
