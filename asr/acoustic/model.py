"""Everything that is learnt from audio."""

from dataclasses import dataclass

from asr.acoustic.hmms import Hmms
from asr.arrays import require
from asr.features.front_end import FrontEnd


@dataclass(frozen=True)
class AcousticModel:
    """A front end and the HMMs that were trained on its features."""

    front_end: FrontEnd
    hmms: Hmms

    def check(self, phones: int) -> None:
        self.hmms.tying.check(phones, self.hmms.mixtures.states)
        dimensions = self.front_end.projection.shape[1]
        require(self.hmms.mixtures.means.shape[1] == dimensions, "the Gaussians do not fit the features")
