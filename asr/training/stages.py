"""The sequence of training steps, from a flat start to tied triphones."""

import dataclasses
import functools
import logging
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr.acoustic.hmms import Hmms
from asr.acoustic.model import AcousticModel
from asr.acoustic.statistics import HmmStatistics
from asr.acoustic.tying import STATES_PER_PHONE, Tying
from asr.acoustic.vocabulary import Vocabulary
from asr.features.front_end import FrontEnd
from asr.features.mfcc import FRAMES_PER_SECOND
from asr.parallel import Workers
from asr.training.expectation import SoftAlignment, Statistics, expect
from asr.training.shards import Shard
from asr.training.tree import ContextStatistics, tie_states
from asr.training.updates import reestimate, single_gaussians, split
from lm.errors import InputError

log = logging.getLogger(__name__)

_FRAMES_PER_HOUR = 3600 * FRAMES_PER_SECOND


class Step(NamedTuple):
    name: str
    run: Callable[[AcousticModel], AcousticModel]


@dataclass(frozen=True)
class Size:
    """How large a model an amount of speech can support."""

    states: int
    gaussians: int

    @classmethod
    def for_hours(cls, hours: float) -> "Size":
        return cls(states=round(900 * hours**0.5), gaussians=round(4500 * hours**0.75))


class Trainer:
    """Each step takes an acoustic model and one pass over the shards, and gives a better model."""

    def __init__(self, shards: Sequence[Shard], vocabulary: Vocabulary, workers: Workers) -> None:
        self.shards, self.vocabulary, self.workers = shards, vocabulary, workers
        self.hours = sum(shard.frames for shard in shards) / _FRAMES_PER_HOUR
        self.phones = len(vocabulary.phone_names)
        self.log_likelihood = float("nan")  # for each frame, in the latest pass
        self.unaligned: tuple[str, ...] = ()

    def flat_start(self, front_end: FrontEnd) -> AcousticModel:
        """Every state starts as the Gaussian of the speech as a whole."""
        sample = self.shards[:: 1 + len(self.shards) // 8]
        features = np.concatenate([front_end.features(rows) for shard in sample for rows in shard.load()[1]])
        mean, variance = features.mean(axis=0, dtype=float), features.var(axis=0, dtype=float)
        return AcousticModel(front_end, single_gaussians(Tying.monophones(self.phones), mean, variance))

    def steps(self) -> Iterator[Step]:
        size, monophone_states = Size.for_hours(self.hours), self.phones * STATES_PER_PHONE
        for gaussians in [0] * 5 + _growth(monophone_states, min(8 * monophone_states, size.gaussians), 7):
            yield Step("monophones", functools.partial(self._baum_welch, gaussians=gaussians, hours=0.7))
        for states, gaussians, rounds in [
            (size.states // 2, size.gaussians // 3, 5),
            (size.states, size.gaussians, 10),
        ]:
            yield Step("tying tree", functools.partial(self._tie, states=states))
            for target in _growth(states, gaussians, rounds) + [0] * (rounds // 3):
                yield Step("triphones", functools.partial(self._baum_welch, gaussians=target))

    def _baum_welch(self, model: AcousticModel, *, gaussians: int, hours: float = np.inf) -> AcousticModel:
        """One round of expectation and maximisation, then splitting up to `gaussians`."""
        statistics = self._expect(model, _hmm_statistics, hours)
        hmms = reestimate(model.hmms, statistics)
        if gaussians:
            hmms = dataclasses.replace(hmms, mixtures=split(hmms.mixtures, statistics.counts, gaussians))
        return _with_hmms(model, hmms)

    def _tie(self, model: AcousticModel, *, states: int) -> AcousticModel:
        return _with_hmms(model, tie_states(self._expect(model, ContextStatistics.gather), self.phones, states))

    def _expect(
        self, model: AcousticModel, collect: Callable[[SoftAlignment], Statistics], hours: float = np.inf
    ) -> Statistics:
        """Sum statistics over the shards, always in the same order. `hours` limits it to the shortest utterances."""
        share = min(1.0, hours / self.hours)
        work = functools.partial(expect, acoustic=model, vocabulary=self.vocabulary, collect=collect, share=share)
        total = functools.reduce(operator.add, self.workers.map(work, self.shards))
        if total.frames == 0:
            raise InputError("no utterance could be aligned with its text; check that transcripts and audio match")
        self.log_likelihood, self.unaligned = total.log_likelihood / total.frames, total.unaligned
        return total.statistics


def _hmm_statistics(alignment: SoftAlignment) -> HmmStatistics:
    return HmmStatistics.gather(alignment.hmms.mixtures, alignment.frames, alignment.posteriors)


def _with_hmms(model: AcousticModel, hmms: Hmms) -> AcousticModel:
    return dataclasses.replace(model, hmms=hmms)


def _growth(first: int, last: int, rounds: int) -> list[int]:
    """The number of Gaussians to split up to after each round."""
    return np.geomspace(max(first, 1), max(last, 1), rounds + 1)[1:].round().astype(int).tolist()
