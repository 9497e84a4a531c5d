"""The GMM-HMM as it is saved: everything about it that is learnt from audio."""

from dataclasses import dataclass

from asr._support.arrays import require
from asr.acoustic.gmm.fmllr import TransformPrior
from asr.acoustic.gmm.hmms import Hmms
from asr.features.front_end import FrontEnd
from lm.errors import InputError


@dataclass(frozen=True)
class Adaptive:
    """The HMMs of speaker-adaptive training (SAT), for features after an fMLLR transform, and the transforms' prior."""

    hmms: Hmms
    prior: TransformPrior


@dataclass(frozen=True)
class AcousticModel:
    """`hmms` are speaker-independent. Their words lead to a transform, for a second pass with `adaptive`."""

    front_end: FrontEnd
    hmms: Hmms
    adaptive: Adaptive | None = None

    @property
    def final_hmms(self) -> Hmms:
        return self.adaptive.hmms if self.adaptive else self.hmms

    def check(self, phones: int) -> None:
        dimensions = self.front_end.projection.shape[1]
        for hmms in (self.hmms, self.final_hmms):
            hmms.tying.check(phones, hmms.mixtures.states)
            require(hmms.mixtures.means.shape[1] == dimensions, "the Gaussians do not fit the features")
        require(not self.adaptive or len(self.adaptive.prior.rows) == dimensions, "the prior does not fit the features")


class NoGmm(AcousticModel):
    """What a CTC recogniser has in place of a GMM: a front end, and a clear refusal for each job that needs more."""

    def __init__(self, sample_rate: int) -> None:
        object.__setattr__(self, "front_end", FrontEnd.with_deltas(sample_rate))

    @property
    def hmms(self) -> Hmms:  # type: ignore[override]
        raise InputError("this needs a GMM, which a CTC model lacks; give a model that was trained without --ctc")

    def __repr__(self) -> str:
        return f"NoGmm({self.front_end.sample_rate})"
