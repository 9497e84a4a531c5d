"""Where live commands get their audio: a microphone, or standard input."""

import contextlib
import logging
import os
import queue
import signal
import stat
import struct
import sys
import threading
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import click

from lm.errors import InputError

log = logging.getLogger(__name__)

_RATE = 16000
_CHUNK_BYTES = 1 << 13

rate = click.option(
    "--rate", type=click.IntRange(min=1), metavar="HZ", help=f"The sample rate of raw live audio.  [default: {_RATE}]"
)


class Source(NamedTuple):
    name: str
    rate: int
    chunks: Generator[bytes, None, None]  # 16-bit mono. They end at Ctrl-C, so that the last words are not lost.


def open_source(source: str | None, rate: int | None) -> Source:
    """Standard input if that is asked for or something is piped in, and otherwise a microphone by name or number."""
    if source == "-" or (source is None and _is_piped()):
        return _standard_input(rate or _RATE)
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise InputError(f"a microphone needs PortAudio and nicebeach's `microphone` extra ({error})") from None
    device = _device(sounddevice, source)
    try:
        rate = rate or int(sounddevice.query_devices(device, "input")["default_samplerate"])
    except (ValueError, sounddevice.PortAudioError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"no microphone ({reason}); `python -m sounddevice` lists them, and `asr decode` reads files"
        ) from None
    return Source("microphone", rate, _recorded(sounddevice, device, rate))


def results(source: Source, stream: Any) -> Iterator[list[Any]]:
    """What a recogniser's or spotter's stream gives for each chunk, and then for the end."""
    with contextlib.closing(source.chunks) as chunks:
        yield from map(stream.feed, chunks)
    yield stream.close()


def _is_piped() -> bool:
    """A terminal and the null device are both character devices, on Windows too."""
    with contextlib.suppress(OSError):
        return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)
    return True


def _device(sounddevice: Any, source: str | None) -> int | str | None:
    """Windows lists a microphone once for each sound system, so a name is first sought in the default one."""
    if source is None or source.isdigit():
        return source and int(source)
    named = {
        number: device
        for number, device in enumerate(sounddevice.query_devices())
        if device["max_input_channels"] and source.lower() in device["name"].lower()
    }
    named = {n: each for n, each in named.items() if each["hostapi"] == sounddevice.default.hostapi} or named
    named = {n: each for n, each in named.items() if each["name"].lower() == source.lower()} or named
    if len(names := {each["name"] for each in named.values()}) > 1:
        raise InputError(f"{source}: could be {' or '.join(sorted(names))}; give more of the name, or its number")
    return next(iter(named), source)


def _standard_input(rate: int) -> Source:
    """Raw samples, or the WAV that arecord, sox and ffmpeg write by default."""
    stream: Any = sys.stdin.buffer
    head = stream.read(12)
    if head.startswith((b"fLaC", b"OggS", b"ID3")):
        raise InputError("standard input: is a compressed file; pipe in raw 16-bit mono samples, or use `asr decode -`")
    if head.startswith(b"RIFF"):
        while len(head := stream.read(8)) == 8 and not head.startswith(b"data"):
            body = stream.read(min(int.from_bytes(head[4:], "little") + 1, 1 << 20) // 2 * 2)
            if head.startswith(b"fmt "):
                _, channels, rate, _, _, bits = struct.unpack("<HHIIHH", body[:16].ljust(16, b"\0"))
                if (channels, bits) != (1, 16):
                    raise InputError(f"standard input: has {channels} channels of {bits} bits; give one of 16 bits")
        head = b""

    def chunks() -> Generator[bytes, None, None]:
        yield head
        with _stopping() as stop:
            while not stop.is_set() and (chunk := stream.read1(_CHUNK_BYTES)):
                yield chunk

    return Source("stdin", rate, chunks())


def _recorded(sounddevice: Any, device: int | str | None, rate: int) -> Generator[bytes, None, None]:
    waiting: queue.Queue[bytes] = queue.Queue()  # The callback never waits, so a slow moment loses no audio.
    try:
        with (
            _stopping() as stop,
            sounddevice.RawInputStream(
                rate, device=device, channels=1, dtype="int16", callback=lambda data, *_: waiting.put(bytes(data))
            ) as recording,
        ):
            log.info("Listening. Ctrl-C stops.")
            while not stop.is_set() or (recording.stop() or not waiting.empty()):
                try:
                    yield waiting.get(timeout=5)
                except queue.Empty:
                    log.error("The microphone has stopped.")
                    return
    except sounddevice.PortAudioError as error:
        raise InputError(f"the microphone cannot be opened ({error}); try another, or another --rate") from None


@contextlib.contextmanager
def _stopping() -> Iterator[threading.Event]:
    """Ctrl-C sets the event, and a second one interrupts as usual."""
    stop = threading.Event()

    def ask_to_stop(*_: object) -> None:
        stop.set()
        signal.signal(signal.SIGINT, usual)

    usual = signal.signal(signal.SIGINT, ask_to_stop)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, usual)
