"""From the speech in recordings to transcripts, some minutes at a time, so that memory does not grow with length."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from asr.acoustic.vocabulary import SILENCE
from asr.activity.detectors import SPEECH, Detector
from asr.activity.gate import Gate, Speech, pieces
from asr.activity.smoothing import Smoothing
from asr.confidence import GMM_WEIGHTS, choose_words
from asr.decoder import Decoder
from asr.features.mfcc import FRAMES_PER_SECOND
from asr.features.recordings import LONGEST_RUN, even_runs
from asr.lattice.building import lattice_of
from asr.lattice.consensus import confusion_network
from asr.lattice.rescoring import rescore
from asr.model import Model
from asr.parallel import Workers
from asr.results import Transcript
from asr.search.beam import BeamSearch, Hypothesis
from asr.search.network import build_network
from asr.search.settings import SearchSettings
from lm.automaton import Automaton
from lm.model import NgramModel

_MOST_PIECES = 200  # in a run; grouping them by voice takes the square of their number
# A clip of one word gives the detector little to go on, so it gets the benefit of the doubt.
_CLIP_SECONDS, _FOR_CLIPS = 2, Smoothing(onset=0.1, offset=0.1, least_pause=2.0, least_speech=0.05, padding=1.0)
_SURE_FRAMES, _SURE_SPEECH, _SURE_WORDS = 20, 0.97, 0.5


class Piece(NamedTuple):
    speech: Speech
    start: float  # in seconds on the original audio
    latest: float  # where that audio ends, as far as it has been read


class Scanned(NamedTuple):
    """A recording that has been read. Its last few minutes wait for the other recordings of its voice."""

    done: list[Transcript]
    waiting: list[Piece]


class Transcriber:
    """Immutable, apart from its stock of decoders. Threads may share one."""

    def __init__(
        self, model: Model, settings: SearchSettings, detector: Detector, rescoring: NgramModel | None
    ) -> None:
        self.rescoring = rescoring
        self._prepare(model, settings, detector, model.lm.automaton, model.lm.words)

    def _prepare(
        self, model: Model, settings: SearchSettings, detector: Detector, prior: Automaton, words: Sequence[str]
    ) -> None:
        self.model, self.settings, self.detector, self._prior = model, settings, detector, prior
        self.scorer = model.scorer(settings)
        self._network = build_network(
            model.vocabulary, words, settings.word_penalty, noise=settings.garbage is not None
        )
        self._idle: list[Decoder] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers get the model, and make their own searches."""
        return Transcriber, (self.model, self.settings, self.detector, self.rescoring)

    @contextlib.contextmanager
    def decoder(self) -> Iterator[Decoder]:
        """One that no other thread is using."""
        try:
            decoder = self._idle.pop()
        except IndexError:
            decoder = Decoder(self.model.vocabulary, self._network, self._prior, self.settings)
        yield decoder
        self._idle.append(decoder)

    def gate(self, smoothing: Smoothing) -> Gate:
        return Gate(self.detector, smoothing, self.model.front_end, self.scorer.finer_bands)

    def speech_in(self, blocks: Iterable[np.ndarray], start: float) -> Iterator[Piece]:
        """The speech in blocks of samples, of which the first is at `start` seconds."""
        rate, samples, found, clip = self.model.sample_rate, 0, False, list[np.ndarray]()

        def counted() -> Iterator[np.ndarray]:
            nonlocal samples
            for block in blocks:
                samples += len(block)
                clip[:] = [*clip, block] if samples <= _CLIP_SECONDS * rate else []
                yield block

        for smoothing, source in (self.detector.for_decoding, counted()), (_FOR_CLIPS, clip):
            for speech in pieces(self.gate(smoothing).scan(source)):
                found = True
                yield Piece(speech, start + speech.start, start + samples / rate)
            if found or not clip:
                break

    def scan(self, blocks: Iterable[np.ndarray], start: float, workers: Workers, *, one_voice: bool) -> Scanned:
        """Find the speech in blocks of samples. The `workers` decode all but the end of a long recording meanwhile."""
        waiting = list[Piece]()

        def full_runs() -> Iterator[list[Piece]]:
            for piece in self.speech_in(blocks, start):
                waiting.append(piece)
                if holds_a_run(waiting) or len(waiting) > _MOST_PIECES:
                    yield take_run(waiting)

        runs = workers.map(functools.partial(self.decode, one_voice=one_voice), full_runs())
        return Scanned([Transcript.joined(run) for run in runs], waiting)

    def finish(self, voice: Sequence[Scanned], *, one_voice: bool) -> list[Transcript]:
        """A transcript for each of some recordings, whose remaining pieces are adapted together."""
        listed = [(number, piece) for number, scanned in enumerate(voice) for piece in scanned.waiting]
        parts = [list(scanned.done) for scanned in voice]
        for run in even_runs([piece.speech.frames for _, piece in listed]):
            for i, transcript in zip(run, self.decode([listed[i][1] for i in run], one_voice=one_voice), strict=True):
                parts[listed[i][0]].append(transcript)
        return [Transcript.joined(own) for own in parts]

    def decode(self, run: Sequence[Piece], *, one_voice: bool) -> list[Transcript]:
        """A transcript for each piece. The scorer is told if they are known to be of `one_voice`."""
        transcripts, energies = [Transcript(())] * len(run), [piece.speech.energies for piece in run]
        with self.decoder() as decoder:
            for i, (topology, blocks) in self.scorer.score(energies, decoder.first_pass, one_voice=one_voice):
                search = decoder.search(topology)
                latest = min(run[i].latest, run[i].start + run[i].speech.frames / FRAMES_PER_SECOND)
                transcript = self.conclude(search, search.decode(blocks), run[i].start, latest)
                transcripts[i] = unless_noise(transcript, run[i].speech.probabilities)
        return transcripts

    def guess(self, pronunciations: list[int]) -> str:
        """The words of a path."""
        words = self.model.vocabulary.word[pronunciations].tolist()
        return " ".join(self.model.vocabulary.words[word] for word in words if word != SILENCE)

    def conclude(self, search: BeamSearch, best: Hypothesis, start: float, latest: float) -> Transcript:
        """The result of a finished search, on a clock on which it begins at `start` and nothing is after `latest`."""
        lattice = lattice_of(search, self.model.vocabulary).between(start, latest)
        lattice = (lattice if self.rescoring is None else rescore(lattice, self.rescoring)).with_own_words()
        hybrid = self.model.hybrid
        weights = hybrid.tuning.confidence if hybrid and self.settings.scorer == "hybrid" else GMM_WEIGHTS
        words = choose_words(confusion_network(lattice, self.settings.lattice_beam), weights)
        return Transcript(tuple(words), (lattice,), self.settings.lattice_beam)


def holds_a_run(waiting: Sequence[Piece]) -> bool:
    return sum(piece.speech.frames for piece in waiting) > 1.3 * LONGEST_RUN


def take_run(waiting: list[Piece]) -> list[Piece]:
    """Remove the earliest pieces. A minute or two stays behind, so that the last run has enough to adapt to."""
    run, waiting[:] = waiting[: len(waiting) * 3 // 4], waiting[len(waiting) * 3 // 4 :]
    return run


def unless_noise(transcript: Transcript, probabilities: np.ndarray) -> Transcript:
    """No words, if the detector was never sure that this is speech and the recogniser is not sure of its words."""
    if not transcript.words or np.sort(probabilities[:, SPEECH])[-_SURE_FRAMES:].mean() >= _SURE_SPEECH:
        return transcript
    return transcript if np.mean([word.confidence for word in transcript.words]) >= _SURE_WORDS else Transcript(())
