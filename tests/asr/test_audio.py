import io
import os
import shutil
import struct
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
import soundfile

from asr.audio import reading
from asr.audio.files import AUDIO_SUFFIXES, open_audio
from asr.audio.reading import from_array, read_audio, sample_rate_of
from lm.errors import InputError

RATE = 16000
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")


def chirp(rate=RATE, seconds=3.0):
    """A signal that is known at every rate and never repeats, so that a shift in time shows."""
    time = np.arange(round(rate * seconds)) / rate
    return 0.5 * np.sin(np.pi * time / seconds) * np.sin(2 * np.pi * (200 + 300 * time / seconds) * time)


def error_of(samples, expected):
    assert len(samples) == len(expected)
    return np.linalg.norm(samples - expected) / np.linalg.norm(expected)


def save(path, samples, rate=RATE, **options):
    soundfile.write(path, samples, rate, **options)
    return path


def convert(source, target, *options):
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, *options, f"file:{target}"], check=True)
    return target


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
def test_any_rate_gives_the_same_signal(tmp_path, rate):
    path = save(tmp_path / "a.wav", chirp(rate, 12), rate)
    samples = read_audio(path, RATE)
    assert samples.dtype == np.float32 and samples.flags.writeable
    assert error_of(samples, chirp(RATE, 12)) < 1e-3
    assert sample_rate_of(path) == rate


@pytest.mark.parametrize("name", ["crème brûlée.wav", "a.mp3", "a.raw", "no suffix"])
@pytest.mark.parametrize(
    ("container", "subtype", "tolerance"),
    [
        ("WAV", "PCM_U8", 0.03),
        ("WAV", "PCM_24", 1e-5),
        ("WAV", "PCM_32", 1e-5),
        ("WAV", "FLOAT", 1e-5),
        ("WAV", "ULAW", 0.03),
        ("FLAC", "PCM_16", 1e-3),
        ("NIST", "PCM_16", 1e-3),
        ("OGG", "VORBIS", 0.1),
        ("MP3", "MPEG_LAYER_III", 0.1),
    ],
)
def test_formats_are_told_by_content(tmp_path, caplog, name, container, subtype, tolerance):
    path = save(tmp_path / name, chirp(), format=container, subtype=subtype)
    assert error_of(read_audio(path, RATE), chirp()) < tolerance
    assert error_of(read_audio(path, RATE, start=1.25, end=2), chirp()[20000:32000]) < tolerance
    assert not caplog.records


def test_raw_is_16_khz_little_endian_even_if_it_starts_like_an_mp3(tmp_path):
    samples = np.array([-1025, 144, 0, 32767] * 500, "<i2")
    samples.tofile(tmp_path / "a.raw")
    assert np.array_equal(read_audio(tmp_path / "a.raw", RATE), samples / 32768)


def test_a_long_mp3_has_no_clicks_between_blocks(tmp_path):
    path = save(tmp_path / "a.mp3", chirp(seconds=20))
    assert np.abs(read_audio(path, RATE) - soundfile.read(path)[0]).max() < 1e-5


@needs_ffmpeg
@pytest.mark.parametrize("quality", [("-q:a", "2"), ("-b:a", "64k")])
def test_an_mp3_with_no_length_header_is_read_to_its_end(tmp_path, caplog, quality):
    loud_then_quiet = np.concatenate([np.random.default_rng(0).uniform(-0.5, 0.5, RATE), np.zeros(5 * RATE), chirp()])
    path = convert(save(tmp_path / "a.wav", loud_then_quiet), tmp_path / "a.mp3", *quality, "-write_xing", "0")
    samples = read_audio(path, RATE)
    assert 9 <= len(samples) / RATE < 9.2
    assert error_of(read_audio(path, RATE, start=7, end=8), samples[7 * RATE : 8 * RATE]) < 1e-3
    assert not caplog.records
    path.write_bytes(path.read_bytes()[:-100])
    assert len(read_audio(path, RATE)) / RATE > 8.5


@needs_ffmpeg
def test_joined_mp3s_are_read_to_the_end(tmp_path):
    path = save(tmp_path / "a.mp3", chirp(seconds=6))
    path.write_bytes(3 * path.read_bytes())
    assert len(read_audio(path, RATE)) / RATE == pytest.approx(18, abs=0.5)


@pytest.mark.parametrize("declared", [0, 1000, 0x7FFFF000, 0xFFFFFFFF])
def test_a_piped_wav_is_read_whatever_length_it_declares(tmp_path, monkeypatch, caplog, declared):
    wav = bytearray(save(tmp_path / "a.wav", chirp()).read_bytes())
    wav[4:8] = struct.pack("<I", min(declared + 36, 0xFFFFFFFF))
    wav[40:44] = struct.pack("<I", declared)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(wav)))
    assert error_of(read_audio("-", RATE), chirp()) < 1e-3
    if declared != 1000:
        (tmp_path / "saved.wav").write_bytes(wav)
        assert error_of(read_audio(tmp_path / "saved.wav", RATE), chirp()) < 1e-3
    assert not caplog.records


def test_tags_after_a_piped_wav_are_not_audio(tmp_path, monkeypatch):
    wav = save(tmp_path / "a.wav", chirp()).read_bytes() + b"LIST\4\0\0\0INFO"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(wav)))
    assert error_of(read_audio("-", RATE), chirp()) < 1e-3


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_named_pipe(tmp_path):
    flac = save(tmp_path / "a.flac", chirp()).read_bytes()
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[flac], daemon=True).start()
    assert error_of(read_audio(tmp_path / "pipe", RATE), chirp()) < 1e-3


def test_channels_are_mixed_or_picked(tmp_path):
    left, right = chirp(), chirp()[::-1]
    path = save(tmp_path / "call.wav", np.stack([left, right], axis=1))
    assert error_of(read_audio(path, RATE), (left + right) / 2) < 1e-3
    assert error_of(read_audio(path, RATE, channel=1), left) < 1e-3
    assert error_of(read_audio(path, RATE, channel=2), right) < 1e-3
    for channel in (0, 3):
        with pytest.raises(InputError, match="call.wav: has no channel .* 1 to 2"):
            read_audio(path, RATE, channel=channel)


@pytest.mark.parametrize("opening", [1, -1])
def test_a_loud_opening_does_not_decide_the_polarity_of_the_rest(opening):
    noise = np.random.default_rng(0).normal(0, 0.02, (60 * RATE, 1)) * [1, -opening]
    noise[: 10 * RATE] *= [10, -10]
    assert from_array(noise, RATE, RATE)[20 * RATE :].reshape(40, -1).std(axis=1).min() > 0.019


@pytest.mark.parametrize("gain", [-1, -0.8])
def test_opposed_channels_do_not_cancel(tmp_path, gain):
    path = save(tmp_path / "a.wav", np.stack([chirp(), gain * chirp()], axis=1), subtype="FLOAT")
    assert error_of(read_audio(path, RATE), (1 - gain) / 2 * chirp()) < 1e-5


def test_memory_follows_the_output_and_not_the_file(tmp_path):
    path = save(tmp_path / "a.wav", np.zeros((48000 * 30, 8), np.int16), 48000)
    tracemalloc.start()
    samples = read_audio(path, RATE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes + 10e6  # The whole file as floats is 46 MB.


def test_spans_outside_the_audio(tmp_path, caplog):
    path = save(tmp_path / "a.flac", chirp())
    assert len(read_audio(path, RATE, start=2, end=3.1)) == RATE and not caplog.records
    assert len(read_audio(path, RATE, start=2, end=9)) == RATE and "ends at 3.00 s" in caplog.text
    with pytest.raises(InputError, match="no audio at 4 s"):
        read_audio(path, RATE, start=4)
    for start, end in [(-1, 1), (2, 1), (float("nan"), None), (0, float("inf"))]:
        with pytest.raises(InputError, match="bad times"):
            read_audio(path, RATE, start=start, end=end)


@pytest.mark.parametrize("container", ["WAV", "FLAC", "NIST", "AIFF", "OGG", "MP3", "RF64", "W64"])
def test_a_cut_off_file_gives_its_start_and_a_warning(tmp_path, caplog, container):
    path = save(tmp_path / "cut", np.random.default_rng(0).uniform(-0.5, 0.5, 6 * RATE), format=container)
    whole = read_audio(path, RATE)
    assert not caplog.records
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    samples = read_audio(path, RATE)
    assert RATE < len(samples) < 4 * RATE and np.allclose(samples, whole[: len(samples)], atol=1e-5)
    assert caplog.text.count("cut: is cut off") == 1


@pytest.mark.parametrize("frames", [0, 1, 160])
def test_tiny_silent_files_are_audio(tmp_path, frames):
    samples = read_audio(save(tmp_path / "a.wav", np.zeros((frames, 2)), 8000), RATE)
    assert len(samples) == 2 * frames and not samples.any()


def test_what_is_not_audio_is_named(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("hello there\n" * 100)
    (tmp_path / "folder.wav").mkdir()
    save(tmp_path / "nan.wav", np.array([[0, 0], [np.nan, np.inf]]), subtype="FLOAT")
    save(tmp_path / "slow.wav", np.zeros(100), 1)
    reasons = {
        "empty": "is empty",
        "text": "not ",
        "folder": "cannot be",
        "gone": "cannot be",
        "nan": "NaN",
        "slow": "1 Hz",
    }
    for name, reason in reasons.items():
        with pytest.raises(InputError, match=f"{name}.wav: .*{reason}"):
            read_audio(tmp_path / f"{name}.wav", RATE)


@needs_ffmpeg
@pytest.mark.parametrize("name", ["a.m4a", "-i.m4a", "concat:a.m4a"])
def test_m4a_under_any_name(tmp_path, monkeypatch, caplog, name):
    convert(save(tmp_path / "a.wav", np.stack([chirp(44100), 0 * chirp(44100)], axis=1), 44100), tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert error_of(read_audio(name, RATE)[: 3 * RATE], chirp() / 2) < 0.1
    assert error_of(read_audio(name, RATE, channel=1, start=2.25, end=2.5), chirp()[36000:40000]) < 0.1
    assert sample_rate_of(name) == 44100 and not caplog.records


@needs_ffmpeg
@pytest.mark.parametrize("name", ["a.webm", "a.mkv"])
def test_video(tmp_path, name):
    picture = ["-f", "lavfi", "-i", "color=size=16x16:duration=3:rate=2"]
    samples = read_audio(convert(save(tmp_path / "a.wav", chirp()), tmp_path / name, *picture), RATE)
    assert len(samples) / RATE == pytest.approx(3, abs=0.05)
    assert np.correlate(samples, chirp()[500:-500]).max() == pytest.approx(np.sum(chirp() ** 2), rel=0.1)


@needs_ffmpeg
def test_a_playlist_is_not_followed(tmp_path):
    save(tmp_path / "other.wav", chirp())
    (tmp_path / "a.m4a").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match="a.m4a: not audio"):
        read_audio(tmp_path / "a.m4a", RATE)


def test_without_ffmpeg_the_message_says_to_install_it(tmp_path, monkeypatch):
    (tmp_path / "a.m4a").write_bytes(b"\0\0\0\x20ftypM4A " + bytes(100))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="a.m4a: .*install ffmpeg"):
        read_audio(tmp_path / "a.m4a", RATE)


@pytest.mark.parametrize(
    ("dtype", "scale", "zero"),
    [
        ("f8", 1, 0),
        ("f2", 1, 0),
        ("i1", 128, 0),
        ("u1", 128, 128),
        (">i2", 2**15, 0),
        ("i4", 2**31, 0),
        ("i8", 2**15, 0),
    ],
)
def test_arrays_of_any_type_and_axis_order(dtype, scale, zero):
    mono = (chirp(8000) * scale + zero).astype(dtype)
    for array in (mono, mono[None], mono[:, None], np.stack([mono, mono]), np.stack([mono, mono], axis=1)):
        assert error_of(from_array(array, 8000, RATE), chirp()) < 0.03


@pytest.mark.parametrize(
    ("array", "rate", "reason"),
    [
        (np.zeros(100), None, "come with its rate"),
        (np.zeros(100), 16, "16 Hz"),
        (np.zeros((2, 3)), RATE, "frames from channels"),
        (np.zeros((300, 80)), RATE, "frames from channels"),
        (np.zeros((1, 2, 100)), RATE, "not audio"),
        (b"bytes", RATE, "not audio"),
        (np.array([0, np.nan]), RATE, "NaN"),
    ],
)
def test_bad_arrays(array, rate, reason):
    with pytest.raises(InputError, match=reason):
        from_array(array, rate, RATE)


@needs_ffmpeg
def test_other_projects_files(data):
    may_be_refused = ("no-data", "incomplete-chunk", "36bit", "45bit", "53bit", "5S-64bit")
    paths = [path for path in (data / "formats").glob("*/*") if path.suffix.lower() in AUDIO_SUFFIXES]
    assert len(paths) > 35
    for path in paths:
        try:
            assert read_audio(path, RATE).any(), path
        except InputError as error:
            assert path.stem.endswith(may_be_refused) and path.name in str(error)


def test_channels_that_oppose_only_after_a_quiet_start_do_not_cancel_and_are_read_once(tmp_path, monkeypatch):
    hiss, opened = np.random.default_rng(0).normal(0, 1e-4, (20 * RATE, 2)), []
    path = save(tmp_path / "a.wav", np.vstack([hiss, np.stack([chirp(), -chirp()], axis=1)]), subtype="FLOAT")
    monkeypatch.setattr(reading, "open_audio", lambda *given: opened.append(given) or open_audio(*given))
    assert error_of(np.abs(read_audio(path, RATE)[len(hiss) :]), np.abs(chirp())) < 1e-5 and len(opened) == 1
