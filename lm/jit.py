"""The decorator for numba kernels: serial, free of the GIL, and cached on disk without going stale."""

import contextlib
import functools
import hashlib
import importlib
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for kernels. A step is compiled once for each type of its arguments, and a literal is a type of its own.
int64 = cast(Callable[[Any], int], np.int64)
int32 = cast(Callable[[Any], int], np.int32)
unsigned = cast(Callable[[Any], int], np.uint32)  # As an index, this spares the test for counting from the end.

# Full fastmath assumes that there are no infinities, and -inf is our log of zero.
_SAFE_FASTMATH = {"contract", "reassoc", "nsz", "arcp"}
_SOURCE_ROOT = Path(__file__).parent.parent
# A pattern, since parsing the sources would slow every start.
_OWN_IMPORT = re.compile(r"^ *(?:from|import) ((?:asr|lexicon|lm)\b[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that makes no arrays: its caller passes in all the memory that it needs.

    Such code needs no reference counts, which would otherwise dominate small steps that take tuples of arrays.
    """
    return _cached(_compile(function))


def inlined(function: Function) -> Function:
    """A step of a kernel, which becomes part of it. Only kernels may call it."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def subroutine(function: Function) -> Function:
    """A large or rare step of a kernel, which is compiled once however often it is used. Only kernels may call it."""
    return _compile(function, no_cpython_wrapper=True)


def _compile(function: Function, **options: bool) -> Any:
    fixed = {"nogil": True, "fastmath": _SAFE_FASTMATH, "error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(**fixed, **_without_reference_counts(), **options)(function)  # type: ignore[call-overload]


def _without_reference_counts() -> dict[str, bool]:
    """A private option of numba's, without which decoding takes three times as long."""
    return {"_nrt": False} if hasattr(getattr(numba.core.cpu, "CPUTargetOptions", None), "_nrt") else {}


def _cached(dispatcher: Any) -> Any:
    config: Any = numba.config
    users_choice = config.CACHE_DIR
    folder = Path(users_choice or platformdirs.user_cache_dir("nicebeach"), fingerprint(dispatcher.py_func.__module__))
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    # Otherwise each process compiles for itself: numba would fall back on folders that have no fingerprint.
    if os.access(folder, os.W_OK):
        config.CACHE_DIR = os.fspath(folder)
        dispatcher.enable_caching()
        config.CACHE_DIR = users_choice
        _load_quickly(dispatcher)
    return dispatcher


def _load_quickly(dispatcher: Any) -> None:
    """Before loading a kernel, numba imports all that it needs to compile one, and SciPy too: half a second.

    This skips that through its private parts, if they are as expected.
    """
    try:
        cache = dispatcher._cache
        load = cache._load_overload
        start_runtime = importlib.import_module("numba.core.runtime").rtsys.initialize
    except (AttributeError, ImportError):
        return

    def load_overload(signature: Any, context: Any) -> Any:
        start_runtime(context)
        return load(signature, context)

    cache.load_overload = load_overload


@functools.cache
def fingerprint(module: str) -> str:
    """A hash of a module and all that it imports from this project. numba itself watches only the one file."""
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name] = _source(name)
            for package, names in _OWN_IMPORT.findall(sources[name].decode()):
                waiting += [package, *(f"{package}.{each}" for each in re.findall(r"\w+", names))]
    bounds_checked = str(numba.config.BOUNDSCHECK).encode()  # type: ignore[attr-defined]
    return hashlib.sha256(b"".join([bounds_checked, *sources.values()])).hexdigest()[:16]


@functools.cache
def _source(module: str) -> bytes:
    """Nothing, if no module has that name."""
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return path.read_bytes() if path.is_file() else b""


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
