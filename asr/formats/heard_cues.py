"""Cues from recognised words, which have times but neither capitals nor punctuation."""

import dataclasses
import itertools
import math
import re
from collections.abc import Iterator, Sequence

from asr.formats.cues import Cue, Limits, TimedWord, cut_cues
from asr.results import Word
from asr.text.digits import MONTHS, ORDINALS

_SENTENCE_PAUSE = 0.7  # Seconds. A longer pause is taken to end a sentence.
_SHORTEST_WORD = 0.002  # Caption files count milliseconds, and a cue must end after it starts.
_SHORTEST_SHOWING = 1.0
_READING_SPEED = 20  # Characters a second.

_ALWAYS_CAPITAL = re.compile(r"i(['’](m|d|ll|ve))?|(mon|tues|wednes|thurs|fri|satur|sun)day(s|['’]s)?")
_DAY = rf"(\d\d?(st|nd|rd|th)|((twenty|thirty)[ -])?({'|'.join(ORDINALS)}))"
_YEAR = r"((1[89]|20)(?!00)\d\d|(eighteen|nineteen|twenty) (oh|\w+teen|\w+ty))"
_PREPOSITION = "(in|since|until|during|early|late|mid)"
_MONTH = f"({'|'.join(MONTHS)})"
# Where "may" or "march", shown as @ among its neighbours, is a month.
_DATE = re.compile(
    rf"\b{_DAY} of @|@ (?!first|second)({_DAY}|{_YEAR})\b|\b(on|by|from|{_PREPOSITION}) @ ({_DAY}|\d+)\b"
    rf"|\b{_PREPOSITION} @$|\bmonth of @|\b{_MONTH} (and|or|to) @$|@ (and|or|to) {_MONTH}\b"
)
_BEFORE_ADJECTIVE = {"an", "the", "most", "more", "so", "very", "his", "her", "its", "their", "your"}


def heard_cues(words: Sequence[Word], limits: Limits, *, english: bool, name_speakers: bool = False) -> list[Cue]:
    """Cues in sentence case, in order and without overlap. Only a single word may exceed the limits.

    `name_speakers` starts each turn's text with its speaker, for formats that have no place for one.
    """
    cues: list[Cue] = []
    for speaker, sentence in _sentences(words):
        texts = [word.text for word in sentence]
        cased = [
            word._replace(text=_capitalised(word.text)) if i == 0 or (english and _is_name(texts, i)) else word
            for i, word in enumerate(sentence)
        ]
        if name_speakers and speaker and not (cues and cues[-1].speaker == speaker):
            cased[0] = cased[0]._replace(text=f"{' '.join(speaker.split())}: {cased[0].text}")
        # With no full stops, only a new cue shows where a sentence ends.
        cues += [dataclasses.replace(cue, speaker=speaker) for cue in cut_cues(cased, limits)]
    never = Cue("", math.inf, math.inf)
    return [_held(cue, following.start, limits) for cue, following in itertools.pairwise([*cues, never])]


def _sentences(words: Sequence[Word]) -> Iterator[tuple[str | None, list[TimedWord]]]:
    """A speaker's words between long pauses. Words chosen one by one can overlap, so the later one gives way."""
    sentence: list[TimedWord] = []
    end = 0.0
    speaker = None
    for word in words:
        if sentence and (word.start - end > _SENTENCE_PAUSE or word.speaker != speaker):
            yield speaker, sentence
            sentence = []
        start = max(word.start, end)
        speaker = word.speaker
        end = max(word.end, start + _SHORTEST_WORD)
        sentence.append(TimedWord(word.word, start, end))
    if sentence:
        yield speaker, sentence


def _capitalised(text: str) -> str:
    """Title case, because upper case would change Georgian, which has no initial capitals."""
    at = 1 if text.startswith(("'", "’")) else 0
    return text[:at] + text[at : at + 1].title() + text[at + 1 :]


def _is_name(texts: Sequence[str], index: int) -> bool:
    """Whether an English word after the first of its sentence takes a capital."""
    text = texts[index]
    before = texts[index - 1]
    if text in ("may", "march"):
        context = " ".join([*texts[max(0, index - 2) : index], "@", *texts[index + 1 : index + 3]])
        return bool(_DATE.search(context)) or (text == "march" and before in ("in", "since", "until", "during"))
    if text == "august":
        return before not in _BEFORE_ADJECTIVE
    return text.removesuffix("'s") in MONTHS or bool(_ALWAYS_CAPITAL.fullmatch(text))


def _held(cue: Cue, next_start: float, limits: Limits) -> Cue:
    """Keep a cue up long enough to be read, if the next one leaves room."""
    showing = min(limits.duration, max(_SHORTEST_SHOWING, len(cue.text) / _READING_SPEED))
    return dataclasses.replace(cue, end=max(cue.end, min(cue.start + showing, next_start)))
