"""Recognition of audio as it arrives."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import numpy.typing as npt

from asr._support.parallel import one_blas_thread
from asr.acoustic.vocabulary import SILENCE
from asr.activity.detection import Frames
from asr.activity.gate import Gate, Speech
from asr.audio.live import Reblocker
from asr.decoding.attention import Attention
from asr.decoding.background import has_stopped, loudness
from asr.decoding.hits import HitFinder
from asr.decoding.job import Finished
from asr.decoding.transcriber import Transcriber, is_surely_speech, unless_noise
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.pieces import LONGEST_PIECE, PAUSE, quietest
from asr.results import Hit, Partial, Transcript
from lm.errors import InputError

DEFAULT_PAUSE = 0.7
_STEP = 12  # frames that are scored at a time
_LONG = 25 * FRAMES_PER_SECOND  # After this, an utterance ends at the next moment that is
_RECENT = 4 * FRAMES_PER_SECOND  # the quietest of so many frames.
_RECENT_WORDS = 16
_SETTLING = 0.2  # seconds after a keyword, by when it cannot turn out to be the start of a longer word


class Stream:
    """Takes chunks of audio, and gives a Partial when its guess changes and a Transcript when an utterance ends.

    With a grammar, each command and each rejection has a Transcript of its own. A hit of a wake word is given once,
    with the first result that can have it.

    The results do not depend on the sizes of the chunks. One thread at a time may use it.
    """

    def __init__(self, transcriber: Callable[[], Transcriber], sample_rate: int, pause: float) -> None:
        """Each utterance is recognised by what `transcriber` gives when it begins."""
        if not 0.05 <= pause <= 30:
            raise InputError(f"the pause that ends an utterance must be from 0.05 to 30 s, not {pause}")
        ready = transcriber()
        rate = ready.front_end.sample_rate
        self._transcriber = transcriber
        self._blocks = Reblocker(sample_rate, rate)
        self._detection = ready.detection()
        self._gate = Gate(dataclasses.replace(ready.detector.for_decoding, least_pause=pause))
        self._utterance: _Utterance | None = None
        self._memory = None  # of the listener that heard the latest words
        self._guess = ""
        self._closed = False
        self._pause = round(pause * FRAMES_PER_SECOND)
        self._attention = Attention()
        # Kernels load now, and not while the first speaker waits.
        noise = np.random.default_rng(0).random(rate // 2, np.float32)
        energies = ready.front_end.energies(noise, ready.scorer.finer_bands)
        rehearsal = _Utterance(ready, 0, None)
        rehearsal.hear(energies, np.ones(len(energies)))
        rehearsal.finish(np.inf)

    def feed(self, chunk: bytes | npt.ArrayLike) -> list[Partial | Transcript]:
        """Take 16-bit little-endian mono bytes, or an array of shape (frames,) or (frames, channels)."""
        if self._closed:
            raise InputError("the stream is closed; open another")
        return self._take(self._blocks.push(chunk), last=False)

    def close(self) -> list[Partial | Transcript]:
        """End the audio, which finishes the last utterance even in mid-word."""
        if self._closed:
            return []
        self._closed = True
        return self._take(self._blocks.flush(), last=True)

    def _take(self, blocks: list[np.ndarray], *, last: bool) -> list[Partial | Transcript]:
        with one_blas_thread() if blocks else contextlib.nullcontext():
            signal = (self._detection.push(block, last=last and block is blocks[-1]) for block in blocks)
            parts = map(self._gated, signal)
            results = map(self._hear, itertools.chain.from_iterable(parts))
            return list(itertools.chain.from_iterable(results))

    def _gated(self, frames: Frames) -> list[Speech]:
        """A pause that is about to end an utterance must last longer if the sentence may yet go on."""
        smoother = self._gate.smoother
        if smoother.silence < self._pause <= smoother.silence + len(frames.probabilities):
            smoother.least_pause = self._utterance.ending_pause(self._pause) if self._utterance else self._pause
        return self._gate.push(frames)

    def _hear(self, speech: Speech) -> Sequence[Partial | Transcript]:
        if self._utterance is None and not speech.frames:
            return []
        utterance = self._utterance or _Utterance(self._transcriber(), speech.first, self._memory)
        self._utterance = utterance
        hits = utterance.hear(speech.energies, speech.probabilities)
        if speech.ends or utterance.should_end(self._pause):
            return [Partial("", hits)] * bool(hits) + self._finish(utterance)
        self._guess, previous = utterance.guess, self._guess
        return [Partial(self._guess, hits)] if self._guess != previous or hits else []

    def _finish(self, utterance: "_Utterance") -> list[Partial | Transcript]:
        job = utterance.job
        transcript = utterance.finish(self._blocks.seconds)
        guessed = self._guess
        self._utterance = None
        self._guess = ""
        self._memory = utterance.listener.memory() if transcript.heard else self._memory
        hits = utterance.new_hits(transcript.hits)
        if not job.grammar:
            return [dataclasses.replace(transcript, hits=hits)] if transcript.words or guessed or hits else []
        # A hit that was given early stands, even if the final search has its doubts.
        said = self._attention.heed(dataclasses.replace(transcript, hits=utterance.hits), bool(job.finder)).said
        finals = [Transcript.of_commands([each]) for each in said] or [Transcript(())] * bool(guessed)
        return [*[Partial("", hits)] * bool(hits), *finals]


class _Utterance:
    """One pass, close behind the audio."""

    def __init__(self, transcriber: Transcriber, first: int, memory: object) -> None:
        self.job = transcriber.job
        self._front_end = transcriber.front_end
        self.listener = transcriber.scorer.listener(memory)
        self.guess = ""
        self.hits: tuple[Hit, ...] = ()  # that have been given
        self._scores: list[np.ndarray] = []  # These two are kept only if the job needs them.
        self._power: list[np.ndarray] = []
        self._loan = contextlib.ExitStack()
        self._search = self._loan.enter_context(transcriber.decoders.borrow()).live_search(transcriber.scorer.topology)
        self._start = first / FRAMES_PER_SECOND
        self._longest_pause = round(transcriber.detector.for_decoding.least_pause * FRAMES_PER_SECOND)
        self._frames = 0
        self._waiting: list[np.ndarray] = []  # energies that have yet to be scored
        self._recent: list[np.ndarray] = []  # those of the last part of a long utterance
        self._probabilities: list[np.ndarray] = []  # the detector's
        self._search.begin()

    def hear(self, energies: np.ndarray, probabilities: np.ndarray) -> tuple[Hit, ...]:
        """Returns any new hits."""
        self._frames += len(energies)
        self._waiting.append(energies)
        self._probabilities.append(probabilities)
        if self._frames > _LONG - _RECENT:
            self._recent = [np.concatenate([*self._recent, energies])[-_RECENT:]]
        if self.job.grammar:
            self._power.append(self._front_end.voice_power(energies))
        if sum(map(len, self._waiting)) < _STEP:
            return ()
        with self._search.peeking(self._advance(last=False)):
            vocabulary = self.job.prior.vocabulary
            numbers = vocabulary.word[self._search.guess()].tolist()
            words = [vocabulary.words[number] for number in numbers if number != SILENCE]
            if self.job.finder:
                return self._early_hits(self.job.finder, words)
        self.guess = " ".join(words)
        return ()

    def _early_hits(self, finder: HitFinder, words: list[str]) -> tuple[Hit, ...]:
        """While a keyword on the best path is unsettled, it gets the score that it would have if the speech ended."""
        if finder.count_in(words) <= len(self.hits) or not finder.count_in(words[-_RECENT_WORDS:]):
            return ()
        self._search.finish()
        now = self._start + self._frames / FRAMES_PER_SECOND
        hits = finder.hits_of(self._search, self.job.prior.vocabulary, self._start, now)
        is_speech = is_surely_speech(np.concatenate(self._probabilities))
        return self.new_hits(hit for hit in hits if is_speech and hit.end <= now - _SETTLING)

    def new_hits(self, hits: Iterable[Hit]) -> tuple[Hit, ...]:
        """Those that have not been given before, and are now."""
        new = tuple(
            hit
            for hit in hits
            if not any(
                old.keyword == hit.keyword and old.start < (hit.start + hit.end) / 2 < old.end for old in self.hits
            )
        )
        self.hits += new
        return new

    def ending_pause(self, pause: int) -> int:
        """The frames of silence that end it now. What may be half a command gets as long as it would in a file."""
        if not self.job.grammar:
            return pause
        provisional = self._advance(last=False)
        with self._search.peeking(provisional):
            said = self._result([*self._scores, provisional], np.inf).said
        rejected = said[-1].heard.split() if said and not said[-1].words else []
        may_go_on = 2 * sum(word in self.job.grammar.words for word in rejected) > len(rejected)
        return max(pause, self._longest_pause) if may_go_on else pause

    def should_end(self, pause: int) -> bool:
        """Whether it must be cut here: it is too long, or for a `pause` there has been only background."""
        if self._power and not self._waiting[-1].size:
            levels = loudness(np.concatenate(self._power))
            if has_stopped(levels, pause) and has_stopped(levels, self.ending_pause(pause)):
                return True
        if self._frames < _LONG:
            return False
        return self._frames >= LONGEST_PIECE or quietest(self._recent[0]) >= _RECENT - PAUSE // 2 - 1

    def finish(self, latest: float) -> Transcript:
        """`latest` is where the audio so far ends."""
        with self._loan:
            self._advance(last=True)
            return self._result(self._scores, latest)

    def _result(self, scores: list[np.ndarray], latest: float) -> Transcript:
        end = min(latest, self._start + self._frames / FRAMES_PER_SECOND)
        power = np.concatenate([[], *self._power])
        transcript = self.job.result(Finished(self._search, self._search.finish(), self._start, end, scores, power))
        return unless_noise(transcript, np.concatenate(self._probabilities))

    def _advance(self, *, last: bool) -> np.ndarray:
        """Search what the waiting frames settle, and return the provisional scores after that."""
        energies = np.concatenate(self._waiting)
        self._waiting = [energies[:0]]
        settled, provisional = self.listener.push(energies, last=last)
        self._search.advance(settled)
        if self.job.keeps_scores:
            self._scores.append(settled)
        return provisional
