"""Making a fork safe while another thread is on its first call.

A child has only the thread that forked, so a lock that any other held would never be released. First calls hold many:
they import, compile, and fill caches.
"""

import contextlib
import functools
import importlib
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any

_WAIT_SECONDS = 120  # in case a section is itself waiting for the thread that forks
_changed = threading.Condition()
_sections: Counter[int] = Counter()  # how many each thread is in
_locks: list[Any] = []
_held: list[Any] = []


@contextlib.contextmanager
def delaying_forks() -> Iterator[None]:
    """A section that a fork in another thread waits for. Sections do not wait for each other."""
    thread = threading.get_ident()
    with _changed:
        _sections[thread] += 1
    try:
        yield
    finally:
        with _changed:
            _sections[thread] -= 1
            if not _sections[thread]:
                del _sections[thread]
            _changed.notify_all()


def hold_across_fork(lock: Any) -> None:
    """A fork will wait for this lock, which must be re-entrant, and leave it free on both sides."""
    _locks.append(lock)


def _before() -> None:
    _changed.acquire()
    _changed.wait_for(lambda: _sections.keys() <= {threading.get_ident()}, _WAIT_SECONDS)
    for lock in _locks:
        lock.acquire()
        _held.append(lock)


def _after() -> None:
    while _held:
        _held.pop().release()
    _changed.release()


def _in_child() -> None:
    _after()
    if sys.version_info < (3, 12):  # Each cached property has one lock, for all objects.
        ours = [module for name, module in sys.modules.items() if name.partition(".")[0] in ("asr", "lexicon", "lm")]
        for kind in (value for module in ours for value in vars(module).values() if isinstance(value, type)):
            for member in vars(kind).values():
                if isinstance(member, functools.cached_property):
                    vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):
    # These lock themselves for a fork too. The last to register goes first, and a section must not find them locked.
    for _module in "logging", "concurrent.futures.thread":
        importlib.import_module(_module)
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_in_child)
