"""A server for Home Assistant's Wyoming protocol. All clients share one model, and each has a task of its own."""

import asyncio
import contextlib
import logging
from collections.abc import Sequence

import numpy as np
from wyoming import asr as speech_to_text
from wyoming import info, wake
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, Eventable, async_read_event, async_write_event
from wyoming.ping import Ping, Pong

from asr import __version__
from asr.audio.live import Reblocker
from asr.recognizer import Recognizer
from asr.results import Hit
from asr.spotting.spotter import Spotter, SpottingStream
from lm.errors import InputError

log = logging.getLogger(__name__)

LONGEST_SPEECH = 300  # seconds for one transcript
LARGEST_EVENT = 1 << 24  # bytes
IDLE_SECONDS = 300
_MOST_CHANNELS = 8


class Service:
    """`spotter` finds the `wake_words`, if there are any."""

    def __init__(
        self, recognizer: Recognizer, spotter: Spotter | None, wake_words: Sequence[str], clients: int
    ) -> None:
        self.recognizer = recognizer
        self.spotter = spotter
        self.info = _describe(recognizer, wake_words)
        self._free = clients

    async def run(self, host: str, port: int) -> None:
        """Until it is cancelled."""
        (self.spotter or self.recognizer).stream(16000)  # This loads the kernels, so the first client need not wait.
        loop = asyncio.get_running_loop()
        try:
            server = await loop.create_server(lambda: asyncio.StreamReaderProtocol(_Reader(), self._serve), host, port)
        except OSError as error:
            raise InputError(
                f"{host}:{port}: cannot listen there ({error.strerror}); choose another --host or --port"
            ) from None
        log.info("Listening on %s:%d", host, server.sockets[0].getsockname()[1])
        with contextlib.closing(server):
            await asyncio.Event().wait()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def send(reply: Eventable) -> None:
            await asyncio.wait_for(async_write_event(reply.event(), writer), IDLE_SECONDS)

        self._free -= 1
        try:
            if self._free < 0:
                raise InputError("the server has as many clients as it takes; try again, or raise --clients")
            session = _Session(self)
            while event := await asyncio.wait_for(async_read_event(reader), IDLE_SECONDS):
                for reply in await asyncio.to_thread(session.answer, event):
                    await send(reply)
        except (OSError, EOFError):
            pass  # The client has gone, or has been idle for too long.
        except (BufferError, KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            reason = str(error) if isinstance(error, InputError | BufferError) else "that is not a Wyoming event"
            log.warning("A client was refused: %s", reason)
            with contextlib.suppress(OSError):
                await send(Error(reason, "refused"))
        finally:
            self._free += 1
            writer.close()


class _Reader(asyncio.StreamReader):
    """The library would read as many bytes as a client says that it will send."""

    async def readexactly(self, n: int) -> bytes:
        if n > LARGEST_EVENT:
            raise BufferError(f"an event is over {LARGEST_EVENT >> 20} MiB; send smaller chunks")
        return await super().readexactly(n)


class _Session:
    """One client. Its audio is transcribed, unless it has asked for wake words."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._wanted: Sequence[str] | None = None  # wake words; if empty, all
        self._start()

    def answer(self, event: Event) -> list[Eventable]:
        if info.Describe.is_type(event.type):
            return [self._service.info]
        if Ping.is_type(event.type):
            return [Pong(Ping.from_event(event).text)]
        if AudioChunk.is_type(event.type):
            return self._hear(AudioChunk.from_event(event))
        if AudioStop.is_type(event.type):
            replies = self._stop()
            self._start()
            return replies
        if speech_to_text.Transcribe.is_type(event.type):
            self._wanted = None
        elif wake.Detect.is_type(event.type):
            self._wanted = wake.Detect.from_event(event).names or []
        elif not AudioStart.is_type(event.type):
            return []
        self._start()
        return []

    def _start(self) -> None:
        self._rate = 0
        self._resampler: Reblocker | None = None
        self._blocks: list[np.ndarray] = []  # at the model's rate
        self._stream: SpottingStream | None = None
        self._has_woken = False

    def _hear(self, chunk: AudioChunk) -> list[Eventable]:
        if chunk.width not in (2, 4) or not 1 <= chunk.channels <= _MOST_CHANNELS or self._rate not in (0, chunk.rate):
            raise InputError(f"send audio at one rate, with 16 or 32 bits and up to {_MOST_CHANNELS} channels")
        self._rate = chunk.rate
        samples = np.frombuffer(chunk.audio, f"<i{chunk.width}").reshape(-1, chunk.channels) / 2.0 ** (
            8 * chunk.width - 1
        )
        if self._wanted is None:
            self._resampler = self._resampler or Reblocker(
                chunk.rate, self._service.recognizer.model.front_end.sample_rate
            )
            self._blocks += self._resampler.push(samples)
            if self._resampler.seconds > LONGEST_SPEECH:
                raise InputError(f"the audio is over {LONGEST_SPEECH} s; send it in parts")
            return []
        if self._service.spotter is None:
            raise InputError("the server has no wake words; start it with --wake-word")
        self._stream = self._stream or self._service.spotter.stream(chunk.rate)
        return self._detections(self._stream.feed(samples))

    def _stop(self) -> list[Eventable]:
        if self._wanted is not None:
            last = self._detections(self._stream.close() if self._stream else [])
            return last if self._has_woken else [wake.NotDetected()]
        if self._resampler is None:
            return [speech_to_text.Transcript("")]
        recognizer = self._service.recognizer
        samples = np.concatenate(self._blocks + self._resampler.flush())
        transcript = recognizer.transcribe(samples, recognizer.model.front_end.sample_rate, jobs=1)
        # Home Assistant acts on one sentence, so two commands must not run together.
        return [speech_to_text.Transcript(transcript.commands[-1].text if transcript.commands else transcript.text)]

    def _detections(self, hits: Sequence[Hit]) -> list[Eventable]:
        wanted = [hit for hit in hits if not self._wanted or hit.keyword in self._wanted]
        self._has_woken |= bool(wanted)
        return [wake.Detection(hit.keyword, round(1000 * hit.end)) for hit in wanted]


def _describe(recognizer: Recognizer, wake_words: Sequence[str]) -> info.Info:
    about = info.Attribution("nicebeach", ""), True, "nicebeach", __version__
    model = recognizer.model
    languages = [model.language_code or ("en" if model.is_english else "und")]
    words = [info.WakeModel(word, *about, languages, word) for word in wake_words]
    return info.Info(
        asr=[info.AsrProgram("nicebeach", *about, [info.AsrModel("nicebeach", *about, languages)])],
        wake=[info.WakeProgram("nicebeach", *about, words)] if words else [],
    )
