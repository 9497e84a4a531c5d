"""A text as written tokens, each with the ways in which it may be said."""

import re
from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

from asr.text import numbers, spoken
from asr.text.abbreviations import AFTER_NUMBER, BEFORE_NUMBER, DIVISIONS, MONTHS, SCALES
from lm.text import fold, split_unspaced

Forms = tuple[tuple[str, ...], ...]

_RUN = re.compile(r"\S+")
_DASH = re.compile(r"(?:[—―]|--)[-—―]*")
_ROMAN = re.compile(numbers.ROMAN)
_PRICE = re.compile(rf"({spoken.CURRENCY})({spoken.NUMBER})")
_FRACTION = re.compile(r"\d/\d{1,2}|[¼-¾⅐-⅞]")
_CAPITALS = re.compile(r"([A-Z]{2,})(['’][sS]|s)?")
_SCALES = {**SCALES, **{name: name for name in SCALES.values()}}
_BESIDE_NUMBERS = {*AFTER_NUMBER, *BEFORE_NUMBER, *_SCALES}


@dataclass(frozen=True)
class Token:
    text: str  # as written, with its punctuation
    offset: int  # of its first character in the text
    forms: Forms  # likeliest first; each is one or more folded words


class _Written(NamedTuple):
    """What can be told about a token without its neighbours."""

    core: str  # without the punctuation around it
    after: str
    forms: Forms
    depends: bool  # whether its neighbours may change how it is said


_NOTHING = _Written("", "", (), False)


def tokenize(text: str, *, english: bool, known: Container[str] = ()) -> list[Token]:
    """Split a text at spaces and at dashes between words. `known` holds the lexicon's words, folded.

    Only with `english` are numbers, symbols and abbreviations turned into words.
    """
    seen: dict[str, _Written] = {}
    places = []
    found = []
    for run, offset in _runs(text, known):
        written = seen.get(run) or seen.setdefault(run, _examine(run, english, known))
        if written.forms:
            places.append((run, offset))
            found.append(written)
    padded = [_NOTHING, *found, _NOTHING]
    tokens = []
    for (run, offset), before, written, after in zip(places, padded, found, padded[2:], strict=False):
        readings = _in_context(before, written, after, known) if written.depends else None
        tokens.append(Token(run, offset, _forms(readings) if readings else written.forms))
    return tokens


def _runs(text: str, known: Container[str]) -> list[tuple[str, int]]:
    """Runs of non-space characters with their offsets. A dash between two words stays with the first."""
    runs = []
    for match in _RUN.finditer(text):
        run = match[0]
        start = 0
        if not run.isalpha() and _DASH.search(run):
            before, core, _ = spoken.split_punctuation(run)
            for dash in _DASH.finditer(run, len(before), len(before) + len(core)):
                runs.append((run[start : dash.end()], match.start() + start))
                start = dash.end()
        for piece in split_unspaced(run[start:], known):
            if start and runs and not any(map(str.isalnum, piece)):  # Punctuation stays with the word before.
                runs[-1] = runs[-1][0] + piece, runs[-1][1]
            else:
                runs.append((piece, match.start() + start))
            start += len(piece)
    return runs


def _examine(run: str, english: bool, known: Container[str]) -> _Written:
    _, core, after = spoken.split_punctuation(run)
    forms = _forms(spoken.readings(run, english=english, known=known))
    folded = fold(core)
    is_tag = bool(forms) and forms[0][0][0] in "[<"
    depends = not core.isalpha() or core[:2].isupper() or folded in _BESIDE_NUMBERS
    return _Written(core, after, forms, english and depends and not is_tag)


def _forms(readings: list[str]) -> Forms:
    return tuple(tuple(reading.split()) for reading in dict.fromkeys(readings) if reading)[: spoken.MAX_FORMS]


def _alone(written: _Written) -> list[str]:
    return [" ".join(form) for form in written.forms]


def _in_context(before: _Written, this: _Written, after: _Written, known: Container[str]) -> list[str]:
    """The readings that a token has beside these neighbours, or none if they change nothing."""
    if before.after and before.after != ".":
        before = before._replace(forms=())  # Punctuation parts the two, so the earlier one governs nothing.
    has_number = not (before.core + this.core + after.core).isalpha()
    if has_number and (readings := _beside_number(before, this, after)):
        return readings
    if _ROMAN.match(this.core) and (readings := _numeral(before, this, known)):
        return readings
    return _capitals(before, this, after, known)


def _beside_number(before: _Written, this: _Written, after: _Written) -> list[str]:
    word = this.core.lower()
    # In "$5 million" the currency is said last.
    if not this.after and after.core.lower() in _SCALES and (price := _PRICE.fullmatch(word)):
        return numbers.quantity(price[2])
    if word in _SCALES and not before.after and (price := _PRICE.fullmatch(before.core)):
        one, many = numbers.CURRENCIES[price[1]][:2]
        return [f"{_SCALES[word]} {many}", f"{_SCALES[word]} {one}", _SCALES[word]]
    if word in AFTER_NUMBER and not before.after and before.core[-1:].isdecimal():
        return spoken.unit(word, before.core) + (_alone(this) if word == "am" else [])
    if word in BEFORE_NUMBER and this.after == "." and after.core[:1].isdecimal():
        return [BEFORE_NUMBER[word], word]
    if before.core.isdecimal() and not before.after and _FRACTION.fullmatch(word):
        return [*(f"and {reading}" for reading in _alone(this)[:2]), *_alone(this)]
    if day := re.fullmatch(r"([0-3]?\d)(?:st|nd|rd|th)?", word):
        nth = numbers.ordinal(day[1])[0]
        if before.forms and before.core.lower() in MONTHS:
            return [nth, f"the {nth}", *_alone(this)]
        if not this.after and after.core.lower() in MONTHS:
            return [f"{nth} of", f"the {nth} of", nth, *_alone(this)]
    return []


def _numeral(before: _Written, this: _Written, known: Container[str]) -> list[str]:
    """Roman numerals. A single letter is one only after a word such as "Chapter" or after a name."""
    numeral, possessive, _ = fold(this.core).upper().partition("'S")
    if not this.core.startswith(numeral) or not _ROMAN.fullmatch(numeral):
        return []
    counted = bool(before.forms) and before.core.lower() in DIVISIONS
    named = bool(before.forms) and not before.after and before.core.istitle() and numeral not in ("L", "C")
    heading = not before.core and this.after == "."
    if len(numeral) == 1 and not (counted or named or heading):
        return []
    ending = possessive.lower()
    as_letters = spoken.spelled(numeral.lower() + ending, known)
    if numeral == "I" and not heading and not (counted and before.core[0].isupper()):
        return [*as_letters, "one" if counted else "the first" + ending]  # "Then I" is commoner than "Charles I".
    value = numbers.roman_value(numeral)
    cardinal = numbers.number_words(value) + ending
    nth = numbers.number_words(value, "ordinal") + ending
    as_number = [f"the {nth}", cardinal, nth] if named and not counted else [cardinal, f"the {nth}", nth]
    return [*as_number, *as_letters]


def _capitals(before: _Written, this: _Written, after: _Written, known: Container[str]) -> list[str]:
    """Capitals may be spelled out, unless they are a known word in a stretch that is all in capitals."""
    word = fold(this.core)
    if (before.core + after.core).isupper() and word in known:
        return []
    match = _CAPITALS.fullmatch(this.core)
    if not match:
        return []
    readings = spoken.spelled(match[1].lower() + ("'s" if match[2] else ""), known)
    alone = _alone(this)
    if alone != [word]:
        return [*alone, *(reading for reading in readings if " " in reading)]
    return [word, *readings] if word in known else readings
