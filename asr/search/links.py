"""From the word ends that a search recorded to the arcs of a lattice.

A word's acoustic score depends only on its times and on the phones on either side of it. So wherever one word ends
and another begins at the same frame, between the same two phones, they may follow one another, even if the search
had merged that pair away. Such a place is a junction.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.graphs import WordGraph
from asr.search.network import SILENCE_LEAF, Network
from asr.search.tokens import NO_LINK
from lm.automaton import NO_STATE, Automaton, step
from lm.jit import kernel


_CUT_OFF = -30.0  # the log probability of ending where the prior does not allow it


class WordArcs(NamedTuple):
    """Junctions are numbered in order of time. The first is the start; silent arcs lead from the ends to the last."""

    source: np.ndarray
    target: np.ndarray
    leaf: np.ndarray
    acoustic: np.ndarray  # all of the score that is not the prior's
    lm: np.ndarray  # under the history that the search had, and with back-off weights where it paid them
    frame: np.ndarray  # (junctions)

    def word_graph(self, network: Network) -> WordGraph:
        """The arcs as alternatives for forward-backward, each held to its own frames."""
        spoken = self.target < len(self.frame) - 1
        source, target, leaf = self.source[spoken], self.target[spoken], self.leaf[spoken]
        window = self.frame[np.stack([source, target], axis=1)]
        target = np.where(window[:, 1] == self.frame[-1], len(self.frame) - 1, target)
        ends = np.array([0]), np.array([len(self.frame) - 1])
        return WordGraph(source, target, network.pronunciation[leaf], self.lm[spoken] + network.log_weight[leaf], window, *ends)


def word_arcs(links: np.ndarray, network: Network, prior: Automaton, beam: float) -> WordArcs:
    """The arcs on paths within `beam` of the best."""
    if len(links) == 0:
        return WordArcs._make([*np.zeros((3, 0), int), *np.zeros((2, 0)), np.zeros(1, int)])
    frames = int(links[-1]["end"])  # Should no word end at the last frame, the latest that did end stand in.
    phones = int(network.phone.max()) + 1
    junction, latest = np.empty(len(links), np.int32), np.full((phones, phones, 2), -1, np.int32)
    source, gain = np.empty(len(links), np.int32), np.empty(len(links))
    count = _number_junctions(links, network, latest, source, junction, gain)
    (so_far, onward), stopping = np.full((2, count + 1), -np.inf), np.full(len(links), -np.inf)
    _score_endings(links, frames, prior, stopping)
    _sweep(source, junction, gain, stopping, so_far, onward)
    kept = np.flatnonzero(so_far[source] + gain + onward[junction] >= onward[0] - beam)
    lm = np.empty(len(kept))
    _recall_prior(links, kept, network, prior, lm)
    ends = kept[stopping[kept] > -np.inf]
    columns = [
        np.append(source[kept], junction[ends]),
        np.append(junction[kept], np.full(len(ends), count)),
        np.append(links["leaf"][kept], np.full(len(ends), SILENCE_LEAF)),
        np.append(gain[kept] - lm, np.zeros(len(ends))),
        np.append(lm, stopping[ends]),
    ]
    # The same word between the same junctions was recorded once for each history. The best stands for them all.
    order = np.lexsort((-columns[3] - columns[4], *columns[2::-1]))
    distinct = order[np.diff(np.stack(columns[:3])[:, order], prepend=-1).any(axis=0)]
    frame = np.full(count + 1, frames)
    frame[0], frame[junction[kept]] = 0, links["end"][kept]
    return WordArcs._make([*(column[distinct] for column in columns), frame])


@kernel
def _number_junctions(
    links: np.ndarray, network: Network, latest: np.ndarray, source: np.ndarray, junction: np.ndarray, gain: np.ndarray
) -> int:
    """For each link, the junctions before and after its word, and what the word added to the score."""
    count = 1
    for i in range(len(links)):
        seen = latest[links[i].phone, network.phone[links[i].node]]
        if seen[0] != links[i].end:
            seen[0], seen[1] = links[i].end, count
            count += 1
        junction[i], source[i], gain[i] = seen[1], 0, links[i].score
        if links[i].previous != NO_LINK:
            source[i], gain[i] = junction[links[i].previous], links[i].score - links[links[i].previous].score
    return count


@kernel
def _score_endings(links: np.ndarray, frames: int, prior: Automaton, stopping: np.ndarray) -> None:
    for i in range(len(links)):
        if links[i].end == frames:
            stopping[i] = max(step(prior, np.int64(links[i].state), prior.end_word)[0], _CUT_OFF)


@kernel
def _sweep(
    source: np.ndarray, target: np.ndarray, gain: np.ndarray, stopping: np.ndarray, so_far: np.ndarray, onward: np.ndarray
) -> None:
    """The best score from the start to each junction, and from there to the end."""
    so_far[0] = 0
    for i in range(len(gain)):
        so_far[target[i]] = max(so_far[target[i]], so_far[source[i]] + gain[i])
        onward[target[i]] = max(onward[target[i]], stopping[i])
    for i in range(len(gain) - 1, -1, -1):
        onward[source[i]] = max(onward[source[i]], gain[i] + onward[target[i]])


@kernel
def _recall_prior(links: np.ndarray, kept: np.ndarray, network: Network, prior: Automaton, lm: np.ndarray) -> None:
    """What the search paid the prior between each link and the one before it."""
    for i in range(len(kept)):
        link = links[kept[i]]
        lm[i], state = 0.0, prior.start if link.previous == NO_LINK else np.int64(links[link.previous].state)
        if link.leaf != SILENCE_LEAF:
            lm[i], state = step(prior, state, np.int64(network.word[link.leaf]))
        while state != link.state and state != NO_STATE:
            lm[i], state = lm[i] + prior.backoff_weight[state], np.int64(prior.backoff_state[state])
