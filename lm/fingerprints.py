"""Telling when the program that made a cached file has changed."""

import functools
import hashlib
import re
from pathlib import Path

_SOURCE_ROOT = Path(__file__).parent.parent
# A pattern, since parsing the sources would slow every start.
_OWN_IMPORT = re.compile(r"^ *(?:from|import) ((?:asr|lexicon|lm)\b[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)


@functools.cache
def fingerprint(module: str) -> str:
    """A hash of a module and all that it imports from this project."""
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name] = _source(name)
            for package, names in _OWN_IMPORT.findall(sources[name].decode()):
                waiting += [package, *(f"{package}.{each}" for each in re.findall(r"\w+", names))]
    return hashlib.sha256(b"".join(sources.values())).hexdigest()[:16]


@functools.cache
def _source(module: str) -> bytes:
    """Nothing, if no module has that name."""
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return path.read_bytes() if path.is_file() else b""
