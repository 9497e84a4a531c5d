"""Recognition of audio as it arrives."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable

import numpy as np
import numpy.typing as npt

from asr.activity.gate import Gate, Speech
from asr.audio_stream import Reblocker
from asr.features.front_end import frame_energy
from asr.features.mfcc import FRAMES_PER_SECOND
from asr.features.recordings import LONGEST_PIECE
from asr.parallel import one_blas_thread
from asr.results import Partial, Transcript
from asr.transcription import Transcriber, unless_noise
from lm.errors import InputError

DEFAULT_PAUSE = 0.7
_STEP = 12  # frames that are scored at a time
_LONG = 25 * FRAMES_PER_SECOND  # After this, an utterance ends at any quiet moment.
_QUIET = 1e-3  # of the utterance's mean energy


class Stream:
    """Takes chunks of audio, and gives a Partial when its guess changes and a Transcript when an utterance ends.

    The results do not depend on the sizes of the chunks. One thread at a time may use it.
    """

    def __init__(self, transcriber: Callable[[], Transcriber], sample_rate: int, pause: float) -> None:
        """Each utterance is recognised by what `transcriber` gives when it begins."""
        if not 0.05 <= pause <= 30:
            raise InputError(f"the pause that ends an utterance must be from 0.05 to 30 s, not {pause}")
        self._transcriber, ready = transcriber, transcriber()
        self._blocks = Reblocker(sample_rate, ready.model.sample_rate)
        smoothing = dataclasses.replace(ready.detector.for_decoding, least_pause=pause)
        self._gate: Gate | None = ready.gate(smoothing)
        # Kernels load now, and not while the first speaker waits.
        noise = np.random.default_rng(0).random(ready.model.sample_rate // 2, np.float32)
        energies = ready.model.front_end.energies(noise, ready.scorer.finer_bands)
        rehearsal = _Utterance(ready, 0, None)
        rehearsal.hear(energies, np.ones((len(energies), 2)))
        rehearsal.finish(np.inf)
        self._memory, self._guess = None, ""  # The memory is that of the listener which heard the latest words.
        self._utterance: _Utterance | None = None

    def feed(self, chunk: bytes | npt.ArrayLike) -> list[Partial | Transcript]:
        """Take 16-bit little-endian mono bytes, or an array of shape (frames,) or (frames, channels)."""
        if self._gate is None:
            raise InputError("the stream is closed; open another")
        return self._take(self._gate, self._blocks.push(chunk), last=False)

    def close(self) -> list[Partial | Transcript]:
        """End the audio, which finishes the last utterance even in mid-word."""
        gate, self._gate = self._gate, None
        return self._take(gate, self._blocks.flush(), last=True) if gate else []

    def _take(self, gate: Gate, blocks: list[np.ndarray], *, last: bool) -> list[Partial | Transcript]:
        with one_blas_thread() if blocks else contextlib.nullcontext():
            parts = (gate.push(block, last=last and block is blocks[-1]) for block in blocks)
            results = map(self._hear, itertools.chain.from_iterable(parts))
            return [result for result in results if result is not None]

    def _hear(self, speech: Speech) -> Partial | Transcript | None:
        if self._utterance is None and not speech.frames:
            return None
        utterance = self._utterance or _Utterance(self._transcriber(), speech.first, self._memory)
        self._utterance = utterance
        utterance.hear(speech.energies, speech.probabilities)
        if speech.ends or utterance.should_end():
            transcript, guessed = utterance.finish(self._blocks.seconds), self._guess
            self._utterance, self._guess = None, ""
            self._memory = utterance.listener.memory() if transcript.words else self._memory
            # With a grammar, even no words is news: something was said that does not match.
            return transcript if transcript.words or guessed or utterance.has_grammar else None
        self._guess, previous = utterance.guess, self._guess
        return Partial(self._guess) if self._guess != previous else None


class _Utterance:
    """One pass, close behind the audio."""

    def __init__(self, transcriber: Transcriber, first: int, memory: object) -> None:
        self._transcriber, self._loan = transcriber, contextlib.ExitStack()
        self._search = self._loan.enter_context(transcriber.decoder()).live_search(transcriber.scorer.topology)
        self._start, self.listener, self.guess = first / FRAMES_PER_SECOND, transcriber.scorer.listener(memory), ""
        self._waiting: list[np.ndarray] = []  # energies that have yet to be scored
        self._probabilities: list[np.ndarray] = []  # the detector's
        self._loudness = np.zeros(0, np.float32)  # of each frame
        self.has_grammar = transcriber.settings.garbage is not None
        self._search.begin()

    def hear(self, energies: np.ndarray, probabilities: np.ndarray) -> None:
        self._waiting.append(energies)
        self._probabilities.append(probabilities)
        self._loudness = np.append(self._loudness, frame_energy(energies))
        if sum(map(len, self._waiting)) >= _STEP:
            self.guess = self._transcriber.guess(self._search.guess(self._advance(last=False)))

    def _advance(self, *, last: bool) -> np.ndarray:
        """Search what the waiting frames settle, and return the provisional scores after that."""
        energies = np.concatenate(self._waiting)
        self._waiting = [energies[:0]]
        settled, provisional, revised = self.listener.push(energies, last=last)
        if revised:
            self._search.begin()
        self._search.advance(settled)
        return provisional

    def should_end(self) -> bool:
        if len(self._loudness) < _LONG:
            return False
        return len(self._loudness) >= LONGEST_PIECE or self._loudness[-10:].mean() < _QUIET * self._loudness.mean()

    def finish(self, latest: float) -> Transcript:
        with self._loan:
            self._advance(last=True)
            latest = min(latest, self._start + len(self._loudness) / FRAMES_PER_SECOND)
            transcript = self._transcriber.conclude(self._search, self._search.finish(), self._start, latest)
            return unless_noise(transcript, np.concatenate(self._probabilities))
