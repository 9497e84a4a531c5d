"""Reading what libsndfile cannot, such as M4A and video, through the user's ffmpeg."""

import contextlib
import logging
import math
import os
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator

import numpy as np

from asr.audio.records import BLOCK_SAMPLES, AudioFile, OpenAudio, frame_span
from lm.errors import InputError

log = logging.getLogger(__name__)

# Containers that hold their own audio. Playlists, which make ffmpeg open other files, are left out.
_FFMPEG_FORMATS = (
    "mov,matroska,aac,ac3,eac3,aiff,amr,ape,asf,avi,caf,flac,flv,mp3,mpeg,mpegts,nistsphere,ogg,w64,wav,wv"
)
# MP4 and Matroska have an index, so a seek in them is exact. A broadcast stream's clock may jump or start again.
_INDEXED = re.compile(rb"....ftyp|\x1aE\xdf\xa3", re.DOTALL)


@contextlib.contextmanager
def open_with_ffmpeg(file: AudioFile, start: float, end: float | None) -> Iterator[OpenAudio]:
    program = shutil.which("ffmpeg")
    if program is None:
        raise InputError(
            f"{file.name}: not plain WAV, FLAC, MP3 or Ogg; for M4A, WebM, video or others, install ffmpeg"
        )
    with file.path.open("rb") as stream:
        is_indexed = _INDEXED.match(stream.read(8))
    seek = max(math.floor(start) - 1, 0) if is_indexed else 0  # A codec needs a run-up before its output is right.
    command = [program, "-nostdin", "-v", "error", "-protocol_whitelist", "file", "-format_whitelist", _FFMPEG_FORMATS]
    command += [*(["-ss", str(seek)] if seek else []), "-i", f"file:{file.path.absolute()}", "-map", "0:a:0"]
    # The filter keeps the container's clock where a video's sound starts late or has gaps.
    command += ["-af", "aresample=async=1:first_pts=0", "-c:a", "pcm_f32be", "-f", "au", "pipe:1"]
    if not is_indexed:  # There ffmpeg starts the clock with the first stream that is used, so any video must be.
        command += ["-map", "0:v?", "-map", "0:a:0", "-c", "copy", "-f", "null", "-"]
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
                rate, channels, blocks(*frame_span(start - seek, None if end is None else end - seek, rate))
            )
        finally:
            process.kill()
