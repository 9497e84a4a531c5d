"""Aligning a text with a recording, of any length and however well they match."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asr._support.parallel import one_blas_thread
from asr.acoustic.g2p import guess
from asr.acoustic.vocabulary import Vocabulary
from asr.alignment.anchors import Chunk, cut_into_chunks, find_anchors
from asr.alignment.assembly import Placed, assemble, fits_throughout, is_wrong_text
from asr.alignment.graphs import chunk_graph
from asr.alignment.paths import SEGMENT, Task, best_paths
from asr.alignment.results import AlignedText
from asr.alignment.scoring import aligning_scorer
from asr.alignment.scripts import Script, read_script
from asr.corpus import Utterance
from asr.corpus.batches import map_over_voices, read_and_run
from asr.corpus.given import Audio
from asr.corpus.passages import Passage
from asr.features.pieces import LONGEST_PIECE, runs_of
from asr.features.recordings import Recording
from asr.model import Model, as_lexicon
from asr.text.tokens import Token, tokenize
from lexicon import Lexicon
from lm.errors import InputError
from lm.files import PathLike

_GUESSES = 4  # for an unknown word; the audio chooses among them


class _Job(NamedTuple):
    """Speech, and the tokens of its text."""

    recording: Recording
    tokens: list[Token]


class Aligner:
    """A model made ready to align. Threads may share one.

    `model` is a Model or its folder, by default the bundled English one. `lexicon` adds to its pronunciations.
    The "gmm" `scorer` gives times to 10 ms; "hybrid" gives them to 30 ms, but copes better with noise and accents.
    """

    def __init__(
        self, model: Model | PathLike | None = None, *, lexicon: Lexicon | PathLike | None = None, scorer: str = "gmm"
    ) -> None:
        self.model = Model.load(model)
        if (extra := as_lexicon(lexicon)) is not None:
            vocabulary = self.model.vocabulary.extended(extra.restricted_to_phones(self.model.phones))
            self.model = dataclasses.replace(self.model, vocabulary=vocabulary)
        self._scorer = aligning_scorer(self.model, scorer)
        known = self.model.vocabulary.index
        self._read = functools.partial(Recording.read, front_end=self.model.front_end, finer=self._scorer.finer_bands)
        self._tokenize = functools.partial(tokenize, english=self.model.is_english, known=known)

    def align(
        self,
        audio: Audio,
        text: str | Script,
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
    ) -> AlignedText:
        """Find when each word of `text`, which is the words themselves and not a path, was said.

        `audio` is a file, an Utterance, or an array with its `sample_rate`. `channel` counts from 1; None mixes the
        channels down. A text that has no words, or that is of some other recording, raises InputError.
        """
        script = text if isinstance(text, Script) else Script([Passage(text)], timed=False)
        with one_blas_thread():
            aligned = self._align_script(self._read(audio, sample_rate=sample_rate, channel=channel), script)
        if isinstance(audio, Utterance):
            return self._checked(aligned, audio.origin)
        return self._checked(aligned, os.fspath(audio) if isinstance(audio, str | os.PathLike) else "the array")

    def _align_script(self, recording: Recording, script: Script) -> AlignedText:
        tokens = [
            [dataclasses.replace(token, offset=token.offset + each.repeated) for token in self._tokenize(each.spoken)]
            if each.repeated
            else self._tokenize(each.text)
            for each in script.passages
        ]
        if script.timed:
            jobs = [
                _Job(recording.between(each.start, each.end), own)
                for each, own in zip(script.passages, tokens, strict=True)
            ]
            speakers = [passage.speaker or "" for passage in script.passages]
            placed: dict[int, Placed] = {}
            for _, members in itertools.groupby(
                sorted(range(len(jobs)), key=speakers.__getitem__), speakers.__getitem__
            ):
                numbers = list(members)
                placed.update(zip(numbers, self._place([jobs[number] for number in numbers]), strict=True))
            parts = [placed[number] for number in range(len(jobs))]
        else:
            parts = self._place([_Job(recording, list(itertools.chain.from_iterable(tokens)))])
        return assemble(script.passages, tokens, parts, recording)

    def align_all(
        self, utterances: Iterable[Utterance], *, jobs: int | None = None
    ) -> Iterator[AlignedText | InputError]:
        """Align each of `utterances` with its own text, adapting to each speaker, on `jobs` cores (by default all).

        The results come in the same order. An utterance that fails yields its error.
        """
        return map_over_voices(functools.partial(read_and_run, self._read, self._align_voice), utterances, jobs=jobs)

    def _align_voice(self, voice: Sequence[tuple[Utterance, Recording]]) -> list[AlignedText | InputError]:
        jobs = [_Job(recording, self._tokenize(utterance.text or "")) for utterance, recording in voice]
        results: list[AlignedText | InputError] = []
        for (each, recording), job, placed in zip(voice, jobs, self._place(jobs), strict=True):
            aligned = assemble(
                [Passage(each.text or "", each.speaker, each.start, each.end)], [job.tokens], [placed], recording
            )
            try:
                results.append(self._checked(aligned, f"{each.origin}: {each.id}"))
            except InputError as error:
                results.append(error)
        return results

    def _checked(self, aligned: AlignedText, name: str) -> AlignedText:
        if not aligned.words:
            raise InputError(f"{name}: its text has no words; give the words that were said")
        if is_wrong_text(aligned):
            found = sum(word.start is not None for word in aligned.words)
            raise InputError(
                f"{name}: does not match its text ({found} of {len(aligned.words)} words found); check both"
            )
        return aligned

    def _place(self, jobs: Sequence[_Job]) -> list[Placed]:
        """A short job is first forced to have every word. Long ones, and those that then fit badly, are anchored."""
        vocabulary, guessed = self._vocabulary(jobs)
        whole = [_as_one_chunk(job) if job.recording.frames <= LONGEST_PIECE else [] for job in jobs]
        paths = self._follow(jobs, whole, vocabulary)
        if doubtful := [i for i, path in enumerate(paths) if not fits_throughout(path)]:
            again = [jobs[i] for i in doubtful]
            chunks = [self._chunks(job, vocabulary) for job in again]
            for i, path in zip(doubtful, self._follow(again, chunks, vocabulary), strict=True):
                paths[i] = path
        return [
            Placed(path, len(job.tokens), job.recording, vocabulary, guessed)
            for job, path in zip(jobs, paths, strict=True)
        ]

    def _chunks(self, job: _Job, vocabulary: Vocabulary) -> list[Chunk]:
        if not job.tokens or job.recording.frames == 0:
            return []
        anchors = find_anchors(job.recording, job.tokens, vocabulary, self._scorer)
        return list(cut_into_chunks(anchors, job.recording.energies))

    def _follow(
        self, jobs: Sequence[_Job], chunks: Sequence[Sequence[Chunk]], vocabulary: Vocabulary
    ) -> list[np.ndarray]:
        """Each job's path through its chunks. A few minutes of chunks at a time share a mean and a transform."""
        listed = [(number, chunk) for number, own in enumerate(chunks) for chunk in own]
        parts: list[list[np.ndarray]] = [[np.zeros(0, SEGMENT)] for _ in jobs]
        for run in runs_of(listed, frames=lambda numbered: numbered[1].end - numbered[1].first):
            tasks = [
                Task(job.recording.part(chunk.first, chunk.end), *chunk_graph(chunk, job.tokens, vocabulary))
                for number, chunk in run
                for job in [jobs[number]]
            ]
            for (number, chunk), path in zip(run, best_paths(tasks, vocabulary, self._scorer), strict=True):
                path["first"] += chunk.first
                path["end"] += chunk.first
                parts[number].append(path)
        return [np.concatenate(own) for own in parts]

    def _vocabulary(self, jobs: Sequence[_Job]) -> tuple[Vocabulary, frozenset[str]]:
        """Just the words of these texts, and which of them the lexicon lacks."""
        words = {word for job in jobs for token in job.tokens for form in token.forms for word in form}
        vocabulary = self.model.vocabulary.restricted_to(words)
        if unknown := sorted(words - vocabulary.index.keys()):
            vocabulary = vocabulary.extended(guess(unknown, self.model.letter_to_sound, self.model.phones, _GUESSES))
        return vocabulary, frozenset(unknown)


def _as_one_chunk(job: _Job) -> list[Chunk]:
    count = len(job.tokens)
    return [Chunk(0, job.recording.frames, np.arange(count), anchored=np.ones(count, bool))]


def align(audio: PathLike, text_file: PathLike, model: Model | PathLike | None = None) -> AlignedText:
    """Align the recording `audio` with `text_file`: plain text, a TextGrid, captions, or any of our own results.

    `model` is a Model or its folder, by default the bundled English one.
    """
    return Aligner(model).align(audio, read_script(text_file, audio))
