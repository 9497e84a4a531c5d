"""The seam between acoustic models and searches: filterbank energies in, log likelihoods out.

A scorer owns its normalisation, its adaptation and its short cuts. All of them give scores on the scale of a GMM's, so
one language-model weight, and one set of costs, suits them all.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from asr.acoustic.graphs import TriphoneGraph
from asr.acoustic.topology import Topology

USUAL_LM_WEIGHT = 17.0


class Scores(NamedTuple):
    """The scores of one stretch of speech."""

    topology: Topology
    blocks: Iterable[np.ndarray]  # each is (steps, outputs)


FirstPass = Callable[[Iterable[Scores]], TriphoneGraph]  # what may have been said in each stretch


class LiveScores(NamedTuple):
    """What some more audio adds. Both arrays are (steps, outputs)."""

    settled: np.ndarray
    provisional: np.ndarray  # for the steps after those, as they would be if the audio ended here
    revised: bool = False  # Does `settled` go back to the first step, and replace all that came before?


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
        self, pieces: Sequence[np.ndarray], first_pass: FirstPass, *, one_voice: bool
    ) -> Iterator[tuple[int, Scores]]:
        """The number and the scores of each piece that has any sound, in any order."""

    def listener(self, memory: Any = None) -> Listener: ...
