"""How keywords are said, and which of them are likely to give trouble."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from asr.acoustic.g2p import guess, report_guesses
from asr.model import Model
from asr.text.tokens import tokenize
from lexicon import Lexicon, Pronunciation
from lm.errors import InputError

Keywords = str | Iterable[str] | Mapping[str, str]  # A mapping gives phones, as in "N AY S", or "" for a guess.

MOST_KEYWORDS = 1000
MOST_WORDS = 12
FEW_PHONES = 5
_MOST_WAYS = 12
_GUESSES = 4
_COMMON_WORDS = 3000


class Keyword(NamedTuple):
    text: str  # as the user wrote it
    forms: list[tuple[str, ...]]  # as words
    ways: list[Pronunciation]

    @property
    def phones(self) -> tuple[str, ...]:
        return self.ways[0].phones


def pronounce(keywords: Keywords, model: Model) -> list[Keyword]:
    if not isinstance(keywords, Mapping):
        keywords = dict.fromkeys([keywords] if isinstance(keywords, str) else keywords, "")
    given = {text: tuple((phones or "").split()) for text, phones in keywords.items()}
    if not 0 < len(given) <= MOST_KEYWORDS:
        raise InputError(f"there are {len(given)} keywords; give from 1 to {MOST_KEYWORDS}")
    forms = {text: _forms(text, model) for text in given}
    words = sorted({word for text, own in forms.items() for form in own for word in form if not given[text]})
    lexicon = dict(model.vocabulary.restricted_to(words).to_lexicon())
    if missing := [word for word in words if word not in lexicon]:
        lexicon |= guess(missing, model.letter_to_sound, model.phones, _GUESSES)
        report_guesses(missing, lexicon, "the keywords")
    pronounced = []
    for text, own in forms.items():
        if given[text]:
            spelt = Pronunciation(given[text], origin="keywords")
            ways = list(Lexicon({text: [spelt]}).restricted_to_phones(model.phones)[text])
        elif not (ways := [way for form in own for way in _ways(form, lexicon)][:_MOST_WAYS]):
            raise InputError(f"cannot guess how the keyword {text!r} is said; spell it out in letters")
        pronounced.append(Keyword(text, own, ways))
    is_new = [bool(given[each.text]) or not set(missing).isdisjoint(each.forms[0]) for each in pronounced]
    _add_homophones(list(itertools.compress(pronounced, is_new)), model)
    return pronounced


def span_within(inner: Keyword, outer: Keyword) -> tuple[float, float] | None:
    """Roughly where one keyword lies in another, as shares of its length, if saying the other says it too."""
    part = f" {' '.join(inner.forms[0])} "
    whole = f" {' '.join(outer.forms[0])} "
    if inner.phones == outer.phones:
        return 0.0, 1.0
    at = whole.find(part)
    return None if at < 0 else (at / (len(whole) - 1), (at + len(part) - 1) / (len(whole) - 1))


def _add_homophones(keywords: Sequence[Keyword], model: Model) -> None:
    """The model may know a new keyword's sound under another spelling, and prefer that."""
    number = {name: index for index, name in enumerate(model.vocabulary.phone_names)}
    sounds = {bytes(map(number.__getitem__, way.phones)): keyword for keyword in keywords for way in keyword.ways}
    for word, phones in model.vocabulary.entries() if sounds else ():
        if phones in sounds and (word,) not in sounds[phones].forms:
            sounds[phones].forms.append((word,))


def warnings(keywords: Sequence[Keyword], model: Model) -> Iterator[str]:
    likeliest = np.argsort(-model.lm.automaton.log_prob[: len(model.lm.words)], kind="stable")[:_COMMON_WORDS]
    common = model.vocabulary.restricted_to(model.lm.words[word] for word in likeliest.tolist()).to_lexicon()
    sounds = [(word, ways[0].phones) for word, ways in common.items()]
    for number, keyword in enumerate(keywords):
        phones = keyword.phones
        spelt = "".join(keyword.forms[0])
        if len(phones) < FEW_PHONES:
            yield f"{keyword.text!r} is too short to find reliably ({len(phones)} phones); use {FEW_PHONES} or more"
        for other in keywords[:number]:
            if Levenshtein.distance(phones, other.phones) <= min(2, max(len(phones), len(other.phones)) - 1):
                yield f"{keyword.text!r} sounds like the keyword {other.text!r}; change one of them"
        # Its own inflections are no surprise.
        near = [word for word, own in sounds if Levenshtein.distance(phones, own, score_cutoff=1) <= 1]
        if near := [word for word in near if not word.startswith(spelt) and not spelt.startswith(word)]:
            yield f"{keyword.text!r} sounds like the common {', '.join(map(repr, near[:4]))}; expect false alarms"


def _forms(text: str, model: Model) -> list[tuple[str, ...]]:
    tokens = tokenize(text, english=model.is_english, known=model.vocabulary.index)
    if not 0 < len(tokens) <= MOST_WORDS:
        raise InputError(f"the keyword {text[:60]!r} has {len(tokens)} words; give from 1 to {MOST_WORDS}")
    choices = itertools.islice(itertools.product(*(token.forms for token in tokens)), _GUESSES)
    return [tuple(itertools.chain.from_iterable(choice)) for choice in choices]


def _ways(form: Sequence[str], lexicon: Mapping[str, Sequence[Pronunciation]]) -> list[Pronunciation]:
    """The likeliest ways to say some words without a pause."""
    ways = [Pronunciation(())]
    for word in form:
        longer = (
            Pronunciation(way.phones + more.phones, way.probability * more.probability)
            for way in ways
            for more in lexicon.get(word, ())
        )
        ways = sorted(longer, key=lambda way: -way.probability)[:_MOST_WAYS]
    return ways
