"""The example grammars."""

import os
from pathlib import Path

from lm.files import PathLike

EXAMPLES = ("dates", "travel")


def example_path(name: PathLike) -> Path:
    """The file that `--grammar NAME` means: the example of that name, unless NAME is itself a file."""
    if os.fspath(name) in EXAMPLES and not Path(name).is_file():
        return Path(__file__).with_name(f"{name}.jsgf")
    return Path(name)
