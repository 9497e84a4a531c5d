"""From a finished search to a lattice, and from a lattice to a graph for forward-backward."""

import numpy as np

from asr.acoustic.graphs import WordGraph
from asr.acoustic.vocabulary import Vocabulary
from asr.features.framing import FRAMES_PER_SECOND
from asr.lattice.determinise import determinise
from asr.lattice.graph import ARC, NO_WORD, Lattice
from asr.lattice.rescoring import compose
from asr.search.beam import BeamSearch


def lattice_of(search: BeamSearch, vocabulary: Vocabulary) -> Lattice:
    """The alternatives that a search kept for its latest utterance, with times from the first frame."""
    found = search.arcs()
    tree = search.tree
    arcs = np.empty(len(found.leaf), ARC)
    arcs["source"] = found.source
    arcs["target"] = found.target
    arcs["acoustic"] = found.acoustic
    arcs["lm"] = found.lm
    arcs["word"] = vocabulary.word[tree.pronunciation[found.leaf]]
    lattice = Lattice(vocabulary.words, found.step * search.topology.frames_per_step / FRAMES_PER_SECOND, arcs)
    return compose(lattice, search.prior, tree.word[found.leaf], search.settings.lattice_beam)


def word_graph(lattice: Lattice, beam: float) -> WordGraph:
    """Each of the lattice's word sequences once, without its times, and with its language-model score less the best's.

    Scores are pushed towards the start, so the best way on from any junction is free. Otherwise a path that lingers
    in a pause, and has yet to pay for its words, would push the right one out of a beam.
    """
    distinct = determinise(lattice, beam)
    arcs = distinct.arcs.copy()
    if len(arcs):
        arcs["acoustic"] = 0
        onward = Lattice(distinct.words, distinct.times, arcs).forward_backward(viterbi=True)[1]
        arcs["lm"] += onward[arcs["target"]] - onward[arcs["source"]]
    words = arcs[arcs["word"] != NO_WORD]
    endings = arcs[arcs["word"] == NO_WORD]
    log_final = np.full(arcs["target"].max(initial=1), -np.inf)
    log_final[endings["source"]] = endings["lm"]
    return WordGraph(words["source"], words["target"], words["word"], words["lm"], log_final, np.zeros(1, int))
