"""One thread's searches with one prior, over any scorer's scores."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any

from asr.acoustic.emissions import Emissions
from asr.acoustic.forward_backward import forward_backward
from asr.acoustic.graphs import combine, expand
from asr.acoustic.posteriors import Alignment
from asr.acoustic.scorer import Scores
from asr.acoustic.topology import Topology
from asr.acoustic.vocabulary import SILENCE
from asr.decoding.job import Prior
from asr.search.beam import BeamSearch
from asr.search.lattices import lattice_of, word_graph
from asr.search.lm_lookahead import new_lm_lookahead
from asr.search.prefix_tree import PrefixTree, build_prefix_tree
from asr.search.settings import SearchSettings

_SUPERVISION_BEAM = 3.0  # the first pass's lattice beam
_SUPERVISION_STATE_BEAMS = (10.0, 30.0)
_LIVE_BLOCK_SECONDS = 0.16


class Decoder:
    """It keeps a search for each topology and use, and they share one cache of language-model look-aheads."""

    def __init__(self, prior: Prior, settings: SearchSettings, tree: PrefixTree | None = None) -> None:
        """Decoders with the same prior and settings can share a `tree`."""
        tree = tree or _prefix_tree_for(prior, settings)
        cache = new_lm_lookahead(tree, prior.automaton)
        self._vocabulary = prior.vocabulary
        self._settings = settings
        self._search = functools.cache(functools.partial(BeamSearch, tree, prior.automaton, cache=cache))

    def search(self, topology: Topology, **block: float) -> BeamSearch:
        """For `block`, see `BeamSearch`."""
        return self._search(topology, self._settings, **block)

    def live_search(self, topology: Topology) -> BeamSearch:
        """One that keeps close behind the audio."""
        return self._search(topology, self._settings, block=_LIVE_BLOCK_SECONDS)

    def best_words(self, scores: Scores) -> list[tuple[int, int, int]]:
        """The best path's words, as the vocabulary numbers them, each with its first frame and the one after."""
        frames = scores.topology.frames_per_step
        segments = self.search(scores.topology).decode(scores.blocks()).segments
        return [
            (int(self._vocabulary.word[pronunciation]), frames * first, frames * end)
            for pronunciation, first, end in segments
            if pronunciation != SILENCE
        ]

    def first_pass(self, voice: Sequence[Scores]) -> Alignment:
        """A `FirstPass` with no transcript: a quick search, and forward-backward over its few best word sequences."""
        settings = dataclasses.replace(self._settings, beam=self._settings.first_beam, lattice_beam=_SUPERVISION_BEAM)
        graphs = []
        for scores in voice:
            search = self._search(scores.topology, settings)
            search.decode(scores.blocks())
            graphs.append(word_graph(lattice_of(search, self._vocabulary), _SUPERVISION_BEAM))
        graph = expand(combine(graphs), self._vocabulary)
        emissions = Emissions.joined([scores.emissions() for scores in voice])
        return forward_backward(graph, emissions, scale=1 / settings.lm_weight, beams=_SUPERVISION_STATE_BEAMS)[0]


class Decoders:
    """A stock of decoders with one prefix tree, for any number of threads."""

    def __init__(self, prior: Prior, settings: SearchSettings) -> None:
        self.prior = prior
        self._settings = settings
        self._tree = _prefix_tree_for(prior, settings)
        self._idle: list[Decoder] = []

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers make their own searches."""
        return Decoders, (self.prior, self._settings)

    @contextlib.contextmanager
    def borrow(self) -> Iterator[Decoder]:
        """One that no other thread is using."""
        try:
            decoder = self._idle.pop()
        except IndexError:
            decoder = Decoder(self.prior, self._settings, self._tree)
        yield decoder
        self._idle.append(decoder)


def _prefix_tree_for(prior: Prior, settings: SearchSettings) -> PrefixTree:
    noise = prior.has_garbage and settings.garbage is not None
    return build_prefix_tree(prior.vocabulary, prior.words, settings.word_penalty, noise=noise)
