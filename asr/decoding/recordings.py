"""A transcriber's work on whole recordings: one that may be long, or many."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from asr._support.parallel import IN_TURN, Workers, open_workers
from asr.corpus import Utterance
from asr.corpus.batches import map_over_voices
from asr.corpus.given import Audio
from asr.corpus.rttm import Turn
from asr.decoding.transcriber import Piece, Transcriber
from asr.decoding.turns import transcribe_turns
from asr.results import Transcript
from lm.errors import InputError
from lm.files import PathLike


class CancelledError(Exception):
    """The `cancel` event was set before the work was done."""


def transcribe_one(
    transcriber: Transcriber,
    audio: Audio,
    sample_rate: int | None,
    channel: int | None,
    jobs: int | None,
    *,
    turns: Sequence[Turn] = (),
    progress: Callable[[float], object] | None = None,
    cancel: threading.Event | None = None,
) -> Transcript:
    """See `Recognizer.transcribe`."""

    def check() -> None:
        if cancel and cancel.is_set():
            raise CancelledError("the transcription was cancelled")

    def report(seconds: float) -> None:
        if progress:
            progress(seconds)
        check()

    speaker = (audio.speaker or None) if isinstance(audio, Utterance) else None
    with (
        open_workers(jobs) as workers,
        contextlib.closing(transcriber.pieces(audio, sample_rate, channel, check)) as pieces,
    ):
        if turns:
            return transcribe_turns(transcriber, pieces, turns, workers, report)
        transcripts = transcriber.transcribe((piece._replace(speaker=speaker) for piece in pieces), workers, report)
    return transcripts.get(0, Transcript(()))


def transcribe_many(
    transcriber: Transcriber, given: Iterable[Utterance | PathLike], jobs: int | None, scheduler: str | None = None
) -> Iterator[Transcript | InputError]:
    """See `Recognizer.transcribe_all`."""
    if isinstance(given, str | os.PathLike):
        raise InputError(f"{given}: is one path; give a list of them")
    utterances = (each if isinstance(each, Utterance) else Utterance(Path(each).stem, Path(each)) for each in given)
    with open_workers(jobs) as for_long_ones:
        job = functools.partial(_transcribe_voice, transcriber, IN_TURN if scheduler else for_long_ones)
        yield from map_over_voices(job, utterances, jobs=jobs, scheduler=scheduler)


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
