"""Small graphs of what may have been said in particular utterances, and their expansion into triphones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr._support.arrays import join, spans
from asr.acoustic.tying import LEFT, PHONE, RIGHT, WORD_END, WORD_START
from asr.acoustic.vocabulary import MOST_PHONES, NOISE, SILENCE, Vocabulary
from lm.arrays import offsets

PAUSE = -1


class WordGraph(NamedTuple):
    """Words on arcs between junctions. One graph holds many utterances, which are not connected."""

    source: np.ndarray
    target: np.ndarray
    word: np.ndarray  # as the vocabulary numbers it
    log_weight: np.ndarray
    log_final: np.ndarray  # (junctions): -inf where an utterance cannot end
    start: np.ndarray  # the junction at which each utterance starts


class TriphoneGraph(NamedTuple):
    """A node is one phone in one context. Node `n` has the edges `first_edge[n]:first_edge[n + 1]`."""

    context: np.ndarray  # int32 (nodes, 4)
    pronunciation: np.ndarray  # int32 (nodes): the one that the phone belongs to
    word_arc: np.ndarray  # int32 (nodes): its arc in the word graph, or PAUSE
    first_edge: np.ndarray  # int32 (nodes + 1)
    target: np.ndarray  # int32 (edges)
    weight: np.ndarray  # float64 (edges)
    final_weight: np.ndarray  # float64 (nodes): zero where an utterance cannot end
    first_start: np.ndarray  # int32 (utterances + 1): each utterance's range in the next two
    start_node: np.ndarray  # int32
    start_weight: np.ndarray  # float64


def transcript_graph(transcripts: Sequence[Sequence[str]], vocabulary: Vocabulary) -> WordGraph:
    """Each transcript's words in a row. One with no pronunciation counts as noise."""
    words = np.array([vocabulary.index.get(word, NOISE) for transcript in transcripts for word in transcript], int)
    bounds = offsets([len(transcript) + 1 for transcript in transcripts])
    log_final = np.full(bounds[-1], -np.inf)
    log_final[bounds[1:] - 1] = 0
    source = np.flatnonzero(log_final)
    return WordGraph(source, source + 1, words, np.zeros(len(words)), log_final, bounds[:-1])


def combine(graphs: Sequence[WordGraph]) -> WordGraph:
    """One graph for the utterances of several."""
    firsts = offsets([len(graph.log_final) for graph in graphs])
    moved = (
        graph._replace(source=graph.source + first, target=graph.target + first, start=graph.start + first)
        for graph, first in zip(graphs, firsts, strict=False)
    )
    return WordGraph(*map(np.concatenate, zip(*moved, strict=True)))


def expand(graph: WordGraph, vocabulary: Vocabulary) -> TriphoneGraph:
    """From words to cross-word triphones.

    Every pronunciation is spelt out, a pause is allowed at every junction, and each phone gets a node for every pair of
    neighbours that it can have.
    """
    arcs = _pronounce(graph, vocabulary)
    arc, phone, position, source, target = _spell_out(arcs, len(graph.log_final), vocabulary)
    # A copy of each phone for each left neighbour, and of each of those for each right neighbour.
    after, left = _neighbours(source, target, phone)
    chosen, right = _neighbours(target[after], source, phone)
    copy = after[chosen]
    context = np.stack([position[copy], left[chosen], phone[copy], right], axis=1).astype(np.int32)
    source = source[copy]
    target = target[copy]
    pronunciation = arcs.pronunciation[arc[copy]]

    entering = np.where(position[copy] & WORD_START, arcs.log_weight[arc[copy]], 0.0)
    leaving = np.where(
        position[copy] & WORD_END, vocabulary.log_ending[pronunciation, (right == SILENCE).astype(int)], 0.0
    )
    # Two copies connect where they meet at a junction and each is the neighbour that the other expects.
    tail, head = join(
        _key(_key(target, context[:, PHONE]), context[:, RIGHT]),
        _key(_key(source, context[:, LEFT]), context[:, PHONE]),
    )
    utterance, start_node = join(_key(graph.start, SILENCE), _key(source, context[:, LEFT]))
    log_final = np.append(graph.log_final, -np.inf).take(target, mode="clip")  # No utterance ends inside a word.
    return TriphoneGraph(
        context=context,
        pronunciation=pronunciation.astype(np.int32),
        word_arc=arcs.word_arc[arc[copy]].astype(np.int32),
        first_edge=offsets(np.bincount(tail, minlength=len(copy))),
        target=head.astype(np.int32),
        weight=np.exp(leaving[tail] + entering[head], dtype=np.float64),
        final_weight=np.exp(leaving + log_final) * (right == SILENCE),
        first_start=offsets(np.bincount(utterance, minlength=len(graph.start))),
        start_node=start_node.astype(np.int32),
        start_weight=np.exp(entering[start_node], dtype=np.float64),
    )


class _Arcs(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    pronunciation: np.ndarray
    log_weight: np.ndarray
    word_arc: np.ndarray


def _pronounce(graph: WordGraph, vocabulary: Vocabulary) -> _Arcs:
    """One arc for each pronunciation, and a loop of silence at each junction."""
    (first, order) = vocabulary.by_word
    junctions = np.arange(len(graph.log_final))
    arc, variant = spans(first[graph.word], first[graph.word + 1])
    log_weight = graph.log_weight[arc] + np.log(vocabulary.probability[order[variant]])
    return _Arcs(
        np.append(graph.source[arc], junctions),
        np.append(graph.target[arc], junctions),
        np.append(order[variant], np.full(len(junctions), SILENCE)),
        np.append(log_weight, np.zeros(len(junctions))),
        np.append(arc, np.full(len(junctions), PAUSE)),
    )


def _spell_out(arcs: _Arcs, junctions: int, vocabulary: Vocabulary) -> tuple[np.ndarray, ...]:
    """One arc for each phone, with new junctions inside the words.

    Returns each one's arc among `arcs`, phone, position in its word, source and target.
    """
    first = vocabulary.first_phone[arcs.pronunciation]
    end = vocabulary.first_phone[arcs.pronunciation + 1]
    arc, index = spans(first, end)
    starts = index == first[arc]
    ends = index == end[arc] - 1
    inner = junctions + np.arange(len(arc))
    source = np.where(starts, arcs.source[arc], inner)
    target = np.where(ends, arcs.target[arc], inner + 1)
    return arc, vocabulary.phones[index].astype(int), starts * WORD_START + ends * WORD_END, source, target


def _neighbours(wanted: np.ndarray, junctions: np.ndarray, phones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each `wanted` junction with each distinct phone of the arcs that have it among their `junctions`.

    Returns the index in `wanted`, and the phone, of each pair.
    """
    junction, phone = np.divmod(np.unique(_key(junctions, phones)), MOST_PHONES)
    asker, answer = join(wanted, junction)
    return asker, phone[answer]


def _key(number: np.ndarray, phone: np.ndarray | int) -> np.ndarray:
    """A pair as one number."""
    return number.astype(np.int64) * MOST_PHONES + phone
