"""A training run's working folder, from which an interrupted run resumes."""

import contextlib
import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from asr._support.storage import read_record, write_record
from asr.acoustic.vocabulary import Vocabulary
from asr.corpus import Utterance
from asr.training.expectation import Parameters
from lm.errors import InputError
from lm.files import PathLike, replacing
from lm.fingerprints import fingerprint

_PREFIX = ".training-"


class Checkpoint(NamedTuple):
    parameters: Parameters
    history: str  # as JSON: a row for each step that is done
    unaligned: tuple[str, ...]

    @classmethod
    def latest(cls, folder: Path) -> "Checkpoint | None":
        path = folder / "checkpoint.npz"
        return read_record(cls, path) if path.exists() else None

    def save(self, folder: Path) -> None:
        with replacing(folder / "checkpoint.npz") as temporary:
            write_record(self, temporary)


@contextlib.contextmanager
def working_folder(
    parent: PathLike | None,
    utterances: Sequence[Utterance],
    vocabulary: Vocabulary,
    features: str,
) -> Iterator[Path]:
    """A folder that is named after all that training depends on, so it cannot be stale.

    Under a `parent` it stays until the model is saved: see `working_folders`.
    """
    if parent is None:
        with tempfile.TemporaryDirectory(prefix="nicebeach-", ignore_cleanup_errors=True) as temporary:
            yield Path(temporary)
        return
    folder = Path(parent).absolute() / (_PREFIX + _digest(utterances, vocabulary, features))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{parent}: cannot be written ({error.strerror}); choose another place") from None
    yield folder


def working_folders(parent: PathLike | None) -> tuple[Path, ...]:
    """Those of a finished run, and any that outdated runs left."""
    return () if parent is None else tuple(Path(parent).absolute().glob(_PREFIX + "[0-9a-f]" * 16))


def _digest(utterances: Sequence[Utterance], vocabulary: Vocabulary, features: str) -> str:
    digest = hashlib.sha256(fingerprint("asr.training.train").encode())
    digest.update(repr((features, vocabulary.phone_names, vocabulary.words)).encode())
    for array in (vocabulary.word, vocabulary.first_phone, vocabulary.phones, vocabulary.probability):
        digest.update(array.tobytes())
    for utterance in sorted(utterances, key=lambda utterance: utterance.id):
        digest.update(repr(utterance).encode())
        with contextlib.suppress(OSError):
            status = utterance.audio.stat()
            digest.update(repr((status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
    return digest.hexdigest()[:16]
