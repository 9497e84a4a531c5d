"""`asr.CtcDecoder`: any CTC model's scores, through our search."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from asr.acoustic.ctc.labels import LabelList, Labels
from asr.acoustic.ctc.spellings import speller
from asr.acoustic.ctc.topology import ctc_scores, ctc_topology
from asr.decoding.ctc.job import Reader
from asr.decoding.ctc.priors import Unknown
from asr.decoding.ctc.words import Greedy
from asr.decoding.decoder import Decoders
from asr.decoding.grammars import GrammarLike, compiled_grammar, spoken_forms
from asr.model import as_lm
from asr.results import Transcript
from asr.search.settings import SearchSettings
from lm.errors import InputError
from lm.files import PathLike
from lm.grammar import Grammar
from lm.grammar.rules import Lists
from lm.model import NgramModel
from lm.text import words as split_words

_NOMINAL_STEP = 0.02  # The search is told this, which sets only the size of its blocks.
_MOST_TOKENS = 1000
_ADDED_WORD = 1e-3  # Its probability must be well above that of any word that is spelt out.
_ALIGNING_BEAMS = 1, 30  # times a grammar's


class _Ready(NamedTuple):
    reader: Reader
    decoders: Decoders

    @classmethod
    def of(cls, reader: Reader) -> "_Ready":
        return cls(reader, Decoders(reader.prior, reader.settings))


class CtcDecoder:
    """Turns the output of any CTC model, such as wav2vec2 or NeMo's, into words. Threads may share one.

    `labels` are the model's letters or word pieces in the order of its columns, or a mapping from each to its column.
    `blank` and `separator`, which stands between words, are each a label or a column, and by default are found by the
    usual conventions. `step` is the seconds between rows. `lm` is an n-gram model or its file; with none, decoding is
    greedy. `decoding` is as in `SearchSettings`, and so are `lm_weight`, `word_penalty`, `beam` and `lattice_beam`. A
    word that the `lm` lacks has the log probability `unknown_word`, and `unknown_letter` for each of its letters. For
    `grammar` see `use_grammar`. If the `language` is "en", numbers in a grammar or a text are read out in English.
    """

    def __init__(
        self,
        labels: LabelList,
        lm: NgramModel | PathLike | None = None,
        *,
        blank: int | str | None = None,
        separator: int | str | None = None,
        step: float = 0.02,
        grammar: GrammarLike | None = None,
        language: str = "en",
        decoding: str = "search",
        lm_weight: float = 0.5,
        word_penalty: float = 0.0,
        unknown_word: float = -10.0,
        unknown_letter: float = -1.0,
        beam: float = 11.0,
        lattice_beam: float = 6.0,
    ) -> None:
        if not 0 < step < 1:
            raise InputError(f"step must be the seconds between rows of scores, such as 0.02, not {step}")
        if not (unknown_word <= 0 and -math.inf < unknown_letter <= 0):
            raise InputError("unknown_word and unknown_letter are log probabilities; give numbers of 0 or less")
        if decoding == "corrected" and lm is None:
            raise InputError("the corrector needs to know some words; give an lm")
        self._settings = SearchSettings(beam, _MOST_TOKENS, lm_weight, word_penalty, lattice_beam, decoding=decoding)
        self._labels = Labels.of(labels, blank, separator)
        self._topology = ctc_topology(self._labels, _NOMINAL_STEP)
        self._step = step
        self._spoken = spoken_forms((), english=language.lower().partition("-")[0] == "en")
        self._unknown = Unknown(unknown_word, unknown_letter)
        self._use_lm(as_lm(lm))
        self._commands: _Ready | None = None
        self.use_grammar(grammar)

    def add_words(self, words: str | Iterable[str]) -> None:
        """Make `words`, in a string or a list, known to the language model from now on, or likelier if they are."""
        if self._lm is None:
            raise InputError("with no language model every spelling is allowed already; give an lm to add words to")
        new = split_words(words if isinstance(words, str) else " ".join(words))
        spell = speller(self._labels)
        if lost := [word for word in new if not spell(word)]:
            raise InputError(f"the labels cannot spell {lost[0]!r}; write it in the model's own letters")
        self._use_lm(self._lm.with_words(new, _ADDED_WORD))

    def use_grammar(
        self, grammar: GrammarLike | None, *, rule: str | None = None, lists: Lists | None = None
    ) -> Grammar | None:
        """From now on, recognise one sentence of a `grammar`, or with None anything again.

        The `grammar`, `rule` and `lists` are as for `Recognizer.use_grammar`. Other speech gives no words.
        """
        chosen = None if grammar is None else compiled_grammar(grammar, self._spoken, rule, lists)
        reader = Reader.for_grammar(self._labels, chosen, self._settings, "the grammar") if chosen else None
        self._commands = _Ready.of(reader) if reader else None
        return chosen

    def decode(self, log_probs: npt.ArrayLike) -> Transcript:
        """The words in one utterance's (steps, labels) `log_probs`, which may also be logits or probabilities."""
        scores = self._scores(log_probs)
        if len(scores) == 0:
            return Transcript(())
        reader, decoders = self._commands or self._dictation
        greedy = Greedy.of(scores)
        steps = np.arange(len(scores) + 1)
        if reader.grammar is None:
            steps = _worth_searching(greedy, self._settings.beam * self._settings.lm_weight)
            scores = scores[steps[:-1]]
            greedy = Greedy(*(column[steps[:-1]] for column in greedy))
        times = steps * self._step
        with decoders.borrow() as decoder:
            search = decoder.search(self._topology)
            best = search.decode([scores])
            return reader.judged(reader.transcript(search, best, greedy, times), best, greedy, times)

    def align(self, log_probs: npt.ArrayLike, text: str) -> Transcript:
        """The words of `text`, in their spoken forms, each with its time in `log_probs` (forced alignment)."""
        scores = self._scores(log_probs)
        if not split_words(text):
            raise InputError("the text has no words; give what was said")
        sentence = Grammar.from_phrases([" ".join(text.split())], spoken=self._spoken)
        for wider in _ALIGNING_BEAMS if len(scores) else ():
            settings = dataclasses.replace(self._settings, beam=wider * self._settings.beam)
            reader, decoders = _Ready.of(Reader.for_grammar(self._labels, sentence, settings, "the text"))
            with decoders.borrow() as decoder:
                search = decoder.search(self._topology)
                if (best := search.decode([scores])).score > -math.inf:
                    return reader.transcript(search, best, Greedy.of(scores), np.arange(len(scores) + 1) * self._step)
        raise InputError(f"the text does not fit these {len(scores)} steps; check that it is what was said")

    def _use_lm(self, lm: NgramModel | None) -> None:
        self._dictation = _Ready.of(Reader.for_dictation(self._labels, lm, self._settings, self._unknown))
        self._lm = lm

    def _scores(self, given: Any) -> np.ndarray:
        try:  # A tensor may be on a GPU, in 16 bits, or part of a graph of gradients.
            rows = np.asarray(given.detach().float().cpu() if hasattr(given, "detach") else given, np.float32)
        except (TypeError, ValueError):
            raise InputError("the scores must be an array of numbers; give one row for each step") from None
        rows = rows[0] if rows.ndim == 3 and len(rows) == 1 else rows
        columns = len(self._labels.unit)
        if rows.ndim != 2 or rows.shape[1] != columns:
            raise InputError(
                f"the scores have the shape {rows.shape}, and the labels and the blank call for (steps, {columns}); "
                "give one utterance, and check the labels and the blank"
            )
        if not np.isfinite(rows).all() and not np.isfinite(rows.max(axis=1)).all():
            raise InputError("the scores hold NaN or infinity; check the model's output")
        if len(rows) and rows.min() >= 0 and np.allclose(rows.sum(axis=1), 1, atol=0.01):
            rows = np.log(np.maximum(rows, np.finfo(np.float32).tiny))
        return ctc_scores(self._labels, rows)


def _worth_searching(greedy: Greedy, margin: float) -> np.ndarray:
    """The steps to keep, and then the end. A run in which one label leads by more than the beam needs only one."""
    is_sure = greedy.lead > margin
    kept = np.ones(len(is_sure) + 1, bool)
    kept[1:-1] = ~(is_sure[1:] & is_sure[:-1] & (greedy.unit[1:] == greedy.unit[:-1]))
    return np.flatnonzero(kept)
