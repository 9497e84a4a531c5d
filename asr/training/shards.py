"""The training speech as cepstra on disk, in pieces small enough for one worker to hold."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.acoustic.tying import STATES_PER_PHONE
from asr.acoustic.vocabulary import NOISE, Vocabulary
from asr.arrays import offsets
from asr.corpus import Utterance
from asr.corpus.voices import group_by_voice
from asr.features.front_end import CEPSTRA, Cepstra, FrontEnd, subtract_means
from asr.features.mfcc import FRAMES_PER_SECOND
from asr.features.recordings import read_recording
from asr.storage import Record, read_record, write_record
from lm.errors import InputError
from lm.files import replacing
from lm.text import words

WORDS_PER_SHARD = 1500  # about nine minutes of speech
LONGEST_SECONDS = 300


class Speech(NamedTuple):
    """A shard's usable utterances, end to end."""

    cepstra: np.ndarray  # mean-normalised
    bounds: np.ndarray  # (utterances + 1): in frames
    voice_bounds: np.ndarray  # (voices + 1): in frames
    transcripts: tuple[str, ...]  # words with spaces between them
    names: tuple[str, ...]
    problems: tuple[str, ...]  # why each of the others cannot be used

    def utterances(self) -> list[np.ndarray]:
        return np.split(self.cepstra, self.bounds[1:-1])

    def shortest(self, share: float) -> "Speech":
        """The shortest utterances that make up `share` of the frames, taken as one voice."""
        lengths, cepstra = np.diff(self.bounds), self.utterances()
        order = np.argsort(lengths, kind="stable")
        chosen = order[offsets(lengths[order])[:-1] <= share * self.bounds[-1]]
        bounds = offsets(lengths[chosen])
        transcripts, names = (tuple(column[i] for i in chosen) for column in (self.transcripts, self.names))
        return Speech(np.concatenate([cepstra[i] for i in chosen]), bounds, bounds[[0, -1]], transcripts, names, ())


@dataclass(frozen=True)
class Shard:
    """Holds one record of each kind on disk: its Speech, and what training steps leave for later ones."""

    stem: Path

    def read(self, kind: type[Record]) -> Record:
        return read_record(kind, self._path(kind))

    def write(self, record: object) -> None:
        with replacing(self._path(type(record))) as temporary:
            write_record(record, temporary)

    def holds(self, kind: type) -> bool:
        return self._path(kind).exists()

    def _path(self, kind: type) -> Path:
        return self.stem.with_suffix(f".{kind.__name__}.npz")


def divide(utterances: Sequence[Utterance]) -> Iterator[list[list[Utterance]]]:
    """The voices of each shard. They depend neither on the order of the rows nor on the number of workers."""
    voices = [[utterances[i] for i in group] for group in group_by_voice(utterances)]
    sizes = offsets([sum(len((utterance.text or "").split()) + 2 for utterance in voice) for voice in voices])
    for _, numbers in itertools.groupby(range(len(voices)), key=lambda number: sizes[number] // WORDS_PER_SHARD):
        yield [voices[number] for number in numbers]


def prepare(
    job: tuple[Shard, list[list[Utterance]]], *, front_end: FrontEnd, vocabulary: Vocabulary
) -> tuple[int, list[str]]:
    """Compute the cepstra, unless an interrupted run already has. Returns the number of frames, and the problems."""
    shard, voices = job
    if not shard.holds(Speech):
        rows, usable, problems, voice_ends = [], [], [], [0]
        for voice in voices:
            cepstra = []
            for utterance in voice:
                try:
                    cepstra.append(_usable_cepstra(utterance, front_end, vocabulary))
                    usable.append(utterance)
                except InputError as error:
                    problems.append(f"{describe(utterance)}: {error}")
            rows += subtract_means(cepstra)
            voice_ends.append(len(rows))
        bounds = offsets([len(each) for each in rows])
        transcripts = tuple(" ".join(words(utterance.text or "")) for utterance in usable)
        joined = np.concatenate([np.zeros((0, CEPSTRA), np.float32), *rows])
        names = tuple(map(describe, usable))
        shard.write(Speech(joined, bounds, np.unique(bounds[voice_ends]), transcripts, names, tuple(problems)))
    speech = shard.read(Speech)
    return len(speech.cepstra), list(filter(None, speech.problems))


def describe(utterance: Utterance) -> str:
    return f"{utterance.origin or utterance.audio}: {utterance.id}".replace("\n", " ")


def _usable_cepstra(utterance: Utterance, front_end: FrontEnd, vocabulary: Vocabulary) -> Cepstra:
    cepstra, start, end = read_recording(utterance, front_end)
    if end - start > LONGEST_SECONDS:
        raise InputError(f"longer than {LONGEST_SECONDS} s; cut it up with the columns start and end")
    if len(cepstra.values) < STATES_PER_PHONE:
        raise InputError("the audio is empty or silent; check the file")
    transcript = words(utterance.text or "")
    if STATES_PER_PHONE * sum(_fewest_phones(word, vocabulary) for word in transcript) > len(cepstra.values):
        seconds = len(cepstra.values) / FRAMES_PER_SECOND
        raise InputError(f"the text is too long for its audio ({len(transcript)} words in {seconds} s); correct it")
    return cepstra


def _fewest_phones(word: str, vocabulary: Vocabulary) -> int:
    (first, order), bounds = vocabulary.by_word, vocabulary.first_phone
    number = vocabulary.index.get(word, NOISE)
    return min(bounds[p + 1] - bounds[p] for p in order[first[number] : first[number + 1]])
