"""What alignment returns. Times are in seconds on the original audio."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from asr.corpus.passages import Passage

_DOUBTFUL = 0.5  # mean confidence


@dataclass(frozen=True)
class AlignedPhone:
    """One phone of a word, from `start` to `end` seconds. `confidence` runs from 0 to 1 with how well it fits."""

    phone: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True)
class AlignedWord:
    """One token, with `word` as it was written. If it was not found, it has no times, phones or spoken form.

    `confidence` is the probability that it was said there. `spoken` is what was heard for it, such
    as "nineteen eighty four", and `guessed` says whether a pronunciation had to be guessed. It starts at character
    `offset` of the text of passage number `passage`.
    """

    word: str
    start: float | None
    end: float | None
    confidence: float
    phones: tuple[AlignedPhone, ...]
    spoken: str
    guessed: bool
    passage: int
    offset: int


@dataclass(frozen=True)
class AlignedText:
    """The `words` of a text in its order, with their times. One speaker's never overlap, and none has zero length.

    `passages` are the text's captions or intervals, or the whole of a plain text. `untranscribed` has the (start, end)
    of speech that is not in the text. `start` and `end` are those of the audio that was aligned, in seconds.
    """

    passages: tuple[Passage, ...]
    words: tuple[AlignedWord, ...]
    untranscribed: tuple[tuple[float, float], ...]
    start: float
    end: float

    @property
    def text(self) -> str:
        """The words as written, with a space between them."""
        return " ".join(word.word for word in self.words)

    @classmethod
    def joined(cls, parts: Sequence["AlignedText"]) -> "AlignedText":
        """The alignments of several `parts` of one recording, as one."""
        passages: list[Passage] = []
        words: list[AlignedWord] = []
        for part in sorted(parts, key=lambda part: part.start):
            words += [replace(word, passage=word.passage + len(passages)) for word in part.words]
            passages += part.passages
        untranscribed = sorted(span for part in parts for span in part.untranscribed)
        return cls(tuple(passages), tuple(words), tuple(untranscribed), 0.0, max(part.end for part in parts))

    def doubts(self) -> str:
        """What suggests that the text or the audio needs checking, in one line; empty if nothing does."""
        found = [word.confidence for word in self.words if word.start is not None]
        extra = sum(end - start for start, end in self.untranscribed)
        unknown = [word.word for word in self.words if "<unk>" in word.spoken and word.word[0] not in "[<{("]
        notes = {
            f"{len(self.words) - len(found)} of {len(self.words)} words were not found": len(found) < len(self.words),
            f"{extra:.1f} s of sound is not in the text": extra > 0,
            f"no pronunciation could be found for {', '.join(unknown[:5])}": bool(unknown),
            "the words fit the sound poorly": sum(found) < _DOUBTFUL * len(found),
        }
        return "; ".join(note for note, applies in notes.items() if applies)
