"""Running one function over many items on all cores, with results in a fixed order."""

import collections
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import threadpoolctl

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """A pool of threads. Inside its `with` block BLAS keeps to one thread, so results do not depend on `jobs`."""

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = jobs or usable_cores()

    def __enter__(self) -> "Workers":
        self._limits = threadpoolctl.threadpool_limits(1)
        self._pool = ThreadPoolExecutor(self.jobs)
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._limits.restore_original_limits()

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like the built-in. Only a few results are ever waiting, so memory does not grow with the items."""
        waiting: collections.deque[Future[Result]] = collections.deque()
        for item in items:
            waiting.append(self._pool.submit(function, item))
            if len(waiting) > 3 * self.jobs:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
