"""PyTorch's Muon (Jordan and others, 2024), with which hidden matrices learn sooner than with Adam."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode


def muon(matrices: Iterable[nn.Parameter], weight_decay: float) -> torch.optim.Optimizer:
    return torch.optim.Muon(matrices, weight_decay=weight_decay, momentum=0.92, ns_steps=4)


@contextlib.contextmanager
def computing(threads: int) -> Iterator[None]:
    """PyTorch on so many cores, with numbers near the least float taken as zero, since they are very slow."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)


class Precision(TorchFunctionMode):
    """Inside this, what would be cast to bfloat16 is cast to `dtype`.

    Muon always asks for bfloat16. A processor that lacks it takes some twenty times as long as with float32.
    """

    def __init__(self, dtype: torch.dtype) -> None:
        self._dtype = dtype

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is Tensor.bfloat16:
            return args[0].to(self._dtype, copy=True)
        return function(*args, **(kwargs or {}))
