"""From the word ends that a search recorded to the arcs of a lattice.

A word's acoustic score depends only on its times and on the phones on either side of it. So wherever one word ends
and another begins at the same frame, between the same two phones, they may follow one another, even if the search
had merged that pair away. Such a place is a junction.
"""

from typing import NamedTuple

import numpy as np

from asr.search.network import SILENCE_LEAF, Network
from asr.search.tokens import NO_LEAF, NO_LINK
from lm.automaton import NO_STATE, Automaton, step
from lm.jit import inlined, int64, kernel

_CUT_OFF = -30.0  # the log probability of ending where the prior does not allow it

_FORK = np.dtype([("link", "i8"), ("loss", "f8")])
_ROW = np.dtype([("link", "i4"), ("previous", "i4"), ("acoustic", "f8"), ("lm", "f8")])


class WordArcs(NamedTuple):
    """Junctions are numbered in order of time. The first is the start; silent arcs lead from the ends to the last."""

    source: np.ndarray
    target: np.ndarray
    leaf: np.ndarray
    acoustic: np.ndarray  # all of the score that is not the prior's
    lm: np.ndarray  # under the history that the search had, and with back-off weights where it paid them
    frame: np.ndarray  # (junctions)


def word_arcs(links: np.ndarray, network: Network, prior: Automaton, beam: float) -> WordArcs:
    """The arcs on paths within about `beam` of the best."""
    words = np.flatnonzero(links["leaf"] != NO_LEAF)
    if len(words) == 0:
        return WordArcs._make([*np.zeros((3, 0), int), *np.zeros((2, 0)), np.zeros(1, int)])
    links = links[: words[-1] + 1]  # Should no word end at the last frame, the latest that did end stand in.
    phones = int(network.phone.max()) + 1
    # These have one more element, which NO_LINK selects: the start.
    junction, regret = np.zeros(len(links) + 1, np.int32), np.full(len(links) + 1, np.inf)
    count = _number_junctions(links, network, np.full((phones, phones, 2), -1, np.int32), junction)
    _find_regrets(links, prior, junction, regret, np.full(count, np.inf))
    kept, rows = words[regret[words] <= beam], np.empty(0, _ROW)
    while (
        made := _list_arcs(links, kept, beam - regret[kept], network, prior, np.empty(len(links) + 1, _FORK), rows)
    ) < 0:
        rows = np.empty(4 * max(len(rows), len(kept)), _ROW)
    link, previous, acoustic, lm = (rows[name][:made] for name in ("link", "previous", "acoustic", "lm"))
    ends = kept[links["end"][kept] == links[-1]["end"]]
    columns = [
        np.append(junction[previous], junction[ends]),
        np.append(junction[link], np.full(len(ends), count)),
        np.append(links["leaf"][link], np.full(len(ends), SILENCE_LEAF)),
        np.append(acoustic, np.zeros(len(ends))),
        np.append(lm, [_stopping(prior, state) for state in links["state"][ends].tolist()]),
    ]
    # The same word between the same junctions was recorded once for each history. The best stands for them all.
    order = np.lexsort((-columns[3] - columns[4], *columns[2::-1]))
    distinct = order[np.diff(np.stack(columns[:3])[:, order], prepend=-1).any(axis=0)]
    source, target, *rest = (column[distinct] for column in columns)
    used, first = np.unique(junction[kept], return_index=True)
    used, frame = (
        np.concatenate([[0], used, [count]]),
        np.concatenate([[0], links["end"][kept[first]], links["end"][-1:]]),
    )
    return WordArcs._make([np.searchsorted(used, source), np.searchsorted(used, target), *rest, frame])


@kernel
def _number_junctions(links: np.ndarray, network: Network, latest: np.ndarray, junction: np.ndarray) -> int:
    count = 1
    for i in range(len(links)):
        if links[i].leaf != NO_LEAF:
            seen = latest[links[i].phone, network.phone[links[i].node]]
            if seen[0] != links[i].end:
                seen[0], seen[1] = links[i].end, count
                count += 1
            junction[i] = seen[1]
    return count


@kernel
def _stopping(prior: Automaton, state: int) -> float:
    return max(step(prior, state, prior.end_word)[0], _CUT_OFF)


@kernel
def _find_regrets(
    links: np.ndarray, prior: Automaton, junction: np.ndarray, regret: np.ndarray, par: np.ndarray
) -> None:
    """How much worse than the best path is the best one through each link, from the last frame to the first.

    `par[junction]` is the score that a word ending there needs in order to have no regret.
    """
    end = len(links)
    while end > 0:
        first, best = end, -np.inf
        while first > 0 and links[first - 1].end == links[end - 1].end:
            first -= 1
            link = links[first]
            if link.leaf == NO_LEAF:
                regret[link.previous] = min(regret[link.previous], regret[first])
                regret[link.rival] = min(regret[link.rival], regret[first] + link.score)
            elif end == len(links):
                regret[first] = -link.score - _stopping(prior, int64(link.state))
                best = max(best, -regret[first])
            else:
                par[junction[first]] = min(par[junction[first]], link.score + regret[first])
        for i in range(first, end):
            if links[i].leaf != NO_LEAF:
                regret[i] = regret[i] + best if end == len(links) else max(0.0, par[junction[i]] - links[i].score)
                regret[links[i].previous] = min(regret[links[i].previous], regret[i])
        end = first


@kernel
def _list_arcs(
    links: np.ndarray,
    kept: np.ndarray,
    allowance: np.ndarray,
    network: Network,
    prior: Automaton,
    stack: np.ndarray,
    rows: np.ndarray,
) -> int:
    """An arc to each kept word from each word before it, found through the forks. Returns -1 if rows run out."""
    made = 0
    for i in range(len(kept)):
        link, depth = links[kept[i]], 1
        stack[0].link, stack[0].loss = link.previous, 0
        while depth > 0:
            depth -= 1
            at, loss = stack[depth].link, stack[depth].loss
            if at != NO_LINK and links[at].leaf == NO_LEAF:
                stack[depth].link = links[at].previous
                stack[depth + 1].link, stack[depth + 1].loss = links[at].rival, loss + links[at].score
                depth += 2 if loss + links[at].score < allowance[i] - 1e-6 else 1
                continue
            if made == len(rows):
                return -1
            state, before = (prior.start, 0.0) if at == NO_LINK else (int64(links[at].state), links[at].score)
            row = rows[made]
            row.link, row.previous, row.lm = kept[i], at, _recall_prior(link, state, network, prior)
            row.acoustic = link.score - loss - before - row.lm
            made += 1
    return made


@inlined
def _recall_prior(link: np.record, state: int, network: Network, prior: Automaton) -> float:
    """What the search paid the prior between a state and the end of the next word."""
    paid = 0.0
    if link.leaf != SILENCE_LEAF:
        paid, state = step(prior, state, int64(network.word[link.leaf]))
    while state != link.state and state != NO_STATE:
        paid, state = paid + prior.backoff_weight[state], int64(prior.backoff_state[state])
    return paid
