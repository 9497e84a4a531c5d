"""Everything that is learnt from audio."""

from dataclasses import dataclass

from asr.acoustic.fmllr import TransformPrior
from asr.acoustic.hmms import Hmms
from asr.arrays import require
from asr.features.front_end import FrontEnd


@dataclass(frozen=True)
class Adaptive:
    """HMMs for features that have been transformed for their speaker, and the prior for such transforms."""

    hmms: Hmms
    prior: TransformPrior


@dataclass(frozen=True)
class AcousticModel:
    """`hmms` are for any voice. The words that they find lead to a transform, for a second pass with `adaptive`."""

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
