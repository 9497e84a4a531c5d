"""What makes one use of the search differ from another: P(words), and what is made of a finished search."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from asr.acoustic.vocabulary import Vocabulary
from asr.results import Transcript
from asr.search.beam import BeamSearch, Hypothesis
from lm.automaton import Automaton
from lm.model import NgramModel


class Prior(NamedTuple):
    """P(words): an n-gram or a grammar, with its words' pronunciations."""

    automaton: Automaton
    words: Sequence[str]  # as the automaton numbers them
    vocabulary: Vocabulary

    @classmethod
    def of(cls, lm: NgramModel, vocabulary: Vocabulary) -> "Prior":
        return cls(lm.automaton, lm.words, vocabulary)


class Finished(NamedTuple):
    """A search that has reached the end of a piece of speech, which lies from `start` to `end` seconds."""

    search: BeamSearch
    best: Hypothesis
    start: float
    end: float


class Job(NamedTuple):
    prior: Prior
    result: Callable[[Finished], Transcript]
    hidden: frozenset[str] = frozenset()  # words that partial results leave out
    reports_no_words: bool = False  # Is speech that gives no words a result in itself, as with a grammar?
