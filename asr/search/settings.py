"""How hard the recogniser works."""

from dataclasses import dataclass, replace
from typing import TypedDict

from asr.acoustic.ctc.model import CtcTuning
from asr.acoustic.hybrid.model import Tuning
from asr.acoustic.scorer import USUAL_LM_WEIGHT
from lm.errors import InputError

DECODINGS = "search", "corrected", "greedy"


@dataclass(frozen=True)
class SearchSettings:
    """Scores are natural logarithms on the language model's scale: acoustic ones are divided by `lm_weight`.

    `gaussian_beam`, `adapt`, `first_beam` and `stride` apply only to the GMM.
    """

    beam: float = 10.0  # how far below the best token others may be
    most_tokens: int = 1500  # histogram pruning: above this, the beam narrows
    lm_weight: float = USUAL_LM_WEIGHT  # the inverse of the acoustic scale
    word_penalty: float = 0.0  # the word insertion penalty
    lattice_beam: float = 6.0  # how far below the best path those in the lattice may be
    gaussian_beam: float = 40.0  # for Gaussian selection, in the acoustic model's own units
    adapt: bool = True  # Make two passes, with an fMLLR transform for the speaker between them?
    first_beam: float = 7.5  # for the pass that only serves adaptation
    stride: int = 1  # Only one frame in this many is scored, and its scores serve for the others.
    garbage: float | None = None  # If given, the noise phone takes any speech, at this cost a frame.
    scorer: str | None = None  # "gmm" or "hybrid"; None is the model's more accurate
    decoding: str = "search"  # For CTC there are also "greedy", and "corrected", which then mends the spelling.

    def __post_init__(self) -> None:
        for name in "beam", "most_tokens", "lm_weight", "lattice_beam", "gaussian_beam", "first_beam", "stride":
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be more than 0, not {getattr(self, name)}")
        if self.decoding not in DECODINGS:
            raise InputError(f"there is no decoding {self.decoding!r}; choose among {', '.join(DECODINGS)}")


class SettingChanges(TypedDict, total=False):
    """The fields of `SearchSettings` as keyword arguments, for type checkers."""

    beam: float
    most_tokens: int
    lm_weight: float
    word_penalty: float
    lattice_beam: float
    gaussian_beam: float
    adapt: bool
    first_beam: float
    stride: int
    garbage: float | None
    decoding: str


_LARGE_MODEL = 35_000  # Gaussians
# The presets were tuned on dev-quick.
PRESETS = {
    "fast": SearchSettings(
        beam=9.4, most_tokens=1000, lm_weight=16.0, lattice_beam=5.0, gaussian_beam=24.0, adapt=False
    ),
    "default": SearchSettings(beam=10.5, first_beam=8.0),
    "accurate": SearchSettings(beam=13.0, most_tokens=8000, lattice_beam=7.0, gaussian_beam=60.0, first_beam=10.0),
}


_HYBRID_TOKENS = {"fast": 400, "default": 1200, "accurate": 6000}


def gmm_settings(preset: str, gaussians: int) -> SearchSettings:
    """A model with fewer Gaussians is quicker, and the default preset spends the time saved on wider beams."""
    usual = _named(preset)
    # From 1 for a model of half the large size, to 0 for a large one.
    spare = min(max(2 - 2 * gaussians / _LARGE_MODEL, 0), 1) if preset == "default" else 0
    wider = {"beam": 1.0, "first_beam": 1.0, "gaussian_beam": 14.0}
    return replace(usual, scorer="gmm", **{name: getattr(usual, name) + spare * more for name, more in wider.items()})


def hybrid_settings(preset: str, tuning: Tuning) -> SearchSettings:
    """A network's beams are in its file."""
    return SearchSettings(
        lattice_beam=_named(preset).lattice_beam,
        beam=round(float(tuning.beams[list(PRESETS).index(preset)]), 2),
        most_tokens=_HYBRID_TOKENS[preset],
        word_penalty=round(tuning.word_penalty, 2),
        scorer="hybrid",
    )


def ctc_settings(preset: str, tuning: CtcTuning) -> SearchSettings:
    """CTC's scores are log probabilities as they stand, so its language-model weight is near 1."""
    return SearchSettings(
        lattice_beam=_named(preset).lattice_beam,
        beam=round(float(tuning.beams[list(PRESETS).index(preset)]), 2),
        most_tokens=_HYBRID_TOKENS[preset],
        lm_weight=round(tuning.lm_weight, 2),
        word_penalty=round(tuning.word_penalty, 2),
        adapt=False,
        scorer="ctc",
    )


def _named(preset: str) -> SearchSettings:
    if preset not in PRESETS:
        raise InputError(f"there is no preset {preset!r}; choose among {', '.join(PRESETS)}")
    return PRESETS[preset]
