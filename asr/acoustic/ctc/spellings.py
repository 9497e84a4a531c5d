"""Words in a CTC model's units, which stand in for pronunciations.

Each unit is also a word of its own, a *fragment*, twice over: once to go on, and once to end a word. A prior that
strings fragments together can spell a word that it lacks.
"""

import functools
import itertools
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from asr.acoustic.ctc.labels import WORD_MARK, Labels
from asr.acoustic.vocabulary import FILLERS, NOISE, SILENCE, Vocabulary
from lm.arrays import offsets
from lm.text import fold

_MOST_SEGMENTATIONS = 4  # of a word into pieces, since we do not know which the model's tokeniser makes

Spelling = tuple[int, ...]


@dataclass(frozen=True)
class Spellings(Vocabulary):
    """Its words are the fillers, the whole words, the fragments that go on, and the fragments that end a word."""

    separated: bool

    def __post_init__(self) -> None:
        """It never comes from a file, and word pieces may outnumber the phones of any lexicon."""

    @classmethod
    def of(cls, words: Iterable[str], labels: Labels) -> "Spellings":
        """Words that the labels cannot spell are left out."""
        spell = speller(labels)
        ways = {word: own for word in dict.fromkeys(map(fold, words)) if (own := spell(word))}
        for ending in " +", " .":  # No whole word has a space.
            ways |= {unit + ending: [(n,)] for n, unit in enumerate(labels.units) if n >= len(FILLERS)}
        entries: list[tuple[Spelling, int]] = [((filler,), filler) for filler in (SILENCE, NOISE)]
        entries += [(way, n) for n, own in enumerate(ways.values(), len(FILLERS)) for way in own]
        spelt, word = zip(*sorted(entries), strict=True)
        return cls(
            labels.units,
            (*FILLERS, *ways),
            np.array(word, np.int32),
            offsets([len(way) for way in spelt]),
            np.fromiter(itertools.chain.from_iterable(spelt), np.int32),
            np.ones(len(entries), np.float32),
            np.full(len(entries), 0.5, np.float32),
            labels.separated,
        )

    @functools.cached_property
    def pieces(self) -> list[str]:
        """What the fragments of either kind spell, in order."""
        return [unit.removeprefix(WORD_MARK) for unit in self.phone_names[len(FILLERS) :]]

    @property
    def first_fragment(self) -> int:
        return len(self.words) - 2 * len(self.pieces)

    @property
    def first_ending(self) -> int:
        """The first fragment that ends a word."""
        return len(self.words) - len(self.pieces)

    @functools.cached_property
    def texts(self) -> list[str]:
        """What each word adds to a transcript."""
        return [*self.words[: self.first_fragment], *self.pieces, *self.pieces]

    @functools.cached_property
    def log_ending(self) -> np.ndarray:
        """Nothing is weighted. A word may be barred from running on, and a fragment that goes on may not pause."""
        goes_on = (self.word >= self.first_fragment) & (self.word < self.first_ending)
        must_pause = ~goes_on & (self.word != SILENCE) & self.separated
        return np.where(np.column_stack([must_pause, goes_on]), -np.inf, 0).astype(np.float32)


def speller(labels: Labels) -> Callable[[str], list[Spelling]]:
    """A function from a folded word to its spellings, those with the fewest and earliest units first."""
    number = {unit: n for n, unit in enumerate(labels.units) if n >= len(FILLERS)}
    longest = max(map(len, number))

    @functools.cache  # Words share their endings.
    def segmentations(text: str) -> list[Spelling]:
        if not text:
            return [()]
        heads = [size for size in range(1, min(longest, len(text)) + 1) if text[:size] in number]
        ways = [(number[text[:size]], *rest) for size in heads for rest in segmentations(text[size:])]
        return sorted(ways, key=lambda way: (len(way), sum(way)))[:_MOST_SEGMENTATIONS]

    def letters(text: str) -> list[Spelling]:
        try:
            return [tuple([number[letter] for letter in text])]
        except KeyError:
            return []

    def spell(word: str) -> list[Spelling]:
        split = letters if longest == 1 else segmentations
        return split(labels.mark + word) or split(labels.mark + unicodedata.normalize("NFD", word))

    return spell
