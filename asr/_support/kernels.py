"""Steps that several kernels share."""

import numpy as np

from lm.jit import inlined


@inlined
def larger(a: np.float32, b: np.float32) -> np.float32:
    """`max` without its care for NaN, which makes it one instruction."""
    return a if a > b else b
