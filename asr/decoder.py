"""One thread's searches over any scorer's scores."""

import dataclasses
import functools
from collections.abc import Iterable

from asr.acoustic.graphs import TriphoneGraph, combine, expand
from asr.acoustic.scorer import Scores
from asr.acoustic.topology import Topology
from asr.acoustic.vocabulary import Vocabulary
from asr.lattice.building import lattice_of, word_graph
from asr.search.beam import BeamSearch
from asr.search.lookahead import new_lookahead
from asr.search.network import Network
from asr.search.settings import SearchSettings
from lm.automaton import Automaton

_SUPERVISION_BEAM = 3.0
_LIVE_BLOCK_SECONDS = 0.16


class Decoder:
    """It keeps a search for each topology and use, and they share one cache of look-aheads."""

    def __init__(self, vocabulary: Vocabulary, network: Network, prior: Automaton, settings: SearchSettings) -> None:
        self._vocabulary, self._settings = vocabulary, settings
        self._search = functools.cache(
            functools.partial(BeamSearch, network, prior, cache=new_lookahead(network, prior))
        )

    def search(self, topology: Topology) -> BeamSearch:
        return self._search(topology, self._settings)

    def live_search(self, topology: Topology) -> BeamSearch:
        """One that keeps close behind the audio."""
        return self._search(topology, self._settings, block=_LIVE_BLOCK_SECONDS)

    def first_pass(self, voice: Iterable[Scores]) -> TriphoneGraph:
        """The few likeliest word sequences of each utterance, from a quick search: enough to adapt to."""
        settings = dataclasses.replace(self._settings, beam=self._settings.first_beam, lattice_beam=_SUPERVISION_BEAM)
        graphs = []
        for topology, blocks in voice:
            search = self._search(topology, settings)
            search.decode(blocks)
            graphs.append(word_graph(lattice_of(search, self._vocabulary), _SUPERVISION_BEAM))
        return expand(combine(graphs), self._vocabulary)
