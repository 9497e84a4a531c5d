"""Running one function over many items, on all cores or on a cluster, with results in a fixed order."""

import collections
import contextlib
import functools
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import threadpoolctl

from lm.errors import InputError
from lm.forking import hold_across_fork

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 30


@dataclass(frozen=True)
class Workers:
    """Threads or Dask workers. BLAS keeps to one thread in either, so results do not depend on how many there are."""

    submit: Callable[..., Any]  # (function, item) -> future
    share: Callable[[Any], Any]  # sends a function and all that it holds to the workers, once
    count: int
    remote: Callable[..., Any] | None = None  # (function, futures...) -> future, on a worker that has their results

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like the built-in. Only a few results are ever waiting, so memory does not grow with the items."""
        waiting: collections.deque[Any] = collections.deque()
        shared = self.share(function)
        for item in items:
            waiting.append(self.submit(shared, item))
            while waiting and (len(waiting) > 3 * self.count or waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def sum(self, function: Callable[[Item], Result], items: Iterable[Item], add: Callable[..., Result]) -> Result:
        """The function's results, added in a fixed tree. A cluster's workers add, and send back only the total."""
        if self.remote is None:
            return _in_a_tree(add, self.map(function, items))
        shared = self.share(function)
        return _in_a_tree(functools.partial(self.remote, add), (self.submit(shared, item) for item in items)).result()


def _in_a_tree(add: Callable[..., Any], values: Iterable[Any]) -> Any:
    """Pairs, then pairs of pairs and so on. It holds only one partial sum of each size."""
    partial = []
    for count, value in enumerate(values, 1):
        partial.append(value)
        while count % 2 == 0:
            partial[-2:] = [add(*partial[-2:])]
            count //= 2
    return functools.reduce(add, partial)


class _OneBlasThread:
    """The limit is the whole process's, so it is lifted only when the last of its holders, in any thread, lets go."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # Collecting a generator may let go at any moment.
        hold_across_fork(self._lock)
        self._holders = 0
        self._before: dict[str, tuple[threadpoolctl.LibController, int]] = {}  # by each library's file

    def __enter__(self) -> None:
        with self._lock:
            self._holders += 1
            for library in _blas_libraries(len(sys.modules)):
                if library.filepath not in self._before:
                    self._before[library.filepath] = library, library.num_threads
                    _set_threads(library, 1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            while self._before and not self._holders:
                _set_threads(*self._before.popitem()[1])


def _set_threads(library: threadpoolctl.LibController, count: int) -> None:
    library.set_num_threads(count)
    # Newer versions of threadpoolctl would now ignore every other thread, and the last holder may be one.
    if hasattr(library, "clear_controlling_thread"):
        library.clear_controlling_thread()


_ONE_BLAS_THREAD = _OneBlasThread()


def one_blas_thread() -> contextlib.AbstractContextManager[None]:
    """Our products are too small to gain from more, which would only spin and change the rounding."""
    return _ONE_BLAS_THREAD


@functools.lru_cache(maxsize=1)
def _blas_libraries(modules: int) -> list[threadpoolctl.LibController]:
    """Looking for them takes a millisecond, and there can be new ones only after an import."""
    return threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers


def open_workers(jobs: int | None = None, scheduler: str | None = None) -> contextlib.AbstractContextManager[Workers]:
    """`jobs` threads, by default one for each core, or the workers of the Dask scheduler at an address."""
    return _threads(jobs or _usable_cores()) if scheduler is None else _cluster(scheduler)


@contextlib.contextmanager
def _threads(count: int) -> Iterator[Workers]:
    with one_blas_thread():
        if count == 1:  # Another thread would have a heap of its own, and leave this one's free memory unused.
            yield IN_TURN
            return
        pool = ThreadPoolExecutor(count)
        try:
            yield Workers(pool.submit, _itself, count)
        finally:
            pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        import cloudpickle
        import dask.config
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask; install nicebeach with its `cluster` extra") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler with workers answers there ({error}); start them") from None

    def share(function: Callable[..., Any]) -> Any:
        """As a task, which the scheduler keeps. Scattered data would be lost with the workers that hold it."""
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}):
            return client.submit(_Parcel, cloudpickle.dumps(function), pure=False)

    with client, one_blas_thread():
        remote = functools.partial(client.submit, pure=False)
        yield Workers(functools.partial(remote, _call), share, sum(client.nthreads().values()), remote)


@dataclass
class _Parcel:
    """A function that travels as bytes. Dask would deliver its arrays misaligned, which changes the rounding."""

    pickled: bytes

    @functools.cached_property
    def function(self) -> Callable[..., Any]:
        return pickle.loads(self.pickled)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self.pickled,)


def _run_now(function: Callable[[Item], Result], item: Item) -> Future[Result]:
    done: Future[Result] = Future()
    done.set_result(function(item))
    return done


def _call(parcel: _Parcel, item: object) -> Any:
    function = parcel.function  # first, since unpickling it may import another BLAS
    with one_blas_thread():
        return function(item)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _itself(function: Any) -> Any:
    return function


IN_TURN = Workers(_run_now, _itself, 1)
