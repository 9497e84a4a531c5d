"""Audio in, words out."""

from __future__ import annotations

import copy
import dataclasses
import difflib
import inspect
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from asr.activity.detectors import Detector
from asr.corpus import Utterance
from asr.corpus.given import Audio
from asr.corpus.rttm import Turn
from asr.decoding.decoder import Decoders
from asr.decoding.dictation import dictation_job
from asr.decoding.hits import HitFinder
from asr.decoding.job import Prior
from asr.decoding.keywords import Keywords
from asr.decoding.recordings import transcribe_many, transcribe_one
from asr.decoding.transcriber import Transcriber
from asr.model import Model, as_lexicon, as_lm
from asr.results import Transcript
from asr.search.settings import SearchSettings, SettingChanges
from asr.streaming import DEFAULT_PAUSE, Stream
from asr.text.word_lists import WordList
from lexicon import Lexicon
from lm.errors import InputError
from lm.files import PathLike
from lm.forking import delaying_forks
from lm.model import NgramModel

if TYPE_CHECKING:  # Dictation starts sooner without these.
    from asr.decoding.grammars import GrammarLike
    from lm.grammar import Grammar
    from lm.grammar.rules import Lists

_MOST_READY = 8  # grammars that stay compiled


class Recognizer:
    """A model made ready to decode. Threads may share one, and it can be pickled for another process.

    `model` is a Model or its folder; the default is the bundled English one. `lm` and `lexicon` replace the model's,
    and the file `text` is mixed into its language model. `rescore` is a larger language model for the lattices. For
    `grammar` and `lists` see `use_grammar`, and for `detector`, `Detector.load`. With a `wake_word`, or several as for
    `Spotter`, only the command that follows one is heeded. `preset` is "fast", "default", "accurate", or settings of
    your own, and any field of `SearchSettings` may be given to change it. `scorer` is "gmm" or "hybrid", by default the
    model's more accurate.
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
        lists: Lists | None = None,
        wake_word: Keywords | None = None,
        preset: str | SearchSettings = "default",
        scorer: str | None = None,
        detector: Detector | PathLike | None = None,
        **changes: Unpack[SettingChanges],
    ) -> None:
        _check_names(changes)
        model = Model.load(model)
        if lm is not None or lexicon is not None:
            model = model.with_language(lm=as_lm(lm), lexicon=as_lexicon(lexicon))
        self.settings = dataclasses.replace(model.settings(preset, scorer), **changes)
        self._preset = preset
        self._changes = changes
        self.model = model if text is None else model.with_text(text)
        self.detector = model.detector(detector)
        self._rescoring = as_lm(rescore)
        self._wake = None if wake_word is None else HitFinder(wake_word, self.model)
        self._ready = _Ready()
        self.grammar: Grammar | None = None
        if grammar is not None:
            self.use_grammar(grammar, lists=lists)

    def use_grammar(
        self, grammar: GrammarLike | None, *, rule: str | None = None, lists: Lists | None = None
    ) -> Grammar | None:
        """From the next utterance on, recognise only what a grammar allows, or with None anything again.

        It is a file, the name of an example, a grammar's own text, a list of phrases, an nltk.CFG, or what an earlier
        call returned, which is the quickest to go back to. `rule` chooses among its rules, and `lists` fills some of
        them as `set_list` does.
        """
        with delaying_forks():
            from asr.decoding.grammars import as_grammar

            chosen = None if grammar is None else as_grammar(grammar, self.model, rule, lists)
        self._transcriber_for(chosen)
        self.grammar = chosen
        return chosen

    def set_list(self, rule: str, entries: Iterable[str | int] | Mapping[str, str | int]) -> None:
        """From the next utterance on, a `rule` of the grammar is any one of some phrases.

        A mapping gives each phrase the value that it is to have in a concept.
        """
        if self.grammar is None:
            raise InputError(f"there is no grammar with a rule {rule}; give the recogniser one first")
        self.use_grammar(self.grammar, lists={rule: entries})

    def with_grammar(
        self, grammar: GrammarLike | None, *, rule: str | None = None, lists: Lists | None = None
    ) -> Recognizer:
        """A recogniser with a grammar of its own, as for one stream among many. It shares all else with this one."""
        other = copy.copy(self)
        other.use_grammar(grammar, rule=rule, lists=lists)
        return other

    def add_words(self, words: WordList) -> None:
        """Make words recognisable from now on: see `Model.with_words`."""
        with delaying_forks(), self._ready.lock:
            self.model = self.model.with_words(words)
            self._ready = _Ready()

    @property
    def _transcriber(self) -> Transcriber:
        return self._transcriber_for(self.grammar)

    def _transcriber_for(self, grammar: Grammar | None) -> Transcriber:
        ready = self._ready
        with delaying_forks(), ready.lock:
            found = ready.transcribers.pop(grammar, None) or self._prepare(grammar, ready)
            ready.transcribers = dict([*ready.transcribers.items(), (grammar, found)][-_MOST_READY:])
            return found

    def _prepare(self, grammar: Grammar | None, ready: _Ready) -> Transcriber:
        model = self.model
        if model.ctc:
            from asr.decoding.ctc.job import model_reader

            if self._wake or self._rescoring:
                raise InputError("a CTC model takes no wake word and no rescoring; leave them out")
            reader = model_reader(model.ctc, model.lm, grammar, self.settings)
            return Transcriber(model.front_end, self.detector, model.scorer(self.settings), reader.job, reader.settings)
        if self.settings.decoding != "search":
            raise InputError(f"only a CTC model has {self.settings.decoding} decoding; train one with --ctc")
        if grammar is None:
            if self._wake:
                raise InputError("a wake word needs a grammar for what follows it; give one, or use a Spotter")
            job = dictation_job(model, self.settings, self._rescoring)
            return Transcriber(model.front_end, self.detector, model.scorer(self.settings), job, self.settings)
        from asr.decoding.commands import command_job, command_settings, for_commands

        settings = dataclasses.replace(command_settings(self.settings, self._preset, self._wake), **self._changes)
        if ready.rivals is None:
            language = self._wake.expecting(model) if self._wake else model
            ready.rivals = Decoders(Prior.of(language.lm, language.vocabulary)._replace(has_garbage=False), settings)
        job = command_job(grammar, model, settings, ready.rivals.prior, self._wake)
        return Transcriber(
            model.front_end, for_commands(self.detector), model.scorer(settings), job, settings, ready.rivals
        )

    def transcribe(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        turns: Sequence[Turn] = (),
        jobs: int | None = None,
        progress: Callable[[float], object] | None = None,
        cancel: threading.Event | None = None,
    ) -> Transcript:
        """Recognise a file, given by its path, open or as bytes; an `(array, rate)`; or samples at `sample_rate`.

        Samples are an array, or 16-bit little-endian mono bytes. Channels are mixed unless one (from 1) is chosen. A
        recording of over a few minutes is decoded on `jobs` cores, by default all. Given the `turns` that `asr.diarize`
        finds, the GMM adapts to each speaker, and each word has its `speaker`. `progress` is called with the seconds
        of audio that are done. Once the `cancel` event is set, the call soon raises `asr.CancelledError`.
        """
        return transcribe_one(
            self._transcriber, audio, sample_rate, channel, jobs, turns=turns, progress=progress, cancel=cancel
        )

    def transcribe_all(
        self, utterances: Iterable[Utterance | PathLike], *, jobs: int | None = None, scheduler: str | None = None
    ) -> Iterator[Transcript | InputError]:
        """Recognise many files or utterances on all cores or on a Dask cluster. The GMM adapts to each named speaker.

        Results come in order, and no more work begins once you stop taking them. One that cannot be read yields its
        error.
        """
        yield from transcribe_many(self._transcriber, utterances, jobs, scheduler)

    def stream(self, sample_rate: int, *, pause: float = DEFAULT_PAUSE, grammar: GrammarLike | None = None) -> Stream:
        """A stream for live audio, in which an utterance ends after `pause` seconds without speech.

        It follows the recogniser's grammar, unless it is given a `grammar` of its own.
        """
        own = self if grammar is None else self.with_grammar(grammar)
        return Stream(lambda: own._transcriber, sample_rate, pause)


class _Ready:
    """What a recogniser has prepared for one model. Another process prepares its own."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.transcribers: dict[Grammar | None, Transcriber] = {}
        self.rivals: Decoders | None = None  # the dictation that all grammars are weighed against

    def __reduce__(self) -> tuple[Any, ...]:
        return _Ready, ()


def _check_names(changes: Iterable[str]) -> None:
    known = [*inspect.signature(Recognizer).parameters, *SettingChanges.__annotations__]
    for name in changes:
        if name not in SettingChanges.__annotations__:
            hint = "".join(f"; did you mean {near!r}?" for near in difflib.get_close_matches(name, known, n=1))
            raise TypeError(f"Recognizer() got an unexpected keyword argument {name!r}{hint}")
