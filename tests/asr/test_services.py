"""The API as a service uses it, and `asr serve`."""

import asyncio
import io
import pickle
import re
import subprocess
import sys
import threading

import numpy as np
import pytest
from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.info import Describe, Info
from wyoming.wake import Detect

import asr
from asr.corpus import read_corpus
from asr.search.settings import SettingChanges


def test_audio_may_come_in_any_form(english, sample, samples, said):
    raw = (samples * 32767).astype("<i2").tobytes()
    with sample.open("rb") as opened:
        for audio in sample.read_bytes(), opened, io.BytesIO(sample.read_bytes()), (samples, 16000), (16000, samples):
            assert english.transcribe(audio).text == said
    assert english.transcribe(raw, 16000).text == english.transcribe(sample.read_bytes(), 8000).text == said
    with pytest.raises(asr.InputError, match="^the audio: "):
        english.transcribe(b"not audio")
    good, bad = english.transcribe_all([sample, "missing.wav"])
    assert good.text == said and "missing.wav" in str(bad)


def test_progress_and_cancelling(toy_model, toy_corpus):
    recognizer = asr.Recognizer(toy_model)
    clip = asr.read_audio(read_corpus(toy_corpus).utterances[0].audio, 16000)
    audio = np.resize(clip, 16000 * 900)
    done = []
    recognizer.transcribe(audio, 16000, progress=done.append)
    assert len(done) > 1 and done == sorted(done) and done[-1] == pytest.approx(900, abs=1)
    cancel = threading.Event()
    with pytest.raises(asr.CancelledError):
        recognizer.transcribe(audio, 16000, progress=lambda _: cancel.set(), cancel=cancel)


def test_a_recogniser_can_be_sent_to_another_process(english, sample, said):
    recognizer = english.with_grammar("public <a> = after <TEXT> {rest};")
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).transcribe(sys.argv[1]).concepts['rest'])"
    output = subprocess.check_output([sys.executable, "-c", code, sample], input=pickle.dumps(recognizer))
    assert output.decode().strip() == said.removeprefix("after ")


def test_a_misspelt_option_is_named():
    with pytest.raises(TypeError, match="Recognizer.*'gramar'; did you mean 'grammar'"):
        asr.Recognizer(gramar=["yes"])
    assert {*SettingChanges.__annotations__, "scorer"} == set(asr.SearchSettings.__annotations__)


def test_captions_and_digits():
    words = tuple(asr.Word(word, i, i + 1, 1) for i, word in enumerate(["twenty", "five", "years"]))
    assert asr.captions(asr.in_digits(asr.Transcript(words)), "vtt").splitlines()[3] == "25 years"


@pytest.fixture(scope="module")
def port():
    command = [sys.executable, "-m", "asr", "serve", "--port", "0", "--clients", "12", "--wake-word", "children"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield int(next(filter(None, (re.search(r"on 127.0.0.1:(\d+)", line) for line in server.stderr)))[1])
        finally:
            server.kill()


async def ask(port, request, samples, rate=16000):
    raw = (samples * 32767).astype("<i2").tobytes()
    async with AsyncTcpClient("127.0.0.1", port) as client:
        await client.write_event(request.event())
        await client.write_event(AudioStart(rate, 2, 1).event())
        for at in range(0, len(raw), 4096):
            await client.write_event(AudioChunk(rate, 2, 1, raw[at : at + 4096]).event())
            await asyncio.sleep(0)
        await client.write_event(AudioStop().event())
        reply = await client.read_event()
        return reply.type, reply.data


async def misbehave(port, sent):
    _, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(sent)
    await asyncio.sleep(0.05)
    writer.transport.abort()


def test_eight_clients_get_what_they_would_alone_beside_bad_ones(port, samples, said):
    jobs = [(Detect() if i % 2 else Transcribe(), samples[: len(samples) - 6000 * i]) for i in range(8)]
    rubbish = [b"\xff\0\n", b"[1]\n", b'{"type": "audio-chunk"}\n', b'{"type": "x", "payload_length": 99}\nhalf']

    async def main():
        alone = [await ask(port, *job) for job in jobs]
        mixed = await asyncio.gather(*(ask(port, *job) for job in jobs), *(misbehave(port, each) for each in rubbish))
        return alone, mixed[:8]

    alone, together = asyncio.run(main())
    assert alone == together and alone[0][1]["text"] == said
    assert alone[1][1]["name"] == "children" and alone[7][0] == "not-detected"


def test_the_server_describes_itself_and_keeps_its_limits(port):
    async def reply_to(sent):
        async with AsyncTcpClient("127.0.0.1", port) as client:
            client._writer.write(sent) if isinstance(sent, bytes) else await client.write_event(sent.event())
            return await client.read_event()

    async def main():
        info = Info.from_event(await reply_to(Describe()))
        assert (info.asr[0].models[0].languages, info.wake[0].models[0].name) == (["en"], "children")
        assert "MiB" in (await reply_to(b'{"type": "x", "payload_length": 99999999999}\n')).data["text"]
        assert "over 300 s" in (await reply_to(AudioChunk(8000, 2, 1, bytes(16000 * 301)))).data["text"]
        idle = [await asyncio.open_connection("127.0.0.1", port) for _ in range(12)]
        assert "as many clients" in (await reply_to(b"")).data["text"]
        for _, writer in idle:
            writer.close()

    asyncio.run(main())
