"""The sequence of training steps, from a flat start to the finished HMMs."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from asr.acoustic.fmllr import TransformPrior
from asr.acoustic.model import AcousticModel, Adaptive
from asr.acoustic.tying import STATES_PER_PHONE, Tying
from asr.acoustic.vocabulary import Vocabulary
from asr.features.front_end import FrontEnd
from asr.features.mfcc import FRAMES_PER_SECOND
from asr.parallel import Workers
from asr.training.discriminative import MmiStatistics, find_rivals
from asr.training.expectation import AlignedShard, Learnt, Statistics, add, expect
from asr.training.projections import LdaStatistics, MlltStatistics
from asr.training.pronunciations import PronunciationCounts
from asr.training.shards import Shard, Speech
from asr.training.speakers import BasisStatistics, fit_voices
from asr.training.tree import ContextStatistics, tie_states
from asr.training.updates import HmmStatistics, reestimate, single_gaussians, split
from lm.errors import InputError
from lm.training import train as train_lm

# The size of the final HMMs for one hour of speech, and the power of the hours by which each grows.
STATES, STATES_POWER = 950, 0.5
GAUSSIANS, GAUSSIANS_POWER = 4500, 0.72
FIRST_PASS_SHARE = 0.5  # of those Gaussians, for the HMMs that run before adaptation
MMI_ROUNDS, FIRST_MMI_ROUNDS = 0, 0


class Step(NamedTuple):
    name: str
    run: Callable[[Learnt], Learnt]


class Trainer:
    """Each step makes a pass over the shards, and gives a better model."""

    def __init__(self, shards: Sequence[Shard], frames: int, workers: Workers) -> None:
        self.shards, self.workers, self.hours = shards, workers, frames / FRAMES_PER_SECOND / 3600
        self.news = ""  # what the latest step has to report
        self.unaligned: tuple[str, ...] = ()

    def flat_start(self, front_end: FrontEnd, vocabulary: Vocabulary) -> Learnt:
        """Every state starts as the Gaussian of the speech as a whole."""
        sample = (shard.read(Speech) for shard in self.shards[:: 1 + len(self.shards) // 4])
        features = np.concatenate([front_end.features(rows) for speech in sample for rows in speech.utterances()])
        mean, variance = features.mean(axis=0, dtype=float), features.var(axis=0, dtype=float)
        hmms = single_gaussians(Tying.monophones(len(vocabulary.phone_names)), mean, variance)
        return Learnt(AcousticModel(front_end, hmms), vocabulary)

    def steps(self, phones: int) -> Iterator[Step]:
        states, gaussians = round(STATES * self.hours**STATES_POWER), GAUSSIANS * self.hours**GAUSSIANS_POWER
        for target in [0] * 4 + _growth(phones * STATES_PER_PHONE, min(20 * phones, gaussians), 4) + [0] * 2:
            yield Step("monophones", partial(self._baum_welch, gaussians=target, hours=0.5))

        yield Step("tying tree", partial(self._tie, states=states // 3, hours=1.5))
        for target in _growth(states // 3, gaussians / 6, 2) + [0] * 2:
            yield Step("triphones", partial(self._baum_welch, gaussians=target, hours=1.5))

        yield Step("LDA and tying tree", partial(self._project, states=states * 3 // 4))
        mllt = Step("MLLT", self._rotate)
        yield from self._grow("LDA triphones", states * 3 // 4, gaussians * FIRST_PASS_SHARE, between=mllt)
        yield Step("pronunciations and pauses", self._count_pronunciations)

        transforms = Step("speaker transforms", self._fit_voices)
        yield transforms
        yield Step("tying tree", partial(self._tie, states=states, realign=False))
        yield from self._grow("adaptive triphones", states, gaussians, between=transforms)
        yield Step("adaptation basis", self._find_basis)

        if MMI_ROUNDS:
            yield Step("rival words", self._find_rivals)
        yield from [Step("boosted MMI", self._discriminate)] * MMI_ROUNDS
        yield from [Step("boosted MMI, first pass", self._discriminate_unadapted)] * FIRST_MMI_ROUNDS

    def _grow(self, name: str, states: int, gaussians: float, between: Step) -> Iterator[Step]:
        """Grow the mixtures. The states' posteriors change slowly, so most rounds reuse the latest ones."""
        for number, target in enumerate(_growth(states, gaussians, 6) + [0] * 4):
            yield Step(name, partial(self._baum_welch, gaussians=target, realign=number in (3, 7)))
            if number in ((0, 2, 6) if name.startswith("LDA") else (3, 7)):
                yield between

    def _baum_welch(self, learnt: Learnt, *, gaussians: int, realign: bool = True, hours: float = np.inf) -> Learnt:
        """One round of expectation and maximisation, then splitting up to `gaussians`."""
        statistics = self._expect(learnt, _hmm_statistics, realign=realign, hours=hours)
        hmms = reestimate(learnt.acoustic.final_hmms, statistics)
        if gaussians:
            hmms = dataclasses.replace(hmms, mixtures=split(hmms.mixtures, statistics.gaussians.counts, gaussians))
        self.news += f"{hmms.mixtures.states} states, {len(hmms.mixtures.weights)} Gaussians"
        return learnt.with_hmms(hmms)

    def _tie(self, learnt: Learnt, *, states: int, realign: bool = True, hours: float = np.inf) -> Learnt:
        statistics = self._expect(learnt, ContextStatistics.gather, realign=realign, hours=hours)
        hmms = tie_states(statistics, len(learnt.vocabulary.phone_names), states)
        self.news += f"{hmms.mixtures.states} states"
        return learnt.with_hmms(hmms)

    def _project(self, learnt: Learnt, *, states: int) -> Learnt:
        """New features, and new HMMs for them from the old ones' alignment."""
        projection = self._expect(learnt, LdaStatistics.gather, realign=True).projection()
        learnt = learnt.with_acoustic(front_end=dataclasses.replace(learnt.acoustic.front_end, projection=projection))
        return self._tie(learnt, states=states, realign=False)

    def _rotate(self, learnt: Learnt) -> Learnt:
        return self._expect(learnt, MlltStatistics.gather).rotate(learnt)

    def _count_pronunciations(self, learnt: Learnt) -> Learnt:
        counts = self._expect(learnt, PronunciationCounts.gather, realign=True)
        return learnt._replace(vocabulary=counts.update(learnt.vocabulary))

    def _fit_voices(self, learnt: Learnt) -> Learnt:
        hmms = learnt.acoustic.final_hmms
        self.news = f"{self._expect(learnt.with_acoustic(hmms=hmms, adaptive=None), fit_voices)} voices"
        return learnt.with_acoustic(adaptive=Adaptive(hmms, TransformPrior.uninformed(hmms.mixtures)))

    def _find_basis(self, learnt: Learnt) -> Learnt:
        hmms, statistics = learnt.acoustic.final_hmms, self._expect(learnt, BasisStatistics.gather)
        prior = TransformPrior.uninformed(hmms.mixtures)
        return learnt.with_acoustic(adaptive=Adaptive(hmms, prior.with_basis(*statistics) if statistics.utterances else prior))

    def _find_rivals(self, learnt: Learnt) -> Learnt:
        texts = (text.split() for shard in self.shards for text in shard.read(Speech).transcripts)
        arcs = self._expect(learnt, partial(find_rivals, unigram=train_lm(texts, order=1)), realign=True)
        self.news += f"{arcs:,} lattice arcs"
        return learnt

    def _discriminate(self, learnt: Learnt) -> Learnt:
        hmms, statistics = learnt.acoustic.final_hmms, self._expect(learnt, MmiStatistics.gather)
        self.news = f"the right phone in {100 * statistics.right / statistics.frames:.1f}% of frames"
        return learnt.with_hmms(dataclasses.replace(hmms, mixtures=statistics.update(hmms.mixtures)))

    def _discriminate_unadapted(self, learnt: Learnt) -> Learnt:
        return self._discriminate(learnt.with_acoustic(adaptive=None)).with_acoustic(adaptive=learnt.acoustic.adaptive)

    def _expect(
        self,
        learnt: Learnt,
        collect: Callable[[AlignedShard], Statistics],
        *,
        realign: bool = False,
        hours: float = np.inf,
    ) -> Statistics:
        """Sum statistics over the shards, always in the same order. `hours` limits it to the shortest utterances."""
        work = partial(expect, learnt=learnt, collect=collect, realign=realign, share=min(1.0, hours / self.hours))
        statistics, fit = functools.reduce(lambda a, b: (add(a[0], b[0]), add(a[1], b[1])), self.workers.map(work, self.shards))
        if realign:
            if fit.frames == 0:
                raise InputError("no utterance could be aligned with its text; check that transcripts and audio match")
            self.news, self.unaligned = f"log likelihood {fit.log_likelihood / fit.frames:.2f} a frame; ", fit.unaligned
        return statistics


def _hmm_statistics(shard: AlignedShard) -> HmmStatistics:
    posteriors = shard.alignment.posteriors(shard.hmms)
    return HmmStatistics.gather(shard.hmms.mixtures, shard.frames, posteriors, shard.alignment.stays)


def _growth(first: float, last: float, rounds: int) -> list[int]:
    """The number of Gaussians to split up to after each round."""
    return np.geomspace(max(first, 1), max(last, 1), rounds + 1)[1:].round().astype(int).tolist()
