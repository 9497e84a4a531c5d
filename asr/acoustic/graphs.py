"""Small graphs of what may have been said in particular utterances, and their expansion into triphones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.tying import LEFT, PHONE, RIGHT, WORD_END, WORD_START
from asr.acoustic.vocabulary import MOST_PHONES, NOISE, SILENCE, Vocabulary
from asr.arrays import join, offsets, spans


class WordGraph(NamedTuple):
    """Pronunciations on arcs between junctions. One graph holds many utterances, which are not connected."""

    source: np.ndarray
    target: np.ndarray
    pronunciation: np.ndarray
    log_weight: np.ndarray
    window: np.ndarray  # (arcs, 2): the first frame that an arc may cover, and the one after its last
    start: np.ndarray  # the junction at which each utterance starts
    end: np.ndarray  # and at which it ends


class TriphoneGraph(NamedTuple):
    """A node is one phone in one context. Node `n` has the edges `first_edge[n]:first_edge[n + 1]`."""

    context: np.ndarray  # int32 (nodes, 4)
    pronunciation: np.ndarray  # int32 (nodes): the one that the phone belongs to
    window: np.ndarray  # int32 (nodes, 2)
    first_edge: np.ndarray  # int32 (nodes + 1)
    target: np.ndarray  # int32 (edges)
    weight: np.ndarray  # float64 (edges)
    final_weight: np.ndarray  # float64 (nodes): zero where an utterance cannot end
    first_start: np.ndarray  # int32 (utterances + 1): each utterance's range in the next two
    start_node: np.ndarray  # int32
    start_weight: np.ndarray  # float64


def transcript_graph(transcripts: Sequence[Sequence[str]], vocabulary: Vocabulary) -> WordGraph:
    """Each transcript's words in a row, in all their pronunciations, with optional silence at every junction."""
    words = np.array([vocabulary.index.get(word, NOISE) for transcript in transcripts for word in transcript], int)
    bounds = offsets([len(transcript) + 1 for transcript in transcripts])
    junctions = np.arange(bounds[-1])
    before_word = np.delete(junctions, bounds[1:] - 1)
    first, order = vocabulary.by_word
    token, variant = spans(first[words], first[words + 1])
    pronunciation = np.concatenate([order[variant], np.full(len(junctions), SILENCE)])
    return WordGraph(
        source=np.concatenate([before_word[token], junctions]),
        target=np.concatenate([before_word[token] + 1, junctions]),
        pronunciation=pronunciation,
        log_weight=np.log(vocabulary.probability[pronunciation]),
        window=np.tile([0, np.iinfo(np.int32).max], (len(pronunciation), 1)),
        start=bounds[:-1],
        end=bounds[1:] - 1,
    )


def combine(graphs: Sequence[WordGraph], first_frames: np.ndarray) -> WordGraph:
    """One graph for utterances that lie end to end, from a graph for each with windows on its own clock."""
    firsts = offsets([graph.end.max() + 1 for graph in graphs])
    moved = (
        (graph.source + by, graph.target + by, *graph[2:4], graph.window + frame, graph.start + by, graph.end + by)
        for graph, by, frame in zip(graphs, firsts[:-1], first_frames, strict=True)
    )
    return WordGraph(*map(np.concatenate, zip(*moved, strict=True)))


def expand(graph: WordGraph, vocabulary: Vocabulary) -> TriphoneGraph:
    """Give each phone a copy for every pair of neighbours that it can have, across word boundaries too."""
    arc, phone, position, source, target = _spell_out(graph, vocabulary)
    after, left = _neighbours(source, np.append(target, graph.start), phone)
    chosen, right = _neighbours(target[after], np.append(source, graph.end), phone)
    copy = after[chosen]
    context = np.stack([position[copy], left[chosen], phone[copy], right], axis=1).astype(np.int32)
    source, target, pronunciation = source[copy], target[copy], graph.pronunciation[arc[copy]]

    entering = np.where(position[copy] & WORD_START, graph.log_weight[arc[copy]], 0.0)
    leaving = np.where(position[copy] & WORD_END, vocabulary.log_ending[pronunciation, (right == SILENCE) * 1], 0.0)
    # Two copies connect where they meet at a junction and each is the neighbour that the other expects.
    tail, head = join(
        _key(_key(target, context[:, PHONE]), context[:, RIGHT]),
        _key(_key(source, context[:, LEFT]), context[:, PHONE]),
    )
    utterance, start_node = join(_key(graph.start, SILENCE), _key(source, context[:, LEFT]))
    return TriphoneGraph(
        context=context,
        pronunciation=pronunciation.astype(np.int32),
        window=graph.window[arc[copy]].astype(np.int32),
        first_edge=offsets(np.bincount(tail, minlength=len(copy))),
        target=head.astype(np.int32),
        weight=np.exp(leaving[tail] + entering[head], dtype=np.float64),
        final_weight=np.exp(leaving, dtype=np.float64) * (np.isin(target, graph.end) & (right == SILENCE)),
        first_start=offsets(np.bincount(utterance, minlength=len(graph.start))),
        start_node=start_node.astype(np.int32),
        start_weight=np.exp(entering[start_node], dtype=np.float64),
    )


def _spell_out(graph: WordGraph, vocabulary: Vocabulary) -> tuple[np.ndarray, ...]:
    """One arc for each phone, with new junctions inside the words."""
    first, end = vocabulary.first_phone[graph.pronunciation], vocabulary.first_phone[graph.pronunciation + 1]
    arc, index = spans(first, end)
    starts, ends = index == first[arc], index == end[arc] - 1
    inner = np.arange(len(arc)) + max(graph.target.max(initial=0), graph.end.max()) + 1
    source, target = np.where(starts, graph.source[arc], inner), np.where(ends, graph.target[arc], inner + 1)
    return arc, vocabulary.phones[index].astype(int), starts * WORD_START + ends * WORD_END, source, target


def _neighbours(wanted: np.ndarray, junctions: np.ndarray, phones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each wanted junction with each distinct phone that touches it. Surplus junctions touch silence."""
    phones = np.append(phones, np.full(len(junctions) - len(phones), SILENCE))
    junction, phone = np.divmod(np.unique(_key(junctions, phones)), MOST_PHONES)
    asker, answer = join(wanted, junction)
    return asker, phone[answer]


def _key(number: np.ndarray, phone: np.ndarray | int) -> np.ndarray:
    return number.astype(np.int64) * MOST_PHONES + phone
