"""Discriminative training by boosted maximum mutual information (MMI; Povey and others, 2008).

Maximum likelihood asks only that the transcript score well. MMI asks that it score better than other word sequences:

    maximise  log P(audio, transcript) - log sum over all words of P(audio, words)

The first term is the *numerator*, and the second the *denominator*, which a lattice stands for. Gaussians move towards
the frames that the numerator gives them, and away from those that the denominator does. Boosting makes the
denominator's paths count for more, the more wrong phones they have; here right phones are penalised instead, which
comes to the same.
"""

import dataclasses
import itertools
from typing import NamedTuple

import numpy as np

from asr.acoustic.forward_backward import forward_backward
from asr.acoustic.gmm.mixtures import Mixtures
from asr.acoustic.gmm.scorer import GmmScorer
from asr.acoustic.gmm.statistics import GaussianStatistics, moments
from asr.acoustic.graphs import WordGraph, combine, expand, transcript_graph
from asr.acoustic.posteriors import Alignment, Posteriors
from asr.acoustic.trellis import Boost
from asr.decoding.decoder import Decoder
from asr.decoding.job import Prior
from asr.search.lattices import lattice_of, word_graph
from asr.search.settings import SearchSettings
from asr.training.expectation import AlignedShard
from lm.model import NgramModel

ACOUSTIC_SCALE = 1 / 12
BOOST = 0.1
DAMPING = 2.0  # E in the extended Baum-Welch update
I_SMOOTHING = 50.0  # frames' worth of the previous model
_SEARCH = SearchSettings(beam=9.0, most_tokens=600, lm_weight=16.0, lattice_beam=7.0, gaussian_beam=30.0)
_STATE_BEAMS = (12.0, 30.0)
_LEAST_POSTERIOR = 0.002
_LEAST_RIGHT = 0.01  # A frame is dropped if the lattice gives the transcript's phone less than this.
_LEAST_DIFFERENCE = 1e-3


def make_denominator_lattices(shard: AlignedShard, *, unigram: NgramModel) -> int:
    """Decode the shard and save its lattices. A weak language model lets many errors in. Returns the arcs' number."""
    vocabulary = shard.parameters.vocabulary
    scorer = GmmScorer(shard.parameters.acoustic, _SEARCH.gaussian_beam)
    search = Decoder(Prior.of(unigram, vocabulary), _SEARCH).search(scorer.topology)
    graphs = []
    for first, end in itertools.pairwise(shard.speech.bounds):
        search.decode(scorer.scores(shard.features[first:end]).blocks())
        graphs.append(word_graph(lattice_of(search, vocabulary), _SEARCH.lattice_beam))
    lattices = combine(graphs)
    shard.shard.write(lattices)
    return len(lattices.source)


class MmiStatistics(NamedTuple):
    """What the numerator and the denominator have in common at a frame is cancelled from both."""

    numerator: GaussianStatistics
    denominator: GaussianStatistics
    right: float  # the expected number of frames at which the lattices have the transcript's phone
    frames: float

    @classmethod
    def gather(cls, shard: AlignedShard) -> "MmiStatistics":
        """Forward-backward over the transcripts and over the lattices, with the same scale and boost."""
        hmms = shard.hmms
        frames = shard.frames
        vocabulary = shard.parameters.vocabulary
        true_phone = _likeliest_phones(shard.alignment, len(frames))

        def occupancies(graph: WordGraph) -> Alignment:
            return forward_backward(
                expand(graph, vocabulary),
                hmms.emissions(frames, shard.speech.bounds),
                beams=_STATE_BEAMS,
                least=_LEAST_POSTERIOR,
                scale=ACOUSTIC_SCALE,
                boost=Boost(BOOST, true_phone),
            )[0]

        numerator = occupancies(transcript_graph([text.split() for text in shard.speech.transcripts], vocabulary))
        # The lattices have no times, so those of the original speed serve for every speed.
        denominator = occupancies(shard.shard.at_speed(1.0).read(WordGraph))
        is_right = denominator.phone == true_phone[denominator.frame]
        right = np.bincount(denominator.frame, denominator.weight * is_right, len(frames))
        difference = _difference(numerator.posteriors(hmms.tying), denominator.posteriors(hmms.tying))
        # Where the lattice lacks the transcript altogether, the difference is no gradient of anything.
        difference = difference.where(right[difference.frame] > _LEAST_RIGHT)
        positive = difference.where(difference.weight > _LEAST_DIFFERENCE)
        negative = difference.where(difference.weight < -_LEAST_DIFFERENCE)
        return cls(
            numerator=GaussianStatistics.gather(hmms.mixtures, frames, positive),
            denominator=GaussianStatistics.gather(hmms.mixtures, frames, negative._replace(weight=-negative.weight)),
            right=float(right.sum()),
            frames=len(frames),
        )

    def update(self, mixtures: Mixtures) -> Mixtures:
        """Extended Baum-Welch: to the statistics' difference, add D frames of the old Gaussian to keep it stable.

            mean = (numerator sum - denominator sum + D * old mean) / (numerator count - denominator count + D)

        and likewise for the mean of x². D = DAMPING * denominator count + I_SMOOTHING or, if that is more, twice the
        least D that keeps the variances positive.
        """
        counts = self.numerator.counts - self.denominator.counts
        sums = self.numerator.sums - self.denominator.sums
        means = mixtures.means.astype(float)
        variances = mixtures.variances.astype(float)
        sum_x, sum_x2 = np.split(sums, 2, axis=1)
        # The new variance is positive beyond the larger root of a quadratic in D.
        b = sum_x2 + counts[:, None] * (variances + means**2) - 2 * sum_x * means
        root = np.sqrt(np.maximum(b**2 - 4 * variances * (counts[:, None] * sum_x2 - sum_x**2), 0))
        least_d = ((root - b) / (2 * variances)).max(axis=1)
        d = np.maximum(DAMPING * self.denominator.counts + I_SMOOTHING, 2 * least_d)
        means, variances = moments(counts + d, sums + d[:, None] * np.hstack([means, variances + means**2]))
        return dataclasses.replace(mixtures, means=means.astype(np.float32), variances=variances.astype(np.float32))


def _likeliest_phones(alignment: Alignment, frames: int) -> np.ndarray:
    """(frames): the phone of each frame's likeliest state, or -1 where it has none."""
    phones = np.full(frames, -1, np.int32)
    likeliest_last = np.argsort(alignment.weight, kind="stable")
    phones[alignment.frame[likeliest_last]] = alignment.phone[likeliest_last]
    return phones


def _difference(plus: Posteriors, minus: Posteriors) -> Posteriors:
    """What the two agree on cancels."""
    keys = np.concatenate([part.frame.astype(np.int64) << 32 | part.tied_state for part in (plus, minus)])
    keys, cell = np.unique(keys, return_inverse=True)
    weight = np.bincount(cell, np.concatenate([plus.weight, -minus.weight]), len(keys))
    return Posteriors((keys >> 32).astype(np.int32), keys.astype(np.int32), weight.astype(np.float32))
