"""The scorers as the aligner sets them up.

Their garbage model takes the speech that a text leaves out, and is the yardstick for whether a word was really said.
"""

import numpy as np

from asr.acoustic.gmm.garbage import LEAD
from asr.acoustic.gmm.scorer import GmmScorer
from asr.acoustic.hybrid.scorer import HybridScorer
from asr.acoustic.scorer import Scorer
from asr.model import Model

_GAUSSIAN_BEAM = 12.0

_GOOD_FIT = 4.0  # how far, a frame, the words of clear speech are above garbage
_MOST_LENIENCE = 3.0  # With more, a wrong text would pass for a strange voice.
_NETWORK_GARBAGE = 1.0  # a frame: what garbage pays beyond a loop of all phones


def aligning_scorer(model: Model, name: str, lenience: float = 0.0) -> Scorer:
    """With `lenience`, garbage costs that much more a frame."""
    if model.settings(scorer=name).scorer == "hybrid" and model.hybrid:
        return HybridScorer(model.hybrid, _NETWORK_GARBAGE + lenience)
    return GmmScorer(model.acoustic, _GAUSSIAN_BEAM, garbage=LEAD + lenience, quick_transform=True)


def lenience_for(fit: float) -> float:
    """For a voice whose words are only `fit` above garbage, so that they are not lost to it."""
    return float(np.clip(_GOOD_FIT - fit, 0, _MOST_LENIENCE))
