"""The E-step: which state each frame of a shard belongs to, as probabilities."""

import dataclasses
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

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
    features: np.ndarray  # before adaptation
    frames: np.ndarray  # [x, x²], after it
    alignment: Alignment

    @property
    def hmms(self) -> Hmms:
        return self.learnt.acoustic.final_hmms


class Fit(NamedTuple):
    """How well an alignment went."""

    log_likelihood: float = 0.0
    frames: int = 0
    unaligned: tuple[str, ...] = ()


def expect(
    shard: Shard, *, learnt: Learnt, collect: Callable[[AlignedShard], Statistics], realign: bool, share: float
) -> tuple[Statistics, Fit]:
    """Collect statistics from a new alignment of the shortest `share` of a shard, or from its latest whole one."""
    speech = shard.read(Speech)
    if share < 1:
        speech = speech.shortest(share)
    features = np.concatenate([learnt.acoustic.front_end.features(rows) for rows in speech.utterances()])
    frames, log_jacobians = _adapt(features, shard, speech) if learnt.acoustic.adaptive else (features, 0.0)
    frames, fit = with_squares(frames), Fit()
    if realign:
        graph = transcript_graph([text.split() for text in speech.transcripts], learnt.vocabulary)
        hmms = learnt.acoustic.final_hmms
        alignment, log_likelihood = forward_backward(expand(graph, learnt.vocabulary), hmms, frames, speech.bounds)
        aligned = np.isfinite(log_likelihood)
        unaligned = tuple(itertools.compress(speech.names, ~aligned))
        total = float((log_likelihood + log_jacobians)[aligned].sum())
        fit = Fit(total, int(np.diff(speech.bounds)[aligned].sum()), unaligned)
        if share == 1:
            shard.write(alignment)
    else:
        alignment = shard.read(Alignment)
    return collect(AlignedShard(shard, learnt, speech, features, frames, alignment)), fit


def add(left: Any, right: Any) -> Any:
    """The statistics of two shards together. Named tuples add field by field."""
    return type(left)(*map(add, left, right)) if hasattr(left, "_fields") else left + right


def _adapt(features: np.ndarray, shard: Shard, speech: Speech) -> tuple[np.ndarray, np.ndarray]:
    """The features under each voice's transform, and what that adds to each utterance's log likelihood."""
    matrices, voices = shard.read(Transforms).matrices, np.split(features, speech.voice_bounds[1:-1])
    voice = np.searchsorted(speech.voice_bounds, speech.bounds[:-1], "right") - 1
    log_jacobians = np.linalg.slogdet(matrices[:, :, :-1])[1][voice] * np.diff(speech.bounds)
    return np.concatenate(list(map(apply_transform, matrices, voices))), log_jacobians
