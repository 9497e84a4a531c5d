"""What alignment returns. Times are in seconds on the original audio."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Passage:
    """A stretch of the text to align: all of a plain text, one interval of a TextGrid, or one caption."""

    text: str
    speaker: str | None = None
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True)
class AlignedPhone:
    phone: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True)
class AlignedWord:
    """One written token. If it was not found in the audio, it has no times, phones or spoken form."""

    word: str  # as written, with its punctuation
    start: float | None
    end: float | None
    confidence: float
    phones: tuple[AlignedPhone, ...]
    spoken: str  # the words that were heard for it, such as "nineteen eighty four"
    guessed: bool  # whether a pronunciation had to be guessed
    passage: int  # which passage it is in,
    offset: int  # and at which character of that passage's text it starts


@dataclass(frozen=True)
class AlignedText:
    """Words are in the order of the text. Those of one speaker never overlap, and none has zero length."""

    passages: tuple[Passage, ...]
    words: tuple[AlignedWord, ...]
    untranscribed: tuple[tuple[float, float], ...]  # (start, end) of speech that is not in the text
    start: float  # of the audio that was aligned
    end: float

    @property
    def text(self) -> str:
        return " ".join(word.word for word in self.words)
