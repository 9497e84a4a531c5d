"""The ways to say a number in English. Each function that returns a list puts the likeliest reading first."""

import functools
import re

MAX_DIGITS = 15  # Longer numbers are read digit by digit.
ROMAN = r"(?=[CLXVI])(C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3}))\b"
# Each symbol's unit and its hundredth, in the singular and the plural.
CURRENCIES = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "€": ("euro", "euros", "cent", "cents"),
    "¥": ("yen", "yen", "sen", "sen"),
}

_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}
_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
BELOW_TWENTY = (*_DIGITS, *_TEENS.split())
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
POWERS = {"trillion": 10**12, "billion": 10**9, "million": 10**6, "thousand": 1000, "hundred": 100}
_IRREGULAR = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"}
_IRREGULAR |= {"nine": "ninth", "twelve": "twelfth"}
_PARTS = {2: [("half", "halves")], 4: [("quarter", "quarters"), ("fourth", "fourths")]}


def roman_value(numeral: str) -> int:
    values = [_ROMAN_VALUES[letter] for letter in numeral]
    return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=False))


@functools.lru_cache(maxsize=10_000)
def number_words(value: int, kind: str = "cardinal", *, with_and: bool = False) -> str:
    """`kind` is cardinal, ordinal or year. By default 215 is "two hundred fifteen", with no "and"."""
    century, year = divmod(value, 100)
    if kind == "year" and 0 < century < 100 and (century % 10 or year >= 10):
        words = [*_cardinal(century), *(["oh"] if 0 < year < 10 else []), *(_cardinal(year) if year else ["hundred"])]
    else:
        words = _cardinal(value)
    if kind == "ordinal":
        words[-1] = ordinal_word(words[-1])
    return " ".join(word for word in words if with_and or word != "and")


def ordinal_word(cardinal: str) -> str:
    return _IRREGULAR.get(cardinal, re.sub("y$", "ie", cardinal) + "th")


def _cardinal(value: int) -> list[str]:
    if value < len(BELOW_TWENTY):
        return [BELOW_TWENTY[value]]
    if value < 100:
        return [TENS[value // 10 - 2], *(_cardinal(value % 10) if value % 10 else [])]
    scale = next(name for name, size in POWERS.items() if size <= value)
    count, rest = divmod(value, POWERS[scale])
    return [*_cardinal(count), scale, *(["and"] if 0 < rest < 100 else []), *(_cardinal(rest) if rest else [])]


def digit_by_digit(digits: str) -> list[str]:
    spoken = " ".join(_DIGITS[int(digit)] for digit in digits)
    return _distinct([spoken.replace("zero", "oh"), spoken])


def quantity(number: str) -> list[str]:
    """An amount of something, such as 123, 1,200 or 3.14."""
    digits, _, decimals = number.replace(",", "").partition(".")
    if decimals:
        wholes = quantity(digits)[:2] if digits.strip("0") else ["zero", "", "oh", "nought"]
        spoken = [f"{whole} point {rest}".strip() for whole in wholes for rest in digit_by_digit(decimals)]
        if len(decimals) == 2 and int(decimals) >= 10:
            spoken.insert(1, f"{wholes[0]} point {number_words(int(decimals))}")
        return spoken
    if len(digits) > MAX_DIGITS:
        return digit_by_digit(digits)
    value = int(digits)
    spoken = [number_words(value), number_words(value, with_and=True)]
    if 1000 < value < 10_000 and value % 100 == 0 and value % 1000:
        spoken.append(f"{number_words(value // 100)} hundred")
    if value >= 100 and spoken[0].startswith("one "):
        spoken += ["a" + reading.removeprefix("one") for reading in (spoken[1], spoken[0])]
    return _distinct(spoken)


def bare_number(number: str) -> list[str]:
    """A number with no unit, which may also be a year, a room or a code."""
    if not number.isdecimal():
        return quantity(number)
    if len(number) > MAX_DIGITS:
        return digit_by_digit(number)
    value = int(number)
    amounts = quantity(number)
    if len(number) > 1 and int(number[0]) == 0:
        return _distinct([*digit_by_digit(number), amounts[0]])
    if len(number) in (3, 4) and value % 100:
        in_pairs = f"{number_words(value // 100)} {_last_pair(value % 100)}"
        if 1100 <= value < 2000 or 2010 <= value < 2100:
            amounts = [in_pairs, *amounts[:2], f"{number_words(value // 100)} hundred and {number_words(value % 100)}"]
        else:
            amounts.insert(2, in_pairs)
    elif 1100 <= value < 2000:
        amounts.insert(0, number_words(value, "year"))
    return _distinct([*amounts, *digit_by_digit(number)])


def ordinal(digits: str) -> list[str]:
    digits = digits.replace(",", "")
    if len(digits) > MAX_DIGITS:
        return digit_by_digit(digits)
    spoken = [number_words(int(digits), "ordinal", with_and=with_and) for with_and in (False, True)]
    return _distinct([*spoken, spoken[1].removeprefix("one ")])


def plural(digits: str) -> list[str]:
    """1980s, 90s or 747s."""
    readings = bare_number(digits)[: 1 if int(digits) % 10 == 0 else 3]
    return [re.sub("y$", "ie", re.sub("x$", "xe", reading)) + "s" for reading in readings]


def money(symbol: str, number: str) -> list[str]:
    one, many, one_small, many_small = CURRENCIES[symbol]
    digits, _, decimals = number.partition(".")
    if len(decimals) not in (0, 2):
        return [f"{amount} {many}" for amount in quantity(number)]
    amounts = quantity(digits or "0")
    cents = int(decimals or "0")
    wholes = [f"one {one}", f"a {one}"] if amounts == ["one"] else [f"{amount} {many}" for amount in amounts]
    if not cents:  # The singular is that of "a five dollar bill".
        return _distinct([*wholes, f"{amounts[0]} {one}", *bare_number(digits or "0")[:3]])
    small = f"{number_words(cents)} {one_small if cents == 1 else many_small}"
    if amounts == ["zero"]:
        return [small, f"{wholes[0]} and {small}", number_words(cents)]
    spoken = [f"{wholes[0]} and {small}", f"{amounts[0]} {_last_pair(cents)}", f"{wholes[0]} {number_words(cents)}"]
    spoken += [f"{wholes[0]} {small}", *(f"{whole} and {small}" for whole in wholes[1:3])]
    return [*spoken, f"{wholes[-1]} {number_words(cents)}", f"{quantity(number)[0]} {many}"]


def clock_time(hours: int, minutes: int) -> list[str]:
    hour = number_words(hours)
    on_dial = number_words(hours % 12 or 12)
    next_hour = number_words(hours % 12 + 1)
    if minutes == 0:
        return _distinct([f"{on_dial} o'clock", on_dial, f"{hour} hundred", hour])
    spoken = [f"{hour} {_last_pair(minutes)}", f"{on_dial} {_last_pair(minutes)}", f"{hour} {number_words(minutes)}"]
    nearest = min(minutes, 60 - minutes)
    relation = f"past {on_dial}" if minutes <= 30 else f"to {next_hour}"
    amounts = {15: ["quarter", "a quarter"], 30: ["half"]}.get(nearest, [number_words(nearest)])
    return _distinct([*spoken, *(f"{amount} {relation}" for amount in amounts)])


def fraction(above: int, below: int) -> list[str]:
    """1/2, but also 24/7, 9/11 and a mark of 8/10."""
    top = number_words(above)
    bottom = number_words(below)
    spoken = []
    if 0 < above < below:
        part = number_words(below, "ordinal").removeprefix("one ")
        for one, many in _PARTS.get(below, [(part, part + "s")]):
            article = "an" if one.startswith("e") else "a"
            spoken += [f"one {one}", f"{article} {one}"] if above == 1 else [f"{top} {many}"]
    if (above, below) == (1, 2):
        spoken.append("half")
    return [*spoken, *(f"{top}{link}{bottom}" for link in (" ", " over ", " out of ", " slash "))]


def _last_pair(value: int) -> str:
    return f"oh {number_words(value)}" if value < 10 else number_words(value)


def _distinct(readings: list[str]) -> list[str]:
    return list(dict.fromkeys(readings))
