"""`asr.Spotter`: keywords by text. `asr.decoding.hits` says how they are found."""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy.typing as npt

from asr.activity.detectors import Detector
from asr.corpus import Utterance
from asr.corpus.given import Audio
from asr.decoding.dictation import dictation_job
from asr.decoding.hits import DEFAULT_THRESHOLD, LATTICE_BEAM, HitFinder
from asr.decoding.keywords import Keywords
from asr.decoding.recordings import transcribe_many, transcribe_one
from asr.decoding.transcriber import Transcriber
from asr.model import Model
from asr.results import Hit
from asr.streaming import Stream
from lm.errors import InputError
from lm.files import PathLike

_WAKE_PAUSE = 0.3


class Spotter:
    """Finds words and phrases, whether or not the model knows them. Threads may share one.

    `keywords` is one, a list, or a mapping from each to its phones, as in "N AY S". `threshold` is the least score of a
    hit, from -10 to 10. The rest is as for `Recognizer`. Keywords that are likely to give trouble are named in the log
    and in `warnings`.
    """

    def __init__(
        self,
        keywords: Keywords,
        model: Model | PathLike | None = None,
        *,
        threshold: float = DEFAULT_THRESHOLD,
        preset: str = "default",
        scorer: str | None = None,
        detector: Detector | PathLike | None = None,
    ) -> None:
        model = Model.load(model)
        if model.ctc:
            raise InputError("keywords need a GMM or a hybrid; give a model that was trained without --ctc")
        self._finder = HitFinder(keywords, model, threshold)
        self.warnings = self._finder.warnings
        settings = dataclasses.replace(model.settings(preset, scorer), lattice_beam=LATTICE_BEAM)
        job = dictation_job(self._finder.expecting(model), settings, finder=self._finder)
        self._transcriber = Transcriber(
            model.front_end, model.detector(detector), model.scorer(settings), job, settings
        )

    @property
    def threshold(self) -> float:
        """The least score of a hit."""
        return self._finder.threshold

    @threshold.setter
    def threshold(self, score: float) -> None:
        self._finder.threshold = score

    def spot(
        self, audio: Audio, sample_rate: int | None = None, *, channel: int | None = None, jobs: int | None = None
    ) -> list[Hit]:
        """The hits in any audio that `Recognizer.transcribe` takes, in order of time.

        Channels are mixed unless a `channel` (from 1) is chosen. A long recording takes `jobs` cores, by default all.
        """
        return list(transcribe_one(self._transcriber, audio, sample_rate, channel, jobs).hits)

    def spot_all(
        self, utterances: Iterable[Utterance | PathLike], *, jobs: int | None = None
    ) -> Iterator[list[Hit] | InputError]:
        """The hits in each of the `utterances`, in order, on `jobs` cores. One that cannot be read yields its error."""
        for result in transcribe_many(self._transcriber, utterances, jobs):
            yield result if isinstance(result, InputError) else list(result.hits)

    def stream(self, sample_rate: int, *, pause: float = _WAKE_PAUSE) -> "SpottingStream":
        """A stream for live audio at `sample_rate`, whose search begins afresh after `pause` seconds without speech."""
        return SpottingStream(Stream(lambda: self._transcriber, sample_rate, pause))


class SpottingStream:
    """Like `Recognizer.stream`, but it gives hits, each within about half a second of its end."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def feed(self, chunk: bytes | npt.ArrayLike) -> list[Hit]:
        """The hits that a `chunk` completes. It is 16-bit little-endian mono bytes, or an array of samples."""
        return [hit for result in self._stream.feed(chunk) for hit in result.hits]

    def close(self) -> list[Hit]:
        """End the audio, and give the hits in the last of it."""
        return [hit for result in self._stream.close() for hit in result.hits]
