"""Reading users' text files, and writing results so that nothing is lost."""

import bz2
import contextlib
import functools
import gzip
import lzma
import os
import re
import shutil
import sys
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from lm.errors import InputError

PathLike = str | os.PathLike[str]

_TEMPORARY = re.compile(r"\.nicebeach-[0-9a-f]{8}\.")
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


@contextlib.contextmanager
def open_text(path: PathLike) -> Iterator[IO[str]]:
    """Open UTF-8 text for reading, with or without a BOM, and compressed if its name ends in .gz, .xz or .bz2."""
    try:
        with _OPENERS.get(Path(path).suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as stream:
            yield stream
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({reason}); check the path and the file") from None


@contextlib.contextmanager
def write_text(path: PathLike) -> Iterator[IO[str]]:
    """Write UTF-8 text atomically, compressed if the name ends in .gz, .xz or .bz2."""
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    with replacing(path) as temporary, opener(temporary, "wt", encoding="utf-8", newline="\n") as stream:
        yield stream


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds."""
    with replacing_all([path]) as (temporary,):
        yield temporary


@contextlib.contextmanager
def replacing_all(paths: Sequence[PathLike]) -> Iterator[list[Path]]:
    """`replacing` for files that belong together. None is replaced until all are on the disk.

    Each keeps the permissions of the file that it replaces. If one cannot then be moved into place, it and the rest
    are kept under other names, which the error gives.
    """
    pending: dict[Path, Path] = {}  # the target of each temporary file
    with contextlib.ExitStack() as locks:
        try:
            yield [_temporary_for(Path(path), pending, locks) for path in paths]
            for temporary, target in pending.items():
                _make_ready(temporary, target)
        except BaseException as error:
            locks.close()
            for temporary in pending:
                with contextlib.suppress(OSError):
                    temporary.unlink()
            if isinstance(error, OSError):
                place = paths[0] if len(paths) == 1 else Path(paths[0]).parent
                raise InputError(
                    f"{place}: cannot be written ({error.strerror}); free some space or choose another place"
                ) from None
            raise
        if sys.platform == "win32":  # It cannot rename an open file.
            locks.close()
        _move_into_place(pending)


def _temporary_for(path: Path, pending: dict[Path, Path], locks: contextlib.ExitStack) -> Path:
    target = path.resolve()
    # A device or a pipe, such as /dev/null, must be written to and not replaced. Nor does a temporary need another.
    if (target.exists() and not target.is_file() and not target.is_dir()) or _TEMPORARY.match(target.name):
        return path
    target.parent.mkdir(parents=True, exist_ok=True)
    _clear_stale(target.parent)
    temporary = target.with_name(f".nicebeach-{uuid.uuid4().hex[:8]}.{target.name[-50:]}")
    descriptor = os.open(temporary, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600 if target.is_file() else 0o666)
    locks.callback(os.close, descriptor)
    pending[temporary] = target
    with contextlib.suppress(OSError):  # Some network file systems have no locks.
        _lock(descriptor)
    return temporary


def _lock(descriptor: int) -> None:
    """A temporary file is stale if it can be locked. On Windows, a file that is open cannot be removed anyway."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@functools.lru_cache(maxsize=256)
def _clear_stale(folder: Path) -> None:
    """Remove what killed processes left, once in each folder."""
    for path in folder.glob(".nicebeach-*"):
        if _TEMPORARY.match(path.name) and path.is_file():
            with contextlib.suppress(OSError):
                with path.open("r+b") as stream:
                    _lock(stream.fileno())
                path.unlink()


def _make_ready(temporary: Path, target: Path) -> None:
    with temporary.open("r+b") as stream:
        os.fsync(stream.fileno())  # A full disk may show only now.
    if target.is_file():
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.chown(temporary, target.stat().st_uid, target.stat().st_gid)
        with contextlib.suppress(OSError):  # FAT has no permissions.
            shutil.copymode(target, temporary)


def _move_into_place(pending: dict[Path, Path]) -> None:
    for done, (temporary, target) in enumerate(pending.items()):
        try:
            temporary.replace(target)
        except OSError as error:
            kept = ", ".join(str(_kept(*pair)) for pair in list(pending.items())[done:])
            raise InputError(f"{target}: cannot be replaced ({error.strerror}); the result is kept as {kept}") from None


def _kept(temporary: Path, target: Path) -> Path:
    """Under a name that is neither hidden nor cleared as stale, if it can have one."""
    with contextlib.suppress(OSError):
        return temporary.rename(target.with_name(temporary.name.replace(".nicebeach-", "unsaved-", 1)))
    return temporary
