"""The scorers as the aligner sets them up.

Their garbage model takes the speech that a text leaves out, and is the yardstick for whether a word was really said.
"""

from asr.acoustic.gmm.garbage import LEAD
from asr.acoustic.gmm.scorer import GmmScorer
from asr.acoustic.hybrid.scorer import HybridScorer
from asr.acoustic.scorer import Scorer
from asr.model import Model

_GAUSSIAN_BEAM = 12.0
_NETWORK_GARBAGE = 1.0  # a frame: what garbage pays beyond a loop of all phones


def aligning_scorer(model: Model, name: str) -> Scorer:
    if model.settings(scorer=name).scorer == "hybrid" and model.hybrid:
        return HybridScorer(model.hybrid, _NETWORK_GARBAGE)
    return GmmScorer(model.acoustic, _GAUSSIAN_BEAM, garbage=LEAD, quick_transform=True)
