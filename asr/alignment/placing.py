"""Placing tokens in speech: forced where all fits, and otherwise first finding which of them were said."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.scorer import Scorer
from asr.acoustic.vocabulary import Vocabulary
from asr.alignment.anchors import Chunk, chunks_along, cut_into_chunks, find_anchors
from asr.alignment.assembly import fits_throughout
from asr.alignment.confidence import usual_fit, word_confidences
from asr.alignment.graphs import chunk_graph
from asr.alignment.paths import SEGMENT, Task, best_paths
from asr.alignment.scoring import aligning_scorer, lenience_for
from asr.features.pieces import LONGEST_PIECE, runs_of
from asr.features.recordings import Recording
from asr.model import Model
from asr.text.tokens import Token

_SURE = 0.6  # About one clear utterance in thirty has a word with less confidence.


class Speech(NamedTuple):
    """A recording or a part of one, and the tokens of its text."""

    recording: Recording
    tokens: list[Token]


class Placer:
    """The `scorer` gives the times. A network, if there is one, is the better judge of which words are there at all."""

    def __init__(self, model: Model, scorer: str, every_word: bool) -> None:
        self.scorer = scorer
        self._model = model
        self._every_word = every_word
        self._timing = aligning_scorer(model, scorer)
        self._judge = "hybrid" if scorer == "hybrid" else str(model.settings().scorer)
        self._judging = aligning_scorer(model, self._judge)
        self.finer_bands = self._judging.finer_bands

    def paths(self, voice: Sequence[Speech], vocabulary: Vocabulary) -> list[np.ndarray]:
        """A path of SEGMENTs for each of one voice's recordings. A short one is first forced to have every word."""
        whole = [_as_one_chunk(each) if each.recording.frames <= LONGEST_PIECE else [] for each in voice]
        paths = _follow(voice, whole, vocabulary, self._timing)
        if doubtful := [i for i, path in enumerate(paths) if self._is_doubtful(path)]:
            for i, path in zip(doubtful, self._search([voice[i] for i in doubtful], vocabulary), strict=True):
                paths[i] = paths[i] if len(paths[i]) and self._every_word and not len(path) else path
        return paths

    def _is_doubtful(self, path: np.ndarray) -> bool:
        return not fits_throughout(path) or min(word_confidences(path, self.scorer), default=1) < _SURE

    def _search(self, voice: Sequence[Speech], vocabulary: Vocabulary) -> list[np.ndarray]:
        chunks = [self._chunks(each, vocabulary) for each in voice]
        paths = _follow(voice, chunks, vocabulary, self._judging)
        lenience = lenience_for(usual_fit(np.concatenate(paths)))
        if lenience > 0 and (lost := [i for i, each in enumerate(voice) if _has_lost_words(paths[i], each)]):
            lenient = aligning_scorer(self._model, self._judge, lenience)
            again = _follow([voice[i] for i in lost], [chunks[i] for i in lost], vocabulary, lenient)
            for i, path in zip(lost, again, strict=True):
                paths[i] = path
        if self._judge == self.scorer:
            return paths
        timed = _follow(voice, [list(chunks_along(path)) for path in paths], vocabulary, self._timing)
        return list(map(_with_missing_words, timed, paths))

    def _chunks(self, speech: Speech, vocabulary: Vocabulary) -> list[Chunk]:
        if not speech.tokens or speech.recording.frames == 0:
            return []
        anchors = find_anchors(speech.recording, speech.tokens, vocabulary, self._judging)
        return list(cut_into_chunks(anchors, speech.recording.energies, every_word=self._every_word))


def _follow(
    voice: Sequence[Speech], chunks: Sequence[Sequence[Chunk]], vocabulary: Vocabulary, scorer: Scorer
) -> list[np.ndarray]:
    """Each recording's path through its chunks. A few minutes of chunks at a time share a mean and a transform."""
    listed = [(number, chunk) for number, own in enumerate(chunks) for chunk in own]
    parts: list[list[np.ndarray]] = [[np.zeros(0, SEGMENT)] for _ in voice]
    for run in runs_of(listed, frames=lambda numbered: numbered[1].end - numbered[1].first):
        tasks = [
            Task(speech.recording.part(chunk.first, chunk.end), *chunk_graph(chunk, speech.tokens, vocabulary))
            for number, chunk in run
            for speech in [voice[number]]
        ]
        for (number, chunk), path in zip(run, best_paths(tasks, vocabulary, scorer), strict=True):
            path["first"] += chunk.first
            path["end"] += chunk.first
            parts[number].append(path)
    return [np.concatenate(own) for own in parts]


def _as_one_chunk(speech: Speech) -> list[Chunk]:
    count = len(speech.tokens)
    return [Chunk(0, speech.recording.frames, np.arange(count), anchored=np.ones(count, bool))]


def _has_lost_words(path: np.ndarray, speech: Speech) -> bool:
    return len(np.unique(path["token"][path["token"] >= 0])) < len(speech.tokens)


def _with_missing_words(timed: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """With the judge's own times for any words that could not be timed again."""
    is_missing = (judged["token"] >= 0) & ~np.isin(judged["token"], timed["token"])
    path = np.concatenate([timed, judged[is_missing]])
    return path[np.argsort(path["first"], kind="stable")]
