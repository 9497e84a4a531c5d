"""Long recordings, captions and streams."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile
import soxr
import webvtt

import asr
from asr.features.bic import cluster_by_voice
from asr.features.front_end import Cepstra
from asr.search.beam import BeamSearch


def quiet(seconds):
    return np.random.default_rng(0).normal(0, 1e-4, int(seconds * 16000)).astype(np.float32)


def streamed(stream, audio, size):
    results = [result for first in range(0, len(audio), size) for result in stream.feed(audio[first : first + size])]
    return results + stream.close()


def finals(results):
    return [result.text for result in results if result.final]


@pytest.fixture(scope="module")
def twice(samples):
    return np.concatenate([quiet(1), samples, quiet(2), samples, quiet(2)])


def test_a_long_recording_keeps_its_clock_on_any_number_of_cores(english, samples, said, monkeypatch):
    monkeypatch.setattr("asr.features.pieces.LONGEST_RUN", 1500)
    period = np.concatenate([samples, quiet(10)])
    one, two = (english.transcribe(np.tile(period, 8), 16000, jobs=jobs) for jobs in (1, 2))
    assert one == two and one.text == " ".join([said] * 8) and one.alternatives(1)[0].text == one.text
    starts = np.reshape([word.start for word in one.words], (8, -1)) - np.arange(8)[:, None] * len(period) / 16000
    assert np.abs(starts - starts[0]).max() < 0.06


def test_pieces_are_grouped_by_voice():
    rng = np.random.default_rng(0)
    voices = rng.normal(0, 1, (3, 13, 13)) + 2 * np.eye(13)
    order, lengths = [0, 1, 0, 2, 1, 0, 2], [400, 900, 300, 600, 500, 800, 700]
    pieces = [
        Cepstra(rng.normal(0, 1, (n, 13)) @ voices[v], np.ones(n, bool)) for v, n in zip(order, lengths, strict=True)
    ]
    assert cluster_by_voice(pieces) == [[0, 2, 5], [1, 4], [3, 6]]


def test_captions_keep_to_their_limits(run_asr, twice, said, tmp_path):
    soundfile.write(tmp_path / "talk.flac", twice, 16000)
    run_asr("decode", tmp_path / "talk.flac", "-o", tmp_path / "talk.vtt", "--line-length", 20, "--lines", 1)
    texts = [cue.text for cue in webvtt.read(tmp_path / "talk.vtt")]
    assert " ".join(texts) == f"{said.capitalize()} {said.capitalize()}" and max(map(len, texts)) <= 20


def test_captions_of_several_recordings_go_to_a_folder(run_asr, sample, tmp_path):
    for name in "a.flac", "b.flac":
        shutil.copy(sample, tmp_path / name)
    assert run_asr("decode", tmp_path, "--format", "srt").exit_code == 2
    (tmp_path / "b.srt").write_text("mine")
    assert run_asr("decode", tmp_path, "--format", "srt", "-o", tmp_path).exit_code == 2
    assert (tmp_path / "b.srt").read_text() == "mine"
    assert run_asr("decode", tmp_path, "--format", "srt", "-o", tmp_path / "out").exit_code == 0
    assert [len(webvtt.from_srt(tmp_path / "out" / name)) for name in ("a.srt", "b.srt")] == [1, 1]


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_a_stream_does_not_depend_on_its_chunks(english, twice, samples, said, rate):
    audio = soxr.resample(twice, 16000, rate)
    results = [streamed(english.stream(rate), audio, size) for size in (37, 4001, len(audio))]
    assert results[0] == results[1] == results[2] and finals(results[0]) == [said, said]
    assert not results[0][0].final and len(results[0]) > 10
    np.testing.assert_allclose(
        [x.words[0].start for x in results[0] if x.final], [1.15, 3.15 + len(samples) / 16000], atol=0.05
    )


@pytest.mark.parametrize("scorer", ["gmm", "hybrid"])
def test_either_scorer_streams(english, twice, said, scorer):
    recognizer = asr.Recognizer(english.model, scorer=scorer)
    one, other = (streamed(recognizer.stream(16000), twice, size) for size in (500, 7001))
    assert one == other and finals(one) == [said, said]


def test_the_first_guess_comes_soon_after_speech_starts(english, twice):
    start = english.transcribe(twice, 16000).words[0].start
    assert english.stream(16000).feed(twice[: int((start + 0.6) * 16000)])[-1].text


def test_bytes_integers_and_channels_are_all_audio(english, samples, said):
    integers = (samples * 32767).astype("<i2")
    for audio in integers.tobytes(), integers.tolist(), np.column_stack([samples, samples]):
        assert finals(streamed(english.stream(16000), audio, 999)) == [said]


def test_an_utterance_ends_after_the_pause_that_was_set(english, twice, samples, said):
    assert finals(streamed(english.stream(16000, pause=3), twice, 8000)) == [f"{said} {said}"]
    stream = english.stream(16000, pause=0.4)
    assert finals(stream.feed(samples[: int(4.6 * 16000)]) + stream.feed(quiet(0.3))) == []
    assert finals(stream.feed(quiet(0.5))) == [said]


def test_closing_in_mid_word_flushes_the_words_before(english, samples, said):
    stream = english.stream(16000)
    assert finals(streamed(stream, samples[: int(2.9 * 16000)], 1600))[0].split()[:8] == said.split()[:8]
    assert stream.close() == []
    with pytest.raises(asr.InputError, match="closed"):
        stream.feed(samples)


def test_speech_without_a_pause_still_gives_final_results(english, samples, said):
    results = finals(streamed(english.stream(16000, pause=5), np.tile(samples, 10), 16000))
    assert len(results) == 2 and " ".join(results).count("children") == 10


@pytest.mark.parametrize("chunk", [np.full(9, np.nan), np.zeros((2, 1600)), ["a"], 3.0])
def test_a_bad_chunk_is_refused_and_the_stream_goes_on(english, samples, said, chunk):
    stream = english.stream(16000)
    with pytest.raises(asr.InputError):
        stream.feed(chunk)
    assert finals(streamed(stream, samples, 16000)) == [said]


def test_listen_reads_raw_audio_and_wav_from_standard_input(run_asr, twice, said, tmp_path):
    raw = (soxr.resample(twice, 16000, 22050) * 32767).astype("<i2")
    assert run_asr("listen", "-", "--rate", 22050, input=raw.tobytes()).stdout == f"{said}\n{said}\n"
    soundfile.write(tmp_path / "a.wav", raw, 22050)
    lines = run_asr("listen", "--format", "json", "--partial", input=(tmp_path / "a.wav").read_bytes()).stdout
    records = list(map(json.loads, lines.splitlines()))
    assert [each["text"] for each in records if each["final"]] == [said, said] and len(records) > 10
    soundfile.write(tmp_path / "a.wav", np.zeros((9, 2)), 22050)
    assert "2 channels" in run_asr("listen", input=(tmp_path / "a.wav").read_bytes()).stderr


@pytest.fixture
def virtual_microphone(tmp_path_factory):
    """The environment for a PulseAudio server of our own, whose default source hears what is played."""
    if not shutil.which("pulseaudio"):
        pytest.skip("install pulseaudio, libportaudio2 and libasound2-plugins to test a microphone")
    home = tmp_path_factory.mktemp("pulse")
    (home / "alsa.conf").write_text("pcm.default { type pulse }\nctl.default { type pulse }\n")
    own = {"PULSE_SERVER": f"unix:{home}/socket", "PULSE_RUNTIME_PATH": str(home), "PULSE_STATE_PATH": str(home)}
    own |= {"ALSA_CONFIG_PATH": str(home / "alsa.conf"), "PULSE_COOKIE": str(home / "cookie")}
    modules = "module-null-sink norewinds=1", f"module-native-protocol-unix auth-anonymous=1 socket={home}/socket"
    command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", *(f"--load={each}" for each in modules)]
    with subprocess.Popen(command, env=os.environ | own, stderr=subprocess.DEVNULL) as server:
        while not (home / "socket").exists() and server.poll() is None:
            time.sleep(0.05)
        yield os.environ | own
        server.terminate()


def test_listen_hears_a_microphone_and_stops_at_ctrl_c(virtual_microphone, samples, said, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.concatenate([quiet(1), samples, quiet(0.5)]), 16000)
    command, pipes = [sys.executable, "-m", "asr", "listen", "--pause", "20"], {"stdout": -1, "stderr": -1}
    with subprocess.Popen(command, env=virtual_microphone, stdin=subprocess.DEVNULL, text=True, **pipes) as listener:
        try:
            assert any("Listening" in line for line in listener.stderr)
            subprocess.run(["paplay", tmp_path / "a.wav"], env=virtual_microphone, check=True, timeout=60)
            listener.send_signal(signal.SIGINT)
            assert listener.communicate(timeout=60)[0] == said + "\n" and listener.returncode == 0
        finally:
            listener.kill()


@pytest.mark.parametrize("scorer", ["gmm", "hybrid"])
def test_a_stream_searches_each_settled_step_once(english, twice, scorer, monkeypatch):
    stream, begun, begin = asr.Recognizer(english.model, scorer=scorer).stream(16000), [], BeamSearch.begin
    monkeypatch.setattr(BeamSearch, "begin", lambda search: begun.append(begin(search)))
    assert len(finals(streamed(stream, twice, 1600))) == len(begun) == 2
