"""Lists of phrases, one a line."""

import itertools
import math
from collections.abc import Iterable

from lm.errors import InputError
from lm.grammar.deterministic import WordAutomaton, prefix_tree
from lm.grammar.rules import RANGE, Spoken

MAX_READINGS = 10_000  # Of one phrase.
MAX_WORDS = 1_000_000  # In all readings of all phrases.


def compile_phrases(phrases: Iterable[tuple[int, str]], origin: str, spoken: Spoken) -> WordAutomaton:
    """A prefix tree in which all phrases are equally likely, and a phrase's readings share its probability.

    Each comes with the number of its line.
    """
    sentences: dict[tuple[str, ...], float] = {}
    size = 0
    for number, phrase in phrases:
        if "|" in phrase:  # As punctuation it would be silent, and join the alternatives into one phrase.
            raise InputError(f"{origin}:{number}: an entry cannot hold `|`; give each a line, or write JSGF or a CFG")
        if span := RANGE.search(phrase):
            raise InputError(f"{origin}:{number}: a phrase cannot hold the range {span[0]}; write JSGF or a CFG")
        tokens = [spoken(token) for token in phrase.split()]
        count = math.prod(map(len, tokens))
        if count > MAX_READINGS:
            raise InputError(f"{origin}:{number}: over {MAX_READINGS:,} ways to say this; write its numbers as words")
        for readings in itertools.product(*tokens):
            if sentence := tuple(itertools.chain.from_iterable(readings)):
                sentences[sentence] = max(sentences.get(sentence, 0.0), 1 / count)
            size += len(sentence)
            if size > MAX_WORDS:
                raise InputError(f"{origin}:{number}: over {MAX_WORDS:,} words; write rules or train a language model")
    if not sentences:
        raise InputError(f"{origin}: no phrases; write one a line")
    return prefix_tree(sentences)
