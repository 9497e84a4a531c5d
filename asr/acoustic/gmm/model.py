"""The GMM-HMM as it is saved: everything about it that is learnt from audio."""

from dataclasses import dataclass

from asr._support.arrays import require
from asr.acoustic.gmm.fmllr import TransformPrior
from asr.acoustic.gmm.hmms import Hmms
from asr.features.front_end import FrontEnd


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
