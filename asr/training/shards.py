"""The training speech as cepstra on disk, in pieces small enough for one worker to hold."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

from asr._support.storage import Record, read_record, write_record
from asr.acoustic.tying import STATES_PER_PHONE
from asr.acoustic.vocabulary import NOISE, Vocabulary
from asr.audio.reading import read_audio
from asr.corpus import Utterance
from asr.corpus.voices import group_by_voice
from asr.features.cmn import subtract_means
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.front_end import CEPSTRA, Cepstra, FrontEnd, trim_digital_silence
from lm.arrays import offsets
from lm.errors import InputError
from lm.files import replacing
from lm.text import words

WORDS_PER_SHARD = 1500  # the least: about nine minutes of speech
_MOST_WORDS_PER_SHARD = 30_000  # which takes about 1 GB in a worker
_ENOUGH_SHARDS = 400  # to keep a large cluster busy. Each more is another set of sums to add.
LONGEST_SECONDS = 300
SPEEDS = (1.0, 0.9, 1.1)  # Speed perturbation: playing the speech slower and faster gives three times the voices.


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
        lengths = np.diff(self.bounds)
        cepstra = self.utterances()
        order = np.argsort(lengths, kind="stable")
        chosen = order[offsets(lengths[order])[:-1] <= share * self.bounds[-1]]
        bounds = offsets(lengths[chosen])
        transcripts, names = (tuple(column[i] for i in chosen) for column in (self.transcripts, self.names))
        return Speech(np.concatenate([cepstra[i] for i in chosen]), bounds, bounds[[0, -1]], transcripts, names, ())


@dataclass(frozen=True)
class Shard:
    """Holds one record of each kind on disk: its Speech, and what training steps leave for later ones."""

    stem: Path
    speed: float = 1.0

    def at_speed(self, speed: float) -> "Shard":
        return Shard(self.stem, speed)

    def read(self, kind: type[Record]) -> Record:
        return read_record(kind, self._path(kind))

    def write(self, record: object) -> None:
        with replacing(self._path(type(record))) as temporary:
            write_record(record, temporary)

    def holds(self, kind: type) -> bool:
        return self._path(kind).exists()

    def _path(self, kind: type) -> Path:
        return self.stem.with_suffix(f".{self.speed}.{kind.__name__}.npz")


def divide(utterances: Sequence[Utterance]) -> Iterator[list[list[Utterance]]]:
    """The voices of each shard. They depend neither on the order of the rows nor on the number of workers."""
    voices = [[utterances[i] for i in group] for group in group_by_voice(utterances)]
    sizes = offsets([sum(len((utterance.text or "").split()) + 2 for utterance in voice) for voice in voices])
    each = min(max(WORDS_PER_SHARD, sizes[-1] // _ENOUGH_SHARDS), _MOST_WORDS_PER_SHARD)
    for _, numbers in itertools.groupby(range(len(voices)), key=lambda number: sizes[number] // each):
        yield [voices[number] for number in numbers]


def prepare(
    job: tuple[Shard, list[list[Utterance]]], *, front_end: FrontEnd, vocabulary: Vocabulary
) -> tuple[int, list[str]]:
    """Write a shard's Speech at each speed, unless an interrupted run has. Returns its frames and its problems."""
    shard, voices = job
    if not shard.holds(Speech):
        usable = []
        problems = []
        cepstra: list[list[list[Cepstra]]] = [[] for _ in voices]  # by voice, utterance and speed
        for voice, own in zip(voices, cepstra, strict=True):
            for utterance in voice:
                try:
                    own.append(_usable_cepstra(utterance, front_end, vocabulary))
                    usable.append(utterance)
                except InputError as error:
                    problems.append(f"{describe(utterance)}: {error}")
        transcripts = tuple(" ".join(words(each.text or "", vocabulary.index)) for each in usable)
        names = tuple(map(describe, usable))
        for number, speed in reversed(list(enumerate(SPEEDS))):  # The original comes last, and marks the job done.
            rows = [each for own in cepstra for each in subtract_means([copies[number] for copies in own])]
            bounds = offsets([len(each) for each in rows])
            joined = np.concatenate([np.zeros((0, CEPSTRA)), *rows], dtype=np.float32)
            voice_bounds = np.unique(bounds[offsets([len(own) for own in cepstra])])
            shard.at_speed(speed).write(Speech(joined, bounds, voice_bounds, transcripts, names, tuple(problems)))
    speech = shard.read(Speech)
    return len(speech.cepstra), list(speech.problems)


def is_usable(utterance: Utterance, front_end: FrontEnd, vocabulary: Vocabulary) -> bool:
    with contextlib.suppress(InputError):
        return bool(_usable_cepstra(utterance, front_end, vocabulary))
    return False


def describe(utterance: Utterance) -> str:
    return f"{utterance.origin}: {utterance.id}".replace("\n", " ")


def _usable_cepstra(utterance: Utterance, front_end: FrontEnd, vocabulary: Vocabulary) -> list[Cepstra]:
    """The utterance's cepstra at each speed."""
    rate = front_end.sample_rate
    samples = read_audio(utterance.audio, rate, channel=utterance.channel, start=utterance.start, end=utterance.end)
    samples = trim_digital_silence(samples)[0]
    if len(samples) > LONGEST_SECONDS * rate:
        raise InputError(f"longer than {LONGEST_SECONDS} s; that is too long for so few words")
    cepstra = front_end.cepstra(samples)
    if len(cepstra.values) < STATES_PER_PHONE:
        raise InputError("the audio is empty or silent; check the file")
    transcript = words(utterance.text or "", vocabulary.index)
    if STATES_PER_PHONE * sum(_fewest_phones(word, vocabulary) for word in transcript) > len(cepstra.values):
        seconds = len(cepstra.values) / FRAMES_PER_SECOND
        raise InputError(f"the text is too long for its audio ({len(transcript)} words in {seconds} s); correct it")
    return [cepstra, *(front_end.cepstra(soxr.resample(samples, speed, 1, "MQ")) for speed in SPEEDS[1:])]


def _fewest_phones(word: str, vocabulary: Vocabulary) -> int:
    (first, order) = vocabulary.by_word
    bounds = vocabulary.first_phone
    number = vocabulary.index.get(word, NOISE)
    return min(bounds[p + 1] - bounds[p] for p in order[first[number] : first[number + 1]])
