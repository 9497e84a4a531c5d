"""One step of the recipe: an E-step that sums statistics over the shards, and an M-step that gives new parameters."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from asr._support.parallel import Workers
from asr.acoustic.gmm.estimation import HmmStatistics, reestimate, single_gaussians, split
from asr.acoustic.gmm.fmllr import TransformPrior
from asr.acoustic.gmm.model import AcousticModel, Adaptive
from asr.acoustic.tying import Tying
from asr.acoustic.vocabulary import Vocabulary
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.front_end import FrontEnd
from asr.training.expectation import AlignedShard, Fit, Parameters, Statistics, add, expect
from asr.training.lda_mllt import LdaStatistics, MlltStatistics
from asr.training.mmi import MmiStatistics, make_denominator_lattices
from asr.training.pronunciations import PronunciationCounts
from asr.training.recipe import Step, Update
from asr.training.sat import BasisStatistics, fit_voices
from asr.training.shards import Shard, Speech
from asr.training.tree import ContextStatistics, tie_states
from lm.errors import InputError
from lm.training import train as train_lm

_CURVE_STRIDE = 32  # One frame in this many is plenty for a training curve.


class Outcome(NamedTuple):
    parameters: Parameters
    news: str = "done"  # for the log
    log_likelihood: float | None = None  # of a frame in its states, if the step was a round of Baum-Welch


class Trainer:
    """The training speech, and the workers that pass over it."""

    def __init__(self, shards: Sequence[Shard], frames: int, workers: Workers) -> None:
        self.shards = shards
        self.workers = workers
        self.hours = frames / FRAMES_PER_SECOND / 3600
        self.fit = Fit()  # of the latest forward-backward

    def flat_start(self, front_end: FrontEnd, vocabulary: Vocabulary) -> Parameters:
        """Every state starts as the Gaussian of the speech as a whole."""
        sample = (shard.read(Speech) for shard in self.shards[:: 1 + len(self.shards) // 4])
        features = np.concatenate([front_end.features(rows) for speech in sample for rows in speech.utterances()])
        mean = features.mean(axis=0, dtype=float)
        variance = features.var(axis=0, dtype=float)
        hmms = single_gaussians(Tying.monophones(len(vocabulary.phone_names)), mean, variance)
        return Parameters(AcousticModel(front_end, hmms), vocabulary)

    def run(self, step: Step, parameters: Parameters) -> Outcome:
        method = {
            Update.BAUM_WELCH: self._baum_welch,
            Update.TREE: self._tie_states,
            Update.LDA: self._lda,
            Update.MLLT: self._mllt,
            Update.PRONUNCIATIONS: self._count_pronunciations,
            Update.FMLLR: self._fit_speaker_transforms,
            Update.BASIS: self._find_basis,
            Update.LATTICES: self._make_lattices,
            Update.MMI: self._mmi,
            Update.FIRST_PASS_MMI: self._first_pass_mmi,
        }[step.update]
        return method(step, parameters)

    def _expect(self, step: Step, parameters: Parameters, collect: Callable[[AlignedShard], Statistics]) -> Statistics:
        """The E-step: what `collect` takes from each shard, summed always in the same order."""
        share = min(1, step.data.hours / self.hours)
        work = partial(expect, parameters=parameters, collect=collect, realign=step.realign, share=share)
        shards = [shard.at_speed(speed) for shard in self.shards for speed in step.data.speeds]
        statistics, fit = self.workers.sum(work, shards, add)
        if step.realign:
            if fit.frames == 0:
                raise InputError("no utterance could be aligned with its text; check that transcripts and audio match")
            self.fit = fit
        return statistics

    def _baum_welch(self, step: Step, parameters: Parameters) -> Outcome:
        counts = self._expect(step, parameters, _BaumWelchCounts.gather)
        hmms = reestimate(parameters.acoustic.final_hmms, counts.statistics)
        if step.size:
            hmms = dataclasses.replace(
                hmms, mixtures=split(hmms.mixtures, counts.statistics.gaussians.counts, step.size)
            )
        log_likelihood = round(counts.log_likelihood / counts.frames, 2)
        return Outcome(parameters.with_hmms(hmms), f"{len(hmms.mixtures.weights)} Gaussians", log_likelihood)

    def _tie_states(self, step: Step, parameters: Parameters) -> Outcome:
        statistics = self._expect(step, parameters, ContextStatistics.gather)
        hmms = tie_states(statistics, len(parameters.vocabulary.phone_names), step.size)
        return Outcome(parameters.with_hmms(hmms), f"{hmms.mixtures.states} states")

    def _lda(self, step: Step, parameters: Parameters) -> Outcome:
        """New features. The HMMs no longer fit them, so the next step makes new ones from the saved posteriors."""
        projection = self._expect(step, parameters, LdaStatistics.gather).projection()
        front_end = dataclasses.replace(parameters.acoustic.front_end, projection=projection)
        return Outcome(parameters.with_acoustic(front_end=front_end))

    def _mllt(self, step: Step, parameters: Parameters) -> Outcome:
        return Outcome(self._expect(step, parameters, MlltStatistics.gather).rotate(parameters))

    def _count_pronunciations(self, step: Step, parameters: Parameters) -> Outcome:
        counts = self._expect(step, parameters, PronunciationCounts.gather)
        return Outcome(parameters._replace(vocabulary=counts.update(parameters.vocabulary)))

    def _fit_speaker_transforms(self, step: Step, parameters: Parameters) -> Outcome:
        """From here on the features are adapted, and it is the adaptive HMMs that are trained."""
        hmms = parameters.acoustic.final_hmms
        # The first time, the HMMs are for unadapted features, and need no second round to find their Gaussians.
        collect = partial(fit_voices, rounds=2 if parameters.acoustic.adaptive else 1)
        voices = self._expect(step, parameters.with_acoustic(hmms=hmms, adaptive=None), collect)
        adaptive = Adaptive(hmms, TransformPrior.uninformed(hmms.mixtures))
        return Outcome(parameters.with_acoustic(adaptive=adaptive), f"{voices} voices")

    def _find_basis(self, step: Step, parameters: Parameters) -> Outcome:
        hmms = parameters.acoustic.final_hmms
        statistics = self._expect(step, parameters.with_acoustic(hmms=hmms, adaptive=None), BasisStatistics.gather)
        prior = TransformPrior.uninformed(hmms.mixtures).with_basis(*statistics)
        return Outcome(parameters.with_acoustic(adaptive=Adaptive(hmms, prior)))

    def _make_lattices(self, step: Step, parameters: Parameters) -> Outcome:
        unigram = train_lm((text.split() for shard in self.shards for text in shard.read(Speech).transcripts), order=1)
        # The first pass's HMMs are the quicker, and make more mistakes to learn from.
        collect = partial(make_denominator_lattices, unigram=unigram)
        arcs = self._expect(step, parameters.with_acoustic(adaptive=None), collect)
        return Outcome(parameters, f"{arcs} lattice arcs")

    def _mmi(self, step: Step, parameters: Parameters) -> Outcome:
        statistics = self._expect(step, parameters, MmiStatistics.gather)
        hmms = parameters.acoustic.final_hmms
        hmms = dataclasses.replace(hmms, mixtures=statistics.update(hmms.mixtures))
        news = f"the right phone in {100 * statistics.right / statistics.frames:.1f}% of frames"
        return Outcome(parameters.with_hmms(hmms), news)

    def _first_pass_mmi(self, step: Step, parameters: Parameters) -> Outcome:
        outcome = self._mmi(step, parameters.with_acoustic(adaptive=None))
        return outcome._replace(parameters=outcome.parameters.with_acoustic(adaptive=parameters.acoustic.adaptive))


class _BaumWelchCounts(NamedTuple):
    statistics: HmmStatistics
    log_likelihood: float  # for the training curve: that of a sample of the frames in their states,
    frames: float  # and their number

    @classmethod
    def gather(cls, shard: AlignedShard) -> "_BaumWelchCounts":
        posteriors = shard.alignment.posteriors(shard.hmms.tying)
        statistics = HmmStatistics.gather(shard.hmms.mixtures, shard.frames, posteriors, shard.alignment.stays)
        frame, state, weight = posteriors.where(posteriors.frame % _CURVE_STRIDE == 0)
        scores = shard.hmms.emissions(shard.frames).along(frame, state)
        return cls(statistics, float(weight @ scores), float(weight.sum()) + 1e-9)
