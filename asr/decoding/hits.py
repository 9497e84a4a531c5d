"""Keywords by text, for spotting and as wake words.

Each keyword joins the model's language as one more word, far likelier than it has any right to be. All the other words
are its filler, and they explain what merely sounds like it much better than a loop of phones can. A hit's score is
the log odds that the lattice gives to the keyword against them.
"""

import dataclasses
import logging
import math
from collections.abc import Sequence

import numpy as np

from asr.acoustic.vocabulary import Vocabulary
from asr.decoding.keywords import Keywords, pronounce, span_within, warnings
from asr.lattice.mbr import Choice, confusion_network
from asr.model import Model
from asr.results import Hit
from asr.search.beam import BeamSearch
from asr.search.lattices import lattice_of
from lexicon import Lexicon
from lm.errors import InputError
from lm.model import NgramModel

log = logging.getLogger(__name__)

DEFAULT_THRESHOLD = 3.0
LATTICE_BEAM = 8.0
PROBABILITY = 0.03  # of a keyword of _ENOUGH_PHONES
_ENOUGH_PHONES = 6
_SHORTNESS_COST = 1.2  # Each phone fewer lowers the log probability by this much.
_SUREST = 10.0


class HitFinder:
    """It reads hits off the confusion networks of a search with the language of `expecting`."""

    def __init__(self, keywords: Keywords, model: Model, threshold: float = DEFAULT_THRESHOLD) -> None:
        if math.isnan(threshold):
            raise InputError(f"the threshold is not a number; give one such as {DEFAULT_THRESHOLD:g}")
        self.threshold = threshold
        pronounced = pronounce(keywords, model)
        self.warnings = list(warnings(pronounced, model))
        for warning in self.warnings:
            log.warning("%s", warning)
        self._tokens = {f"<keyword-{number}>": keyword for number, keyword in enumerate(pronounced)}
        # A keyword may also be recognised as its ordinary words, with a pause between them perhaps, or inside another.
        self._by_first_word: dict[str | None, list[tuple[str, Sequence[str], tuple[float, float]]]] = {}
        for token, keyword in self._tokens.items():
            self._by_first_word[token] = [
                (inner.text, (token,), span) for inner in pronounced if (span := span_within(inner, keyword))
            ]
            for words in keyword.forms:
                self._by_first_word.setdefault(words[0], []).append((keyword.text, words, (0.0, 1.0)))

    def expecting(self, model: Model) -> Model:
        """The model with the keywords in its language."""
        return _expecting(model, Lexicon({token: keyword.ways for token, keyword in self._tokens.items()}))

    def spelling(self, word: str) -> str:
        """That of a word of that language."""
        return " ".join(self._tokens[word].forms[0]) if word in self._tokens else word

    def count_in(self, words: Sequence[str]) -> int:
        """How many keywords some words of that language hold."""
        return sum(
            tuple(words[place : place + len(form)]) == form
            for place, word in enumerate(words)
            for _, form, _ in self._by_first_word.get(word, ())
        )

    def hits(self, slots: list[list[Choice]]) -> list[Hit]:
        """Those in a confusion network, in order of time."""
        found = [
            (keyword, start, end, place[2])
            for number, slot in enumerate(slots)
            for choice in slot
            for keyword, words, span in self._by_first_word.get(choice.word, ())
            if (place := _follow(slots, number, choice, words))
            for start, end in [np.interp(span, (0, 1), place[:2]).tolist()]
        ]
        hits = (hit for hit in _merged(found) if hit.score >= self.threshold)
        return sorted(hits, key=lambda hit: (hit.start, hit.keyword))

    def hits_of(self, search: BeamSearch, vocabulary: Vocabulary, start: float, end: float) -> list[Hit]:
        """Those of a finished search over the speech from `start` to `end` seconds."""
        lattice = lattice_of(search, vocabulary).between(start, end).with_own_words()
        return self.hits(confusion_network(lattice, search.settings.lattice_beam))


def _follow(
    slots: list[list[Choice]], number: int, first: Choice, words: Sequence[str]
) -> tuple[float, float, float] | None:
    """The start, end and probability of a run of words, which may pass over slots that are probably empty."""
    probability = first.probability
    end = first.end
    remaining = list(words[1:])
    for slot in slots[number + 1 : number + 3 * len(words)]:
        if not remaining:
            break
        if choice := next((choice for choice in slot if choice.word == remaining[0]), None):
            probability = min(probability, choice.probability)
            end = choice.end
            remaining = remaining[1:]
        else:
            probability = min(probability, sum(choice.probability for choice in slot if choice.word is None))
    return (first.start, end, probability) if probability and not remaining else None


def _merged(found: list[tuple[str, float, float, float]]) -> list[Hit]:
    """One hit for each keyword's overlapping places, at the times of the likeliest."""
    totals: dict[str, list[list[float]]] = {}
    for keyword, start, end, probability in sorted(found, key=lambda place: -place[3]):
        own = totals.setdefault(keyword, [])
        if same := next((each for each in own if min(end, each[1]) - max(start, each[0]) > 0.3 * (end - start)), None):
            same[2] += probability
        else:
            own.append([start, end, probability])
    least = math.exp(-_SUREST)
    return [
        Hit(
            keyword,
            round(start, 3),
            round(end, 3),
            round(math.log(max(min(total, 1), least) / max(1 - total, least)), 2),
        )
        for keyword, own in totals.items()
        for start, end, total in own
    ]


def _expecting(model: Model, keywords: Lexicon) -> Model:
    """The probabilities no longer sum to one, so that a keyword's score does not depend on how many there are."""
    language = model.lm.with_words(keywords, 1e-9)
    unigrams, *higher = language.levels
    shortness = np.maximum(0, [_ENOUGH_PHONES - len(ways[0].phones) for ways in keywords.values()])
    log_prob = np.append(unigrams.log_prob[: -len(keywords)], math.log(PROBABILITY) - _SHORTNESS_COST * shortness)
    language = NgramModel(language.words, (unigrams._replace(log_prob=log_prob.astype(np.float32)), *higher))
    return dataclasses.replace(model, vocabulary=model.vocabulary.extended(keywords), language=language)
