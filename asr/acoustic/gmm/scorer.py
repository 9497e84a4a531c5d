"""The GMM as a scorer: cepstra, CMN, a first pass, an fMLLR transform for the speaker, and the mixtures."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from asr.acoustic.emissions import Emissions
from asr.acoustic.gmm.fmllr import apply_transform, fit_transform
from asr.acoustic.gmm.garbage import Garbage
from asr.acoustic.gmm.hmms import Hmms
from asr.acoustic.gmm.mixtures import with_squares
from asr.acoustic.gmm.model import AcousticModel, Adaptive
from asr.acoustic.scorer import FirstPass, LiveScores
from asr.acoustic.topology import Topology
from asr.features.bic import cluster_by_voice
from asr.features.cmn import NO_PRIOR, subtract_means
from asr.features.front_end import CONTEXT
from asr.features.pieces import LONGEST_PIECE
from asr.features.recordings import Recording

_FRAMES_PER_BLOCK = 160
_FIRST_PASS_SHARE = 0.4  # of the Gaussian beam; tuned on dev-quick

# A stream's mean, in frames. On dev-quick, waiting for only 100 costs 0.4 more points of WER.
_LEAST_FOR_MEAN = 300  # With no earlier speech, nothing is scored until it has this many,
_MOST_FOR_MEAN = 1500  # it takes no more than this many,
_REMEMBERED = 300  # and this many are kept from one utterance for the next.


@dataclass(frozen=True, eq=False)
class GmmScorer:
    """The first three settings are those of `SearchSettings`."""

    acoustic: AcousticModel
    gaussian_beam: float = np.inf
    stride: int = 1
    garbage: float | None = None
    quick_transform: bool = False  # Estimate fMLLR in one round, from a sample of the frames?
    finer_bands = 0

    @property
    def topology(self) -> Topology:
        return self.acoustic.hmms.topology

    def score(
        self, pieces: Sequence[Recording], first_pass: FirstPass | None = None, *, one_voice: bool = True
    ) -> list["GmmScores"]:
        """Unless the pieces are known to be of `one_voice`, those that sound alike share a mean and a transform."""
        cepstra = [piece.cepstra() for piece in pieces]
        together = one_voice or sum(piece.frames for piece in pieces) <= LONGEST_PIECE
        scores: dict[int, GmmScores] = {}
        for group in [list(range(len(pieces)))] if together else cluster_by_voice(cepstra):
            normalised = subtract_means([cepstra[i] for i in group])
            voice = [self.scores(self.acoustic.front_end.features(rows)) for rows in normalised]
            if first_pass and self.acoustic.adaptive and voice:
                voice = self._adapt(voice, first_pass, self.acoustic.adaptive)
            scores.update(zip(group, voice, strict=True))
        return [scores[i] for i in range(len(pieces))]

    def scores(self, features: np.ndarray) -> "GmmScores":
        """The unadapted scores of (frames, dimensions) features."""
        return GmmScores(self.acoustic.hmms, features, self.gaussian_beam, self.stride, self._garbage)

    def listener(self, memory: np.ndarray | None = None) -> "_GmmListener":
        nothing = self.acoustic.front_end.energies(np.zeros(0, np.float32))
        return _GmmListener(self, nothing if memory is None else memory)

    @functools.cached_property
    def _garbage(self) -> Garbage | None:
        return None if self.garbage is None else Garbage(self.garbage, len(self.acoustic.final_hmms.mixtures.weights))

    def _adapt(self, voice: Sequence["GmmScores"], first_pass: FirstPass, adaptive: Adaptive) -> list["GmmScores"]:
        """Two-pass fMLLR: the first pass finds each frame's state, and a transform moves the frames towards those."""
        posteriors = first_pass([scores.rough() for scores in voice]).speech_posteriors(adaptive.hmms.tying)
        features = np.concatenate([scores.features for scores in voice])
        mixtures = adaptive.hmms.mixtures
        transform = fit_transform(adaptive.prior, mixtures, features, posteriors, quick=self.quick_transform)
        return [
            dataclasses.replace(scores, hmms=adaptive.hmms, features=apply_transform(transform, scores.features))
            for scores in voice
        ]


@dataclass(frozen=True)
class GmmScores:
    """See `Scores`."""

    hmms: Hmms
    features: np.ndarray  # (frames, dimensions)
    gaussian_beam: float
    stride: int
    garbage_model: Garbage | None

    @property
    def topology(self) -> Topology:
        return self.hmms.topology

    def rough(self) -> "GmmScores":
        """With a narrower Gaussian selection, which is good enough for a first pass."""
        return dataclasses.replace(self, gaussian_beam=_FIRST_PASS_SHARE * self.gaussian_beam, stride=1)

    def blocks(self) -> Iterator[np.ndarray]:
        """Only one frame in each `stride` is scored, and its scores serve for the others."""
        scored = self.features[:: self.stride]
        for first in range(0, len(scored), _FRAMES_PER_BLOCK):
            block = self.hmms.mixtures.log_likelihoods(scored[first : first + _FRAMES_PER_BLOCK], self.gaussian_beam)
            if self.garbage_model:
                block[:, self.topology.noise_outputs] = self.garbage_model.exact(block)[:, None]
            remaining = len(self.features) - self.stride * first
            yield block if self.stride == 1 else block.T.repeat(self.stride, axis=1).T[:remaining]

    def emissions(self) -> Emissions:
        emissions = self.hmms.emissions(with_squares(self.features))
        return self.garbage_model.added_to(emissions, self.hmms) if self.garbage_model else emissions

    def garbage(self) -> np.ndarray:
        assert self.garbage_model
        return self.garbage_model.estimated(self.features, self.hmms)


class _GmmListener:
    """The unadapted HMMs, on cepstra less the mean of the speech so far. Each frame is scored once."""

    def __init__(self, scorer: GmmScorer, earlier: np.ndarray) -> None:
        self._scorer = scorer
        self._energies = earlier  # Its own frames follow those of the utterance before.
        self._first = len(earlier)
        self._scored = len(earlier)

    def push(self, energies: np.ndarray, *, last: bool = False) -> LiveScores:
        self._energies = np.concatenate([self._energies, energies])
        end = len(self._energies) - (0 if last else CONTEXT)
        none = np.zeros((0, self._scorer.topology.outputs), np.float32)
        if end <= self._scored or (self._first == 0 and len(self._energies) < _LEAST_FOR_MEAN and not last):
            return LiveScores(none, none)
        blocks = self._scorer.scores(self._features(self._scored, end)).blocks()
        self._scored = end
        return LiveScores(np.hstack([block.T for block in blocks]).T, none)

    def memory(self) -> np.ndarray:
        return self._energies[-_REMEMBERED:].copy()

    def _features(self, first: int, end: int) -> np.ndarray:
        front_end = self._scorer.acoustic.front_end
        spliced_from = max(self._first, first - CONTEXT)
        mean_from = max(0, min(len(self._energies) - _MOST_FOR_MEAN, spliced_from))
        cepstra = front_end.to_cepstra([self._energies[mean_from:] + np.float32(1e-30)])
        (normalised,) = subtract_means([cepstra], NO_PRIOR)
        return front_end.features(normalised[spliced_from - mean_from :])[first - spliced_from : end - spliced_from]
