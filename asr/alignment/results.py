"""What alignment returns. Times are in seconds on the original audio."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

_DOUBTFUL = 0.5  # mean confidence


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

    @classmethod
    def joined(cls, parts: Sequence["AlignedText"]) -> "AlignedText":
        """The alignments of several parts of one recording, as one."""
        passages: list[Passage] = []
        words: list[AlignedWord] = []
        for part in sorted(parts, key=lambda part: part.start):
            words += [replace(word, passage=word.passage + len(passages)) for word in part.words]
            passages += part.passages
        untranscribed = sorted(span for part in parts for span in part.untranscribed)
        return cls(tuple(passages), tuple(words), tuple(untranscribed), 0.0, max(part.end for part in parts))

    def doubts(self) -> str:
        """What suggests that the text or the audio needs checking, if anything does."""
        found = [word.confidence for word in self.words if word.start is not None]
        extra = sum(end - start for start, end in self.untranscribed)
        notes = {
            f"{len(self.words) - len(found)} of {len(self.words)} words were not found": len(found) < len(self.words),
            f"{extra:.1f} s of sound is not in the text": extra > 0,
            "the words fit the sound poorly": sum(found) < _DOUBTFUL * len(found),
        }
        return "; ".join(note for note, applies in notes.items() if applies)
