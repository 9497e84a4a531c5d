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
from asr.acoustic.graphs import WordGraph, combine, expand, transcript_graph
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.statistics import GaussianStatistics, moments
from asr.lattice.building import lattice_of, word_graph
from asr.search.beam import BeamSearch
from asr.search.network import build_network
from asr.search.settings import SearchSettings
from asr.training.expectation import AlignedShard
from lm.model import NgramModel

SCALE = 1 / 12
BOOST = 0.1
DAMPING = 2.0  # E in the extended Baum-Welch update
SMOOTHING = 50.0  # frames' worth of the previous model (I-smoothing)
_SEARCH = SearchSettings(beam=9.0, most_tokens=600, lm_weight=16.0, lattice_beam=7.0, gaussian_beam=30.0)


def find_rivals(shard: AlignedShard, *, unigram: NgramModel) -> int:
    """Save lattices of what else each utterance sounds like. A weak language model lets many rivals through."""
    vocabulary = shard.learnt.vocabulary
    network = build_network(vocabulary, unigram.words)
    search, graphs = BeamSearch(network, unigram.automaton, shard.hmms.topology, _SEARCH), []
    for first, end in itertools.pairwise(shard.speech.bounds):
        search.decode(shard.hmms.score_blocks(shard.features[first:end], _SEARCH.gaussian_beam))
        graphs.append(word_graph(lattice_of(search, vocabulary), _SEARCH.lattice_beam))
    shard.shard.write(rivals := combine(graphs))
    return len(rivals.source)


class MmiStatistics(NamedTuple):
    towards: GaussianStatistics
    away: GaussianStatistics
    right: float  # the expected number of frames at which the lattices have the transcript's phone
    frames: float

    @classmethod
    def gather(cls, shard: AlignedShard) -> "MmiStatistics":
        hmms, frames, vocabulary = shard.hmms, shard.frames, shard.learnt.vocabulary
        true_phone, likeliest_last = (
            np.full(len(frames), -1, np.int32),
            np.argsort(shard.alignment.weight, kind="stable"),
        )
        true_phone[shard.alignment.frame[likeliest_last]] = shard.alignment.phone[likeliest_last]
        transcripts = transcript_graph([text.split() for text in shard.speech.transcripts], vocabulary)
        # Both sides are scored alike, so that they cancel wherever the transcript has no rival.
        truth, rivals = (
            forward_backward(
                expand(graph, vocabulary),
                hmms,
                frames,
                shard.speech.bounds,
                scale=SCALE,
                beams=(12.0, 30.0),
                least=0.002,
                boost=BOOST,
                true_phone=true_phone,
            )[0]
            for graph in (transcripts, shard.shard.at_speed(1.0).read(WordGraph))
        )
        right = np.bincount(rivals.frame, rivals.weight * (rivals.phone == true_phone[rivals.frame]), len(frames))
        # Where the lattice lacks the transcript altogether, the difference is no gradient of anything.
        difference = _difference(truth.posteriors(hmms), rivals.posteriors(hmms))
        difference = difference.where(right[difference.frame] > 0.01)
        towards, away = difference.where(difference.weight > 1e-3), difference.where(difference.weight < -1e-3)
        return cls(
            GaussianStatistics.gather(hmms.mixtures, frames, towards),
            GaussianStatistics.gather(hmms.mixtures, frames, away._replace(weight=-away.weight)),
            float(right.sum()),
            len(frames),
        )

    def update(self, mixtures: Mixtures) -> Mixtures:
        """Extended Baum-Welch: to the statistics' difference, add enough of the old Gaussian to keep it stable."""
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
