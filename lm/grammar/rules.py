"""The rules that JSGF and context-free grammars are both read into."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from lm.errors import InputError
from lm.text import words

Spoken = Callable[[str], list[list[str]]]  # A written token's alternative word sequences.
Tag = tuple[str, str | None]  # A concept's name and its value; None stands for the words matched.
Value = str | int
Lists = Mapping[str, Iterable[Value] | Mapping[str, Value]]  # By a rule's name: phrases, each perhaps with its value.

ANY_WORD = "<text>"  # in a slot of free text
MOST_IN_RANGE = 10_001
RULE = ""  # the name of the concept that holds a sentence's public rule
RANGE = re.compile(r"(-?\d{1,9})\.\.(-?\d{1,9})(?:,(\d{1,9}))?")  # from, to and step


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    value: Value | None = None  # what it gives to a concept, if not its text


@dataclass(frozen=True, slots=True)
class Reference:
    rule: str


@dataclass(frozen=True, slots=True)
class Series:
    parts: tuple["Part", ...]


@dataclass(frozen=True, slots=True)
class Choice:
    options: tuple[tuple[float, "Part"], ...]  # Probabilities that sum to 1.


@dataclass(frozen=True, slots=True)
class Repeat:
    """Once or more. `again` is the probability of one more."""

    part: "Part"
    again: float = 0.5


@dataclass(frozen=True, slots=True)
class Tagged:
    part: "Part"
    tags: tuple[Tag, ...]


Part = Token | Reference | Series | Choice | Repeat | Tagged
NULL, VOID = Series(()), Choice(())
FREE_TEXT = Repeat(Token(ANY_WORD), again=0.1)


@dataclass(frozen=True, slots=True)
class Rule:
    """`name` is for messages, and `tags` are the concepts that each use of the rule gives."""

    name: str
    body: Part
    tags: tuple[Tag, ...] = ()


@dataclass(frozen=True)
class Rules:
    """Rules by the key that a Reference holds, and what a whole sentence is."""

    by_key: dict[str, Rule]
    sentence: Part

    def with_lists(self, lists: Lists, origin: str) -> "Rules":
        """Each list takes the place of the body of the rule that it names."""
        by_key = dict(self.by_key)
        for name, entries in lists.items():
            keys = [key for key, rule in by_key.items() if rule.name.strip("<>") == name.strip("<>")]
            if not keys:
                raise InputError(f"{origin}: no sentence uses a rule {name}; check the list's name")
            if isinstance(entries, str):
                raise InputError(f"{origin}: the list {name} is one string; give a list of them")
            values = entries if isinstance(entries, Mapping) else {str(entry): entry for entry in entries}
            body = choice([(1, Token(text, value)) for text, value in values.items() if words(text)])
            by_key |= {key: replace(by_key[key], body=body) for key in keys}
        return Rules(by_key, self.sentence)


def sentence_of(rules: Mapping[str, str]) -> Part:
    """Any one of some rules, which are given as names by key."""
    return choice([(1, Tagged(Reference(key), ((RULE, name),))) for key, name in rules.items()])


def token(text: str, origin: str) -> Part:
    """A token as it was written, which may be a range of whole numbers such as `1..100` or `0..100,5`."""
    if not (bounds := RANGE.fullmatch(text)):
        return Token(text)
    numbers = range(int(bounds[1]), int(bounds[2]) + 1, int(bounds[3] or 1) or 1)
    if not 0 < len(numbers) <= MOST_IN_RANGE:
        raise InputError(f"{origin}: {text} has {len(numbers)} numbers; give from 1 to {MOST_IN_RANGE:,}, rising")
    return choice([(1, Token(str(number), number)) for number in numbers])


def series(*parts: Part) -> Part:
    kept = tuple(part for part in parts if part != NULL)
    return NULL if not kept else kept[0] if len(kept) == 1 else Series(kept)


def choice(options: list[tuple[float, Part]]) -> Part:
    """Alternatives with weights on any scale. One of weight 0 cannot be spoken."""
    options = [(weight, part) for weight, part in options if weight > 0]
    if len(options) < 2:
        return options[0][1] if options else VOID
    largest = max(weight for weight, _ in options)
    total = sum(weight / largest for weight, _ in options)
    return Choice(tuple((weight / largest / total, part) for weight, part in options))


def optional(part: Part, probability: float = 0.5) -> Part:
    return choice([(probability, part), (1 - probability, NULL)])


def without_left_recursion(key: str, body: Part) -> Part:
    """Rewrite `a = a x | y` as `a = y x*`."""
    again, sequel, first = _split(key, body)
    if not again:
        return body
    again = min(again, 1 - 1e-9)
    return series(first, optional(Repeat(sequel, again), again))


def _split(key: str, part: Part) -> tuple[float, Part, Part]:
    """The probability that `part` begins with the rule `key`, what then follows, and what `part` is otherwise."""
    match part:
        case Reference(rule) if rule == key:
            return 1.0, NULL, VOID
        case Series(parts) if parts:
            share, sequel, other = _split(key, parts[0])
            if share:
                return share, series(sequel, *parts[1:]), VOID if other == VOID else series(other, *parts[1:])
        case Choice(options):
            splits = [(weight, *_split(key, option)) for weight, option in options]
            sequels = [(weight * share, sequel) for weight, share, sequel, _ in splits]
            if total := sum(weight for weight, _ in sequels):
                others = [(w * max(1 - share, 1e-9), other) for w, share, _, other in splits if other != VOID]
                return total, choice(sequels), choice(others)
    return 0.0, VOID, part
