"""Any common file or array, as mono float32 samples at the rate that a model wants."""

import contextlib
import itertools
import logging
import os
from collections.abc import Generator, Iterable, Iterator
from typing import IO

import numpy as np
import numpy.typing as npt
import soundfile
import soxr

from asr.audio.channels import Downmix
from asr.audio.files import open_audio, seekable_file
from asr.audio.records import BLOCK_SAMPLES, OpenAudio
from lm.errors import InputError
from lm.files import PathLike

log = logging.getLogger(__name__)

MIN_RATE = 1000
MAX_RATE = 768_000
_MAX_ARRAY_CHANNELS = 64
_MAX_OVERSHOOT = 0.5  # Seconds by which a segment may run past the end of its file with no warning.


Blocks = Generator[np.ndarray, None, None]  # of mono float32 samples


def read_audio(
    source: PathLike, rate: int, *, channel: int | None = None, start: float | None = None, end: float | None = None
) -> np.ndarray:
    """Read a file, or standard input for "-", as mono float32 samples, resampled to `rate` Hz.

    `channel` counts from 1; None mixes the channels down. Only the span from `start` to `end` seconds is read.
    """
    return joined(file_blocks(source, rate, channel=channel, start=start, end=end))


def file_blocks(
    source: PathLike | IO[bytes],
    rate: int,
    *,
    channel: int | None = None,
    start: float | None = None,
    end: float | None = None,
) -> Blocks:
    """The samples that `read_audio` gives, some seconds at a time."""
    begin = start or 0.0
    if not 0 <= begin < 1e9 or (end is not None and not begin <= end < 1e9):
        raise InputError(
            f"{source}: bad times (start {begin}, end {end}); give seconds from 0, the end after the start"
        )
    count = 0
    with seekable_file(source) as file, open_audio(file, begin, end) as stream:
        for block in _resampled(_mono(stream, file.name, channel), stream.rate, rate, file.name):
            count += len(block)
            yield block
    if begin and begin != end and not count:
        raise InputError(f"{file.name}: there is no audio at {begin:g} s; correct the times")
    if end is not None and end - begin - count / rate > _MAX_OVERSHOOT:
        log.warning("%s: the audio ends at %.2f s, before %g s", file.name, begin + count / rate, end)


def sample_rate_of(path: PathLike) -> int:
    """The rate at which a file's audio is stored."""
    with seekable_file(path) as file, open_audio(file, 0.0, 0.0) as stream:
        return stream.rate


def duration_of(path: PathLike) -> float:
    """In seconds: as its header says if the audio does go on to there, and otherwise by reading it all."""
    with contextlib.suppress(soundfile.LibsndfileError, InputError, TypeError):
        declared = soundfile.info(os.fspath(path)).duration
        with seekable_file(path) as file, open_audio(file, max(0.0, declared - _MAX_OVERSHOOT), None) as stream:
            tail = sum(map(len, itertools.islice(stream.blocks, 2))) / stream.rate
        if 0 < tail < 2 * _MAX_OVERSHOOT:
            return float(declared)
    return sum(map(len, file_blocks(path, MIN_RATE))) / MIN_RATE


def channels_of(path: PathLike) -> int:
    with seekable_file(path) as file, open_audio(file, 0.0, 0.0) as stream:
        return stream.channels


def from_array(samples: npt.ArrayLike, sample_rate: int, rate: int, *, channel: int | None = None) -> np.ndarray:
    """Turn samples at `sample_rate` into mono float32 samples at `rate`.

    They are floats or integers, shaped (frames,), (frames, channels) or (channels, frames). `channel` counts from 1;
    None mixes the channels down.
    """
    return joined(array_blocks(samples, sample_rate, rate, channel=channel))


def array_blocks(samples: npt.ArrayLike, sample_rate: int, rate: int, *, channel: int | None = None) -> Blocks:
    """The samples that `from_array` gives, some seconds at a time."""
    if not sample_rate:
        raise InputError("an array of samples must come with its rate; pass sample_rate, such as 16000")
    frames = _frames_by_channels(np.asarray(samples))
    zero, full_scale = _integer_range(frames) if frames.dtype.kind in "iu" else (0.0, 1.0)
    step = BLOCK_SAMPLES // frames.shape[1]

    def scaled(first: int) -> np.ndarray:
        with np.errstate(over="ignore"):
            return ((frames[first : first + step] - zero) / full_scale).astype(np.float32)

    stream = OpenAudio(sample_rate, frames.shape[1], map(scaled, range(0, len(frames), step)))
    yield from _resampled(_mono(stream, "the array", channel), sample_rate, rate, "the array")


def joined(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """Blocks of float32 samples, end to end."""
    output = bytearray()  # It grows in place, where joining a list of blocks would hold everything twice.
    for block in blocks:
        output += block.data
    return np.frombuffer(output, np.float32)


def _frames_by_channels(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise InputError(f"an array of {array.dtype} and shape {array.shape} is not audio; give numbers on 1 or 2 axes")
    if array.ndim == 1 or min(array.shape) <= 1:
        return array.reshape(-1, 1)
    if not min(array.shape) <= _MAX_ARRAY_CHANNELS < max(array.shape):
        raise InputError(f"cannot tell frames from channels in an array of shape {array.shape}; give one channel")
    return array if array.shape[0] > array.shape[1] else array.T


def _integer_range(array: np.ndarray) -> tuple[float, float]:
    """The value of silence, and the distance from it to full scale."""
    bits = 8 * array.itemsize
    if array.dtype.kind == "u":
        return 2.0 ** (bits - 1), 2.0 ** (bits - 1)
    if bits == 64:  # This is what a list of Python integers becomes, whatever the width of the recording.
        peak = max(int(array.max(initial=0)), -int(array.min(initial=0)))
        bits = next(width for width in (16, 32, 64) if peak <= 2 ** (width - 1))
    return 0.0, 2.0 ** (bits - 1)


def _mono(stream: OpenAudio, name: str, channel: int | None) -> Iterator[np.ndarray]:
    if not MIN_RATE <= stream.rate <= MAX_RATE:
        raise InputError(f"{name}: a sample rate of {stream.rate} Hz is not usable; give {MIN_RATE} to {MAX_RATE}")
    if channel is not None and not 1 <= channel <= stream.channels:
        raise InputError(f"{name}: has no channel {channel}; choose from 1 to {stream.channels}")
    if channel is None and stream.channels > 1:
        return map(Downmix(stream.channels), stream.blocks)
    return (block[:, (channel or 1) - 1] for block in stream.blocks)


def _resampled(blocks: Iterator[np.ndarray], from_rate: int, to_rate: int, name: str) -> Iterator[np.ndarray]:
    resampler = None if from_rate == to_rate else soxr.ResampleStream(from_rate, to_rate, 1, dtype="float32")
    for block in map(np.ascontiguousarray, blocks):
        if not np.isfinite(block).all():
            raise InputError(f"{name}: holds samples that are NaN or infinite; export the audio again")
        yield resampler.resample_chunk(block) if resampler else block
    if resampler:
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
