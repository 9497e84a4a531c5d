"""The decorator for numba kernels: serial, free of the GIL, and cached on disk without going stale."""

import functools
import hashlib
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath assumes that there are no infinities, and -inf is our log of zero.
_SAFE_FASTMATH = {"contract", "reassoc", "nsz", "arcp"}
_SOURCE_ROOT = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(rb"^from ((?:asr|lexicon|lm)\b[\w.]*) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that makes no arrays: its caller passes in all the memory that it needs.

    Such code needs no reference counts, which would otherwise dominate small steps that take tuples of arrays.
    """
    return _compile(function, _nrt=False, forceinline=True)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that makes arrays of its own."""
    return _compile(function, _nrt=True)


def _compile(function: Function, **options: bool) -> Function:
    dispatcher: Any = numba.njit(nogil=True, fastmath=_SAFE_FASTMATH, error_model="numpy", **options)(function)  # type: ignore[call-overload]
    config: Any = numba.config
    users_choice = config.CACHE_DIR
    root = users_choice or platformdirs.user_cache_dir("nicebeach")
    config.CACHE_DIR = os.fspath(Path(root, fingerprint(function.__module__)))
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        pass  # Nowhere is writable, so each process compiles for itself.
    finally:
        config.CACHE_DIR = users_choice
    return dispatcher


@functools.cache
def fingerprint(module: str) -> str:
    """A hash of a module and all that it imports from this project. numba itself watches only the one file."""
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name] = _source(name)
            waiting += [match.decode() for match in _OWN_IMPORT.findall(sources[name])]
    bounds_checked = str(numba.config.BOUNDSCHECK).encode()  # type: ignore[attr-defined]
    return hashlib.sha256(b"".join([bounds_checked, *sources.values()])).hexdigest()[:16]


@functools.cache
def _source(module: str) -> bytes:
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()


class _CompileNotice(event.Listener):
    """Explains the wait, once in a process."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith(("asr.", "lexicon.", "lm.")):
            self.given = True
            logging.getLogger(__name__).info("Compiling for this machine. Later runs start at once.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
