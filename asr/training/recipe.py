"""The GMM's training recipe, as a table of stages and their steps. `steps.py` carries them out.

The order of the stages is that of Kaldi's recipes. The sizes and the numbers of rounds were tuned on AN4 and on
LibriSpeech's train-clean-5, scored on dev-quick.
"""

import enum
from typing import NamedTuple

import numpy as np

from asr.acoustic.tying import STATES_PER_PHONE
from asr.training.shards import SPEEDS

MOST_FIRST_PASS_GAUSSIANS = 11_000  # More would cost time, and hardly improve the transform that this pass is for.
# With less, small mixtures settle in fewer rounds, and make too few mistakes on their own speech for MMI to use.
FULL_RECIPE_HOURS = 1.0
_PLENTY_HOURS = 10  # With more, each round of MMI is dearer and goes further.


class Update(enum.StrEnum):
    """What a step re-estimates."""

    BAUM_WELCH = "Baum-Welch"  # means, variances, weights and transitions; then Gaussians are split
    TREE = "tying tree"
    LDA = "LDA"
    MLLT = "MLLT"
    PRONUNCIATIONS = "counts"
    FMLLR = "speaker transforms"  # for speaker-adaptive training (SAT)
    BASIS = "principal components"  # of fMLLR transforms
    LATTICES = "denominator lattices"
    MMI = "extended Baum-Welch"
    FIRST_PASS_MMI = "extended Baum-Welch of the first pass"


class Data(NamedTuple):
    """The speech that a step looks at."""

    speeds: tuple[float, ...]  # the speed-perturbed copies
    hours: float = np.inf  # of the shortest utterances


SHORTEST = Data(SPEEDS[:1], hours=0.4)
SHORT = Data(SPEEDS[:1], hours=1.5)
ORIGINAL, SLOWER, FASTER = (Data((speed,)) for speed in SPEEDS)
ALL = Data(SPEEDS)

# State posteriors change slowly, so most steps reuse the latest ones and do not run forward-backward.
REALIGN = True
REUSE = False


class Step(NamedTuple):
    update: Update
    data: Data
    realign: bool
    size: int = 0  # the tied states of a tree, or the Gaussians to split up to after Baum-Welch
    times: int = 1


def model_size(hours: float, phones: int) -> tuple[int, int]:
    """How many tied states and Gaussians this much speech can support."""
    states = max(min(1330 * hours**0.4, 600 * hours), 2 * phones * STATES_PER_PHONE)
    return round(states), round(min(10_500 * hours**0.42, 5000 * hours))


def recipe(hours: float, phones: int, *, is_seeded: bool = False) -> dict[str, list[Step]]:
    """The steps of each stage, in order, with those that repeat written out.

    A run that `is_seeded` with another language's model takes its first alignment from that.
    """
    states, gaussians = model_size(hours, phones)
    first_pass_states = min(states * 2 // 3, MOST_FIRST_PASS_GAUSSIANS // 5)
    mono = _growth(phones * STATES_PER_PHONE, min(15 * phones, gaussians), 3)
    tri = _growth(states // 3, gaussians // 8, 2)
    lda = _growth(first_pass_states, min(gaussians // 2, MOST_FIRST_PASS_GAUSSIANS), 5)
    sat = _growth(states, gaussians, 5)
    if_full = int(hours >= FULL_RECIPE_HOURS)
    if_middling = if_full * int(hours < _PLENTY_HOURS)
    table = {
        "monophones": [
            Step(Update.BAUM_WELCH, SHORTEST, REALIGN, times=4),
            Step(Update.BAUM_WELCH, SHORTEST, REALIGN, mono[0]),
            Step(Update.BAUM_WELCH, SHORTEST, REALIGN, mono[1]),
            Step(Update.BAUM_WELCH, SHORTEST, REALIGN, mono[2]),
            Step(Update.BAUM_WELCH, SHORTEST, REALIGN, times=2),
        ],
        "triphones": [
            Step(Update.TREE, SHORT, REALIGN, states // 3),
            Step(Update.BAUM_WELCH, SHORT, REALIGN, tri[0]),
            Step(Update.BAUM_WELCH, SHORT, REALIGN, tri[1]),
            Step(Update.BAUM_WELCH, SHORT, REALIGN),
        ],
        "LDA and MLLT": [
            Step(Update.LDA, ORIGINAL, REALIGN),
            Step(Update.TREE, ORIGINAL, REUSE, first_pass_states),
            Step(Update.BAUM_WELCH, ORIGINAL, REUSE, lda[0]),
            Step(Update.MLLT, ORIGINAL, REUSE),
            Step(Update.BAUM_WELCH, ORIGINAL, REUSE, lda[1]),
            Step(Update.BAUM_WELCH, ORIGINAL, REUSE, lda[2]),
            Step(Update.MLLT, ORIGINAL, REUSE),
            Step(Update.BAUM_WELCH, ORIGINAL, REALIGN, lda[3]),
            Step(Update.BAUM_WELCH, ORIGINAL, REUSE, lda[4]),
            Step(Update.MLLT, ORIGINAL, REUSE),
        ],
        "pronunciations and pauses": [
            Step(Update.PRONUNCIATIONS, ORIGINAL, REUSE),
        ],
        # This ends maximum likelihood training of the speaker-independent HMMs, which make the first pass.
        "three speeds": [
            Step(Update.BAUM_WELCH, ALL, REALIGN),
            Step(Update.BAUM_WELCH, ALL, REUSE, times=1 + 2 * if_full),
        ],
        # A round with no split lets the halves of the latest one move apart. One speed is a third of the work.
        "adaptive training": [
            Step(Update.FMLLR, ALL, REUSE),
            Step(Update.TREE, ALL, REUSE, states),
            Step(Update.BAUM_WELCH, ORIGINAL, REUSE),
            Step(Update.BAUM_WELCH, SLOWER, REUSE, sat[0]),
            Step(Update.BAUM_WELCH, FASTER, REUSE),
            Step(Update.BAUM_WELCH, ORIGINAL, REUSE, sat[1]),
            Step(Update.BAUM_WELCH, SLOWER, REUSE),
            Step(Update.BAUM_WELCH, FASTER, REUSE, sat[2]),
            Step(Update.FMLLR, ALL, REUSE, times=if_full),
            Step(Update.BAUM_WELCH, ORIGINAL, REUSE),
            Step(Update.BAUM_WELCH, SLOWER, REUSE, sat[3]),
            Step(Update.BAUM_WELCH, FASTER, REUSE),
            Step(Update.BAUM_WELCH, ORIGINAL, REUSE, sat[4]),
            Step(Update.BAUM_WELCH, ALL, REUSE, times=if_full),
            Step(Update.BAUM_WELCH, ALL, REALIGN),
            Step(Update.FMLLR, ALL, REUSE),
            Step(Update.BAUM_WELCH, ALL, REUSE, times=2 + if_full),
        ],
        "adaptation basis": [
            Step(Update.BASIS, ORIGINAL, REUSE),
        ],
        "boosted MMI": [
            Step(Update.LATTICES, ORIGINAL, REUSE, times=if_full),
            Step(Update.MMI, SLOWER, REUSE, times=if_full),
            Step(Update.MMI, FASTER, REUSE, times=if_full),
            Step(Update.MMI, ORIGINAL, REUSE, times=if_middling),
            Step(Update.MMI, SLOWER, REUSE, times=if_middling),
            Step(Update.FIRST_PASS_MMI, SLOWER, REUSE, times=if_full),
            Step(Update.FIRST_PASS_MMI, FASTER, REUSE, times=if_middling),
        ],
    }
    if is_seeded:
        del table["monophones"], table["triphones"]
    stages = {stage: [step for step in steps for _ in range(step.times)] for stage, steps in table.items()}
    return {stage: steps for stage, steps in stages.items() if steps}


def _growth(first: float, last: float, rounds: int) -> list[int]:
    """The number of Gaussians to split up to after each round."""
    return np.geomspace(max(first, 1), max(last, 1), rounds + 1)[1:].round().astype(int).tolist()
