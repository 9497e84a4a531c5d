"""Reading users' text files and writing results so that nothing is lost."""

import bz2
import contextlib
import gzip
import lzma
import os
import uuid
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from lm.errors import InputError

PathLike = str | os.PathLike[str]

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
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file() and not target.is_dir():
        yield Path(path)  # A device or a pipe, such as /dev/null, must be written to and not replaced.
        return
    temporary = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}); choose another place") from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


@contextlib.contextmanager
def write_text(path: PathLike) -> Iterator[IO[str]]:
    """Write UTF-8 text atomically, compressed if the name ends in .gz, .xz or .bz2."""
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    with replacing(path) as temporary, opener(temporary, "wt", encoding="utf-8", newline="\n") as stream:
        yield stream
