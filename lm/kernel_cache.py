"""Compiled kernels on disk, such that a stale or damaged one never runs and a failure to write one costs only time.

numba's own cache watches one source file and trusts what it reads, so its storage is replaced. That takes private parts
of numba. Where they are not as expected, each process compiles for itself.
"""

import contextlib
import functools
import hashlib
import importlib
import logging
import pickle
import sys
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import event

from lm.errors import InputError
from lm.files import replacing
from lm.fingerprints import fingerprint
from lm.forking import hold_across_fork

log = logging.getLogger(__name__)

_DIGEST_BYTES = 32


def keep_on_disk(dispatcher: Any) -> None:
    config: Any = numba.config
    function = dispatcher.py_func
    folder = Path(config.CACHE_DIR or platformdirs.user_cache_dir("nicebeach"), fingerprint(function.__module__))
    with contextlib.suppress(AttributeError, ImportError, RuntimeError):
        dispatcher._cache = _Cache(dispatcher, folder)


class _Cache:
    """What a dispatcher asks of its cache. Each compiled signature is one file: a SHA-256 digest, and then the code."""

    def __init__(self, dispatcher: Any, folder: Path) -> None:
        self.cache_path = folder
        self._name = f"{dispatcher.py_func.__module__}.{dispatcher.py_func.__qualname__}"
        self._result = importlib.import_module("numba.core.compiler").CompileResult
        self._dumps = importlib.import_module("numba.core.serialize").dumps
        self._rebuild = self._result._rebuild
        self._reduce = self._result._reduce
        self._start_runtime = importlib.import_module("numba.core.runtime").rtsys.initialize

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it needs to compile, and SciPy too: half a second."""
        try:
            saved = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        if hashlib.sha256(saved[_DIGEST_BYTES:]).digest() != saved[:_DIGEST_BYTES]:
            return None
        self._start_runtime(context)
        return self._rebuild(context, *pickle.loads(saved[_DIGEST_BYTES:]))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # It holds an address in this process.
            return
        code = self._dumps(self._reduce(compiled))
        try:
            with replacing(self._path(signature, compiled.codegen)) as temporary:
                temporary.write_bytes(hashlib.sha256(code).digest() + code)
        except InputError:
            _warn_once(self.cache_path.parent)

    def _path(self, signature: Any, codegen: Any) -> Path:
        config: Any = numba.config
        key = signature, codegen.magic_tuple(), config.BOUNDSCHECK, numba.__version__, np.__version__, sys.version
        return self.cache_path / f"{self._name}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}"


@functools.cache
def _warn_once(folder: Path) -> None:
    log.warning("%s: cannot be written, so every run will compile; free some space or set NUMBA_CACHE_DIR", folder)


class _CompileNotice(event.Listener):
    """Explains the wait, once in a process."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith(("asr.", "lexicon.", "lm.")):
            self.given = True
            log.info("Compiling for this machine, which takes some seconds.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
with contextlib.suppress(AttributeError, ImportError):
    hold_across_fork(importlib.import_module("numba.core.compiler_lock").global_compiler_lock._lock)
