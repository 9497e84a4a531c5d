"""What the classifier learns from: the candidates that DTW gives for each cut, the true and the most tempting false."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.hybrid.dense import Dense
from asr.examples.classifier import CHANNELS, MARGIN, similarity_matrices, summaries_of
from asr.examples.features import projected
from asr.examples.warping import peaks, scan
from asr.training.matcher.cuts import Speech

_TRUE = 3  # utterances with the cut's words
_SEARCHED = 250  # other utterances, which is about half an hour
_HARDEST = 3  # false candidates, of the best
_EASIER = 2  # and drawn from those that follow
_DEEPEST = 150
_LEAST_SIMILARITY = 0.1


class Candidates(NamedTuple):
    """All have examples of one length."""

    matrices: np.ndarray  # float16: see `similarity_matrices`
    summaries: np.ndarray
    truth: np.ndarray  # bool


def find_candidates(speech: Sequence[Speech], projection: Dense) -> list[Candidates]:
    """Each cut is sought among other speakers. A true candidate and the same words hold each other's middle."""
    rng = np.random.default_rng(0)
    features = [np.pad(projected(each.hidden, projection), ((0, MARGIN), (0, 0))) for each in speech]
    speakers = np.array([each.speaker for each in speech])
    spoken: dict[str, dict[int, list[tuple[float, float]]]] = collections.defaultdict(dict)
    for number, each in enumerate(speech):
        for text, first, end in each.said:
            spoken[text].setdefault(number, []).append((first, end))
    by_length = collections.defaultdict(list)
    for each in speech:
        others = np.flatnonzero(speakers != each.speaker)
        for text, cut in each.cuts:
            holding = rng.permutation([i for i in spoken[text] if speakers[i] != each.speaker])[:_TRUE].astype(int)
            searched = np.union1d(holding, rng.permutation(others)[:_SEARCHED])
            spans = [spoken[text].get(i, []) for i in searched]
            found = _candidates(projected(cut, projection), [features[i] for i in searched], spans, rng)
            by_length[len(cut)].append(found)
    return [Candidates(*map(np.concatenate, zip(*found, strict=True))) for found in by_length.values()]


def _candidates(
    example: np.ndarray,
    utterances: Sequence[np.ndarray],
    spans: Sequence[Sequence[tuple[float, float]]],
    rng: np.random.Generator,
) -> Candidates:
    rows = np.concatenate(utterances)
    matches = scan(example, rows)
    lasts = peaks(matches, _LEAST_SIMILARITY)
    lasts = lasts[np.argsort(-matches.scores[lasts])]
    firsts = matches.starts[lasts]
    middles = (firsts + lasts + 1) / 2
    truth = np.zeros(len(lasts), bool)
    offset = 0
    for utterance, own in zip(utterances, spans, strict=True):
        for first, end in np.reshape(own, (-1, 2)) + offset:
            truth |= (first <= middles) & (middles <= end) & (abs(middles - (first + end) / 2) <= (lasts - firsts) / 2)
        offset += len(utterance)
    false = np.flatnonzero(~truth)
    easier = rng.permutation(false[_HARDEST:_DEEPEST])[:_EASIER]
    kept = np.concatenate([rng.permutation(np.flatnonzero(truth))[:_TRUE], false[:_HARDEST], easier])
    matrices = np.empty((len(kept), len(example), len(example) + 2 * MARGIN, CHANNELS), np.float16)
    for matrix, i in zip(matrices, kept, strict=True):
        matrix[:] = similarity_matrices(example, rows, firsts[i], lasts[i])
    summaries = summaries_of(len(example), matches.scores[lasts[kept]], (lasts + 1 - firsts)[kept])
    return Candidates(matrices, summaries, truth[kept])
