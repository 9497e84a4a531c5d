"""Audio in, words out."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from asr._support.parallel import IN_TURN, Workers, open_workers
from asr.activity.detectors import Detector
from asr.corpus import Utterance
from asr.corpus.batches import map_over_voices
from asr.corpus.given import Audio
from asr.corpus.rttm import Turn
from asr.decoding.dictation import dictation_job
from asr.decoding.transcriber import Piece, Transcriber
from asr.decoding.turns import transcribe_turns
from asr.model import Model, as_lexicon, as_lm
from asr.results import Transcript
from asr.search.settings import SearchSettings
from asr.streaming import DEFAULT_PAUSE, Stream
from asr.text.word_lists import WordList
from lexicon import Lexicon
from lm.errors import InputError
from lm.files import PathLike
from lm.forking import delaying_forks
from lm.model import NgramModel

if TYPE_CHECKING:  # Dictation starts sooner without these.
    from asr.decoding.commands import GrammarLike
    from lm.grammar import Grammar

_MOST_READY = 8  # grammars that stay compiled


class Recognizer:
    """A model made ready to decode. Threads may share one.

    `model` is a Model or its folder; the default is the bundled English one. `lm` and `lexicon` replace the model's,
    and the file `text` is mixed into its language model. `rescore` is a larger language model for the lattices. For
    `grammar` see `use_grammar`, and for `detector`, `Detector.load`. `preset` is "fast", "default", "accurate", or
    settings of your own, and any field of `SearchSettings` may be given to change it. `scorer` is "gmm" or "hybrid",
    by default the model's more accurate.
    """

    def __init__(
        self,
        model: Model | PathLike | None = None,
        *,
        lm: NgramModel | PathLike | None = None,
        lexicon: Lexicon | PathLike | None = None,
        text: PathLike | None = None,
        rescore: NgramModel | PathLike | None = None,
        grammar: GrammarLike | None = None,
        preset: str | SearchSettings = "default",
        scorer: str | None = None,
        detector: Detector | PathLike | None = None,
        **changes: Any,
    ) -> None:
        model = Model.load(model)
        if lm is not None or lexicon is not None:
            model = model.with_language(lm=as_lm(lm), lexicon=as_lexicon(lexicon))
        self.settings = dataclasses.replace(model.settings(preset, scorer), **changes)
        self._preset = preset
        self._changes = changes
        self.model = model if text is None else model.with_text(text)
        self.detector = model.detector(detector)
        self._rescoring = as_lm(rescore)
        self._ready: dict[Grammar | None, Transcriber] = {}
        self._preparing = threading.Lock()
        self.grammar: Grammar | None = None
        if grammar is not None:
            self.use_grammar(grammar)

    def use_grammar(self, grammar: GrammarLike | None, *, rule: str | None = None) -> Grammar | None:
        """From the next utterance on, recognise only what a grammar allows, or with None anything again.

        It is a file, the name of an example, a list of phrases, an nltk.CFG, or what an earlier call returned, which
        is the quickest to go back to. `rule` chooses among a file's rules.
        """
        with delaying_forks():
            from asr.decoding.commands import as_grammar

            chosen = None if grammar is None else as_grammar(grammar, self.model, rule)
        self._transcriber_for(chosen)
        self.grammar = chosen
        return chosen

    def add_words(self, words: WordList) -> None:
        """Make words recognisable from now on: see `Model.with_words`."""
        with delaying_forks(), self._preparing:
            self.model = self.model.with_words(words)
            self._ready = {}

    @property
    def _transcriber(self) -> Transcriber:
        return self._transcriber_for(self.grammar)

    def _transcriber_for(self, grammar: Grammar | None) -> Transcriber:
        with delaying_forks(), self._preparing:
            ready = self._ready.pop(grammar, None) or self._prepare(grammar)
            self._ready = dict([*self._ready.items(), (grammar, ready)][-_MOST_READY:])
            return ready

    def _prepare(self, grammar: Grammar | None) -> Transcriber:
        model = self.model
        settings = self.settings
        detector = self.detector
        if grammar is None:
            job = dictation_job(model, settings, self._rescoring)
        else:
            from asr.decoding.commands import command_job, for_commands, grammar_settings

            settings = dataclasses.replace(grammar_settings(self._preset, settings.scorer), **self._changes)
            job = command_job(grammar, model, settings)
            detector = for_commands(detector)
        return Transcriber(model.front_end, detector, model.scorer(settings), job, settings)

    def transcribe(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        turns: Sequence[Turn] = (),
        jobs: int | None = None,
    ) -> Transcript:
        """Recognise a file, or an array with its `sample_rate`. Channels are mixed unless one (from 1) is chosen.

        A recording of over a few minutes is decoded on `jobs` cores, by default all. Given the `turns` that
        `asr.diarize` finds, the GMM adapts to each speaker, and each word has its `speaker`.
        """
        transcriber = self._transcriber
        speaker = (audio.speaker or None) if isinstance(audio, Utterance) else None
        with (
            open_workers(jobs) as workers,
            contextlib.closing(transcriber.pieces(audio, sample_rate, channel)) as pieces,
        ):
            if turns:
                return transcribe_turns(transcriber, pieces, turns, workers)
            return transcriber.transcribe((piece._replace(speaker=speaker) for piece in pieces), workers).get(
                0, Transcript(())
            )

    def transcribe_all(
        self, utterances: Iterable[Utterance], *, jobs: int | None = None, scheduler: str | None = None
    ) -> Iterator[Transcript | InputError]:
        """Recognise many utterances on all cores or on a Dask cluster. The GMM adapts to each named speaker.

        Results come in the order of the utterances. One that cannot be read yields its error.
        """
        with open_workers(jobs) as for_long_ones:
            job = functools.partial(_transcribe_voice, self._transcriber, IN_TURN if scheduler else for_long_ones)
            yield from map_over_voices(job, utterances, jobs=jobs, scheduler=scheduler)

    def stream(self, sample_rate: int, *, pause: float = DEFAULT_PAUSE) -> Stream:
        """A stream for live audio, in which an utterance ends after `pause` seconds without speech."""
        return Stream(lambda: self._transcriber, sample_rate, pause)


def _transcribe_voice(
    transcriber: Transcriber, workers: Workers, voice: Sequence[Utterance]
) -> list[Transcript | InputError]:
    """The utterances share runs, so the GMM adapts to them together."""
    errors: dict[int, InputError] = {}

    def pieces() -> Iterator[Piece]:
        for number, utterance in enumerate(voice):
            try:
                for piece in transcriber.pieces(utterance):
                    yield piece._replace(speaker=utterance.speaker or None, source=number)
            except InputError as error:
                errors[number] = error

    results: dict[int, Transcript | InputError] = {**transcriber.transcribe(pieces(), workers), **errors}
    return [results.get(number, Transcript(())) for number in range(len(voice))]
