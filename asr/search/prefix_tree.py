"""The static side of the search: the lexical prefix tree, in which words that begin alike share their first phones."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr._support.arrays import spans
from asr.acoustic.vocabulary import FILLERS, NOISE, SILENCE, Vocabulary
from lm.arrays import offsets
from lm.errors import InputError
from lm.text import fold

ROOT = 0
SILENCE_NODE = 1
SILENCE_LEAF = 0
WORD_ENDS = -1  # the "phone" of a node that stands for a finished word
NO_WORD = -1
MOST_LEAVES = 2_000_000


class PrefixTree(NamedTuple):
    """Nodes are numbered level by level and leaves from left to right, so children and leaves both form ranges.

    A leaf is one pronunciation of one of the prior's words. Contexts are not in the tree: a token carries its own.
    """

    phone: np.ndarray  # int32 (nodes)
    first_child: np.ndarray  # int32 (nodes + 1)
    first_leaf: np.ndarray  # int32 (nodes)
    end_leaf: np.ndarray  # int32 (nodes)
    word: np.ndarray  # int32 (leaves): as the prior numbers it
    pronunciation: np.ndarray  # int32 (leaves): as the vocabulary numbers it
    log_weight: np.ndarray  # float32 (leaves): pronunciation probability and word penalty
    log_ending: np.ndarray  # float32 (leaves, 2): running on, pausing
    first_of_word: np.ndarray  # int32 (words + 1): each word's range in the next
    leaves_by_word: np.ndarray  # int32 (leaves - 1)


def build_prefix_tree(
    vocabulary: Vocabulary, words: Sequence[str], word_penalty: float = 0.0, *, noise: bool = False
) -> PrefixTree:
    """The tree for the prior's `words`. Those with no pronunciation cannot be recognised, nor <unk> unless `noise`."""
    index = dict(zip(vocabulary.words, itertools.count()))  # `vocabulary.index` would stay cached: 10 MB.
    spelt = np.array([index.get(word) or index.get(fold(word), SILENCE) for word in words], int)
    first, order = vocabulary.by_word
    is_sayable = spelt >= (NOISE if noise else len(FILLERS))
    word, variant = spans(first[spelt], np.where(is_sayable, first[spelt + 1], first[spelt]))
    if len(word) > MOST_LEAVES:
        raise InputError(f"the words have over {MOST_LEAVES:,} pronunciations; use a smaller vocabulary")
    first_of_word = offsets(np.bincount(word, minlength=len(words)))
    word = np.append(NO_WORD, word)
    pronunciation = np.append(SILENCE, order[variant])
    in_tree_order = np.argsort(pronunciation, kind="stable")
    word = word[in_tree_order]
    pronunciation = pronunciation[in_tree_order]
    leaves_by_word = np.empty(len(word), np.int32)
    leaves_by_word[in_tree_order] = np.arange(len(word))
    log_weight = np.log(vocabulary.probability[pronunciation]) - word_penalty * (word != NO_WORD)
    phone, first_child, first_leaf, end_leaf = _prefix_tree(vocabulary, pronunciation)
    return PrefixTree(
        phone,
        first_child,
        first_leaf,
        end_leaf,
        word.astype(np.int32),
        pronunciation.astype(np.int32),
        log_weight.astype(np.float32),
        vocabulary.log_ending[pronunciation],
        first_of_word,
        leaves_by_word[1:],
    )


def _prefix_tree(vocabulary: Vocabulary, pronunciations: np.ndarray) -> tuple[np.ndarray, ...]:
    """The `phone`, `first_child`, `first_leaf` and `end_leaf` of each node, for sorted `pronunciations`.

    The tree grows a level at a time: a node begins wherever a leaf's prefix differs from its neighbour's.
    """
    leaves = np.arange(len(pronunciations))
    at = vocabulary.first_phone[pronunciations]
    end = vocabulary.first_phone[pronunciations + 1]
    parent = np.full(len(leaves), ROOT)
    nodes = 1
    # A level has a column for each of its nodes: parent, phone, first leaf and end leaf.
    levels = [np.array([[-1], [SILENCE], [0], [len(leaves)]])]
    while len(leaves):
        ended = at == end
        phone = np.where(ended, WORD_ENDS, vocabulary.phones.take(at, mode="clip").astype(int))
        begins = ended | (np.diff(parent, prepend=-1) != 0) | (np.diff(phone, prepend=-1) != 0)
        first = np.flatnonzero(begins)
        last = np.append(first[1:], len(leaves)) - 1
        levels.append(np.stack([parent[first], phone[first], leaves[first], leaves[last] + 1]))
        parent = nodes + np.cumsum(begins) - 1
        nodes = nodes + len(first)
        leaves = leaves[~ended]
        parent = parent[~ended]
        at = at[~ended] + 1
        end = end[~ended]
    parent, phone, first_leaf, end_leaf = np.hstack(levels).astype(np.int32)
    return phone, offsets(np.bincount(parent[1:], minlength=nodes)) + np.int32(1), first_leaf, end_leaf
