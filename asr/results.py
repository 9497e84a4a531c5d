"""What recognition returns."""

from dataclasses import dataclass, field

from asr.lattice.consensus import Choice
from asr.lattice.graph import Lattice
from asr.lattice.paths import Alternative, n_best


@dataclass(frozen=True)
class Word:
    """Times are in seconds on the original audio. `confidence` is the probability that the word is right."""

    word: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True)
class Transcript:
    """The words with the fewest expected errors, and the lattice and confusion network that they were chosen from."""

    words: tuple[Word, ...]
    lattice: Lattice = field(repr=False, compare=False)
    confusion_network: list[list[Choice]] = field(repr=False, compare=False)

    @property
    def text(self) -> str:
        return " ".join(word.word for word in self.words)

    def alternatives(self, n: int) -> list[Alternative]:
        """The `n` likeliest whole transcripts. The first may differ from `text`, which is chosen word by word."""
        return n_best(self.lattice, n)

    def __str__(self) -> str:
        return self.text
