"""Getting a corpus onto the disk as a folder: download, checksum and unpacking, or cloning."""

import logging
import lzma
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from lm.errors import InputError
from lm.files import PathLike

log = logging.getLogger(__name__)

_ALGORITHM_BY_DIGITS = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}


@dataclass(frozen=True)
class Download:
    """An archive's address, and its MD5, SHA-1, SHA-256 or SHA-512 checksum in hexadecimal."""

    url: str
    checksum: str


@dataclass(frozen=True)
class Repository:
    """A git repository's address, and the folder in it that holds the corpus."""

    url: str
    folder: str = ""


Source = PathLike | Download | Repository


def local_copy(name: str) -> Path | None:
    """What the folder ASR_DATA holds under that name, if anything. It takes the place of a download."""
    folder = os.environ.get("ASR_DATA")
    return Path(folder, name) if folder and Path(folder, name).exists() else None


def obtain(source: Source, output: PathLike) -> Path:
    """The folder that holds a corpus. A local folder is used in place; anything else is unpacked under `output`."""
    try:
        if isinstance(source, Repository):
            return (_clone(source.url, Path(output, "clones")) / source.folder).resolve()
        path = _download(source, Path(output, "downloads")) if isinstance(source, Download) else Path(source)
        if not path.exists():
            raise InputError(f"{path}: no such folder or archive; check the path")
        return (path if path.is_dir() else _unpack(path, Path(output, "unpacked"))).resolve()
    except OSError as error:
        raise InputError(f"{error.filename or output}: {error.strerror}; check the place and its free space") from None


def files_under(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in order and through links, but for hidden ones such as macOS's ._ copies."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        seen.add(Path(parent).resolve())
        folders[:] = sorted(name for name in folders if name[0] != "." and Path(parent, name).resolve() not in seen)
        yield from (Path(parent, name) for name in sorted(files) if name[0] != ".")


def _download(download: Download, folder: Path) -> Path:
    import pooch
    import requests

    digits = download.checksum.rpartition(":")[2].strip().lower()
    if len(digits) not in _ALGORITHM_BY_DIGITS or not re.fullmatch("[0-9a-f]+", digits):
        raise InputError(f"{download.checksum!r} is not a checksum; give an MD5 or SHA sum in hexadecimal")
    if not re.match(r"https?://[^/\[]", download.url):
        raise InputError("the address must begin with https:// or http://; give a local copy as the source instead")
    # A signed link's query is a secret, so messages leave it out.
    address = urlsplit(download.url)
    name = Path(address.path).name or "corpus"
    place = f"{name} from {address.hostname}"
    log.info("Fetching %s, unless it is already in %s", place, folder)
    pooch.get_logger().setLevel(logging.WARNING)
    checksum = f"{_ALGORITHM_BY_DIGITS[len(digits)]}:{digits}"
    downloader = pooch.HTTPDownloader(progressbar=os.isatty(2), chunk_size=1 << 20, timeout=60)
    try:
        return Path(pooch.retrieve(download.url, checksum, f"{digits[:8]}-{name}", folder, downloader=downloader))
    except requests.RequestException as error:
        reason = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise InputError(f"{place}: download failed ({reason}); try again, or give a local copy") from None
    except ValueError:
        raise InputError(f"{place}: its checksum is not {digits}; try again, or check the address") from None


def _scratch_for(folder: Path) -> tempfile.TemporaryDirectory[str]:
    """A place to build a folder in, once any that a killed run left is gone."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{folder.name}.partial-"
    for stale in (path for path in folder.parent.iterdir() if path.name.startswith(prefix)):
        shutil.rmtree(stale, ignore_errors=True)
    return tempfile.TemporaryDirectory(prefix=prefix, dir=folder.parent)


def _clone(url: str, parent: Path) -> Path:
    """The newest files alone. The folder appears only when it is whole."""
    folder = parent / "+".join(url.split("/")[-2:])
    if not folder.is_dir():
        log.info("Fetching %s", url)
        with _scratch_for(folder) as temporary:
            clone = Path(temporary, "clone")
            # Without symlinks=false, a link in the repository could lead our readers to any file.
            command = ["git", "clone", "--quiet", "--depth=1", "--config=core.symlinks=false", "--", url, str(clone)]
            if subprocess.run(command, check=False).returncode:
                raise InputError(f"{url}: git could not fetch it; try again, or give a local copy")
            clone.rename(folder)
    return folder


def _unpack(archive: Path, parent: Path) -> Path:
    """Unpack once. The folder is named by the archive's content, and appears only when it is whole."""
    import pooch

    folder = parent / pooch.file_hash(os.fspath(archive))[:16]
    if folder.is_dir():
        return folder
    log.info("Unpacking %s", archive)
    with _scratch_for(folder) as temporary:
        contents = Path(temporary, "contents")
        contents.mkdir()
        try:
            if tarfile.is_tarfile(archive):
                _untar(archive, contents)
            else:
                with zipfile.ZipFile(archive) as zipped:
                    zipped.extractall(contents)  # Makes no links, and keeps every path inside.
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError):
            raise InputError(f"{archive}: not a whole tar or zip archive; get it again, or give its folder") from None
        contents.rename(folder)
    return folder


def _untar(archive: Path, folder: Path) -> None:
    """Copy out plain files alone, so that no link, device, owner or permission comes from the archive."""
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isdir():
                continue
            target = (folder / member.name).resolve()
            content = tar.extractfile(member) if member.isfile() else None
            if content is None or not target.is_relative_to(folder.resolve()):
                raise InputError(
                    f"{archive}: {member.name!r} is not a plain file inside the archive's folder; "
                    "if you trust the archive, unpack it yourself and give the folder"
                )
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as copy:
                shutil.copyfileobj(content, copy)
