"""English number words as the digits that a captioner would write.

A run of number words is read as a whole. If it has no reading, or more than one, it stays in words, which are never
wrong: "ten thirty" may be a time, a year or a price.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Protocol, TypeVar

from asr.text.numbers import BELOW_TWENTY, POWERS, TENS, ordinal_word


class _Word(Protocol):
    """A dataclass such as `asr.Word`."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def word(self) -> str: ...
    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float: ...
    @property
    def confidence(self) -> float: ...
    @property
    def speaker(self) -> str | None: ...


Word = TypeVar("Word", bound=_Word)

_LONGEST_PAUSE = 0.5  # Seconds, within a number.
_LONGEST_NUMBER = 40  # Words.


def _numbered(words: str, first: int, step: int = 1) -> dict[str, int]:
    return dict(zip(words.split(), itertools.count(first, step)))


_UNITS = {word: value for value, word in enumerate(BELOW_TWENTY) if 0 < value < 10}
_TEENS = {word: value for value, word in enumerate(BELOW_TWENTY) if value >= 10}
_TENS = dict(zip(TENS, itertools.count(20, 10)))
_SMALL = _UNITS | _TEENS | _TENS
_DIGITS = _UNITS | {"zero": 0, "oh": 0, "nought": 0}
_MILLIONS = ("million", "billion", "trillion")  # These stay words after a round number.
_CARDINALS = _SMALL | _DIGITS | POWERS
_DECADES = {word[:-1] + "ies": word for word in _TENS}
_UNITS_OF_MEASURE = {"percent": "{}%", "per cent": "{}%", "dollar": "${}", "dollars": "${}"}

ORDINALS = {ordinal_word(word): word for word in _SMALL | POWERS}
MONTHS = _numbered("january february march april may june july august september october november december", 1)

_NUMBER_WORDS = {*_CARDINALS, *ORDINALS, *_DECADES}
# What comes before one of these is not a number of its own: "two hundred and three fourths", "nineteen hundreds".
_INFLECTED = {word + ending for word in _NUMBER_WORDS - {"second"} for ending in ("s", "es", "'s")}


def with_digits(words: Sequence[Word]) -> list[Word]:
    """The words, with each number that has one clear reading merged into a single word in digits."""
    pauses = (
        i
        for i, (before, word) in enumerate(itertools.pairwise(words), 1)
        if word.start - before.end > _LONGEST_PAUSE or word.speaker != before.speaker
    )
    return [word for start, end in itertools.pairwise([0, *pauses, len(words)]) for word in _rewrite(words[start:end])]


def _rewrite(words: Sequence[Word]) -> Iterator[Word]:
    texts = [word.word.lower() for word in words] + ["", ""]  # The padding also lies before the first word.
    runs = list(_runs(texts))
    in_ranges = _open_ranges(texts, runs)
    done = 0
    for start, end in runs:
        if (start, end) in in_ranges or texts[end] in _INFLECTED:
            continue
        tokens = _tokens(texts[start:end])
        unit = next((unit for unit in (texts[end], " ".join(texts[end : end + 2])) if unit in _UNITS_OF_MEASURE), "")
        if _is_doubtful(tokens, texts[start - 1], texts[end]) or not (written := _written(tokens, unit)):
            continue
        merged = words[start : end + len(unit.split())]
        yield from words[done:start]
        confidence = math.prod(word.confidence for word in merged)
        yield dataclasses.replace(merged[0], word=written, end=merged[-1].end, confidence=confidence)
        done = start + len(merged)
    yield from words[done:]


def _tokens(texts: Sequence[str]) -> list[str]:
    return [token for text in texts for token in text.split("-")]


def _runs(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The spans of number words. "Two hundred and three hundred" is two, since it cannot be one."""
    start = 0
    for inside, group in itertools.groupby(_is_in_number(texts, index) for index in range(len(texts) - 1)):
        end = start + len(list(group))
        if inside and end - start <= _LONGEST_NUMBER:
            cuts = [
                index
                for index in range(start, end)
                if texts[index] == "and" and _cardinal(texts[start:index]) and _cardinal(texts[index + 1 : end])
            ]
            two = len(cuts) == 1 and not _cardinal(texts[start:end])
            yield from [(start, cuts[0]), (cuts[0] + 1, end)] if two else [(start, end)]
        start = end


def _is_in_number(texts: Sequence[str], index: int) -> bool:
    before = texts[index - 1]
    text = texts[index]
    after = texts[index + 1].split("-")[0]
    if text == "a":
        return after in POWERS
    if text == "and":
        return before in POWERS and ORDINALS.get(after, after) in _SMALL
    if text == "point":
        return after in _DIGITS or (after in _SMALL and before in _CARDINALS)
    return all(token in _NUMBER_WORDS for token in text.split("-"))


def _open_ranges(texts: Sequence[str], runs: Sequence[tuple[int, int]]) -> set[tuple[int, int]]:
    """Both ends of ranges such as "two or three hundred", which is not "two or 300", and "nine or ten"."""
    found = set()
    for left, right in itertools.pairwise(runs):
        link = texts[left[1]]
        if right[0] == left[1] + 1 and link in ("or", "to", "and"):
            low = texts[slice(*left)]
            high = texts[slice(*right)]
            shares_scale = POWERS.get(high[-1], 0) > max(POWERS.get(text, 0) for text in low)
            if shares_scale or (link != "and" and len(low) == 1 and low[0] in _DIGITS):
                found |= {left, right}
    return found


def _is_doubtful(tokens: Sequence[str], before: str, after: str) -> bool:
    if tokens[-1] == "second":  # "A twenty second delay"
        return before not in MONTHS and after not in ("of", "century")
    if before == "between" and "and" in tokens:  # "Between two hundred and three thousand"
        return after != "and"
    return [before, *tokens[:2]] == ["at", "one", "point"]


def _written(tokens: list[str], unit: str) -> str | None:
    if tokens[0] == "a" and len(tokens) == 2 and "cent" not in unit:  # "Half a million", "a thousand thanks"
        return None
    if unit:
        amount = _amount(tokens)
        return amount and _UNITS_OF_MEASURE[unit].format(amount)
    if len(tokens) == 1:
        return _amount(tokens) if _SMALL.get(tokens[0], 0) >= 10 else None
    if tokens[-1] in ORDINALS:
        return _ordinal(tokens)
    if tokens[-1] in _DECADES:
        year = _year([*tokens[:-1], _DECADES[tokens[-1]]])
        return year and year + "s"
    return _amount(tokens) or _year(tokens) or _digit_string(tokens)


def _cardinal(tokens: Sequence[str], above: float = math.inf) -> int | None:
    """The value of a well-formed number from 1 up to, but not including, `above`."""
    value = None
    if scale := next((scale for scale in POWERS if scale in tokens), None):
        at = tokens.index(scale)
        size = POWERS[scale]
        head = tokens[:at]
        tail = tokens[at + 1 :]
        count = 1 if list(head) == ["a"] else _cardinal(head, min(size, 1000))
        rest = _cardinal(tail[1:] if tail[0] == "and" else tail, size) if tail else 0
        if count and rest is not None:
            value = count * size + rest
    elif len(tokens) == 1:
        value = _SMALL.get(tokens[0])
    elif len(tokens) == 2 and tokens[0] in _TENS and tokens[1] in _UNITS:
        value = _TENS[tokens[0]] + _UNITS[tokens[1]]
    return value if value and value < above else None


def _grouped(value: int) -> str:
    """Four digits get no comma, as they may be a year."""
    return f"{value:,}" if value >= 10_000 else str(value)


def _amount(tokens: list[str]) -> str | None:
    if tokens[-1] in _MILLIONS and not any(token in _MILLIONS for token in tokens[:-1]):
        count = _amount(tokens[:-1]) if len(tokens) > 1 else None
        return count and f"{count} {tokens[-1]}"
    point = tokens.index("point") if "point" in tokens else len(tokens)
    whole = tokens[:point]
    decimals = tokens[point + 1 :]
    value = _DIGITS[whole[0]] if len(whole) == 1 and whole[0] in _DIGITS else _cardinal(whole)
    if value is None or not all(token in _DIGITS for token in decimals):
        return None
    return _grouped(value) + ("." + _spelled(decimals) if decimals else "")


def _ordinal(tokens: list[str]) -> str | None:
    value = _cardinal([*tokens[:-1], ORDINALS[tokens[-1]]])
    if value is None or (ORDINALS[tokens[-1]] in POWERS and tokens[-2] == "one"):  # "One hundredth" is a fraction.
        return None
    suffix = tokens[-1][-2:]  # firST, secoND, thiRD, fourTH
    return _grouped(value) + suffix


def _year(tokens: list[str]) -> str | None:
    """From 1300, since earlier ones sound like times of day."""
    century = _SMALL.get(tokens[0], 0)
    year = _UNITS.get(tokens[2]) if len(tokens) == 3 and tokens[1] == "oh" else _cardinal(tokens[1:], 100)
    if not 13 <= century <= 20 or year is None or tokens[1] in _UNITS:
        return None
    rough_count = (century, year) in ((15, 20), (20, 30)) or (century < 18 and year == century + 1)
    return None if rough_count else f"{century}{year:02}"


def _digit_string(tokens: list[str]) -> str | None:
    if len(tokens) < 3 or tokens[0] == "oh" or not all(token in _DIGITS for token in tokens):
        return None
    digits = _spelled(tokens)
    counting = digits in "0123456789" or digits in "9876543210"
    time_or_stammer = len(tokens) == 3 and (tokens[1] == "oh" or len(set(tokens)) == 1)
    return None if counting or time_or_stammer else digits


def _spelled(tokens: Sequence[str]) -> str:
    return "".join(str(_DIGITS[token]) for token in tokens)
