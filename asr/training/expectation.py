"""The E-step: which state each frame of a shard belongs to, as probabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from asr.acoustic.forward_backward import Posteriors, forward_backward
from asr.acoustic.graphs import TriphoneGraph, expand, transcript_graph
from asr.acoustic.hmms import Hmms
from asr.acoustic.mixtures import with_squares
from asr.acoustic.model import AcousticModel
from asr.acoustic.vocabulary import Vocabulary
from asr.arrays import offsets
from asr.training.shards import Shard, describe
from lm.text import words


class Summable(Protocol):
    def __add__(self, other: Self) -> Self: ...


Statistics = TypeVar("Statistics", bound=Summable)


@dataclass(frozen=True)
class SoftAlignment:
    """A shard's utterances, end to end, and their state posteriors."""

    hmms: Hmms
    cepstra: list[np.ndarray]
    frames: np.ndarray  # [x, x²]
    graph: TriphoneGraph
    posteriors: Posteriors


@dataclass(frozen=True)
class Expectation(Generic[Statistics]):
    statistics: Statistics
    log_likelihood: float
    frames: int
    unaligned: tuple[str, ...]

    def __add__(self, other: Self) -> "Expectation[Statistics]":
        return Expectation(
            self.statistics + other.statistics,
            self.log_likelihood + other.log_likelihood,
            self.frames + other.frames,
            self.unaligned + other.unaligned,
        )


def expect(
    shard: Shard,
    *,
    acoustic: AcousticModel,
    vocabulary: Vocabulary,
    collect: Callable[[SoftAlignment], Statistics],
    share: float,
) -> Expectation[Statistics]:
    """Run forward-backward over each transcript's graph, and `collect` statistics from the result."""
    utterances, cepstra = shard.load(share)
    frames = with_squares(np.concatenate([acoustic.front_end.features(rows) for rows in cepstra]))
    bounds = offsets([len(rows) for rows in cepstra])
    graph = expand(transcript_graph([words(utterance.text or "") for utterance in utterances], vocabulary), vocabulary)
    posteriors = forward_backward(graph, acoustic.hmms, frames, bounds)
    aligned = np.isfinite(posteriors.log_likelihood)
    return Expectation(
        collect(SoftAlignment(acoustic.hmms, cepstra, frames, graph, posteriors)),
        float(posteriors.log_likelihood[aligned].sum()),
        int(np.diff(bounds)[aligned].sum()),
        tuple(describe(utterances[i]) for i in np.flatnonzero(~aligned)),
    )
