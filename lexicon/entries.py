"""The lexicon itself: an immutable mapping from words to pronunciations."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from lexicon.phones import match_phones
from lm.errors import InputError
from lm.text import fold


@dataclass(frozen=True, slots=True)
class Pronunciation:
    """One way to say a word: its `phones`, and its `probability`, above 0 and up to 1.

    `origin`, such as "words.dict:12", is for messages. `written` has the phones as a dictionary wrote them, with stress
    or in the IPA, where that differs. Neither counts in comparisons.
    """

    phones: tuple[str, ...]
    probability: float = 1.0
    origin: str = field(default="", compare=False, repr=False)
    written: tuple[str, ...] = field(default=(), compare=False, repr=False)


class Lexicon(Mapping[str, tuple[Pronunciation, ...]]):
    """An immutable mapping from each word to a tuple of its pronunciations, made from any such `mapping`.

    Words are folded (see `lm.text.fold`) when they are stored and when they are looked up, so letter case does not
    count. Where a word has the same phones twice, the likelier entry stays.
    """

    def __init__(self, mapping: Mapping[str, Iterable[Pronunciation]]) -> None:
        entries: dict[str, tuple[Pronunciation, ...]] = {}
        for spelling, pronunciations in mapping.items():
            word = fold(spelling)
            if variants := entries.get(word, ()) + tuple(pronunciations):
                entries[word] = _distinct(variants) if len(variants) > 1 else variants
        self._entries = entries

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        return self._entries.get(word) or self._entries[fold(word)]

    def __contains__(self, word: object) -> bool:
        return word in self._entries or (isinstance(word, str) and fold(word) in self._entries)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<Lexicon of {len(self)} words and {len(self.phones)} phones>"

    @functools.cached_property
    def phones(self) -> tuple[str, ...]:
        """Every phone that is used, sorted."""
        used: set[str] = set()
        for variants in self._entries.values():
            for variant in variants:
                used.update(variant.phones)
        return tuple(sorted(used))

    def unknown_words(self, words: Iterable[str]) -> Counter[str]:
        """How often each word that has no entry occurs in `words`."""
        return Counter(fold(word) for word in words if word not in self)

    def merged(self, other: "Lexicon") -> "Lexicon":
        """A new lexicon with the words and pronunciations of this one and of `other`."""
        return Lexicon(self._entries | {word: self._entries.get(word, ()) + other[word] for word in other})

    def restricted_to_phones(self, phone_set: Iterable[str]) -> "Lexicon":
        """This lexicon written in a model's `phone_set`, which may differ in letter case and lack the stress digits.

        The IPA becomes the nearest ARPAbet, if that is what the model has. Any other phone raises InputError.
        """
        allowed = set(phone_set)
        if allowed.issuperset(self.phones):
            return self
        matches = match_phones(self.phones, allowed)

        def respelled(word: str, variant: Pronunciation) -> Pronunciation:
            try:
                return replace(
                    variant,
                    phones=tuple([matches[phone] for phone in variant.phones]),
                    written=variant.written or variant.phones,
                )
            except KeyError as error:
                raise InputError(
                    f"{variant.origin or 'lexicon'}: {word!r} has the phone {error.args[0]!r}, which the model lacks;"
                    f" use only {' '.join(sorted(allowed))}"
                ) from None

        return Lexicon({word: [respelled(word, v) for v in variants] for word, variants in self._entries.items()})


def _distinct(variants: tuple[Pronunciation, ...]) -> tuple[Pronunciation, ...]:
    likeliest: dict[tuple[str, ...], Pronunciation] = {}
    for variant in variants:
        if variant.probability > likeliest.setdefault(variant.phones, variant).probability:
            likeliest[variant.phones] = variant
    return tuple(likeliest.values())
