"""Opening audio files of any common format, as blocks of samples just as they are stored."""

import contextlib
import io
import logging
import math
import os
import re
import shutil
import stat
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import soundfile

from lm.errors import InputError
from lm.files import PathLike

log = logging.getLogger(__name__)

_SOUNDFILE_SUFFIXES = ".wav .wave .flac .mp3 .mp2 .ogg .oga .opus .sph .nist .aif .aiff .aifc .au .caf .w64 .rf64 .gsm"
_FFMPEG_SUFFIXES = ".m4a .m4b .aac .wma .amr .ac3 .wv .mka .webm .mp4 .m4v .mov .mkv .avi .wmv .flv .mpg .mpeg .3gp"
_HEADERLESS_SUFFIXES = ".raw .pcm"
AUDIO_SUFFIXES = frozenset(f"{_SOUNDFILE_SUFFIXES} {_FFMPEG_SUFFIXES} {_HEADERLESS_SUFFIXES}".split())

# Containers that hold their own audio. Playlists, which make ffmpeg open other files, are left out.
_FFMPEG_FORMATS = (
    "mov,matroska,aac,ac3,eac3,aiff,amr,ape,asf,avi,caf,flac,flv,mp3,mpeg,mpegts,nistsphere,ogg,w64,wav,wv"
)
_SIGNATURE = re.compile(rb"RIF[FX]|RF64|fLaC|OggS|NIST|FORM|ID3|\.snd|caff|....ftyp|\xff.{12,37}(Xing|Info)", re.DOTALL)
BLOCK_SAMPLES = 1 << 18
_MP3_RUN_UP = 2  # Seconds. An MP3 frame keeps some of its bits in the frames before it.
_PLACEHOLDER_LENGTH = 0x7F000000  # Programs that stream a WAV declare about 2 or 4 GB, since they cannot know.


class OpenAudio(NamedTuple):
    """Its blocks are float32, frames x channels, and start at the first frame that was asked for."""

    rate: int
    channels: int
    blocks: Iterator[np.ndarray]


class AudioFile(NamedTuple):
    path: Path
    name: str  # What messages call it.


@contextlib.contextmanager
def seekable_file(source: PathLike) -> Iterator[AudioFile]:
    """Yield the source itself or, for a pipe or a WAV whose length was never filled in, a repaired copy."""
    is_stdin = os.fspath(source) == "-"
    name = "standard input" if is_stdin else os.fspath(source)
    with contextlib.ExitStack() as stack:
        try:
            path = Path(source)
            stream = sys.stdin.buffer if is_stdin else stack.enter_context(path.open("rb"))
            if stream.isatty() or (not is_stdin and stat.S_ISCHR(os.fstat(stream.fileno()).st_mode)):
                raise InputError(f"{name}: is a terminal or device; give an audio file, or pipe one in")
            if is_stdin or not stream.seekable() or _wav_length(stream)[1] == 0:
                path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "piped")
                _copy_with_true_length(stream, path)
            if not path.stat().st_size:
                raise InputError(f"{name}: is empty; give an audio file")
        except OSError as error:
            raise InputError(f"{name}: cannot be read ({error.strerror}); check the path and the file") from None
        yield AudioFile(path, name)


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
        if not re.match(rb"LIST|[iI][dD]3|cue |fact|PEAK|JUNK|bext|iXML|smpl|_PMX|TAG", copy.read(4)):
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
        sound = _open_with_soundfile(file.path, stack)
        if sound is None:
            stream = stack.enter_context(_open_with_ffmpeg(file, start, end))
        else:
            first, count = _frame_span(start, end, sound.samplerate)
            stream = OpenAudio(sound.samplerate, sound.channels, _soundfile_blocks(sound, file, first, count))
        yield stream


def _frame_span(start: float, end: float | None, rate: int) -> tuple[int, int]:
    first = round(start * rate)
    return first, (sys.maxsize if end is None else round(end * rate)) - first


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
    if _SIGNATURE.match(stream.peek(64)):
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


@contextlib.contextmanager
def _open_with_ffmpeg(file: AudioFile, start: float, end: float | None) -> Iterator[OpenAudio]:
    program = shutil.which("ffmpeg")
    if program is None:
        raise InputError(
            f"{file.name}: not plain WAV, FLAC, MP3 or Ogg; for M4A, WebM, video or others, install ffmpeg"
        )
    seek = max(math.floor(start) - 1, 0)  # A codec needs a run-up before its output is right.
    command = [program, "-nostdin", "-v", "error", "-protocol_whitelist", "file", "-format_whitelist", _FFMPEG_FORMATS]
    command += [*(["-ss", str(seek)] if seek else []), "-i", f"file:{file.path.absolute()}", "-map", "0:a:0"]
    # The filter keeps the container's clock where a video's sound starts late or has gaps.
    command += ["-af", "aresample=async=1:first_pts=0", "-c:a", "pcm_f32be", "-f", "au", "pipe:1"]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        assert process.stdout is not None
        pipe = process.stdout

        def blocks(first: int, count: int) -> Iterator[np.ndarray]:
            position = 0
            frame_bytes = 4 * channels
            while position < first + count and (data := pipe.read(BLOCK_SAMPLES // channels * frame_bytes)):
                block = np.frombuffer(data, ">f4", len(data) // frame_bytes * channels).reshape(-1, channels)
                if position + len(block) > first:
                    yield block[max(first - position, 0) : first + count - position].astype(np.float32)
                position += len(block)
            if position < first + count and (process.wait() or os.fstat(errors.fileno()).st_size):
                log.warning("%s: is cut off or damaged; using the first %.2f s", file.name, seek + position / rate)

        try:
            header = pipe.read(24)
            if len(header) < 24:
                raise InputError(f"{file.name}: not audio, or damaged, or in an unknown format; convert it to WAV")
            _, offset, _, _, rate, channels = struct.unpack(">6I", header)
            pipe.read(offset - len(header))
            yield OpenAudio(
                rate, channels, blocks(*_frame_span(start - seek, None if end is None else end - seek, rate))
            )
        finally:
            process.kill()
