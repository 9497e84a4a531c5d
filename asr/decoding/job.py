"""What makes one use of the search differ from another: P(words), and what is made of a finished search."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.vocabulary import Vocabulary
from asr.decoding.hits import HitFinder
from asr.results import Transcript
from asr.search.beam import BeamSearch, Hypothesis
from lm.automaton import Automaton
from lm.grammar import Grammar
from lm.model import NgramModel


class Prior(NamedTuple):
    """P(words): an n-gram or a grammar, with its words' pronunciations."""

    automaton: Automaton
    words: Sequence[str]  # as the automaton numbers them
    vocabulary: Vocabulary
    has_garbage: bool = True  # Is its <unk> sought, where the scorer has a garbage model?

    @classmethod
    def of(cls, lm: NgramModel, vocabulary: Vocabulary) -> "Prior":
        return cls(lm.automaton, lm.words, vocabulary)


class Finished(NamedTuple):
    """A search that has reached the end of a piece of speech, which lies from `start` to `end` seconds."""

    search: BeamSearch
    best: Hypothesis
    start: float
    end: float
    scores: Sequence[np.ndarray] = ()  # for a grammar or CTC: the blocks of (steps, outputs) that were searched,
    power: np.ndarray = np.zeros(0)  # and each frame's `voice_power`


class Job(NamedTuple):
    prior: Prior
    result: Callable[[Finished], Transcript]
    finder: HitFinder | None = None  # of keywords, which a stream gives as soon as it can
    grammar: Grammar | None = None
    keeps_scores: bool = False  # Does its result need them?
