"""Audio in, words out."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy.typing as npt

from asr.batches import map_over_voices
from asr.confidence import choose_words
from asr.corpus import Utterance
from asr.decoder import Decoder
from asr.features.recordings import Recording, runs_of_pieces
from asr.lattice.consensus import confusion_network
from asr.lattice.graph import Lattice
from asr.lattice.rescoring import rescore
from asr.model import Model
from asr.parallel import one_blas_thread
from asr.results import Transcript
from asr.search.network import build_network
from asr.search.settings import SearchSettings, settings_for
from asr.words import WordList, as_lexicon, as_lm
from lexicon import Lexicon
from lm.errors import InputError
from lm.files import PathLike
from lm.model import NgramModel


class Recognizer:
    """A model made ready to decode. Threads may share one.

    `model` is a Model or its folder; the default is the bundled English one. `lm` and `lexicon` replace the model's,
    and the file `text` is mixed into its language model. `rescore` is a larger language model for the lattices.
    `preset` is "fast", "default", "accurate", or settings of your own.
    """

    def __init__(
        self,
        model: Model | PathLike | None = None,
        *,
        lm: NgramModel | PathLike | None = None,
        lexicon: Lexicon | PathLike | None = None,
        text: PathLike | None = None,
        rescore: NgramModel | PathLike | None = None,
        preset: str | SearchSettings = "default",
    ) -> None:
        model = model if isinstance(model, Model) else Model.load(model)
        if lm is not None or lexicon is not None:
            model = model.with_language(lm=as_lm(lm), lexicon=as_lexicon(lexicon))
        self.settings, self._rescoring_lm = settings_for(preset, model.gaussians), as_lm(rescore)
        self._use(model if text is None else model.with_text(text))

    @property
    def model(self) -> Model:
        return self._ready[0]

    def add_words(self, words: WordList) -> None:
        """Make words recognisable from now on: see `Model.with_words`."""
        self._use(self.model.with_words(words))

    def transcribe(
        self, audio: PathLike | npt.ArrayLike, sample_rate: int | None = None, *, channel: int | None = None
    ) -> Transcript:
        """Recognise a file, or an array with its `sample_rate`. Channels are mixed unless one (from 1) is chosen."""
        with one_blas_thread():
            return self._decode([Recording.given(audio, sample_rate, channel, self.model.sample_rate)])[0]

    def transcribe_all(
        self, utterances: Iterable[Utterance], *, jobs: int | None = None, scheduler: str | None = None
    ) -> Iterator[Transcript | InputError]:
        """Recognise many utterances on all cores or on a Dask cluster, adapting to each named speaker.

        Results come in the order of the utterances. One that cannot be read yields its error.
        """
        return map_over_voices(
            self._transcribe_voice, utterances, self.model.sample_rate, jobs=jobs, scheduler=scheduler
        )

    def _transcribe_voice(self, voice: Sequence[tuple[Utterance, Recording]]) -> list[Transcript]:
        return self._decode([recording for _, recording in voice])

    def _decode(self, voice: Sequence[Recording]) -> list[Transcript]:
        decoder = self._decoder()
        parts: list[list[Lattice]] = [[] for _ in voice]
        for run in runs_of_pieces(voice, decoder.model.acoustic.front_end):
            for piece, lattice in zip(run, decoder.lattices([piece.features for piece in run]), strict=True):
                rescored = lattice if self._rescoring_lm is None else rescore(lattice, self._rescoring_lm)
                parts[piece.recording].append(rescored.between(piece.start, piece.end))
        networks = (
            [slot for part in own for slot in confusion_network(part, self.settings.lattice_beam)] for own in parts
        )
        return [
            Transcript(tuple(choose_words(network)), Lattice.chain(own).with_own_words(), network)
            for own, network in zip(parts, networks, strict=True)
        ]

    def __getstate__(self) -> tuple[object, ...]:
        """A cluster's workers get the model, and make their own searches."""
        return self.settings, self._rescoring_lm, self.model

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.settings, self._rescoring_lm, model = state
        self._use(model)

    def _use(self, model: Model) -> None:
        self._ready = (
            model,
            build_network(model.vocabulary, model.lm.words, self.settings.word_penalty),
            threading.local(),
        )

    def _decoder(self) -> Decoder:
        model, network, per_thread = self._ready
        if not hasattr(per_thread, "decoder"):
            per_thread.decoder = Decoder(model, network, self.settings)
        return per_thread.decoder
