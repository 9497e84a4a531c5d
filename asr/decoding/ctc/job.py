"""The jobs for CTC scores: dictation in its three ways, and a grammar's commands."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
from rapidfuzz.distance import Levenshtein

from asr.acoustic.ctc.labels import Labels
from asr.acoustic.ctc.model import Ctc
from asr.acoustic.ctc.spellings import Spellings
from asr.decoding.ctc.corrector import Corrector
from asr.decoding.ctc.lattices import LaterLattice
from asr.decoding.ctc.priors import Unknown, free_prior, ngram_prior, sentence_prior
from asr.decoding.ctc.words import Greedy, spelt_words, timed_words
from asr.decoding.job import Finished, Job, Prior
from asr.results import Command, Transcript
from asr.search.beam import BeamSearch, Hypothesis
from asr.search.settings import SearchSettings
from lm.grammar import Grammar
from lm.model import NgramModel

_WIDER = 4  # A grammar has few paths, and may need unlikely letters, so its beam is this many times dictation's.
_GREEDY_BEAM = 10.0  # The look-ahead charges for letters, and must not prune the likeliest.
# A command is as likely wrong as right if this share of its letters differ from the greedy ones.
_EVEN_ODDS = 0.25
_STEEPNESS = 25


class Reader(NamedTuple):
    """A prior, its search's settings, and what is made of the best path."""

    prior: Prior
    settings: SearchSettings
    correct: Callable[[str], str] | None = None
    grammar: Grammar | None = None

    @classmethod
    def for_dictation(
        cls, labels: Labels, lm: NgramModel | None, settings: SearchSettings, unknown: Unknown
    ) -> "Reader":
        if lm is not None and settings.decoding == "search":
            return cls(ngram_prior(lm, labels, settings.word_penalty, unknown), settings)
        correct = Corrector(lm) if lm is not None and settings.decoding == "corrected" else None
        own = dataclasses.replace(settings, beam=_GREEDY_BEAM / settings.lm_weight, word_penalty=0.0)
        return cls(free_prior(labels), own, correct)

    @classmethod
    def for_grammar(cls, labels: Labels, grammar: Grammar, settings: SearchSettings, owner: str) -> "Reader":
        """`owner` names the grammar in messages."""
        own = dataclasses.replace(settings, beam=_WIDER * settings.beam, word_penalty=0.0)
        return cls(sentence_prior(grammar, labels, owner), own, grammar=grammar)

    @property
    def job(self) -> Job:
        return Job(self.prior, self._of_piece, keeps_scores=True)

    def transcript(self, search: BeamSearch, best: Hypothesis, greedy: Greedy, times: np.ndarray) -> Transcript:
        """`times` has the start of each step that was searched, and then the end."""
        spellings = cast(Spellings, self.prior.vocabulary)
        words = spelt_words(best.segments, greedy, spellings)
        if self.correct:
            corrected = zip(words, [self.correct(word.text) for word in words], strict=True)
            words = [word._replace(text=text, changed=text != word.text) for word, text in corrected]
        return Transcript(timed_words(words, times), LaterLattice(search, spellings, times), self.settings.lattice_beam)

    def judged(self, transcript: Transcript, best: Hypothesis, greedy: Greedy, times: np.ndarray) -> Transcript:
        """With a grammar: a command if its sentence is spelt much as the greedy path is, and else a rejection."""
        if self.grammar is None:
            return transcript
        if not (heard := greedy.text(cast(Spellings, self.prior.vocabulary))):
            return Transcript(())
        meaning = self.grammar.meaning([word.word for word in transcript.words]) if best.score > -math.inf else None
        differing = Levenshtein.normalized_distance(heard, transcript.text)
        probability = round(1 / (1 + math.exp(_STEEPNESS * (differing - _EVEN_ODDS))), 3) if meaning else 0.0
        if meaning is None or probability < 0.5:
            start, end = times[[0, -1]].round(3).tolist()
            return Transcript.of_commands([Command((), None, None, probability, heard, start, end)])
        words = transcript.words
        command = Command(words, *meaning, probability, heard, words[0].start, words[-1].end, 0.0, transcript.pieces[0])
        return Transcript.of_commands([command])

    def _of_piece(self, finished: Finished) -> Transcript:
        search, best, start, end, blocks, _ = finished
        greedy = Greedy.of(np.concatenate(blocks))
        times = np.minimum(start + search.topology.step * np.arange(len(greedy.unit) + 1), end)
        transcript = self.judged(self.transcript(search, best, greedy, times), best, greedy, times)
        # The lattice is made here, by the thread that has the work, and the search's tables are let go.
        return dataclasses.replace(transcript, pieces=tuple(transcript.pieces))


def model_reader(ctc: Ctc, lm: NgramModel, grammar: Grammar | None, settings: SearchSettings) -> Reader:
    """For a network of our own."""
    if grammar is not None:
        return Reader.for_grammar(ctc.units, grammar, settings, "the grammar")
    return Reader.for_dictation(ctc.units, lm, settings, Unknown(ctc.tuning.unknown_word, ctc.tuning.unknown_letter))
