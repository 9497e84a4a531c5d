"""Aligning a text with a recording, of any length and however well they match."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from asr._support.parallel import one_blas_thread
from asr.acoustic.g2p import guess
from asr.acoustic.vocabulary import Vocabulary
from asr.alignment.assembly import Placed, assemble, is_wrong_text
from asr.alignment.channels import speakers_channels
from asr.alignment.notation import Notation
from asr.alignment.placing import Placer, Speech
from asr.alignment.results import AlignedText
from asr.alignment.scripts import Script, read_script
from asr.corpus import Utterance
from asr.corpus.batches import map_over_voices, read_and_run
from asr.corpus.given import Audio
from asr.corpus.passages import Passage
from asr.features.recordings import Recording
from asr.model import Model, as_lexicon
from asr.text.tokens import tokenize
from lexicon import Lexicon
from lm.errors import InputError
from lm.files import PathLike

_GUESSES = 4  # for an unknown word; the audio chooses among them


class Aligner:
    """A model made ready to align. Threads may share one.

    `model` is a Model or its folder, by default the bundled English one. A word in the `lexicon` takes only the
    pronunciations there. The `scorer` gives the times: "gmm" is the more exact, and "hybrid" copes better with noise.
    `phones` are as the "dictionary" has them, with stress digits; "plain", without; or in the "ipa". With `every_word`,
    none is left out as never spoken.
    """

    def __init__(
        self,
        model: Model | PathLike | None = None,
        *,
        lexicon: Lexicon | PathLike | None = None,
        scorer: str = "gmm",
        phones: str = "dictionary",
        every_word: bool = False,
    ) -> None:
        self.model = Model.load(model)
        self._own = (as_lexicon(lexicon) or Lexicon({})).restricted_to_phones(self.model.phones)
        self._every_word = every_word
        self._notation = Notation(phones, self.model, self._own)
        self._placer = Placer(self.model, scorer, every_word)
        known = self.model.vocabulary.index.keys() | set(self._own) if self._own else self.model.vocabulary.index
        self._read = functools.partial(Recording.read, front_end=self.model.front_end, finer=self._placer.finer_bands)
        self._tokenize = functools.partial(tokenize, english=self.model.is_english, known=known)

    def align(
        self,
        audio: Audio,
        text: str | Script,
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
    ) -> AlignedText:
        """Find when each word of `text`, which is the words themselves and not a path, was said.

        `audio` is a file, an Utterance, or an array with its `sample_rate`. `channel` counts from 1; None mixes the
        channels down, unless a timed text's speakers have one each.
        A text that has no words, or that is of some other recording, raises InputError.
        """
        script = text if isinstance(text, Script) else Script([Passage(text)], timed=False)
        with one_blas_thread():
            read = functools.cache(lambda own: self._read(audio, sample_rate=sample_rate, channel=own))
            file = audio.audio if isinstance(audio, Utterance) and not audio.channel else audio
            is_open = script.timed and not channel and isinstance(file, str | os.PathLike)
            channels = speakers_channels(cast(PathLike, file), script.passages) if is_open else {}
            aligned = self._align_script(
                [read(channels.get(each.speaker, channel)) for each in script.passages] or [read(channel)], script
            )
        if isinstance(audio, Utterance):
            return self._checked(aligned, audio.origin)
        return self._checked(aligned, os.fspath(audio) if isinstance(audio, str | os.PathLike) else "the array")

    def _align_script(self, recordings: Sequence[Recording], script: Script) -> AlignedText:
        """Each passage has a recording, which is the same one unless they are on different channels."""
        tokens = [
            [dataclasses.replace(token, offset=token.offset + each.repeated) for token in self._tokenize(each.spoken)]
            if each.repeated
            else self._tokenize(each.text)
            for each in script.passages
        ]
        if script.timed:
            jobs = [
                Speech(recording.between(each.start, each.end), own)
                for each, own, recording in zip(script.passages, tokens, recordings, strict=False)
            ]
            speakers = [passage.speaker or "" for passage in script.passages]
            placed: dict[int, Placed] = {}
            for _, members in itertools.groupby(
                sorted(range(len(jobs)), key=speakers.__getitem__), speakers.__getitem__
            ):
                numbers = list(members)
                placed.update(zip(numbers, self._place([jobs[number] for number in numbers]), strict=True))
            parts = [placed[number] for number in range(len(jobs))]
        else:
            parts = self._place([Speech(recordings[0], list(itertools.chain.from_iterable(tokens)))])
        return assemble(script.passages, tokens, parts, recordings[0], self._notation)

    def align_all(
        self, utterances: Iterable[Utterance], *, jobs: int | None = None
    ) -> Iterator[AlignedText | InputError]:
        """Align each of `utterances` with its own text, adapting to each speaker, on `jobs` cores (by default all).

        The results come in the same order. An utterance that fails yields its error.
        """
        work = functools.partial(read_and_run, self._read, self._align_voice)
        return map_over_voices(work, _on_their_channels(list(utterances)), jobs=jobs)

    def _align_voice(self, voice: Sequence[tuple[Utterance, Recording]]) -> list[AlignedText | InputError]:
        jobs = [Speech(recording, self._tokenize(utterance.text or "")) for utterance, recording in voice]
        results: list[AlignedText | InputError] = []
        for (each, recording), job, placed in zip(voice, jobs, self._place(jobs), strict=True):
            aligned = assemble(
                [Passage(each.text or "", each.speaker, each.start, each.end)],
                [job.tokens],
                [placed],
                recording,
                self._notation,
            )
            try:
                results.append(self._checked(aligned, f"{each.origin}: {each.id}"))
            except InputError as error:
                results.append(error)
        return results

    def _checked(self, aligned: AlignedText, name: str) -> AlignedText:
        if not aligned.words:
            raise InputError(f"{name}: its text has no words; give the words that were said")
        if self._every_word and (lost := next((word for word in aligned.words if word.start is None), None)):
            raise InputError(f"{name}: has no room for every word, from {lost.word!r} on; shorten the text")
        if is_wrong_text(aligned):
            found = sum(word.start is not None for word in aligned.words)
            raise InputError(
                f"{name}: does not match its text ({found} of {len(aligned.words)} words found); check both"
            )
        return aligned

    def _place(self, jobs: Sequence[Speech]) -> list[Placed]:
        vocabulary, guessed = self._vocabulary(jobs)
        return [
            Placed(path, len(job.tokens), job.recording, vocabulary, guessed, self._placer.scorer)
            for job, path in zip(jobs, self._placer.paths(jobs, vocabulary), strict=True)
        ]

    def _vocabulary(self, jobs: Sequence[Speech]) -> tuple[Vocabulary, frozenset[str]]:
        """Just the words of these texts, and which of them the lexicon lacks."""
        words = {word for job in jobs for token in job.tokens for form in token.forms for word in form}
        own = {word: self._own[word] for word in words if word in self._own}
        vocabulary = self.model.vocabulary.restricted_to(words - own.keys())
        if own:
            vocabulary = vocabulary.extended(Lexicon(own))
        if unknown := sorted(words - vocabulary.index.keys()):
            vocabulary = vocabulary.extended(guess(unknown, self.model.letter_to_sound, self.model.phones, _GUESSES))
        return vocabulary, frozenset(unknown)


def _on_their_channels(utterances: list[Utterance]) -> list[Utterance]:
    """Where the speakers in one file have a channel each."""
    passages = collections.defaultdict(list)
    for each in utterances:
        if not each.channel:
            passages[each.audio].append(Passage("", each.speaker, each.start, each.end))
    channels = {}
    for audio, own in passages.items():
        with contextlib.suppress(InputError):  # The file is named when it is read.
            channels[audio] = speakers_channels(audio, own)
    return [
        dataclasses.replace(each, channel=each.channel or channels.get(each.audio, {}).get(each.speaker))
        for each in utterances
    ]


def align(audio: PathLike, text_file: PathLike, model: Model | PathLike | None = None) -> AlignedText:
    """Align the recording `audio` with `text_file`: plain text, a TextGrid, captions, or any of our own results.

    `model` is a Model or its folder, by default the bundled English one.
    """
    return Aligner(model).align(audio, read_script(text_file, audio))
