"""The GMM as a scorer: cepstral mean normalisation, a first pass, an fMLLR transform for the voice, and mixtures."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from asr.acoustic.fmllr import apply_transform, fit_transform
from asr.acoustic.forward_backward import Alignment, forward_backward
from asr.acoustic.hmms import Hmms
from asr.acoustic.mixtures import with_squares
from asr.acoustic.model import AcousticModel
from asr.acoustic.scorer import FirstPass, LiveScores, Scores
from asr.acoustic.topology import Topology
from asr.features.front_end import CONTEXT, subtract_means
from asr.features.likeness import alike
from asr.features.recordings import LONGEST_PIECE
from lm.arrays import offsets

_FIRST_GAUSSIAN_SHARE = 0.4  # of the beam, in the first pass
_FRESH_STARTS = 100, 300  # As a live utterance passes these lengths its mean is better known, and it is scored again.
_MEMORY, _MEAN_FRAMES = 300, 1500  # the most frames of earlier utterances, and in all, that give a stream's mean


@dataclass(frozen=True)
class GmmScorer:
    """The settings are those of `SearchSettings`."""

    acoustic: AcousticModel
    gaussian_beam: float
    stride: int
    adapt: bool
    lm_weight: float
    garbage: float | None = None
    finer_bands = 0

    @property
    def topology(self) -> Topology:
        return self.acoustic.hmms.topology

    def score(
        self, pieces: Sequence[np.ndarray], first_pass: FirstPass, *, one_voice: bool
    ) -> Iterator[tuple[int, Scores]]:
        """Unless the pieces are known to be of `one_voice`, those that sound alike are adapted together."""
        front_end, adaptive = self.acoustic.front_end, self.acoustic.adaptive if self.adapt else None
        cepstra = [front_end.to_cepstra([energies]) for energies in pieces]
        heard = [number for number, own in enumerate(cepstra) if len(own.values)]
        together = one_voice or sum(len(own.values) for own in cepstra) <= LONGEST_PIECE
        groups = [heard] if together else [[heard[i] for i in group] for group in alike([cepstra[i] for i in heard])]
        for group in filter(None, groups):
            voice = [front_end.features(rows) for rows in subtract_means([cepstra[i] for i in group])]
            hmms = adaptive.hmms if adaptive else self.acoustic.hmms
            if adaptive:
                posteriors = self.guess_alignment(voice, first_pass).speech_posteriors(hmms)
                transform = fit_transform(adaptive.prior, hmms.mixtures, np.concatenate(voice), posteriors)
                voice = [apply_transform(transform, features) for features in voice]
            yield from ((i, self.scores(hmms, features)) for i, features in zip(group, voice, strict=True))

    def scores(self, hmms: Hmms, features: np.ndarray) -> Scores:
        def with_garbage(block: np.ndarray) -> np.ndarray:
            if self.garbage is not None:
                block[:, hmms.topology.noise_outputs] = block.max(axis=1, keepdims=True) - np.float32(self.garbage)
            return block

        return Scores(hmms.topology, map(with_garbage, hmms.score_blocks(features, self.gaussian_beam, self.stride)))

    def guess_alignment(self, voice: Sequence[np.ndarray], first_pass: FirstPass) -> Alignment:
        """The alignment of some features, with a first pass's alternatives in place of a transcript."""
        hmms, bounds = self.acoustic.hmms, offsets([len(features) for features in voice])
        rough = dataclasses.replace(self, gaussian_beam=self.gaussian_beam * _FIRST_GAUSSIAN_SHARE, stride=1)
        graph = first_pass(rough.scores(hmms, features) for features in voice)
        frames = with_squares(np.concatenate(voice))
        return forward_backward(graph, hmms, frames, bounds, scale=1 / self.lm_weight, beams=(10.0, 30.0))[0]

    def listener(self, memory: np.ndarray | None = None) -> "_GmmListener":
        return _GmmListener(
            self, self.acoustic.front_end.energies(np.zeros(0, np.float32)) if memory is None else memory
        )


class _GmmListener:
    """The unadapted HMMs, on cepstra less the mean of the speech so far."""

    def __init__(self, scorer: GmmScorer, earlier: np.ndarray) -> None:
        self._scorer, self._energies = scorer, earlier  # Its own frames follow the earlier ones.
        self._earlier, self._scored = len(earlier), 0

    def push(self, energies: np.ndarray, *, last: bool = False) -> LiveScores:
        before = len(self._energies) - self._earlier
        frames = before + len(energies)
        self._energies = np.concatenate([self._energies, energies])
        revised = any(before < length <= frames for length in _FRESH_STARTS) or (last and before < _FRESH_STARTS[-1])
        first = 0 if revised else self._scored
        self._scored = max(first, frames - (0 if last else CONTEXT))
        hmms = self._scorer.acoustic.hmms
        none = np.zeros((0, hmms.mixtures.states), np.float32)
        if self._scored == first:
            return LiveScores(none, none, revised)
        blocks = self._scorer.scores(hmms, self._features(first, self._scored)).blocks
        return LiveScores(np.hstack([block.T for block in blocks]).T, none, revised)

    def memory(self) -> np.ndarray:
        return self._energies[-_MEMORY:].copy()

    def _features(self, first: int, end: int) -> np.ndarray:
        skipped = max(0, min(len(self._energies) - _MEAN_FRAMES, self._earlier + first - CONTEXT))
        front_end, context = self._scorer.acoustic.front_end, min(first, CONTEXT)
        cepstra = front_end.to_cepstra([self._energies[skipped:] + np.float32(1e-30)])
        rows = cepstra.values[self._earlier + first - context - skipped :] - cepstra.values[cepstra.speech].mean(axis=0)
        return front_end.features(rows)[context:][: end - first]
