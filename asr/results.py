"""What recognition returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Word:
    """Times are in seconds on the original audio."""

    word: str
    start: float
    end: float
    confidence: float | None = None


@dataclass(frozen=True)
class Transcript:
    words: tuple[Word, ...]

    @property
    def text(self) -> str:
        return " ".join(word.word for word in self.words)

    def __str__(self) -> str:
        return self.text
