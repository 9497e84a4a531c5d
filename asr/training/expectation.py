"""The E-step: which state each frame of a shard belongs to, as probabilities."""

import dataclasses
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from asr.acoustic.fmllr import apply_transform
from asr.acoustic.forward_backward import Alignment, forward_backward
from asr.acoustic.graphs import expand, transcript_graph
from asr.acoustic.hmms import Hmms
from asr.acoustic.mixtures import with_squares
from asr.acoustic.model import AcousticModel
from asr.acoustic.vocabulary import Vocabulary
from asr.training.shards import Shard, Speech

Statistics = TypeVar("Statistics")


class Learnt(NamedTuple):
    """What training has arrived at so far."""

    acoustic: AcousticModel
    vocabulary: Vocabulary

    def with_hmms(self, hmms: Hmms) -> "Learnt":
        """Replace the HMMs that are being trained: the adaptive ones, once there are any."""
        if self.acoustic.adaptive is None:
            return self.with_acoustic(hmms=hmms)
        return self.with_acoustic(adaptive=dataclasses.replace(self.acoustic.adaptive, hmms=hmms))

    def with_acoustic(self, **changes: Any) -> "Learnt":
        return self._replace(acoustic=dataclasses.replace(self.acoustic, **changes))


class Transforms(NamedTuple):
    matrices: np.ndarray  # (voices, dimensions, dimensions + 1)


@dataclass(frozen=True)
class AlignedShard:
    """All that a collector of statistics may need."""

    shard: Shard
    learnt: Learnt
    speech: Speech
    frames: np.ndarray  # [x, x²], adapted if the model is adaptive
    alignment: Alignment

    @property
    def features(self) -> np.ndarray:
        return self.frames[:, : self.frames.shape[1] // 2]

    @property
    def hmms(self) -> Hmms:
        return self.learnt.acoustic.final_hmms


class Fit(NamedTuple):
    """How well an alignment went."""

    log_likelihood: float = 0.0
    frames: int = 0
    unaligned: tuple[str, ...] = ()


class Expectation(NamedTuple, Generic[Statistics]):
    statistics: Statistics
    fit: Fit


def expect(
    shard: Shard, *, learnt: Learnt, collect: Callable[[AlignedShard], Statistics], realign: bool, share: float
) -> Expectation[Statistics]:
    """Collect statistics from a new alignment of the shortest `share` of a shard, or from its latest whole one."""
    speech = shard.read(Speech)
    if share < 1:
        speech = speech.shortest(share)
    frames, log_jacobians = _frames(shard, speech, learnt.acoustic)
    fit = Fit()
    if realign:
        graph = transcript_graph([text.split() for text in speech.transcripts], learnt.vocabulary)
        hmms = learnt.acoustic.final_hmms
        alignment, log_likelihood = forward_backward(expand(graph, learnt.vocabulary), hmms, frames, speech.bounds)
        aligned = np.isfinite(log_likelihood)
        unaligned = tuple(itertools.compress(speech.names, ~aligned)) if shard.speed == 1 else ()
        total = float((log_likelihood + log_jacobians)[aligned].sum())
        fit = Fit(total, int(np.diff(speech.bounds)[aligned].sum()), unaligned)
        if share == 1:
            shard.write(alignment)
    else:
        alignment = shard.read(Alignment)
    return Expectation(collect(AlignedShard(shard, learnt, speech, frames, alignment)), fit)


def add(left: Any, right: Any) -> Any:
    """The statistics of two shards together. Named tuples add field by field."""
    return type(left)(*map(add, left, right)) if hasattr(left, "_fields") else left + right


def _frames(shard: Shard, speech: Speech, acoustic: AcousticModel) -> tuple[np.ndarray, np.ndarray]:
    """[x, x²] under each voice's transform, if any, and what that adds to each utterance's log likelihood."""
    frames = np.empty((len(speech.cepstra), 2 * acoustic.front_end.projection.shape[1]), np.float32)
    voice, log_jacobians = np.searchsorted(speech.voice_bounds, speech.bounds[:-1], "right") - 1, np.zeros(1)
    if acoustic.adaptive:
        matrices = shard.read(Transforms).matrices
        log_jacobians = np.linalg.slogdet(matrices[:, :, :-1])[1][voice] * np.diff(speech.bounds)
    for number, (first, end) in enumerate(itertools.pairwise(speech.bounds.tolist())):
        features = acoustic.front_end.features(speech.cepstra[first:end])
        frames[first:end] = with_squares(
            apply_transform(matrices[voice[number]], features) if acoustic.adaptive else features
        )
    return frames, log_jacobians
