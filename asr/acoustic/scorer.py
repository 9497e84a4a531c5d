"""The seam between acoustic models and searches: filterbank energies in, log likelihoods out.

A scorer owns its normalisation, its adaptation, its short cuts and its garbage model. All scorers give scores on the
scale of a GMM's, so one language-model weight, and one set of costs, suits them all.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from asr.acoustic.emissions import Emissions
from asr.acoustic.posteriors import Alignment
from asr.acoustic.topology import Topology
from asr.features.recordings import Recording

USUAL_LM_WEIGHT = 17.0  # tuned on LibriSpeech's dev-quick


class Scores(Protocol):
    """The log likelihoods of one piece of speech. Nothing is computed until it is asked for."""

    @property
    def topology(self) -> Topology: ...

    def blocks(self) -> Iterator[np.ndarray]:
        """All of them, for the beam search, in blocks of (steps, outputs)."""

    def emissions(self) -> Emissions:
        """Any of them, for forward-backward and Viterbi."""

    def garbage(self) -> np.ndarray:
        """(steps): those of the garbage model, which stands for any speech. The scorer must have a garbage cost."""


# From unadapted scores of some pieces to the states of their frames, end to end: the supervision for adaptation.
FirstPass = Callable[[Sequence[Scores]], Alignment]


class LiveScores(NamedTuple):
    """What some more audio adds. Both arrays are (steps, outputs)."""

    settled: np.ndarray
    provisional: np.ndarray  # for the steps after those, as they would be if the audio ended here


class Listener(Protocol):
    """A scorer's pass over one utterance of a stream."""

    def push(self, energies: np.ndarray, *, last: bool = False) -> LiveScores: ...

    def memory(self) -> Any:
        """What it has learnt of the voice and the microphone, for the next utterance's listener."""


class Scorer(Protocol):
    """Immutable, so threads may share one. Energies are the front end's, with `finer_bands` more columns."""

    @property
    def topology(self) -> Topology:
        """That of the scores of a `listener`."""

    @property
    def finer_bands(self) -> int: ...

    def score(
        self, pieces: Sequence[Recording], first_pass: FirstPass | None = None, *, one_voice: bool = True
    ) -> Sequence[Scores]:
        """The scores of each of a run's pieces. Given a `first_pass`, it may adapt to their speakers."""

    def listener(self, memory: Any = None) -> Listener: ...
