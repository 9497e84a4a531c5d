"""Cutting timed words into captions that are easy to read."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lm.errors import InputError

_SENTENCE_END = re.compile(r"[.!?…。！？।؟]\W*$")
_CLAUSE_END = re.compile(r"(?:[,;:—–，、]|--)\W*$")
_TITLE_OR_INITIAL = re.compile(r"\W*(?:Mrs?|Ms|Dr|St|Prof|(?:[A-Z]\.)*[A-HJ-Z])\.")
_CLEAR_PAUSE = 0.5  # Seconds. A pause this long is as good a place to cut as the end of a sentence.
_SHORT_CUE = 1.0


class TimedWord(NamedTuple):
    text: str
    start: float
    end: float
    space_after: bool = True


@dataclass(frozen=True)
class Cue:
    text: str  # with a line break between its lines
    start: float
    end: float
    speaker: str | None = None


@dataclass(frozen=True)
class Limits:
    line_length: int = 42
    lines: int = 2
    duration: float = 7.0
    pause: float = 1.5  # the longest within a cue

    def __post_init__(self) -> None:
        # The upper bounds are beyond any screen or reader, and keep the search for the best cuts short.
        for name, count, most in (("line length", self.line_length, 200), ("number of lines", self.lines, 10)):
            if not (1 <= count <= most and count == int(count)):
                raise InputError(f"A caption's {name} must be a whole number from 1 to {most}, not {count}.")
        if not 0 < self.duration <= 60:
            raise InputError(f"A caption's duration must be above 0 and at most 60 seconds, not {self.duration}.")
        if not self.pause >= 0:
            raise InputError(f"The longest pause in a caption must be 0 seconds or more, not {self.pause}.")


def cut_cues(words: Sequence[TimedWord], limits: Limits | None = None) -> list[Cue]:
    """The cheapest cutting, by dynamic programming. Only a single word may exceed the limits."""
    limits = limits or Limits()
    ease = [*(_ease_of_break(word, following) for word, following in itertools.pairwise(words)), 1.0]
    costs = [0.0] + [math.inf] * len(words)
    starts = [0] * (len(words) + 1)
    for first in range(len(words)):
        passed_over = 0.0
        for last in range(first, _furthest(words, first, limits) + 1):
            duration = words[last].end - words[first].start
            # Each cue costs something, more if it flashes by, ends in mid-phrase or runs over a good place to cut.
            flashing = 1.5 * max(0.0, 1 - duration / _SHORT_CUE) + 100 * (duration <= 0)
            evenness = 0.5 * (duration / limits.duration) ** 2
            cost = costs[first] + 1 + evenness + flashing + 3 * (1 - ease[last]) + passed_over
            if cost <= costs[last + 1]:
                costs[last + 1] = cost
                starts[last + 1] = first
            passed_over += 1.5 * ease[last] ** 2
    cues = []
    end = len(words)
    while end:
        chosen = words[starts[end] : end]
        cues.append(Cue(_wrap(chosen, limits), chosen[0].start, chosen[-1].end))
        end = starts[end]
    return cues[::-1]


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-20:])) and not _TITLE_OR_INITIAL.fullmatch(text)


def _ease_of_break(word: TimedWord, following: TimedWord) -> float:
    """From 0 inside a phrase to 1 between sentences or at a clear pause."""
    punctuation = 1.0 if ends_sentence(word.text) else 0.5 if _CLAUSE_END.search(word.text[-20:]) else 0.0
    return min(1.0, punctuation + max(0.0, following.start - word.end) / _CLEAR_PAUSE)


def _furthest(words: Sequence[TimedWord], first: int, limits: Limits) -> int:
    """The last word that fits in a cue that starts at `first`."""
    lines = 1
    width = len(words[first].text)
    for index in range(first + 1, len(words)):
        previous = words[index - 1]
        word = words[index]
        width += previous.space_after + len(word.text)
        if width > limits.line_length:
            lines = lines + 1
            width = len(word.text)
        too_slow = word.end - words[first].start > limits.duration or word.start - previous.end > limits.pause
        if lines > limits.lines or too_slow:
            return index - 1
    return len(words) - 1


def _wrap(words: Sequence[TimedWord], limits: Limits) -> str:
    """As few lines as fit, as even in length as they can be."""
    fewest = _fill(words, limits.line_length)
    narrowest = sum(map(len, fewest)) // len(fewest)
    attempts = (_fill(words, width) for width in range(narrowest, limits.line_length))
    return "\n".join(next((lines for lines in attempts if len(lines) == len(fewest)), fewest))


def _fill(words: Sequence[TimedWord], width: int) -> list[str]:
    lines = [words[0].text]
    for previous, word in itertools.pairwise(words):
        longer = lines[-1] + " " * previous.space_after + word.text
        if len(longer) <= width:
            lines[-1] = longer
        else:
            lines.append(word.text)
    return lines
