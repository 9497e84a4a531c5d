"""A grammar from any form in which the API takes one, in a model's own words."""

import os
from collections.abc import Container, Iterable, Sequence
from typing import Any, Protocol

from asr.grammars import example_path
from asr.model import Model
from asr.text.tokens import tokenize
from lm.errors import InputError
from lm.files import PathLike
from lm.grammar import Grammar
from lm.grammar.grammar import is_grammar_text
from lm.grammar.rules import Lists, Spoken


class ContextFreeGrammar(Protocol):
    """nltk's."""

    def productions(self) -> Any: ...


GrammarLike = Grammar | PathLike | Sequence[str] | ContextFreeGrammar

_MOST_READINGS = 16  # of one written token


def as_grammar(grammar: GrammarLike, model: Model, rule: str | None = None, lists: Lists | None = None) -> Grammar:
    """See `Recognizer.use_grammar`."""
    return compiled_grammar(grammar, spoken_forms(model.vocabulary.index, english=model.is_english), rule, lists)


def compiled_grammar(grammar: GrammarLike, spoken: Spoken, rule: str | None, lists: Lists | None) -> Grammar:
    if isinstance(grammar, str) and is_grammar_text(grammar):
        return Grammar.from_text(grammar, rule=rule, lists=lists, spoken=spoken)
    if isinstance(grammar, str | os.PathLike):
        return Grammar.load(example_path(grammar), rule=rule, lists=lists, spoken=spoken)
    if not isinstance(grammar, Grammar | Iterable):
        return Grammar.from_cfg(grammar, rule=rule, lists=lists, spoken=spoken)
    if rule:
        raise InputError(f"phrases and compiled grammars have no rule {rule}; name no rule, or give the grammar's file")
    compiled = grammar if isinstance(grammar, Grammar) else Grammar.from_phrases(grammar, spoken=spoken)
    return compiled.with_lists(lists, spoken=spoken) if lists else compiled


def spoken_forms(known: Container[str], *, english: bool) -> Spoken:
    """In English, digits and abbreviations offer several."""

    def spoken(written: str) -> list[list[str]]:
        if written in known:
            return [[written]]
        ways: list[list[str]] = [[]]
        for token in tokenize(written, english=english, known=known):
            ways = [[*way, *form] for way in ways for form in token.forms][:_MOST_READINGS]
        return ways

    return spoken
