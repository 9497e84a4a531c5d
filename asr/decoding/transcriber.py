"""From audio to transcripts, for any job and any scorer, a run at a time so that memory does not grow with length."""

import collections
import contextlib
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asr._support.parallel import IN_TURN, Workers
from asr.acoustic.scorer import Scorer
from asr.activity.detection import Detection, Frames
from asr.activity.detectors import Detector
from asr.activity.gate import Speech, speech_pieces
from asr.activity.smoothing import Smoothing
from asr.corpus.given import Audio, sample_blocks, start_of
from asr.decoding.attention import Attention
from asr.decoding.decoder import Decoders
from asr.decoding.job import Finished, Job
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.front_end import FrontEnd
from asr.features.pieces import runs_of
from asr.features.recordings import Recording
from asr.results import Transcript
from asr.search.settings import SearchSettings

# A clip of one word gives the detector little to go on, so it gets the benefit of the doubt.
_CLIP_FRAMES = 2 * FRAMES_PER_SECOND
_FOR_CLIPS = Smoothing(onset=0.1, offset=0.1, least_pause=2.0, least_speech=0.05, padding=1.0)
# See `unless_noise`.
_SURE_FRAMES = 20
_SURE_SPEECH = 0.97
_SURE_WORDS = 0.5


class Piece(NamedTuple):
    """Speech that is short enough to search at once."""

    recording: Recording
    probabilities: np.ndarray  # (frames): the detector's
    speaker: str | None = None  # if that is known
    source: int = 0  # the number of the audio that it is from, among several

    @property
    def frames(self) -> int:
        return self.recording.frames

    def part(self, first: int, end: int) -> "Piece":
        return self._replace(recording=self.recording.part(first, end), probabilities=self.probabilities[first:end])


class Transcriber:
    """Immutable, apart from its stock of decoders. Threads may share one."""

    def __init__(
        self,
        front_end: FrontEnd,
        detector: Detector,
        scorer: Scorer,
        job: Job,
        settings: SearchSettings,
        decoders: Decoders | None = None,
    ) -> None:
        """Transcribers whose jobs have the same prior can share their `decoders`."""
        self.front_end = front_end
        self.detector = detector
        self.scorer = scorer
        self.job = job
        self.settings = settings
        self.decoders = decoders or Decoders(job.prior, settings)

    def detection(self) -> Detection:
        """A new pass of the front end and the detector, for one signal."""
        return Detection(self.detector, self.front_end.stream(self.scorer.finer_bands))

    def pieces(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        channel: int | None = None,
        check: Callable[[], None] | None = None,
    ) -> Generator[Piece, None, None]:
        """The speech in some audio, as it is read. Closing this closes the audio. `check` precedes each block."""
        blocks = sample_blocks(audio, self.front_end.sample_rate, sample_rate, channel)
        rate = self.front_end.sample_rate
        start = start_of(audio)
        samples = 0
        clip: list[Frames] = []

        def counted() -> Iterator[np.ndarray]:
            nonlocal samples
            for block in blocks:
                if check:
                    check()
                samples += len(block)
                yield block

        def detected() -> Iterator[Frames]:
            for frames in self.detection().scan(counted()):
                clip[:] = [*clip, frames] if samples * FRAMES_PER_SECOND <= _CLIP_FRAMES * rate else []
                yield frames

        def piece(speech: Speech) -> Piece:
            begin = start + speech.start
            end = min(start + samples / rate, begin + speech.frames / FRAMES_PER_SECOND)
            return Piece(Recording(self.front_end, speech.energies, begin, end), speech.probabilities)

        found = False
        with contextlib.closing(blocks):
            for speech in speech_pieces(detected(), self.detector.for_decoding):
                found = True
                yield piece(speech)
        if not found:
            yield from map(piece, speech_pieces(clip, _FOR_CLIPS))

    def transcribe(
        self, pieces: Iterable[Piece], workers: Workers, progress: Callable[[float], object] | None = None
    ) -> dict[int, Transcript]:
        """A transcript for each source that has any speech. The `workers` decode runs while later ones are read.

        `progress` is told the time at which each run ends.
        """
        sounding = (piece for piece in pieces if piece.recording.energies.any())
        runs = runs_of(sounding, frames=lambda piece: piece.frames, speaker=lambda piece: piece.speaker)
        first_two = collections.deque(itertools.islice(runs, 2))
        workers = workers if len(first_two) > 1 else IN_TURN  # A lone run would gain nothing from another thread.
        ahead = (first_two.popleft() for _ in range(len(first_two)))
        results: list[tuple[int, float, Transcript]] = []
        for more in workers.map(self._decode_run, itertools.chain(ahead, runs)):
            results += more
            if progress:
                progress(max(end for _, end, _ in more))
        parts = collections.defaultdict(list)
        for source, _, transcript in sorted(results, key=lambda result: result[:2]):
            parts[source].append(transcript)
        joined = {source: Transcript.joined(own) for source, own in parts.items()}
        if self.job.grammar:
            return {source: Attention().heed(each, bool(self.job.finder)) for source, each in joined.items()}
        return joined

    def _decode_run(self, run: Sequence[Piece]) -> list[tuple[int, float, Transcript]]:
        """The source, end and transcript of each piece."""
        results = []
        with self.decoders.borrow() as decoder:
            first_pass = decoder.first_pass if self.settings.adapt else None
            recordings = [piece.recording for piece in run]
            scored = self.scorer.score(recordings, first_pass, one_voice=run[0].speaker is not None)
            for piece, scores in zip(run, scored, strict=True):
                search = decoder.search(scores.topology)
                kept = list(scores.blocks()) if self.job.keeps_scores else []
                best = search.decode(kept or scores.blocks())
                _, energies, start, end, *_ = piece.recording
                transcript = self.job.result(
                    Finished(search, best, start, end, kept, self.front_end.voice_power(energies))
                )
                results.append((piece.source, end, unless_noise(transcript, piece.probabilities)))
        return results


def unless_noise(transcript: Transcript, probabilities: np.ndarray) -> Transcript:
    """No words, if the detector was never sure that this is speech and the recogniser is not sure of its words."""
    if not transcript.words or is_surely_speech(probabilities):
        return transcript
    return transcript if np.mean([word.confidence for word in transcript.words]) >= _SURE_WORDS else Transcript(())


def is_surely_speech(probabilities: np.ndarray) -> bool:
    """By the detector's probabilities for some frames."""
    return bool(np.sort(probabilities)[-_SURE_FRAMES:].mean() >= _SURE_SPEECH)
