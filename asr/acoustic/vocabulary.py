"""A lexicon in flat arrays, with its phones numbered as in the acoustic model."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asr.arrays import are_offsets, offsets, require, within
from lexicon import Lexicon, Pronunciation

SILENCE, NOISE = 0, 1  # Each is the number of a phone, of a word and of that word's pronunciation.
FILLERS = ("<sil>", "<unk>")
MOST_PHONES = 256
DEFAULT_PAUSE = 0.2


@dataclass(frozen=True)
class Vocabulary:
    """Pronunciation `p` is `phones[first_phone[p]:first_phone[p + 1]]`.

    They are sorted by their phones, so that all those with a given prefix lie in one range.
    """

    phone_names: tuple[str, ...]
    words: tuple[str, ...]
    word: np.ndarray  # int32 (pronunciations)
    first_phone: np.ndarray  # int32 (pronunciations + 1)
    phones: np.ndarray  # uint8
    probability: np.ndarray  # float32 (pronunciations): relative to the word's likeliest pronunciation
    pause: np.ndarray  # float32 (pronunciations): the probability that silence follows

    def __post_init__(self) -> None:
        require(self.phone_names[:2] == self.words[:2] == FILLERS, "silence or noise is missing")
        require(len(self.phone_names) <= MOST_PHONES, "there are too many phones")
        require(are_offsets(self.first_phone, len(self.phones)), "a pronunciation is empty")
        count = (len(self.first_phone) - 1,)
        require(self.word.shape == self.probability.shape == self.pause.shape == count, "pronunciations are cut off")
        require(within(self.word, 0, len(self.words)), "a pronunciation has no word")
        require(within(self.phones[2:], len(FILLERS), len(self.phone_names)), "a pronunciation has an unknown phone")
        require(self.word[:2].tolist() == self.phones[:2].tolist() == [SILENCE, NOISE], "the fillers are misplaced")
        require(self.probability.min() > 0 and 0 < self.pause.min() <= self.pause.max() < 1, "bad probabilities")

    @classmethod
    def from_lexicon(cls, lexicon: Lexicon, phone_names: Sequence[str]) -> "Vocabulary":
        """`phone_names` begins with FILLERS and holds all of the lexicon's phones."""
        number = {name: index for index, name in enumerate(phone_names)}
        words = FILLERS + tuple(sorted(word for word in lexicon if word not in FILLERS))
        entries = [(bytes([filler]), filler, 1.0) for filler in (SILENCE, NOISE)]
        for index, word in enumerate(words[len(FILLERS) :], len(FILLERS)):
            likeliest = max(variant.probability for variant in lexicon[word])
            entries += [
                (bytes([number[phone] for phone in variant.phones]), index, variant.probability / likeliest)
                for variant in lexicon[word]
                if variant.probability > 0
            ]
        phones, word_of, probability = zip(*sorted(entries), strict=True)
        return cls(
            tuple(phone_names),
            words,
            np.array(word_of, np.int32),
            offsets([len(sequence) for sequence in phones]),
            np.frombuffer(b"".join(phones), np.uint8),
            np.array(probability, np.float32),
            np.full(len(entries), DEFAULT_PAUSE, np.float32),
        )

    def to_lexicon(self) -> Lexicon:
        names = [self.phone_names[phone] for phone in self.phones.tolist()]
        rows = zip(self.word.tolist(), itertools.pairwise(self.first_phone.tolist()), self.probability, strict=True)
        entries: dict[str, list[Pronunciation]] = {}
        for word, (first, end), probability in sorted(rows, key=lambda row: (row[0], -row[2]))[len(FILLERS) :]:
            entries.setdefault(self.words[word], []).append(Pronunciation(tuple(names[first:end]), float(probability)))
        return Lexicon(entries)

    @functools.cached_property
    def index(self) -> dict[str, int]:
        return dict(zip(self.words, itertools.count()))

    @functools.cached_property
    def by_word(self) -> tuple[np.ndarray, np.ndarray]:
        """(first, order): word `w` has the pronunciations `order[first[w]:first[w + 1]]`."""
        return offsets(np.bincount(self.word, minlength=len(self.words))), np.argsort(self.word, kind="stable")

    @functools.cached_property
    def log_ending(self) -> np.ndarray:
        """(pronunciations, 2): the log probability of running on into the next word, and of pausing."""
        weights = np.log(np.stack([1 - self.pause, self.pause], axis=1))
        weights[SILENCE] = 0
        return weights
