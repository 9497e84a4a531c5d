"""A lexicon in flat arrays, with its phones numbered as in the acoustic model."""

import bisect
import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from asr._support.arrays import are_offsets, require, spans, within
from lexicon import Lexicon, Pronunciation
from lm.arrays import offsets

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
        require(len(self.phone_names) <= MOST_PHONES and self.phones.dtype == np.uint8, "there are too many phones")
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

    def extended(self, lexicon: Lexicon) -> "Vocabulary":
        """With more pronunciations, of new words or old. It costs a copy of the arrays, not a sort."""
        extra = Vocabulary.from_lexicon(lexicon, self.phone_names)
        spelt = self.phones.tobytes()
        words = self.words + tuple(word for word in extra.words if word not in self.index)
        number = {word: index for index, word in enumerate(words[len(self.words) :], len(self.words))}
        rows = []
        places = []
        word_of = []

        def phones_of(p: int) -> bytes:
            return spelt[self.first_phone[p] : self.first_phone[p + 1]]

        for row, (word, phones) in enumerate(extra.entries()):
            low = bisect.bisect_left(range(len(self.word)), phones, key=phones_of)
            high = bisect.bisect_right(range(len(self.word)), phones, key=phones_of)
            owner = number[word] if word in number else self.index[word]
            if owner not in self.word[low:high]:
                rows.append(row)
                places.append(high)
                word_of.append(owner)
        chosen = np.array(rows, int)
        at = np.array(places, int)
        added, index = spans(extra.first_phone[chosen], extra.first_phone[chosen + 1])
        return Vocabulary(
            self.phone_names,
            words,
            np.insert(self.word, at, word_of),
            offsets(np.insert(np.diff(self.first_phone), at, np.diff(extra.first_phone)[chosen])),
            np.insert(self.phones, self.first_phone[at][added], extra.phones[index]),
            np.insert(self.probability, at, extra.probability[chosen]),
            np.insert(self.pause, at, np.full(len(at), np.median(self.pause))),
        )

    def restricted_to(self, words: Iterable[str]) -> "Vocabulary":
        """With only those of `words` that it has."""
        kept = np.array(sorted({SILENCE, NOISE} | {self.index[word] for word in words if word in self.index}))
        first, order = self.by_word
        rows = np.sort(order[spans(first[kept], first[kept + 1])[1]])
        starts = self.first_phone[rows]
        ends = self.first_phone[rows + 1]
        return Vocabulary(
            self.phone_names,
            tuple(self.words[word] for word in kept.tolist()),
            np.searchsorted(kept, self.word[rows]).astype(np.int32),
            offsets(ends - starts),
            self.phones[spans(starts, ends)[1]],
            self.probability[rows],
            self.pause[rows],
        )

    def informed_by(self, trained: "Vocabulary") -> "Vocabulary":
        """With the probabilities that training found for the same entries, unless the lexicon gave its own."""
        row_of = {entry: row for row, entry in enumerate(trained.entries())}
        rows = np.array([row_of.get(entry, -1) for entry in self.entries()])
        pause = np.where(rows >= 0, trained.pause[rows], np.median(trained.pause))
        weighted = self.probability.min() < 1
        probability = np.where((rows >= 0) & (not weighted), trained.probability[rows], self.probability)
        return dataclasses.replace(self, probability=probability, pause=pause)

    def entries(self) -> Iterator[tuple[str, bytes]]:
        """Each pronunciation's word and phone numbers."""
        spelt = self.phones.tobytes()
        bounds = itertools.pairwise(self.first_phone.tolist())
        return (
            (self.words[word], spelt[first:end]) for word, (first, end) in zip(self.word.tolist(), bounds, strict=True)
        )

    def to_lexicon(self) -> Lexicon:
        entries: dict[str, list[Pronunciation]] = {}
        rows = zip(self.entries(), self.probability.tolist(), strict=True)
        for (word, phones), probability in sorted(rows, key=lambda row: (row[0][0], -row[1])):
            if word not in FILLERS:
                names = tuple(self.phone_names[phone] for phone in phones)
                entries.setdefault(word, []).append(Pronunciation(names, float(f"{probability:.3g}")))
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
