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
from asr.audio import read_audio
from asr.corpus import Utterance
from asr.features.front_end import CEPSTRA, FrontEnd, trim_digital_silence
from asr.features.mfcc import FRAMES_PER_SECOND
from asr.storage import read_record, write_record
from lm.errors import InputError
from lm.files import replacing
from lm.text import words

WORDS_PER_SHARD = 1000  # about six minutes of speech
LONGEST_SECONDS = 300


class _Stored(NamedTuple):
    cepstra: np.ndarray
    lengths: np.ndarray  # frames in each utterance; zero for one that cannot be used
    problems: tuple[str, ...]


@dataclass(frozen=True)
class Shard:
    path: Path
    utterances: tuple[Utterance, ...]
    frames: int
    problems: tuple[str, ...]

    def load(self, share: float = 1.0) -> tuple[list[Utterance], list[np.ndarray]]:
        """The usable utterances with their cepstra: all, or the shortest that make up `share` of the frames."""
        stored = read_record(_Stored, self.path)
        bounds, shortest_first = offsets(stored.lengths), np.argsort(stored.lengths, kind="stable")
        wanted = shortest_first[offsets(stored.lengths[shortest_first])[:-1] <= share * bounds[-1]]
        chosen = [i for i in sorted(wanted.tolist()) if stored.lengths[i]]
        return [self.utterances[i] for i in chosen], [stored.cepstra[bounds[i] : bounds[i + 1]] for i in chosen]


def divide(utterances: Sequence[Utterance]) -> Iterator[tuple[Utterance, ...]]:
    """Split a corpus in a way that depends neither on the order of its rows nor on the number of workers."""
    ordered = sorted(utterances, key=lambda utterance: (utterance.speaker or "", utterance.id))
    sizes = offsets([len((utterance.text or "").split()) + 2 for utterance in ordered])
    for _, group in itertools.groupby(range(len(ordered)), key=lambda i: sizes[i] // WORDS_PER_SHARD):
        yield tuple(ordered[i] for i in group)


def prepare(utterances: tuple[Utterance, ...], path: Path, front_end: FrontEnd, vocabulary: Vocabulary) -> Shard:
    """Compute the cepstra, unless an interrupted run already has."""
    if not path.exists():
        cepstra, problems = [], []
        for utterance in utterances:
            try:
                cepstra.append(_usable_cepstra(utterance, front_end, vocabulary))
            except InputError as error:
                cepstra.append(np.zeros((0, CEPSTRA), np.float32))
                problems.append(f"{describe(utterance)}: {error}")
        with replacing(path) as temporary:
            lengths = np.array([len(rows) for rows in cepstra])
            write_record(_Stored(np.concatenate(cepstra), lengths, tuple(problems)), temporary)
    stored = read_record(_Stored, path)
    return Shard(path, utterances, len(stored.cepstra), tuple(filter(None, stored.problems)))


def describe(utterance: Utterance) -> str:
    return f"{utterance.origin or utterance.audio}: {utterance.id}"


def _usable_cepstra(utterance: Utterance, front_end: FrontEnd, vocabulary: Vocabulary) -> np.ndarray:
    rate = front_end.sample_rate
    samples = read_audio(utterance.audio, rate, channel=utterance.channel, start=utterance.start, end=utterance.end)
    if len(samples) > LONGEST_SECONDS * rate:
        raise InputError(f"longer than {LONGEST_SECONDS} s; cut it up with the columns start and end")
    cepstra = front_end.cepstra(trim_digital_silence(samples)[0])
    if len(cepstra) < STATES_PER_PHONE:
        raise InputError("the audio is empty or silent; check the file")
    transcript = words(utterance.text or "")
    if STATES_PER_PHONE * sum(_fewest_phones(word, vocabulary) for word in transcript) > len(cepstra):
        seconds = len(cepstra) / FRAMES_PER_SECOND
        raise InputError(f"the text is too long for its audio ({len(transcript)} words in {seconds} s); correct it")
    return cepstra


def _fewest_phones(word: str, vocabulary: Vocabulary) -> int:
    (first, order), bounds = vocabulary.by_word, vocabulary.first_phone
    number = vocabulary.index.get(word, NOISE)
    return min(bounds[p + 1] - bounds[p] for p in order[first[number] : first[number + 1]])
