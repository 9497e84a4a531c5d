"""nicebeach, a classic speech recogniser. Names are imported on first use, so that `asr --help` starts at once."""

import sys
from typing import TYPE_CHECKING

from lm.errors import InputError
from lm.lazy import lazy_exports

if TYPE_CHECKING:
    from asr.activity.detectors import Detector
    from asr.activity.segments import Segment, segment
    from asr.alignment.aligner import Aligner, align
    from asr.audio.reading import read_audio
    from asr.decoding.ctc.decoder import CtcDecoder
    from asr.decoding.recordings import CancelledError
    from asr.examples.index import ExampleIndex
    from asr.formats.heard import captions, in_digits
    from asr.isolated.classifier import WordClassifier
    from asr.model import Model
    from asr.recognizer import Recognizer
    from asr.results import Command, Hit, Partial, Transcript, Word
    from asr.search.settings import SearchSettings
    from asr.speakers.diarization import diarize
    from asr.speakers.model import SpeakerModel
    from asr.speakers.training import train_speakers
    from asr.speakers.verification import Profile, Verdict, Verifier
    from asr.spotting.spotter import Spotter
    from asr.training.adaptation import adapt
    from asr.training.train import Stage, train, training_stages

__version__ = "0.1.0"
__all__ = [
    "Aligner",
    "CancelledError",
    "Command",
    "CtcDecoder",
    "Detector",
    "ExampleIndex",
    "Hit",
    "InputError",
    "Model",
    "Partial",
    "Profile",
    "Recognizer",
    "SearchSettings",
    "Segment",
    "SpeakerModel",
    "Spotter",
    "Stage",
    "Transcript",
    "Verdict",
    "Verifier",
    "Word",
    "WordClassifier",
    "adapt",
    "align",
    "captions",
    "diarize",
    "in_digits",
    "read_audio",
    "segment",
    "train",
    "train_speakers",
    "training_stages",
]

__getattr__, __dir__ = lazy_exports(__name__, subpackages=("inspection", "plot"))


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    from asr.formats.jupyter import register as _register

    _register(_shell.display_formatter)
