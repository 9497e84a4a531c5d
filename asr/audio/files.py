"""Opening audio files of any common format, as blocks of samples just as they are stored."""

import contextlib
import functools
import io
import itertools
import logging
import os
import re
import shutil
import stat
import struct
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
import soundfile
import soxr

from asr.audio.ffmpeg import open_with_ffmpeg
from asr.audio.joins import Part, part_offsets
from asr.audio.records import BLOCK_SAMPLES, AudioFile, OpenAudio, frame_span
from lm.errors import InputError
from lm.files import PathLike

log = logging.getLogger(__name__)

_SOUNDFILE_SUFFIXES = ".wav .wave .flac .mp3 .mp2 .ogg .oga .opus .sph .nist .aif .aiff .aifc .au .caf .w64 .rf64 .gsm"
_FFMPEG_SUFFIXES = ".m4a .m4b .aac .wma .amr .ac3 .wv .mka .webm .mp4 .m4v .mov .mkv .avi .wmv .flv .mpg .mpeg .3gp"
_BROADCAST_SUFFIXES = ".ts .mts .m2ts"
_HEADERLESS_SUFFIXES = ".raw .pcm"
AUDIO_SUFFIXES = frozenset(
    f"{_SOUNDFILE_SUFFIXES} {_FFMPEG_SUFFIXES} {_BROADCAST_SUFFIXES} {_HEADERLESS_SUFFIXES}".split()
)

_SIGNATURE = re.compile(
    rb"RIF[FX]|RF64|fLaC|OggS|NIST|FORM|ID3|\.snd|caff|\x1aE\xdf\xa3|....ftyp|\xff.{12,37}(Xing|Info)", re.DOTALL
)
_MP3_RUN_UP = 2  # Seconds. An MP3 frame keeps some of its bits in the frames before it.
_PLACEHOLDER_LENGTH = 0x7F000000  # Programs that stream a WAV declare about 2 or 4 GB, since they cannot know.


@contextlib.contextmanager
def seekable_file(source: PathLike | IO[bytes]) -> Iterator[AudioFile]:
    """Yield the source itself or, for an open file, a pipe or a WAV whose length was never filled in, a copy."""
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        opened, name = (sys.stdin.buffer, "standard input") if name == "-" else (None, name)
    elif isinstance(source, io.TextIOBase):
        raise InputError('the audio is open as text; open it with mode "rb"')
    else:
        opened, name = source, str(getattr(source, "name", "the audio"))
    with contextlib.ExitStack() as stack:
        try:
            path = Path(name)
            stream = stack.enter_context(path.open("rb")) if opened is None else opened
            if opened is None or name == "standard input":
                _refuse_device(stream, name, is_named=opened is None)
            if opened is not None or not stream.seekable() or _wav_length(stream)[1] == 0:
                path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "piped")
                _copy_with_true_length(stream, path)
            if not path.stat().st_size:
                raise InputError(f"{name}: is empty; give an audio file")
        except OSError as error:
            raise InputError(f"{name}: cannot be read ({error.strerror}); check the path and the file") from None
        yield AudioFile(path, name)


def has_header(head: bytes) -> bool:
    """Whether some bytes begin as an audio file does, and are not bare samples."""
    return bool(_SIGNATURE.match(head))


def _refuse_device(stream: IO[bytes], name: str, *, is_named: bool) -> None:
    if stream.isatty() or (is_named and stat.S_ISCHR(os.fstat(stream.fileno()).st_mode)):
        raise InputError(f"{name}: is a terminal or device; give an audio file, or pipe one in")


def _wav_length(stream: IO[bytes]) -> tuple[int, int | None]:
    """Where a WAV's samples start and how many bytes of them it declares: None if this is no WAV."""
    stream.seek(0)
    head = stream.read(4096)
    stream.seek(0)
    position = 12
    while head.startswith(b"RIFF") and position + 8 <= len(head):
        chunk, size = struct.unpack_from("<4sI", head, position)
        if chunk == b"data":
            return position + 8, size
        position += 8 + size + size % 2
    return 0, None


def _copy_with_true_length(stream: IO[bytes], path: Path) -> None:
    with path.open("w+b") as copy:
        shutil.copyfileobj(stream, copy)
        total = copy.tell()
        offset, declared = _wav_length(copy)
        if declared is None:
            return
        copy.seek(offset + declared + declared % 2)
        if not re.match(rb"RIFF|LIST|[iI][dD]3|cue |fact|PEAK|JUNK|bext|iXML|smpl|_PMX|TAG", copy.read(4)):
            copy.seek(offset - 4)
            copy.write(struct.pack("<I", min(total - offset, 0xFFFFFFFF)))


class _SequentialFile(soundfile.SoundFile):
    """soundfile seeks after every read if it can, which is slow, puts clicks in an MP3 and fails on a cut-off FLAC."""

    def seekable(self) -> bool:
        return False


class _OverstatedFile(io.FileIO):
    """An MP3 with no length header. libsndfile stops at a guess made from the file's size, so make that guess high."""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = super().seek(offset, whence)
        return super().seek(40 * position) if (offset, whence) == (0, os.SEEK_END) else position  # 320 / 8 kbit/s


@contextlib.contextmanager
def open_audio(file: AudioFile, start: float, end: float | None) -> Iterator[OpenAudio]:
    with contextlib.ExitStack() as stack:
        if len(offsets := _parts_of(file.path)) > 2:
            opening = stack.enter_context(_open_part(stack.enter_context(file.path.open("rb")), offsets[:2], file, 0))
            stream = OpenAudio(opening.samplerate, opening.channels, _joined_blocks(opening, file, offsets, start, end))
        elif (sound := _open_with_soundfile(file.path, stack)) is None:
            stream = stack.enter_context(open_with_ffmpeg(file, start, end))
        else:
            first, count = frame_span(start, end, sound.samplerate)
            stream = OpenAudio(sound.samplerate, sound.channels, _soundfile_blocks(sound, file, first, count))
        yield stream


def _parts_of(path: Path) -> list[int]:
    status = path.stat()
    return _remembered_parts(path.absolute(), status.st_size, status.st_mtime_ns)


@functools.lru_cache(maxsize=16)
def _remembered_parts(path: Path, size: int, changed: int) -> list[int]:
    """A long file with many segments is searched only once."""
    return part_offsets(path)


def _joined_blocks(
    opening: soundfile.SoundFile, file: AudioFile, offsets: list[int], start: float, end: float | None
) -> Iterator[np.ndarray]:
    """The parts on one clock, each with the rate and the channels of the `opening` one."""
    clock = 0.0
    with file.path.open("rb") as stream:
        for span in itertools.pairwise(offsets):
            if end is not None and clock >= end:
                return
            with _open_part(stream, span, file, clock) as part:
                if part.frames == sys.maxsize and span[1] < offsets[-1]:
                    raise InputError(f"{file.name}: has a part of unknown length at {clock:.2f} s; convert it to WAV")
                first, count = frame_span(max(0, start - clock), None if end is None else end - clock, part.samplerate)
                yield from _converted(_soundfile_blocks(part, file, first, count), part, opening)
                clock += part.frames / part.samplerate


def _open_part(stream: IO[bytes], span: Sequence[int], file: AudioFile, clock: float) -> soundfile.SoundFile:
    try:
        return _SequentialFile(Part(stream, *span))
    except soundfile.LibsndfileError:
        raise InputError(f"{file.name}: has an unreadable part at {clock:.2f} s; convert it to WAV") from None


def _converted(
    blocks: Iterator[np.ndarray], own: soundfile.SoundFile, like: soundfile.SoundFile
) -> Iterator[np.ndarray]:
    if own.channels != like.channels:
        blocks = (block.mean(axis=1, keepdims=True).repeat(like.channels, axis=1) for block in blocks)
    if own.samplerate == like.samplerate:
        yield from blocks
        return
    resampler = soxr.ResampleStream(own.samplerate, like.samplerate, like.channels, dtype="float32")
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.zeros((0, like.channels), np.float32), last=True)


def _open_with_soundfile(path: Path, stack: contextlib.ExitStack) -> soundfile.SoundFile | None:
    """None if soundfile cannot read the whole of this file."""
    try:
        sound = stack.enter_context(_sound_file(path, stack))
        if sound.format != "MP3":
            return sound
        declared, actual = _mp3_sizes(path)
        if declared is None:
            return stack.enter_context(_SequentialFile(stack.enter_context(_OverstatedFile(_descriptor(path)))))
        return sound if actual < declared + 4096 else None  # Of joined MP3s, libsndfile reads only the first.
    except soundfile.LibsndfileError:
        return None


def _mp3_sizes(path: Path) -> tuple[int | None, int]:
    """The bytes of audio that an MP3's Xing header declares, if it has one, and the bytes that follow its ID3 tag."""
    with path.open("rb") as stream:
        head = stream.read(10)
        tag = 10 + sum(byte << 7 * i for i, byte in enumerate(head[:5:-1])) if head.startswith(b"ID3") else 0
        stream.seek(tag)
        header = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", stream.read(200), re.DOTALL)
    return int.from_bytes(header[1]) if header else None, path.stat().st_size - tag


def _descriptor(path: Path) -> int:
    """Hide a file's name from soundfile, which never looks for a header in one called .raw."""
    return os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))


def _sound_file(path: Path, stack: contextlib.ExitStack) -> soundfile.SoundFile:
    if path.suffix.lower() not in _HEADERLESS_SUFFIXES.split():
        return _SequentialFile(os.fsencode(path) if os.name == "posix" else path)
    stream = stack.enter_context(os.fdopen(_descriptor(path), "rb"))
    if has_header(stream.peek(64)):
        return _SequentialFile(stream)
    return _SequentialFile(stream, samplerate=16000, channels=1, format="RAW", subtype="PCM_16", endian="LITTLE")


def _soundfile_blocks(sound: soundfile.SoundFile, file: AudioFile, first: int, count: int) -> Iterator[np.ndarray]:
    stop = min(first + count, sound.frames)
    position = 0
    damaged = False
    if first >= stop:
        return
    run_up = _MP3_RUN_UP * sound.samplerate if sound.format == "MP3" else 0
    if first > run_up and soundfile.SoundFile.seekable(sound):
        try:
            position = sound.seek(first - run_up)
        except soundfile.LibsndfileError:
            return
    step = 4096 if sound.format == "MP3" else BLOCK_SAMPLES  # A bad MP3 frame spoils its whole read.
    while position < stop and not damaged:
        block = np.empty((min(BLOCK_SAMPLES // sound.channels, stop - position), sound.channels), np.float32)
        length, damaged = _fill(block, sound, step, position)
        if position + length > first and length:
            yield block[max(first - position, 0) : length]
        position += length
        if length < len(block):
            break
    if position < first + count and (damaged or _is_cut_off(sound, file.path, position)):
        log.warning("%s: is cut off or damaged; using the first %.2f s", file.name, position / sound.samplerate)


def _fill(block: np.ndarray, sound: soundfile.SoundFile, step: int, position: int) -> tuple[int, bool]:
    """Read on from frame `position`, `step` frames at a time. Returns how many came, and whether damage stopped it."""
    length = 0
    try:
        while length < len(block) and (more := sound.buffer_read_into(block[length : length + step], "float32")):
            length += more
    except soundfile.LibsndfileError:
        return max(sound.tell() - position, length), True
    return length, False


def _is_cut_off(sound: soundfile.SoundFile, path: Path, frames_read: int) -> bool:
    """Whether a file that was read to its end promised more. Often only libsndfile's log says so."""
    if sound.format == "FLAC":
        return frames_read < sound.frames < sys.maxsize
    if sound.format == "MP3":
        declared, actual = _mp3_sizes(path)
        return declared is not None and actual < 0.99 * declared
    if sound.format == "NIST":
        with path.open("rb") as stream:
            promised = re.search(rb"sample_count -i (\d+)", stream.read(1024))
        return promised is not None and frames_read < int(promised[1])
    if sound.format == "OGG":
        return sound.frames == sys.maxsize or "end-of-stream" in sound.extra_info.lower()
    sizes = re.search(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", sound.extra_info)
    return sizes is not None and int(sizes[2]) < int(sizes[1]) < _PLACEHOLDER_LENGTH
