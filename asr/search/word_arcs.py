"""From the search's backpointer table to the arcs of a lattice.

A word's acoustic score depends only on its times and on the phones on either side of it. So wherever one word ends
and another begins at the same step, between the same two phones, they may follow one another, even if the search
had merged that pair away. Such a place is a *junction*, and becomes a node of the lattice.

Lattice pruning keeps the entries whose *extra cost* is within the beam: that is how much worse than the best path the
best one through an entry is.
"""

from typing import NamedTuple

import numpy as np

from asr.search.prefix_tree import SILENCE_LEAF, PrefixTree
from asr.search.tokens import NO_BACKPOINTER, NO_LEAF
from lm.automaton import NO_STATE, Automaton, step
from lm.jit import inlined, int64, kernel, record

_CUT_OFF = -30.0  # the log probability of ending where the prior does not allow it

_FORK = record([("entry", "i8"), ("loss", "f8")])
_WORD_PAIR = record([("entry", "i4"), ("previous", "i4"), ("acoustic", "f8"), ("lm", "f8")])


class WordArcs(NamedTuple):
    """Junctions are numbered in order of time. The first is the start; silent arcs lead from the ends to the last."""

    source: np.ndarray
    target: np.ndarray
    leaf: np.ndarray
    acoustic: np.ndarray  # all of the score that is not the prior's
    lm: np.ndarray  # under the history that the search had, and with back-off weights where it paid them
    step: np.ndarray  # (junctions): the time of each


def word_arcs(table: np.ndarray, tree: PrefixTree, prior: Automaton, beam: float) -> WordArcs:
    """The arcs on paths within about `beam` of the best, from a `table` of BACKPOINTERs."""
    words = np.flatnonzero(table["leaf"] != NO_LEAF)
    if len(words) == 0:
        none = np.zeros(0, int)
        return WordArcs(none, none, none, np.zeros(0), np.zeros(0), step=np.zeros(1, int))
    table = table[: words[-1] + 1]  # Should no word end at the last step, the latest that did end stand in.
    phones = int(tree.phone.max()) + 1
    # These two have one more element, which NO_BACKPOINTER selects: the start.
    junction = np.zeros(len(table) + 1, np.int32)
    extra_cost = np.full(len(table) + 1, np.inf)
    last = _number_junctions(table, tree, np.full((phones, phones, 2), -1, np.int32), junction)
    _find_extra_costs(table, prior, junction, extra_cost, np.full(last, np.inf))
    kept = words[extra_cost[words] <= beam]

    pairs = np.empty(0, _WORD_PAIR)
    stack = np.empty(len(table) + 1, _FORK)
    while (count := _list_word_pairs(table, kept, beam - extra_cost[kept], tree, prior, stack, pairs)) < 0:
        pairs = np.empty(4 * max(len(pairs), len(kept)), _WORD_PAIR)
    pairs = pairs[:count]
    ends = kept[table["end"][kept] == table[-1]["end"]]
    source = np.append(junction[pairs["previous"]], junction[ends])
    target = np.append(junction[pairs["entry"]], np.full(len(ends), last))
    leaf = np.append(table["leaf"][pairs["entry"]], np.full(len(ends), SILENCE_LEAF))
    acoustic = np.append(pairs["acoustic"], np.zeros(len(ends)))
    lm = np.append(pairs["lm"], [_stopping(prior, state) for state in table["state"][ends].tolist()])

    # The same word between the same junctions was recorded once for each history. The best stands for them all.
    best_first = np.lexsort((-(acoustic + lm), leaf, target, source))
    is_new = np.diff(np.stack([source, target, leaf])[:, best_first], prepend=-1).any(axis=0)
    chosen = best_first[is_new]
    inner, first_entry = np.unique(junction[kept], return_index=True)
    used = np.concatenate([[0], inner, [last]])
    return WordArcs(
        source=np.searchsorted(used, source[chosen]),
        target=np.searchsorted(used, target[chosen]),
        leaf=leaf[chosen],
        acoustic=acoustic[chosen],
        lm=lm[chosen],
        step=np.concatenate([[0], table["end"][kept[first_entry]], table["end"][-1:]]),
    )


@kernel
def _number_junctions(table: np.ndarray, tree: PrefixTree, latest: np.ndarray, junction: np.ndarray) -> int:
    """Give each word its `junction`, from 1, and return the next number.

    `latest` holds the step and the number of the latest junction between each pair of phones.
    """
    count = 1
    for i in range(len(table)):
        if table[i].leaf != NO_LEAF:
            seen = latest[table[i].phone, tree.phone[table[i].node]]
            if seen[0] != table[i].end:
                seen[0] = table[i].end
                seen[1] = count
                count += 1
            junction[i] = seen[1]
    return count


@kernel
def _stopping(prior: Automaton, state: int) -> float:
    return max(step(prior, state, prior.end_word)[0], _CUT_OFF)


@kernel
def _find_extra_costs(
    table: np.ndarray, prior: Automaton, junction: np.ndarray, extra_cost: np.ndarray, needed: np.ndarray
) -> None:
    """A backward pass, a step at a time. An entry passes its extra cost on to the entries that it points back to.

    `needed[junction]` is the score that a word which ends there needs in order to tie with the best path.
    """
    end = len(table)  # One step has the entries `first:end`.
    while end > 0:
        is_last = end == len(table)
        first = end
        best = -np.inf
        while first > 0 and table[first - 1].end == table[end - 1].end:
            first -= 1
            entry = table[first]
            if entry.leaf == NO_LEAF:
                extra_cost[entry.previous] = min(extra_cost[entry.previous], extra_cost[first])
                extra_cost[entry.loser] = min(extra_cost[entry.loser], extra_cost[first] + entry.score)
            elif is_last:
                extra_cost[first] = -entry.score - _stopping(prior, int64(entry.state))
                best = max(best, -extra_cost[first])
            else:
                needed[junction[first]] = min(needed[junction[first]], entry.score + extra_cost[first])
        for i in range(first, end):
            entry = table[i]
            if entry.leaf != NO_LEAF:
                extra_cost[i] = extra_cost[i] + best if is_last else max(0.0, needed[junction[i]] - entry.score)
                extra_cost[entry.previous] = min(extra_cost[entry.previous], extra_cost[i])
        end = first


@kernel
def _list_word_pairs(
    table: np.ndarray,
    kept: np.ndarray,
    allowance: np.ndarray,
    tree: PrefixTree,
    prior: Automaton,
    stack: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Pair each kept word with each word before it, through forks that lose less than its `allowance`.

    Returns the number of `pairs`, or -1 if there is no room for them.
    """
    count = 0
    for i in range(len(kept)):
        entry = table[kept[i]]
        stack[0].entry = entry.previous
        stack[0].loss = 0
        depth = 1
        while depth > 0:
            depth -= 1
            at = stack[depth].entry
            loss = stack[depth].loss
            if at != NO_BACKPOINTER and table[at].leaf == NO_LEAF:
                stack[depth].entry = table[at].previous
                stack[depth + 1].entry = table[at].loser
                stack[depth + 1].loss = loss + table[at].score
                depth += 2 if loss + table[at].score < allowance[i] - 1e-6 else 1
                continue
            if count == len(pairs):
                return -1
            state = prior.start if at == NO_BACKPOINTER else int64(table[at].state)
            before = 0.0 if at == NO_BACKPOINTER else table[at].score
            pair = pairs[count]
            pair.entry = kept[i]
            pair.previous = at
            pair.lm = _lm_score(entry, state, tree, prior)
            pair.acoustic = entry.score - loss - before - pair.lm
            count += 1
    return count


@inlined
def _lm_score(entry: np.record, state: int, tree: PrefixTree, prior: Automaton) -> float:
    """What the search paid the prior between `state` and the end of the entry's word, early back-off included."""
    paid = 0.0
    if entry.leaf != SILENCE_LEAF:
        paid, state = step(prior, state, int64(tree.word[entry.leaf]))
    while state != entry.state and state != NO_STATE:
        paid += prior.backoff_weight[state]
        state = int64(prior.backoff_state[state])
    return paid
