"""How hard the recogniser works."""

from dataclasses import dataclass, replace

from lm.errors import InputError


@dataclass(frozen=True)
class SearchSettings:
    """Scores are natural logarithms on the language model's scale: acoustic ones are divided by `lm_weight`."""

    beam: float = 10.0  # how far below the best token others may be
    most_tokens: int = 1500
    lm_weight: float = 17.0
    word_penalty: float = 0.0
    lattice_beam: float = 6.0
    gaussian_beam: float = 40.0  # in the acoustic model's own units: see Mixtures.log_likelihoods
    adapt: bool = True
    first_beam: float = 7.5  # for the pass that only serves adaptation
    stride: int = 1  # Only one frame in this many is scored, and its scores serve for the others.
    clean_above: float = 0.85  # A model's cleaner is used where the detector is surer than this that it is needed.
    garbage: float | None = None  # If given, the noise phone scores this far below each frame's best state.

    def __post_init__(self) -> None:
        for name in "beam", "most_tokens", "lm_weight", "lattice_beam", "gaussian_beam", "first_beam", "stride":
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be more than 0, not {getattr(self, name)}")


_LARGE_MODEL = 35_000  # Gaussians
PRESETS = {
    "fast": SearchSettings(
        beam=9.0, most_tokens=1000, lm_weight=16.0, lattice_beam=5.0, gaussian_beam=24.0, adapt=False
    ),
    "default": SearchSettings(),
    "accurate": SearchSettings(beam=13.0, most_tokens=8000, lattice_beam=7.0, gaussian_beam=60.0, first_beam=10.0),
}


def settings_for(preset: str | SearchSettings, gaussians: int) -> SearchSettings:
    """A model with fewer Gaussians is quicker, and the default preset spends the time saved on wider beams."""
    if isinstance(preset, SearchSettings):
        return preset
    if preset not in PRESETS:
        raise InputError(f"there is no preset {preset!r}; choose among {', '.join(PRESETS)}")
    usual, spare = PRESETS[preset], min(max(2 - 2 * gaussians / _LARGE_MODEL, 0), 1) * (preset == "default")
    wider = {"beam": 1.5, "first_beam": 1.5, "gaussian_beam": 14.0}
    return replace(usual, **{name: getattr(usual, name) + spare * more for name, more in wider.items()})
