"""How many tokens the beam search keeps alive."""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from asr.corpus.given import Audio
from asr.features.excerpts import Excerpt
from asr.model import Model
from asr.search.beam import BeamSearch
from asr.search.prefix_tree import build_prefix_tree
from asr.search.settings import SearchSettings
from lm.files import PathLike

LONGEST_SECONDS = 60
_SETTINGS = SearchSettings(most_tokens=100_000, scorer="gmm")  # so that the beam alone decides


class LiveTokens(NamedTuple):
    """For each beam, the `counts` of tokens after each frame. `start` is the time of the first frame."""

    counts: dict[float, np.ndarray]
    start: float


class _CountedSearch(BeamSearch):
    counts: list[int]

    def begin(self) -> None:
        super().begin()
        self.counts = []

    def _run_kernel(self, first: int, end: int) -> None:
        for frame in range(first, end):
            super()._run_kernel(frame, frame + 1)
            self.counts.append(int(self._work.progress[0]["tokens"]))


def live_tokens(
    audio: Audio,
    sample_rate: int | None = None,
    *,
    beams: Iterable[float] = (4, 7, 10, 13),
    model: Model | PathLike | None = None,
) -> LiveTokens:
    """Count the tokens at each of several `beams`, in one unadapted pass of the GMM over up to a minute of audio.

    The usual cap on their number is raised to 100,000.
    """
    model = Model.load(model)
    heard = Excerpt.read(audio, sample_rate, (None, None), LONGEST_SECONDS, model.sample_rate)
    (scores,) = model.scorer(_SETTINGS).score([heard.recording(model.front_end)])
    tree = build_prefix_tree(model.vocabulary, model.lm.words)
    counts = {}
    for beam in beams:
        search = _CountedSearch(tree, model.lm.automaton, scores.topology, dataclasses.replace(_SETTINGS, beam=beam))
        search.decode(scores.blocks())
        counts[beam] = np.array(search.counts)
    return LiveTokens(counts, heard.start)
