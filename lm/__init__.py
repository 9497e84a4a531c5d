"""N-gram language models: text in, a smoothed back-off model out, ARPA files both ways.

Names are imported on first use, so that `lm.text` and `lm.errors` do not wait for numpy and numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lm.arpa import load, read_arpa, write_arpa
    from lm.errors import InputError
    from lm.mixing import adapt, fit_weights, mix
    from lm.model import Evaluation, NgramModel
    from lm.pruning import prune
    from lm.text import read_sentences
    from lm.training import train

__all__ = [
    "Evaluation",
    "InputError",
    "NgramModel",
    "adapt",
    "fit_weights",
    "load",
    "mix",
    "prune",
    "read_arpa",
    "read_sentences",
    "train",
    "write_arpa",
]

_MODULES = {
    "Evaluation": "model",
    "InputError": "errors",
    "NgramModel": "model",
    "adapt": "mixing",
    "fit_weights": "mixing",
    "load": "arpa",
    "mix": "mixing",
    "prune": "pruning",
    "read_arpa": "arpa",
    "read_sentences": "text",
    "train": "training",
    "write_arpa": "arpa",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'lm' has no attribute {name!r}")
    return getattr(importlib.import_module(f"lm.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
