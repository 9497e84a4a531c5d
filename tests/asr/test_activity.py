"""Speech detection: the parts against plain oracles, and the whole as users meet it."""

import itertools
import json

import numpy as np
import pytest
import soundfile
import soxr
from scipy.special import expit

import asr
from asr.acoustic.hybrid.dense import Dense
from asr.activity import detection
from asr.activity.detection import Detection
from asr.activity.detectors import KINDS
from asr.activity.gate import speech_pieces
from asr.activity.network import Lstm, NetworkRun, RecurrentNetwork
from asr.activity.segments import speech_probabilities
from asr.activity.smoothing import Smoother, Smoothing, speech_frames
from asr.corpus.rttm import Turn, read_rttm
from asr.features.mfcc import mel_analyser, mel_energies
from asr.features.pieces import LONGEST_PIECE


def in_chunks(rows, rng, count=12):
    return np.split(rows, np.sort(rng.integers(len(rows) + 1, size=count)))


def pushed(stream, rows, rng):
    return np.concatenate([*map(stream.push, in_chunks(rows, rng)), stream.push(rows[:0], last=True)])


@pytest.fixture(scope="module")
def talk(samples):
    """Speech from 3.15 to 7.6 s and from 13.15 to 17.6 s, in faint hiss, with a loud hum between."""
    audio = np.random.default_rng(0).normal(0, 1e-3, 20 * 16000)
    audio[9 * 16000 : 12 * 16000] += 0.1 * np.sin(np.arange(3 * 16000) * 2 * np.pi * 100 / 16000)
    for start in 3, 13:
        audio[start * 16000 :][: len(samples)] += samples
    return audio.astype(np.float32)


@pytest.mark.parametrize("seed", range(30))
def test_smoothing_equals_its_steps_done_one_after_another(seed):
    rng = np.random.default_rng(seed)
    p = np.repeat(rng.random(60), rng.integers(1, 20, 60))
    onset, (pause, least, padding) = rng.uniform(0.3, 0.9), rng.integers([1, 0, 0], 30)
    settings = Smoothing(onset, onset * rng.random(), pause / 100, least / 100, padding / 100)
    on = list(itertools.accumulate(p, lambda was, x: x >= (settings.offset if was else onset), initial=False))
    runs = []
    for first, end in np.flatnonzero(np.diff([*on, False])).reshape(-1, 2):
        runs.append((runs.pop()[0] if runs and first - runs[-1][1] < pause else first, end))
    expected = np.zeros(len(p), bool)
    for first, end in runs:
        expected[max(0, first - padding) : end + min(padding, pause)] |= end - first >= least
    np.testing.assert_array_equal(speech_frames(p, settings), expected)
    smoother = Smoother(settings)
    found = [span for part in in_chunks(p, rng) for span in smoother.push(part)] + smoother.push(p[:0], last=True)
    assert found == Smoother(settings).push(p, last=True) and np.all(np.diff(np.ravel(found)) >= 0)


@pytest.mark.parametrize("length", [0, 79, 100, 279, 280, 300, 4321])
def test_streamed_mel_energies_equal_the_whole(length):
    rng = np.random.default_rng(length)
    audio = rng.standard_normal(length, np.float32)
    np.testing.assert_allclose(pushed(mel_analyser(16000, 23), audio, rng), mel_energies(audio, 16000, 23), rtol=1e-4)


@pytest.mark.kernels
@pytest.mark.parametrize("frames", [0, 1, 2, 50])
def test_the_network_follows_the_equations(frames):
    rng = np.random.default_rng(frames)

    def normal(*shape):
        return 0.3 * rng.standard_normal(shape, np.float32)

    def dense(inputs, outputs):
        return Dense(normal(inputs, outputs), normal(outputs))

    lstm = Lstm(dense(7, 20), normal(20, 5), 3 * normal(3, 3, 5))
    network, inputs = RecurrentNetwork(1, 3, 2, dense(6 * 23, 7), lstm, dense(12, 4), dense(4, 6)), normal(frames, 23)
    (i, f, o, cell, output), expected = np.zeros((5, 5)), [np.zeros((0, 2))]
    for t in range(0, frames, 3):
        hidden = np.maximum(network.entry(inputs[np.clip(np.arange(t - 1, t + 5), 0, frames - 1)].ravel()), 0)
        drive = np.split(lstm.entry(hidden) + lstm.recurrent @ output, 4)
        i, f = (expit(drive[k] + (lstm.coordination[k] * [i, f, o]).sum(0)) for k in (0, 1))
        o, cell = expit(drive[3] + (lstm.coordination[2] * [i, f, o]).sum(0)), f * cell + i * np.tanh(drive[2])
        output = o * np.tanh(cell)
        expected.append(network.exit(np.maximum(network.middle(np.append(hidden, output)), 0)).reshape(3, 2))
    np.testing.assert_allclose(pushed(NetworkRun(network), inputs, rng), np.concatenate(expected)[:frames], atol=1e-3)


@pytest.mark.kernels
def test_the_hmm_gives_the_posterior_of_all_paths():
    ratios = np.random.default_rng(0).normal(0, 4, 8)
    paths = np.array(list(itertools.product([0, 1], repeat=8)))
    weights = np.exp(paths @ ratios) * np.where(np.diff(paths), detection._SWITCH, 1 - detection._SWITCH).prod(axis=1)
    windows, found = np.lib.stride_tricks.sliding_window_view(np.pad(ratios, (0, 7)), 8).astype("f"), np.empty(8)
    detection._posteriors(windows, np.zeros(1), found)
    np.testing.assert_allclose(found, weights @ paths / weights.sum(), atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_each_detector_finds_the_speech_in_any_chunks_at_any_gain(talk, kind):
    found = speech_probabilities(talk, 16000, detector=kind)
    assert found[350:730].mean() > 0.85 and found[1350:1730].mean() > 0.85 and found[50:280].mean() < 0.2
    chunks = in_chunks((1e-4 * talk).astype("f"), np.random.default_rng(0))
    signal = Detection(asr.Detector.load(kind), mel_analyser(16000, 23)).scan(chunks)
    np.testing.assert_allclose(np.concatenate([frames.probabilities for frames in signal]), found, atol=0.02)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_the_gate_passes_exactly_the_frames_of_its_stretches(talk, rate):
    audio, detector = soxr.resample(talk, 16000, rate), asr.Detector.load()
    signal = Detection(detector, mel_analyser(rate, 23)).scan(in_chunks(audio, np.random.default_rng(0), 99))
    found = list(speech_pieces(signal, detector.for_decoding))
    np.testing.assert_allclose([(each.first, each.frames) for each in found], [(300, 480), (1300, 480)], atol=70)
    for each in found:
        np.testing.assert_allclose(each.energies, mel_energies(audio, rate, 23)[each.first :][: each.frames], rtol=1e-3)


def test_endless_speech_is_cut_and_nothing_is_lost(samples):
    audio = np.tile(samples, 20)
    signal = Detection(asr.Detector(), mel_analyser(16000, 23)).scan(np.array_split(audio, 30))
    found = list(speech_pieces(signal, Smoothing(0, 0)))
    assert len(found) > 2 and max(each.frames for each in found) <= LONGEST_PIECE
    np.testing.assert_allclose(np.vstack([x.energies for x in found]), mel_energies(audio, 16000, 23), 1e-2, 1e-9)


def test_segment_gives_times_in_each_format(run_asr, talk, tmp_path):
    soundfile.write(path := tmp_path / "a talk.flac", talk, 16000)
    record = json.loads(run_asr("segment", path, "--format", "json").stdout)
    times = [(each["start"], each["end"]) for each in record["segments"]]
    assert record["id"] == "a talk"
    np.testing.assert_allclose(times, [(3.15, 7.6), (13.15, 17.6)], atol=0.25)
    np.testing.assert_allclose(np.loadtxt(run_asr("segment", path).stdout.splitlines()), times)
    assert run_asr("segment", path, "--format", "rttm", "-o", tmp_path / "a.rttm").exit_code == 0
    np.testing.assert_allclose([turn[:2] for turn in read_rttm(tmp_path / "a.rttm")], times)
    assert run_asr("segment", path, "--least-pause", 8).stdout.count("\n") == 1


def test_segment_names_what_is_wrong_and_finishes_the_rest(run_asr, sample, tmp_path):
    (tmp_path / "bad.wav").write_text("no")
    result = run_asr("segment", tmp_path / "bad.wav", sample)
    assert result.exit_code == 1 and "bad.wav" in result.stderr and result.stdout.startswith("synthetic\t0.")
    assert "no such detector" in run_asr("segment", sample, "--detector", "best").stderr
    assert "cannot be loaded" in run_asr("segment", sample, "--detector", sample).stderr


@pytest.mark.parametrize("kind", ["zeros", "hum", "hiss", "chords"])
def test_what_is_not_speech_gives_no_words(english, kind):
    time = np.arange(12 * 16000) / 16000
    notes = 220 * 2 ** (np.array([0, 4, 7, 12, 5, 9])[(2 * time).astype(int) % 6] / 12)
    audio = {
        "zeros": 0 * time,
        "hum": np.sin(2 * np.pi * 50 * time) + 0.3 * np.sin(2 * np.pi * 150 * time),
        "hiss": np.random.default_rng(0).normal(0, 0.1, len(time)),
        "chords": sum(np.sin(2 * np.pi * k * notes * time) / k for k in (1, 1.5, 2, 3)) * np.exp(-4 * (time % 0.5)),
    }[kind]
    result = english.transcribe(audio, 16000)
    assert result.words == () and result.confusion_network == [] and asr.segment(audio, 16000) == []


def test_tuning_learns_a_users_convention(run_asr, talk, tmp_path):
    soundfile.write(tmp_path / "talk.flac", talk, 16000)
    (tmp_path / "talk.rttm").write_text("SPEAKER talk 1 2.7 5.35\nSPEAKER talk 1 12.7 5.35\n")
    result = run_asr("tune", tmp_path, "--for", "segment", "-o", tmp_path / "mine.npz", "--format", "json")
    report = json.loads(result.stdout)
    assert report["error_after"] < 1 < report["error_before"] and report["padding"] > 0.3
    assert asr.segment(talk, 16000, detector=tmp_path / "mine.npz")[0].start == pytest.approx(2.7, abs=0.1)
    assert run_asr("tune", tmp_path, "--for", "segment", "-o", tmp_path / "talk.rttm").exit_code == 2


def test_tuning_for_decoding_mends_settings_that_lose_words(run_asr, talk, said, tmp_path):
    soundfile.write(tmp_path / "talk.flac", talk, 16000)
    (tmp_path / "talk.txt").write_text(f"{said} {said}")
    asr.Detector(asr.Detector.load().network, for_decoding=Smoothing(least_speech=30)).save(tmp_path / "deaf.npz")
    options = "--detector", tmp_path / "deaf.npz", "-o", tmp_path / "mine.npz", "--format", "json"
    report = json.loads(run_asr("tune", tmp_path, "--for", "decode", *options).stdout)
    assert report["error_before"] == 100 and report["error_after"] < 10


def test_rttm_as_people_save_it(tmp_path):
    path = tmp_path / "a.rttm"
    path.write_bytes(b"\xef\xbb\xbf;; by hand\r\n\r\nspeaker\ta\t1\t1.5\t2\t<NA>\t<NA>\tanna\r\nSPKR-INFO a 1\r\n")
    assert read_rttm(path) == [Turn(1.5, 3.5, "anna")]
    for text, fault in (
        ("SPEAKER a 1 1,5 2", "a.rttm:1"),
        ("SPEAKER,a,1,1,2", "spaces"),
        ("SPEAKER a 1 1 2\nSPEAKER b 1 1 2", "2 rec"),
    ):
        path.write_text(text)
        with pytest.raises(asr.InputError, match=fault):
            read_rttm(path)


def test_tightly_trimmed_digits_are_not_taken_for_noise(english, data):
    digits = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    recognizer, clips = asr.Recognizer(english.model, grammar=digits), sorted(data.glob("fsdd/*_1.flac"))
    assert np.mean([recognizer.transcribe(clip).text == digits[int(clip.name[0])] for clip in clips]) > 0.75
