"""Features in, lattices out: a quick first pass, a transform for the voice, and a second pass."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from asr.acoustic.fmllr import apply_transform, fit_transform
from asr.acoustic.forward_backward import Alignment, forward_backward
from asr.acoustic.graphs import combine, expand
from asr.acoustic.mixtures import with_squares
from asr.arrays import offsets
from asr.lattice.building import lattice_of, word_graph
from asr.lattice.graph import Lattice
from asr.model import Model
from asr.search.beam import BeamSearch
from asr.search.lookahead import new_lookahead
from asr.search.network import Network
from asr.search.settings import SearchSettings

_SUPERVISION_BEAM = 3.0
_FIRST_GAUSSIAN_SHARE = 0.4


class Decoder:
    """One thread's searches."""

    def __init__(self, model: Model, network: Network, settings: SearchSettings) -> None:
        self.model, self.network, self.settings = model, network, settings
        self._cache = new_lookahead(network, model.lm.automaton)

    def lattices(self, voice: Sequence[np.ndarray]) -> list[Lattice]:
        """A lattice for each of one speaker's utterances, with times from its first frame."""
        if self.adapts:
            transform = self.transform(voice)
            voice = [apply_transform(transform, features) for features in voice]
        lattices = []
        for features in voice:
            self._last_pass.decode(features)
            lattices.append(lattice_of(self._last_pass, self.model.vocabulary))
        return lattices

    @property
    def adapts(self) -> bool:
        return self.settings.adapt and self.model.acoustic.adaptive is not None

    def transform(self, voice: Sequence[np.ndarray]) -> np.ndarray:
        """The fMLLR transform for a voice, with the first pass's alternatives in place of a transcript."""
        adaptive, features = self.model.acoustic.adaptive, np.concatenate(voice)
        assert adaptive is not None
        posteriors = self.guess_alignment(voice).speech_posteriors(adaptive.hmms)
        return fit_transform(adaptive.prior, adaptive.hmms.mixtures, features, posteriors)

    def guess_alignment(self, voice: Sequence[np.ndarray]) -> Alignment:
        graphs, bounds = [], offsets([len(features) for features in voice])
        for features in voice:
            self._first_pass.decode(features)
            graphs.append(word_graph(lattice_of(self._first_pass, self.model.vocabulary), _SUPERVISION_BEAM))
        graph = expand(combine(graphs), self.model.vocabulary)
        frames, scale = with_squares(np.concatenate(voice)), 1 / self.settings.lm_weight
        return forward_backward(graph, self.model.acoustic.hmms, frames, bounds, scale=scale, beams=(10.0, 30.0))[0]

    @functools.cached_property
    def _first_pass(self) -> BeamSearch:
        settings = dataclasses.replace(
            self.settings,
            gaussian_beam=self.settings.gaussian_beam * _FIRST_GAUSSIAN_SHARE,
            beam=self.settings.first_beam,
            lattice_beam=_SUPERVISION_BEAM,
        )
        return BeamSearch(self.network, self.model.lm.automaton, self.model.acoustic.hmms, settings, self._cache)

    @functools.cached_property
    def _last_pass(self) -> BeamSearch:
        hmms = self.model.acoustic.final_hmms if self.adapts else self.model.acoustic.hmms
        return BeamSearch(self.network, self.model.lm.automaton, hmms, self.settings, self._cache)
