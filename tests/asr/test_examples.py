import itertools
import json
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr

import asr
from asr.corpus import Utterance
from asr.examples import warping
from asr.examples.index import candidates, compare
from asr.examples.query import THRESHOLD, Query

RATE = 16000
WORDS = {"children": (3.11, 3.58), "dinner": (0.51, 1.00)}  # seconds in the sample


def unit_rows(rng, frames):
    rows = rng.normal(size=(frames, 8)).astype(np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def cut(samples, word):
    start, end = WORDS[word]
    return samples[int(start * RATE) : int(end * RATE)]


def spans(hits):
    return [pytest.approx((hit.start, hit.end), abs=0.1) for hit in hits]


@pytest.fixture(scope="module")
def index(sample):
    return asr.ExampleIndex([sample])


@pytest.fixture
def example(samples, tmp_path):
    soundfile.write(tmp_path / "kids é.wav", soxr.resample(cut(samples, "children"), RATE, 44100), 44100)
    return tmp_path / "kids é.wav"


@pytest.mark.kernels
def test_warping_finds_the_best_of_all_paths():
    rng = np.random.default_rng(0)
    example, recording = unit_rows(rng, 4), unit_rows(rng, 9)
    similarity, best = example @ recording.T, {}
    for start, steps in itertools.product(range(9), itertools.product(range(3), repeat=3)):
        columns = np.cumsum([start, *steps])
        if columns[-1] < 9:
            total = similarity[0, start]
            for row, t, step in zip(similarity[1:], columns[1:], steps, strict=True):
                total += [row[t] - warping.PENALTY, row[t], (row[t] + row[t - 1] - warping.PENALTY) / 2][step]
            best[columns[-1]] = max(best.get(columns[-1], (-9,)), (total / 4, columns.tolist()))
    matches = warping.scan(example, recording)
    assert matches.scores == pytest.approx([best[t][0] for t in range(9)], abs=1e-5)
    assert matches.starts.tolist() == [best[t][1][0] for t in range(9)]
    assert warping.best_path(similarity)[:, 1].tolist() == max(best.values())[1]


@pytest.mark.kernels
def test_copies_are_found_across_blocks_and_side_by_side():
    rng = np.random.default_rng(1)
    example, recording = unit_rows(rng, 20), unit_rows(rng, 9000)
    recording[:40], recording[4060:4100] = np.tile(example, (2, 1)), example.repeat(2, axis=0)
    matches = warping.scan(example, recording)
    ends = warping.peaks(matches, 0.8)
    assert ends == pytest.approx([19, 39, 4099], abs=1)
    assert matches.starts[ends] == pytest.approx([0, 20, 4060], abs=1)


def test_a_scan_never_holds_the_whole_matrix():
    rng = np.random.default_rng(2)
    example, recording = unit_rows(rng, 50), unit_rows(rng, 180_000)
    warping.scan(example, example)
    tracemalloc.start()
    warping.scan(example, recording)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * 180_000 * 4 / 5


def test_silence_and_a_click_around_an_example_are_trimmed(index, samples):
    padded = np.pad(cut(samples, "children"), RATE) * 0.1
    padded += np.random.default_rng(0).normal(0, 1e-4, len(padded))
    padded[2000:2010] = 0.3
    assert spans(index.search(padded, sample_rate=RATE)[0]) == [WORDS["children"]]


def test_a_word_may_be_a_tiny_share_of_its_example(index, samples):
    padded = np.pad(cut(samples, "children"), 8 * RATE)
    padded = padded + np.random.default_rng(0).normal(0, 3e-4, len(padded))
    assert spans(index.search(padded, sample_rate=RATE)[0]) == [WORDS["children"]]


def test_one_recording_is_not_taken_for_a_list(sample, samples):
    for recording in sample, str(sample), Utterance("a", sample), samples:
        with pytest.raises(asr.InputError, match="not a list of clips"):
            asr.ExampleIndex(recording, RATE)


def test_times_hold_in_a_long_recording(samples):
    (hits,) = asr.ExampleIndex([np.tile(samples, 12)], RATE).search(cut(samples, "children"), sample_rate=RATE)
    assert spans(hits) == [tuple(np.add(WORDS["children"], i * len(samples) / RATE)) for i in range(12)]


def test_like_examples_combine_and_unlike_ones_stay_apart(index, samples):
    children, dinner = cut(samples, "children"), cut(samples, "dinner")
    slower = soxr.resample(children, RATE, RATE * 1.1)
    alone = [index.search(each, sample_rate=RATE)[0][0].score for each in (slower, children)]
    (hits,) = index.search(slower, children, dinner, sample_rate=RATE)
    assert [hit.keyword for hit in hits] == ["array 3", f"array {1 + np.argmax(alone)}"]
    assert spans(hits) == [WORDS["dinner"], WORDS["children"]]
    assert hits[1].score == pytest.approx(np.mean(alone), abs=0.03)


def test_noise_and_silence_give_no_hits_but_any_sound_has_a_best_one(example, samples):
    noise, hum = np.random.default_rng(0).normal(0, 0.1, 3 * RATE), np.sin(np.arange(RATE) * 0.02)
    index = asr.ExampleIndex([noise, hum, samples[RATE : RATE + 200], np.zeros(RATE), np.zeros(0)], RATE)
    assert not any(index.search(example))
    assert list(map(bool, index.search(example, threshold=-9))) == [True, True, True, False, False]


def test_the_picture_shows_the_hit(index, example, sample):
    similarity, path, times = compare(example, sample)
    ((hit,),) = index.search(example)
    assert similarity.shape == (len(path), len(times))
    assert times[path[[0, -1], 1]] == pytest.approx([hit.start, hit.end - 0.03], abs=0.002)


def test_the_candidates_hold_the_hit(index, example, sample):
    ((hit,),) = index.search(example)
    best = max(candidates(example, sample), key=lambda each: each.score)
    assert (best.start, best.end, best.score) == pytest.approx((hit.start, hit.end, hit.score), abs=0.002)


@pytest.mark.parametrize("rows", [1, 8, 13])
def test_the_numpy_classifier_equals_pytorchs(rows):
    torch = pytest.importorskip("torch")
    from asr.training.matcher.learning import Trainable

    torch.manual_seed(rows)
    network, matrices, summaries = Trainable(), torch.randn(5, rows, rows + 8, 3), torch.randn(5, 3)
    found = network.export()(matrices.numpy(), summaries.numpy())
    np.testing.assert_allclose(found, network(matrices, summaries).detach(), atol=1e-4)


def test_a_matcher_can_be_trained(english, sample, said):
    pytest.importorskip("torch")
    from asr.training.matcher.train import train_matcher

    matcher = train_matcher([Utterance(name, sample, said, name) for name in "abc"], english.model, steps=3, jobs=1)
    assert np.isfinite(matcher.classifier(np.ones((1, 9, 17, 3), "f"), np.ones((1, 3), "f"))).all()


def test_bad_examples_are_refused(samples):
    noise = np.random.default_rng(0).normal(0, 0.1, 9 * RATE)
    steady = (noise[:RATE], "no speech"), (noise, "no speech")
    for audio, fault in (np.zeros(RATE), "no sound"), *steady, (np.tile(samples, 4), "over 10 s"):
        with pytest.raises(asr.InputError, match=fault):
            Query(audio, sample_rate=RATE)


def test_command_scores_a_file_alone_as_among_others(run_asr, example, sample, tmp_path):
    alone = json.loads(run_asr("search", sample, "--example", example, "--format", "json").stdout)
    (hit,) = alone["hits"]
    assert (hit["keyword"], alone["id"]) == ("kids é", sample.stem)
    (tmp_path / "bad.wav").write_text("not audio")
    together = run_asr("search", tmp_path, sample, "--example", example, "--format", "json")
    assert together.exit_code == 1 and "bad.wav" in together.stderr
    assert json.loads(together.stdout.splitlines()[-1]) == alone
    assert run_asr("search", sample, "-e", example, "--threshold", hit["score"] + 0.01).stdout == ""
    assert f"{THRESHOLD}]" in run_asr("search", "--help").stdout


def test_command_keeps_its_example(run_asr, example, sample):
    before = example.read_bytes()
    assert run_asr("search", sample, "--example", example, "--output", example).exit_code == 2
    assert example.read_bytes() == before


def test_arabic_words_are_found_in_other_voices(data):
    words = sorted(path for path in (data / "arabic-commands").iterdir() if path.is_dir())
    index = asr.ExampleIndex([word / "speaker02.flac" for word in words])
    found = (index.search(word / "speaker01.flac", threshold=-9) for word in words)
    best = [np.argmax([max(hit.score for hit in hits) for hits in each]) for each in found]
    assert np.mean(best == np.arange(len(words))) > 0.85
