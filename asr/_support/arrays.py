"""Small operations on flat arrays that stand in for lists of lists."""

import numpy as np

from lm.errors import InputError


def spans(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with starts[i] <= j < ends[i], in order."""
    lengths = ends - starts
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (ends - np.cumsum(lengths))[owner]


def join(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with left[i] == right[j], in order."""
    order = np.argsort(right, kind="stable")
    keys = right[order]
    i, j = spans(np.searchsorted(keys, left, "left"), np.searchsorted(keys, left, "right"))
    return i, order[j]


def require(condition: bool | np.bool_, fault: str) -> None:
    """Refuse arrays from a file that would send a kernel, which has no bounds checks, astray."""
    if not condition:
        raise InputError(fault)


def within(values: np.ndarray, low: int, high: int) -> bool:
    """Whether all are whole numbers with low <= value < high."""
    return values.dtype.kind in "iu" and bool(np.all((values >= low) & (values < high)))


def are_offsets(values: np.ndarray, total: int) -> bool:
    """Whether `values` divide `total` items into runs, none of them empty."""
    rising = values.ndim == 1 and within(np.diff(values), 1, total + 1)
    return rising and values[0] == 0 and values[-1] == total
