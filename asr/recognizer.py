"""Audio in, words out."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator

import numpy as np
import numpy.typing as npt

from asr.acoustic.vocabulary import FILLERS
from asr.audio import from_array, read_audio
from asr.corpus import Utterance
from asr.features.front_end import trim_digital_silence
from asr.features.mfcc import FRAMES_PER_SECOND
from asr.model import Model
from asr.parallel import Workers
from asr.results import Transcript, Word
from asr.search.beam import BeamSearch, SearchSettings
from asr.search.network import build_network, report_unpronounceable
from lexicon import Lexicon, read_lexicon
from lm.arpa import load as load_lm
from lm.errors import InputError
from lm.files import PathLike
from lm.model import NgramModel

log = logging.getLogger(__name__)


class Recognizer:
    """A model made ready to decode. Threads may share one.

    `model` is a Model or its folder; the default is the bundled English one. `lm` and `lexicon` replace the model's.
    """

    def __init__(
        self,
        model: Model | PathLike | None = None,
        *,
        lm: NgramModel | PathLike | None = None,
        lexicon: Lexicon | PathLike | None = None,
        settings: SearchSettings | None = None,
    ) -> None:
        self.model = model if isinstance(model, Model) else Model.load(model)
        if lexicon is not None:
            self.model = self.model.with_lexicon(lexicon if isinstance(lexicon, Lexicon) else read_lexicon(lexicon))
        if lm is not None:
            self.model = self.model.with_lm(lm if isinstance(lm, NgramModel) else load_lm(lm))
        if lm is not None or lexicon is not None:
            report_unpronounceable(self.model.vocabulary, self.model.lm.words)
        self.settings = settings or SearchSettings()
        self._network = build_network(self.model.vocabulary, self.model.lm.words, self.settings.word_penalty)
        self._per_thread = threading.local()

    def transcribe(
        self, audio: PathLike | npt.ArrayLike, sample_rate: int | None = None, *, channel: int | None = None
    ) -> Transcript:
        """Recognise a file, or an array with its `sample_rate`. Channels are mixed unless one (from 1) is chosen."""
        rate = self.model.acoustic.front_end.sample_rate
        if isinstance(audio, str | os.PathLike):
            return self._decode(read_audio(audio, rate, channel=channel), 0.0)
        return self._decode(from_array(audio, sample_rate, rate, channel=channel), 0.0)

    def transcribe_all(
        self, utterances: Iterable[Utterance], *, jobs: int | None = None
    ) -> Iterator[Transcript | InputError]:
        """Recognise many utterances on all cores, in order. One that cannot be read yields its error."""
        with Workers(jobs) as workers:
            yield from workers.map(self._transcribe_or_explain, utterances)

    def _transcribe_or_explain(self, utterance: Utterance) -> Transcript | InputError:
        rate = self.model.acoustic.front_end.sample_rate
        try:
            samples = read_audio(
                utterance.audio, rate, channel=utterance.channel, start=utterance.start, end=utterance.end
            )
        except InputError as error:
            return error
        return self._decode(samples, utterance.start or 0.0)

    def _decode(self, samples: np.ndarray, start: float) -> Transcript:
        front_end, vocabulary = self.model.acoustic.front_end, self.model.vocabulary
        samples, skipped = trim_digital_silence(samples)
        start += skipped / front_end.sample_rate
        duration = len(samples) / front_end.sample_rate

        def seconds(frame: int) -> float:
            return round(start + min(frame / FRAMES_PER_SECOND, duration), 3)

        hypothesis = self._search().decode(front_end.features(front_end.cepstra(samples)))
        return Transcript(
            tuple(
                Word(vocabulary.words[word], seconds(segment.start), seconds(segment.end))
                for segment in hypothesis.segments
                if (word := vocabulary.word[segment.pronunciation]) >= len(FILLERS)
            )
        )

    def _search(self) -> BeamSearch:
        if not hasattr(self._per_thread, "search"):
            prior, hmms = self.model.lm.automaton, self.model.acoustic.hmms
            self._per_thread.search = BeamSearch(self._network, prior, hmms, self.settings)
        return self._per_thread.search
