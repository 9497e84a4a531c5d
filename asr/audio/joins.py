"""Files that are several whole files end to end: a chained Ogg from a radio or a browser, or the work of `cat`."""

import io
import itertools
import mmap
import os
import re
from pathlib import Path
from typing import IO, Any

_OGG_START = re.compile(rb"OggS\0\x02")  # a stream's first page
_FLAC_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")


def part_offsets(path: Path) -> list[int]:
    """Where each part of a file begins, and then its size."""
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        starts = [0]
        if data[:4] == b"RIFF" and data[8:12] == b"WAVE":
            while data[(after := starts[-1] + 8 + _riff_size(data, starts[-1])) : after + 4] == b"RIFF":
                starts.append(after)
        elif data[:4] == b"fLaC":
            starts = [match.start() for match in _FLAC_START.finditer(data)] or starts
        elif data[:4] == b"OggS":
            found = itertools.pairwise(match.start() for match in _OGG_START.finditer(data))
            # First pages in a row are streams that run side by side, such as a video's.
            starts += [start for before, start in found if data.find(b"OggS", before + 4) != start]
        return [*starts, len(data)]


def _riff_size(data: mmap.mmap, start: int) -> int:
    return int.from_bytes(data[start + 4 : start + 8], "little")


class Part(io.RawIOBase):
    """Bytes `start:end` of a file, as a file."""

    def __init__(self, stream: IO[bytes], start: int, end: int) -> None:
        self._stream = stream
        self._start = start
        self._size = end - start
        self._position = 0

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._stream.seek(self._start + self._position)
        data = self._stream.read(max(0, min(len(buffer), self._size - self._position)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
