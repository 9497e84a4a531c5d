"""Boosted maximum mutual information (Povey et al., 2008).

Maximum likelihood asks only that the transcript score well. MMI asks that it score better than its rivals: Gaussians
move towards the frames that the transcript gives them, and away from those that wrong words give them. Boosting
makes rivals with more wrong phones count for more.
"""

import dataclasses
import itertools
from typing import NamedTuple

import numpy as np

from asr.acoustic.forward_backward import Posteriors, forward_backward
from asr.acoustic.graphs import WordGraph, combine, expand
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.statistics import GaussianStatistics, moments
from asr.search.beam import BeamSearch, SearchSettings
from asr.search.network import build_network
from asr.training.expectation import AlignedShard
from lm.model import NgramModel

SCALE = 1 / 12
BOOST = 0.1
DAMPING = 2.0  # E in the extended Baum-Welch update
SMOOTHING = 50.0  # frames' worth of the previous model (I-smoothing)
_SEARCH = SearchSettings(beam=9.0, most_tokens=1000, lm_weight=14.0)
_LATTICE_BEAM = 6.0


def find_rivals(shard: AlignedShard, *, unigram: NgramModel) -> int:
    """Save lattices of what else each utterance sounds like. A weak language model lets many rivals through."""
    network = build_network(shard.learnt.vocabulary, unigram.words)
    search, graphs = BeamSearch(network, unigram.automaton, shard.hmms, _SEARCH), []
    for first, end in itertools.pairwise(shard.speech.bounds):
        search.decode(shard.frames[first:end, : shard.features.shape[1]])
        graphs.append(search.arcs(_LATTICE_BEAM).word_graph(network))
    shard.shard.write(rivals := combine(graphs, shard.speech.bounds[:-1]))
    return len(rivals.source)


class MmiStatistics(NamedTuple):
    towards: GaussianStatistics
    away: GaussianStatistics
    right: float  # the expected number of frames at which the lattices have the transcript's phone
    frames: float

    @classmethod
    def gather(cls, shard: AlignedShard) -> "MmiStatistics":
        truth, hmms, frames = shard.alignment, shard.hmms, shard.frames
        true_phone, likeliest_last = np.full(len(frames), -1, np.int32), np.argsort(truth.weight, kind="stable")
        true_phone[truth.frame[likeliest_last]] = truth.phone[likeliest_last]
        graph = expand(shard.shard.read(WordGraph), shard.learnt.vocabulary)
        options = {"scale": SCALE, "beams": (10.0, 30.0), "least": 0.002, "boost": BOOST, "true_phone": true_phone}
        rivals = forward_backward(graph, hmms, frames, shard.speech.bounds, **options)[0]  # type: ignore[arg-type]
        right = np.bincount(rivals.frame, rivals.weight * (rivals.phone == true_phone[rivals.frame]), len(frames))
        # Where the lattice lacks the transcript altogether, the difference is no gradient of anything.
        difference = _difference(truth.posteriors(hmms), rivals.posteriors(hmms))
        difference = difference.where(right[difference.frame] > 0)
        towards, away = difference.where(difference.weight > 1e-3), difference.where(difference.weight < -1e-3)
        return cls(
            GaussianStatistics.gather(hmms.mixtures, frames, towards),
            GaussianStatistics.gather(hmms.mixtures, frames, away._replace(weight=-away.weight)),
            float(right.sum()),
            len(frames),
        )

    def update(self, mixtures: Mixtures) -> Mixtures:
        """Extended Baum-Welch: to the difference of the statistics, add enough of the old Gaussian to keep it stable."""
        counts, sums = self.towards.counts - self.away.counts, self.towards.sums - self.away.sums
        means, variances = mixtures.means.astype(float), mixtures.variances.astype(float)
        first, second = np.split(sums, 2, axis=1)
        # The new variance is positive beyond the larger root of a quadratic in the amount added.
        linear = second + counts[:, None] * (variances + means**2) - 2 * first * means
        root = np.sqrt(np.maximum(linear**2 - 4 * variances * (counts[:, None] * second - first**2), 0))
        least = ((root - linear) / (2 * variances)).max(axis=1)
        added = np.maximum(DAMPING * self.away.counts + SMOOTHING, 2 * least)
        means, variances = moments(counts + added, sums + added[:, None] * np.hstack([means, variances + means**2]))
        return dataclasses.replace(mixtures, means=means.astype(np.float32), variances=variances.astype(np.float32))


def _difference(plus: Posteriors, minus: Posteriors) -> Posteriors:
    """What the two agree on cancels."""
    keys = np.concatenate([part.frame.astype(np.int64) << 32 | part.tied_state for part in (plus, minus)])
    keys, cell = np.unique(keys, return_inverse=True)
    weight = np.bincount(cell, np.concatenate([plus.weight, -minus.weight]), len(keys))
    return Posteriors((keys >> 32).astype(np.int32), keys.astype(np.int32), weight.astype(np.float32))
