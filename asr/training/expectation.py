"""The E-step of Baum-Welch for one shard: state posteriors by forward-backward, and statistics collected from them."""

import dataclasses
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from asr.acoustic.forward_backward import forward_backward
from asr.acoustic.gmm.fmllr import apply_transform
from asr.acoustic.gmm.hmms import Hmms
from asr.acoustic.gmm.mixtures import with_squares
from asr.acoustic.gmm.model import AcousticModel
from asr.acoustic.graphs import expand, transcript_graph
from asr.acoustic.posteriors import Alignment
from asr.acoustic.vocabulary import Vocabulary
from asr.training.shards import Shard, Speech

Statistics = TypeVar("Statistics")


class Parameters(NamedTuple):
    """What training has estimated so far."""

    acoustic: AcousticModel
    vocabulary: Vocabulary

    def with_hmms(self, hmms: Hmms) -> "Parameters":
        """Replace the HMMs that are being trained: the adaptive ones, once there are any."""
        if self.acoustic.adaptive is None:
            return self.with_acoustic(hmms=hmms)
        return self.with_acoustic(adaptive=dataclasses.replace(self.acoustic.adaptive, hmms=hmms))

    def with_acoustic(self, **changes: Any) -> "Parameters":
        return self._replace(acoustic=dataclasses.replace(self.acoustic, **changes))


class Transforms(NamedTuple):
    matrices: np.ndarray  # (voices, dimensions, dimensions + 1)


@dataclass(frozen=True)
class AlignedShard:
    """All that a collector of statistics may need."""

    shard: Shard
    parameters: Parameters
    speech: Speech
    frames: np.ndarray  # [x, x²], adapted if the model is adaptive
    alignment: Alignment

    @property
    def features(self) -> np.ndarray:
        return self.frames[:, : self.frames.shape[1] // 2]

    @property
    def hmms(self) -> Hmms:
        return self.parameters.acoustic.final_hmms


class Fit(NamedTuple):
    """The log likelihood that forward-backward found, over so many frames, and the utterances that no path fitted."""

    log_likelihood: float = 0.0
    frames: int = 0
    unaligned: tuple[str, ...] = ()


class Expectation(NamedTuple, Generic[Statistics]):
    statistics: Statistics
    fit: Fit


def expect(
    shard: Shard, *, parameters: Parameters, collect: Callable[[AlignedShard], Statistics], realign: bool, share: float
) -> Expectation[Statistics]:
    """The statistics that `collect` takes from a shard and its state posteriors.

    With `realign`, forward-backward runs on the shortest `share` of the shard's utterances. Otherwise the posteriors
    are those that the latest whole run saved.
    """
    speech = shard.read(Speech)
    if share < 1:
        speech = speech.shortest(share)
    frames, log_jacobians = _frames(shard, speech, parameters.acoustic)
    fit = Fit()
    if realign:
        graph = transcript_graph([text.split() for text in speech.transcripts], parameters.vocabulary)
        hmms = parameters.acoustic.final_hmms
        alignment, log_likelihood = forward_backward(
            expand(graph, parameters.vocabulary), hmms.emissions(frames, speech.bounds)
        )
        aligned = np.isfinite(log_likelihood)
        unaligned = tuple(itertools.compress(speech.names, ~aligned)) if shard.speed == 1 else ()
        total = float((log_likelihood + log_jacobians)[aligned].sum())
        fit = Fit(total, int(np.diff(speech.bounds)[aligned].sum()), unaligned)
        if share == 1:
            shard.write(alignment)
    else:
        alignment = shard.read(Alignment)
    return Expectation(collect(AlignedShard(shard, parameters, speech, frames, alignment)), fit)


def add(left: Any, right: Any) -> Any:
    """The statistics of two shards together. Named tuples add field by field."""
    return type(left)(*map(add, left, right)) if hasattr(left, "_fields") else left + right


def _frames(shard: Shard, speech: Speech, acoustic: AcousticModel) -> tuple[np.ndarray, np.ndarray]:
    """[x, x²] under each voice's transform, if any, and what that adds to each utterance's log likelihood."""
    frames = np.empty((len(speech.cepstra), 2 * acoustic.front_end.projection.shape[1]), np.float32)
    voice = np.searchsorted(speech.voice_bounds, speech.bounds[:-1], "right") - 1
    log_jacobians = np.zeros(1)
    if acoustic.adaptive:
        matrices = shard.read(Transforms).matrices
        log_jacobians = np.linalg.slogdet(matrices[:, :, :-1])[1][voice] * np.diff(speech.bounds)
    for number, (first, end) in enumerate(itertools.pairwise(speech.bounds.tolist())):
        features = acoustic.front_end.features(speech.cepstra[first:end])
        frames[first:end] = with_squares(
            apply_transform(matrices[voice[number]], features) if acoustic.adaptive else features
        )
    return frames, log_jacobians
