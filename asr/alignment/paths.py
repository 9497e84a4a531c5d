"""The best path through each chunk of one voice."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.emissions import Emissions
from asr.acoustic.graphs import TriphoneGraph, WordGraph, combine, expand
from asr.acoustic.posteriors import Alignment
from asr.acoustic.scorer import Scorer, Scores
from asr.acoustic.tying import PHONE, POSITION, STATES_PER_PHONE, WORD_START
from asr.acoustic.viterbi import viterbi
from asr.acoustic.vocabulary import Vocabulary
from asr.alignment.anchors import SKIPPED
from asr.features.recordings import Recording

_BEAMS = (60.0, 200.0, 600.0)
_WIDE_BEAMS = (150.0, 600.0)  # A path must survive paying for a skip, and for garbage.

# One phone on a path. `fit` is its log likelihood less garbage's; `word` is -1 except at a word's first phone.
SEGMENT = np.dtype([("first", "i4"), ("end", "i4"), ("phone", "i4"), ("token", "i4"), ("word", "i4"), ("fit", "f8")])


class Task(NamedTuple):
    speech: Recording
    graph: WordGraph
    token: np.ndarray  # of each arc


def best_paths(tasks: Sequence[Task], vocabulary: Vocabulary, scorer: Scorer) -> list[np.ndarray]:
    """The SEGMENTs of each task, in its own frames: none if no path fits. The GMM adapts to a first alignment."""
    graph = expand(combine([task.graph for task in tasks]), vocabulary)
    token = np.concatenate([task.token for task in tasks])
    beams = _WIDE_BEAMS if token.min() < 0 else _BEAMS

    def emissions_of(voice: Sequence[Scores]) -> Emissions:
        return Emissions.joined([scores.emissions() for scores in voice])

    scored = scorer.score([task.speech for task in tasks], lambda voice: viterbi(graph, emissions_of(voice), beams)[0])
    emissions = emissions_of(scored)
    path, _ = viterbi(graph, emissions, beams)
    on_path = emissions.along(path.frame, path.posteriors(emissions.topology.tying).tied_state)
    garbage = np.concatenate([scores.garbage() for scores in scored])
    segments = _segments(path, graph, np.append(token, SKIPPED), vocabulary, on_path - garbage[path.frame])
    parts = np.split(segments, np.searchsorted(segments["first"], emissions.bounds[1:-1]))
    for task, part, first in zip(tasks, parts, emissions.bounds, strict=False):
        for side in "first", "end":
            frames = (part[side] - first) * emissions.topology.frames_per_step
            part[side] = np.minimum(frames, task.speech.frames)
    return parts


def _segments(
    path: Alignment, graph: TriphoneGraph, token: np.ndarray, vocabulary: Vocabulary, fit: np.ndarray
) -> np.ndarray:
    """`token` has one more element, which PAUSE selects."""
    # A phone ends where the path leaves a state for the first state of a phone, or stops.
    next_is_first = np.append(path.state[1:] % STATES_PER_PHONE == 0, True)[: len(path.state)]
    lasts = np.flatnonzero(next_is_first & (path.stays == 0))
    node = path.state[lasts] // STATES_PER_PHONE
    segments = np.zeros(len(lasts), SEGMENT)
    segments["end"] = path.frame[lasts] + 1
    segments["first"] = segments["end"] - np.diff(lasts, prepend=-1)
    segments["phone"] = graph.context[node, PHONE]
    segments["token"] = token[graph.word_arc[node]]
    segments["word"] = np.where(
        graph.context[node, POSITION] & WORD_START, vocabulary.word[graph.pronunciation[node]], -1
    )
    segments["fit"] = np.diff(np.cumsum(fit)[lasts], prepend=0)
    return segments
