"""Recognition of audio as it arrives."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable

import numpy as np
import numpy.typing as npt

from asr._support.parallel import one_blas_thread
from asr.acoustic.vocabulary import SILENCE
from asr.activity.gate import Gate, Speech
from asr.audio.live import Reblocker
from asr.decoding.job import Finished
from asr.decoding.transcriber import Transcriber, unless_noise
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.pieces import LONGEST_PIECE, PAUSE, quietest
from asr.results import Partial, Transcript
from lm.errors import InputError

DEFAULT_PAUSE = 0.7
_STEP = 12  # frames that are scored at a time
_LONG = 25 * FRAMES_PER_SECOND  # After this, an utterance ends at the next moment that is
_RECENT = 4 * FRAMES_PER_SECOND  # the quietest of so many frames.


class Stream:
    """Takes chunks of audio, and gives a Partial when its guess changes and a Transcript when an utterance ends.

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
            parts = map(self._gate.push, signal)
            results = map(self._hear, itertools.chain.from_iterable(parts))
            return [result for result in results if result is not None]

    def _hear(self, speech: Speech) -> Partial | Transcript | None:
        if self._utterance is None and not speech.frames:
            return None
        utterance = self._utterance or _Utterance(self._transcriber(), speech.first, self._memory)
        self._utterance = utterance
        utterance.hear(speech.energies, speech.probabilities)
        if speech.ends or utterance.should_end():
            transcript = utterance.finish(self._blocks.seconds)
            guessed = self._guess
            self._utterance = None
            self._guess = ""
            self._memory = utterance.listener.memory() if transcript.words else self._memory
            return transcript if transcript.words or guessed or utterance.job.reports_no_words else None
        self._guess, previous = utterance.guess, self._guess
        return Partial(self._guess) if self._guess != previous else None


class _Utterance:
    """One pass, close behind the audio."""

    def __init__(self, transcriber: Transcriber, first: int, memory: object) -> None:
        self.job = transcriber.job
        self.listener = transcriber.scorer.listener(memory)
        self.guess = ""
        self._loan = contextlib.ExitStack()
        self._search = self._loan.enter_context(transcriber.decoder()).live_search(transcriber.scorer.topology)
        self._start = first / FRAMES_PER_SECOND
        self._frames = 0
        self._waiting: list[np.ndarray] = []  # energies that have yet to be scored
        self._recent: list[np.ndarray] = []  # those of the last part of a long utterance
        self._probabilities: list[np.ndarray] = []  # the detector's
        self._search.begin()

    def hear(self, energies: np.ndarray, probabilities: np.ndarray) -> None:
        self._frames += len(energies)
        self._waiting.append(energies)
        self._probabilities.append(probabilities)
        if self._frames > _LONG - _RECENT:
            self._recent = [np.concatenate([*self._recent, energies])[-_RECENT:]]
        if sum(map(len, self._waiting)) >= _STEP:
            vocabulary = self.job.prior.vocabulary
            numbers = vocabulary.word[self._search.guess(self._advance(last=False))].tolist()
            words = (vocabulary.words[number] for number in numbers if number != SILENCE)
            self.guess = " ".join(word for word in words if word not in self.job.hidden)

    def should_end(self) -> bool:
        """Whether it has gone on for so long without a pause that it must be cut here."""
        if self._frames < _LONG:
            return False
        return self._frames >= LONGEST_PIECE or quietest(self._recent[0]) >= _RECENT - PAUSE // 2 - 1

    def finish(self, latest: float) -> Transcript:
        """`latest` is where the audio so far ends."""
        with self._loan:
            self._advance(last=True)
            end = min(latest, self._start + self._frames / FRAMES_PER_SECOND)
            transcript = self.job.result(Finished(self._search, self._search.finish(), self._start, end))
            return unless_noise(transcript, np.concatenate(self._probabilities))

    def _advance(self, *, last: bool) -> np.ndarray:
        """Search what the waiting frames settle, and return the provisional scores after that."""
        energies = np.concatenate(self._waiting)
        self._waiting = [energies[:0]]
        settled, provisional = self.listener.push(energies, last=last)
        self._search.advance(settled)
        return provisional
