"""The voice activity detectors (VADs) as they are loaded and saved. `detection.py` runs them."""

import functools
from dataclasses import dataclass
from pathlib import Path

from asr._support.arrays import require
from asr._support.storage import read_record, write_record
from asr.acoustic.gmm.mixtures import Mixtures
from asr.activity.network import RecurrentNetwork
from asr.activity.smoothing import Smoothing
from asr.features.front_end import FrontEnd
from lm.errors import InputError
from lm.files import PathLike, replacing

BUNDLED = Path(__file__).parents[1] / "models" / "detectors"
KINDS = "gmm", "mlp", "lstm", "cg-lstm"
DEFAULT = "lstm"
RATE = 16000
# The outputs: is it speech? And, only to help it learn, is it noisy, reverberant or from a telephone?
SPEECH, DEGRADED = range(2)

DELTAS = FrontEnd.with_deltas(RATE).projection  # what the mixtures see of spliced cepstra


@dataclass(frozen=True)
class Detector:
    """A speech detector, from `Detector.load`. Immutable, so threads may share one.

    It has a `network`, or `mixtures` for non-speech and speech. With neither, all but digital silence is speech.
    `for_segments` is the smoothing for `asr.segment`, and `for_decoding` the one for recognition.
    """

    network: RecurrentNetwork | None = None
    mixtures: Mixtures | None = None
    for_segments: Smoothing = Smoothing()
    for_decoding: Smoothing = Smoothing(least_pause=1.0, least_speech=0.0)

    def __post_init__(self) -> None:
        require(not self.network or self.network.outputs == 2, "the network is not a detector's")
        fitting = not self.mixtures or (self.mixtures.states, self.mixtures.means.shape[1]) == (2, DELTAS.shape[1])
        require(fitting, "the mixtures are not a detector's")

    @classmethod
    def load(cls, name: "Detector | PathLike | None" = None) -> "Detector":
        """`name` is "lstm" (the default), "cg-lstm", "mlp", "gmm", "none", a file that `save` wrote, or a Detector."""
        if isinstance(name, Detector):
            return name
        if name == "none":
            return cls()
        if name is None or name in KINDS:
            return _bundled(name or DEFAULT)
        if not Path(name).is_file():
            raise InputError(f"{name}: no such detector; give {', '.join(KINDS)}, none, or a file from `asr tune`")
        return read_record(cls, Path(name))

    def save(self, path: PathLike) -> None:
        """Write the detector and its smoothing to `path`, as one .npz file."""
        with replacing(path) as temporary:
            write_record(self, temporary, half=True)


@functools.cache
def _bundled(kind: str) -> Detector:
    return read_record(Detector, BUNDLED / f"{kind}.npz")
