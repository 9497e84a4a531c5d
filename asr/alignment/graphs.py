"""The graph of what may have been said in a chunk: every spoken form, and ways round the doubtful tokens."""

import itertools
from collections.abc import Sequence

import numpy as np

from asr.acoustic.graphs import WordGraph
from asr.acoustic.vocabulary import NOISE, SILENCE, Vocabulary
from asr.alignment.anchors import SKIPPED, UNTRANSCRIBED, Chunk
from asr.text.tokens import Token

# Costs are on the scale of the acoustic log likelihood, where a frame in the wrong phone loses about 10.
_LATER_FORM = 2.0

_FIRST_SKIP = 35.0
_FURTHER_SKIP = 1.0
_UNTRANSCRIBED = 45.0


def chunk_graph(chunk: Chunk, tokens: Sequence[Token], vocabulary: Vocabulary) -> tuple[WordGraph, np.ndarray]:
    """The graph, and the token that each of its arcs belongs to. Junction i comes before the chunk's i-th token."""
    count = len(chunk.tokens)
    numbers = chunk.tokens.tolist()
    arcs: list[tuple[int, int, int, float, int]] = []
    fresh = itertools.count(count + 1)
    for i, number in enumerate(numbers):
        for rank, form in enumerate(tokens[number].forms):
            path = [i, *itertools.islice(fresh, len(form) - 1), i + 1]
            costs = [_LATER_FORM * min(rank, 2)] + [0.0] * (len(form) - 1)
            words = (vocabulary.index.get(word, NOISE) for word in form)
            arcs += zip(path, path[1:], words, costs, itertools.repeat(number), strict=False)
    doubtful = np.flatnonzero(np.diff(np.concatenate([[1], chunk.anchored, [1]]))).reshape(-1, 2).tolist()
    if doubtful or chunk.has_more or not count:
        arcs += [(i, i, NOISE, _UNTRANSCRIBED, UNTRANSCRIBED) for i in range(count + 1)]
    for first, end in doubtful:
        # The graph has no empty arcs, so a skip is the shortest of pauses.
        for i, j in itertools.combinations(range(first, end + 1), 2):
            arcs.append((i, j, SILENCE, _FIRST_SKIP + _FURTHER_SKIP * min(j - i - 1, 10), SKIPPED))
    source, target, word, cost, token = (np.array(column) for column in zip(*arcs, strict=True))
    log_final = np.full(next(fresh), -np.inf)
    log_final[count] = 0
    return WordGraph(source, target, word, -cost, log_final, np.zeros(1, int)), token
