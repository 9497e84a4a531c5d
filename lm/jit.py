"""The decorator for numba kernels: serial, free of the GIL, and cached on disk without going stale."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from lm.kernel_cache import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for kernels. A step is compiled once for each type of its arguments, and a literal is a type of its own.
int64 = cast(Callable[[Any], int], np.int64)
int32 = cast(Callable[[Any], int], np.int32)
unsigned = cast(Callable[[Any], int], np.uint32)  # As an index, this spares the test for counting from the end.
if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]  # NumPy's scalars refuse the products that make a hash.
    int64 = int

# Full fastmath assumes that there are no infinities, and -inf is our log of zero.
_SAFE_FASTMATH = {"contract", "reassoc", "nsz", "arcp"}


def record(fields: list[Any], align: bool = False) -> np.dtype:
    """A structured type whose fields are attributes, in a kernel and also in plain Python under NUMBA_DISABLE_JIT."""
    return np.dtype((np.record, np.dtype(fields, align=align)))


def kernel(function: Function) -> Function:
    """Compile a function that makes no arrays: its caller passes in all the memory that it needs.

    Such code needs no reference counts, which would otherwise dominate small steps that take tuples of arrays.
    """
    dispatcher = _compile(function)
    if dispatcher is function:  # NUMBA_DISABLE_JIT leaves it as it is, for a debugger.
        return np.errstate(divide="ignore")(function)
    keep_on_disk(dispatcher)
    return dispatcher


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
