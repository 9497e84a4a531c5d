"""Live audio in: chunks of any size and rate, as blocks that do not depend on how it was chunked."""

import numpy as np
import numpy.typing as npt
import soxr

from asr.audio.reading import MAX_RATE, MIN_RATE
from lm.errors import InputError

_BLOCK_SECONDS = 0.06
_MOST_CHANNELS = 64


class Reblocker:
    def __init__(self, from_rate: int, to_rate: int) -> None:
        if not MIN_RATE <= from_rate <= MAX_RATE:
            raise InputError(f"a sample rate of {from_rate} Hz is not usable; give {MIN_RATE} to {MAX_RATE}")
        self._resampler = None if from_rate == to_rate else soxr.ResampleStream(from_rate, to_rate, 1, dtype="float32")
        self._rate = from_rate
        self._size = round(_BLOCK_SECONDS * from_rate)
        self._samples = 0
        self._held = np.zeros(0, np.float32)
        self._odd_byte = b""

    @property
    def seconds(self) -> float:
        """How much audio has come in."""
        return self._samples / self._rate

    def push(self, chunk: bytes | npt.ArrayLike) -> list[np.ndarray]:
        """The mono float32 blocks that a chunk completes. Their scale is the chunk's own, which nothing depends on."""
        if isinstance(chunk, bytes | bytearray | memoryview):
            data = self._odd_byte + bytes(chunk)
            chunk = np.frombuffer(data, "<i2", len(data) // 2)
            self._odd_byte = data[len(data) // 2 * 2 :]
        samples = np.asarray(chunk)
        if samples.dtype.kind not in "iuf" or samples.ndim not in (1, 2) or samples.shape[1:] > (_MOST_CHANNELS,):
            raise InputError(
                f"a chunk of {samples.dtype} and shape {samples.shape} is not audio; give frames x channels"
            )
        if not np.isfinite(samples).all():
            raise InputError("a chunk holds samples that are NaN or infinite")
        mono = samples.mean(axis=1) if samples.ndim == 2 else samples
        held = np.concatenate([self._held, mono], dtype=np.float32)
        self._samples = self._samples + len(mono)
        *blocks, self._held = np.split(held, range(self._size, len(held) + 1, self._size))
        return [self._resampler.resample_chunk(block) for block in blocks] if self._resampler else blocks

    def flush(self) -> list[np.ndarray]:
        return [self._resampler.resample_chunk(self._held, last=True) if self._resampler else self._held]
