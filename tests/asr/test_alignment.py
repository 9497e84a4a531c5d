import json
import shutil

import numpy as np
import pytest
import soundfile
from praatio import textgrid
from toys import WORDS, sing

import asr
from asr.alignment.anchors import cut_into_chunks

WRITTEN = "“After dinner,” we walked down to the _river_—and saw the children playin' in the water!"


@pytest.fixture(scope="module")
def aligner(english):
    return asr.Aligner(english.model)


@pytest.fixture(scope="module")
def samples(sample):
    return soundfile.read(sample, dtype="float32")[0]


def edges(words):
    return np.array([(word.start, word.end) for word in words], float)


@pytest.mark.kernels
def test_times_are_those_of_known_edges_without_bias(toy_model):
    rng, errors = np.random.default_rng(0), []
    for _ in range(10):
        samples, times = sing(words := rng.choice(WORDS, 6), rng)
        padded = np.append(np.zeros(padding := rng.integers(9000)), samples)
        errors += list(
            edges(asr.Aligner(toy_model).align(padded, " ".join(words), 16000).words) - times - padding / 16000
        )
    # A window hears a tone a little before its start and as long after its end, so a word's middle shows the clock.
    assert abs(np.mean(errors)) < 0.005 and np.abs(errors).mean() < 0.025


def test_each_token_keeps_its_spelling_and_place_and_has_its_own_interval(aligner, sample):
    aligned = aligner.align(sample, WRITTEN)
    assert [word.word for word in aligned.words] == WRITTEN.replace("—", "— ").split()
    assert all(WRITTEN[word.offset :].startswith(word.word) for word in aligned.words)
    times = edges(aligned.words)
    assert (times[:, 0] < times[:, 1]).all() and (times[:-1, 1] <= times[1:, 0]).all() and not aligned.doubts()
    for word in aligned.words:
        assert [phone.start for phone in word.phones] + [word.end] == [word.start] + [
            phone.end for phone in word.phones
        ]


def test_the_audio_chooses_the_spoken_form(aligner, data):
    manifest = (data / "librispeech/dev-quick.tsv").read_text().splitlines()
    _, audio, _, text = next(row for row in manifest if "ninth of april eighteen sixty five" in row).split("\t")
    words = aligner.align(
        data / "librispeech" / audio, text.replace("ninth", "9th").replace("eighteen sixty five", "1865")
    ).words
    assert {word.word: word.spoken for word in words if word.word[0].isdigit()} == {
        "9th": "ninth",
        "1865": "eighteen sixty five",
    }


def test_an_unknown_word_is_guessed_and_flagged(aligner, sample, said):
    words = aligner.align(sample, said.replace("river", "rivver")).words
    assert [(word.word, word.start is not None) for word in words if word.guessed] == [("rivver", True)]


def test_text_that_was_never_spoken_is_marked(aligner, sample, said):
    words = aligner.align(sample, said.replace("river", "river, which flows past our house,")).words
    assert [word.word for word in words if word.start is None] == ["which", "flows", "past", "our", "house,"]


def test_speech_that_is_not_in_the_text_is_marked(aligner, sample, said):
    whole, aligned = aligner.align(sample, said).words, aligner.align(sample, said.replace("saw the children ", ""))
    np.testing.assert_allclose(aligned.untranscribed, [(whole[9].start, whole[11].end)], atol=0.1)
    np.testing.assert_allclose(edges(aligned.words), edges(whole[:9] + whole[12:]), atol=0.1)


@pytest.mark.parametrize("text", ["Four score and seven years ago our fathers brought forth a new nation", "... !", ""])
def test_the_wrong_text_is_reported(aligner, sample, text):
    with pytest.raises(asr.InputError, match="does not match|no words"):
        aligner.align(sample, text)


@pytest.mark.parametrize("audio", [np.zeros(0), np.zeros(16000), np.random.default_rng(0).normal(size=200)])
def test_no_speech_does_not_match(aligner, audio):
    with pytest.raises(asr.InputError, match="does not match"):
        aligner.align(audio, "hello there", 16000)


def test_a_long_recording_with_long_stretches_missing_on_both_sides(toy_model):
    rng = np.random.default_rng(1)
    samples, times = sing(words := rng.choice(WORDS, 500).tolist(), rng)
    aligned = asr.Aligner(toy_model).align(samples, " ".join(words[:150] + words[300:] + ["аг"] * 200), 16000)
    right = np.abs(edges(aligned.words[:350]) - (times[:150] + times[300:])).max(axis=1) < 0.1
    assert right.mean() > 0.95 and sum(word.start is None for word in aligned.words[350:]) > 195
    assert sum(end - start for start, end in aligned.untranscribed) == pytest.approx(
        times[300][0] - times[150][0], rel=0.15
    )


@pytest.mark.parametrize("seed", range(20))
def test_chunks_cover_the_audio_and_hold_each_anchor_whole(seed):
    rng = np.random.default_rng(seed)
    anchors = np.cumsum(rng.choice([0, 10, 30, 9000], (300, 2), p=[0.3, 0.3, 0.39, 0.01]) + [0, 3]).reshape(-1, 2)
    frames = anchors[-1, 1] + rng.integers(20_000)
    anchors[np.repeat(rng.random(30) < seed / 19, 10)] = -1
    chunks = list(cut_into_chunks(anchors, rng.random((frames, 1))))
    assert [chunk.first for chunk in chunks] + [frames] == [0] + [chunk.end for chunk in chunks]
    assert (
        np.concatenate([chunk.tokens[chunk.anchored] for chunk in chunks]).tolist()
        == np.flatnonzero(anchors[:, 0] >= 0).tolist()
    )
    for chunk in chunks:
        held = anchors[chunk.tokens[chunk.anchored]]
        assert chunk.first < chunk.end and (held >= chunk.first).all() and (held <= chunk.end).all()


def test_a_textgrid_with_two_speakers(run_asr, samples, said, tmp_path):
    soundfile.write(tmp_path / "talk.wav", np.concatenate([samples, samples]), 16000)
    grid, middle = textgrid.Textgrid(), len(samples) / 16000
    for speaker, start in ("anna", 0), ("ben", middle):
        grid.addTier(textgrid.IntervalTier(speaker, [(start, start + middle, said)], 0, 2 * middle))
    grid.save(str(tmp_path / "talk.TextGrid"), "long_textgrid", True)
    assert (
        run_asr("align", tmp_path / "talk.wav", tmp_path / "talk.TextGrid", "-o", tmp_path / "talk.TextGrid").exit_code
        == 2
    )
    assert run_asr("align", tmp_path, "--format", "textgrid", "-o", tmp_path).exit_code == 2
    assert run_asr("align", tmp_path, "--format", "textgrid", "-o", tmp_path / "out").exit_code == 0
    assert (
        run_asr("align", tmp_path / "talk.wav", tmp_path / "talk.TextGrid", "-o", tmp_path / "one.TextGrid").exit_code
        == 0
    )
    for name in "one.TextGrid", "out/talk.TextGrid":
        found = textgrid.openTextgrid(str(tmp_path / name), includeEmptyIntervals=False)
        assert found.tierNames == ("anna", "ben", "anna - words", "anna - phones", "ben - words", "ben - phones")
        anna, ben = ([entry[:2] for entry in found.getTier(f"{who} - words").entries] for who in ("anna", "ben"))
        np.testing.assert_allclose(np.subtract(ben, middle), anna, atol=0.05)


def test_captions_are_retimed(run_asr, aligner, sample, said, tmp_path):
    cues = (
        "1\n00:01:00,000 --> 00:01:02,000\nAfter dinner\n\n2\n00:01:02,000 --> 00:01:09,000\n"
        + said.partition("dinner ")[2]
    )
    (tmp_path / "old.srt").write_bytes(b"\xef\xbb\xbf" + cues.replace("\n", "\r\n").encode())
    lines, start = (
        run_asr("align", sample, tmp_path / "old.srt", "--format", "srt").stdout.splitlines(),
        aligner.align(sample, said).words[2].start,
    )
    assert lines[2] == "After dinner" and lines[5].startswith(f"00:00:{start:06.3f} --> ".replace(".", ","))


def test_a_corpus_report_names_the_files_that_look_wrong(run_asr, sample, said, tmp_path):
    texts = {
        "good": said,
        "padded": said + " until it was quite dark outside",
        "wrong": "nothing of this kind was ever uttered",
    }
    for name, text in texts.items():
        shutil.copy(sample, tmp_path / f"{name}.flac")
        (tmp_path / f"{name}.txt").write_text(text)
    result = run_asr("align", tmp_path, "--format", "json")
    assert result.exit_code == 1 and [json.loads(line)["id"] for line in result.stdout.splitlines()] == [
        "good",
        "padded",
    ]
    assert "padded: 6 of 22 words were not found" in result.stderr and "wrong: does not match" in result.stderr
    assert "good.txt" not in result.stderr


def test_a_new_language_from_one_long_recording(tmp_path):
    rng, parts, times, text = np.random.default_rng(2), [], [], ""
    for _ in range(60):
        samples, own = sing(words := rng.choice(WORDS, rng.integers(2, 8)), rng)
        times += list(np.add(own, sum(map(len, parts)) / 16000))
        parts, text = [*parts, samples], text + " ".join(words) + ". "
    soundfile.write(tmp_path / "long.wav", np.concatenate(parts), 16000)
    (tmp_path / "long.txt").write_text(text, encoding="utf-8")
    aligned = asr.align(tmp_path / "long.wav", tmp_path / "long.txt", asr.train(tmp_path))
    assert (np.abs(edges(aligned.words) - times).max(axis=1) < 0.1).mean() > 0.95


def test_stray_words_that_fit_a_long_recording_do_not_make_a_match(sample, said, english):
    with pytest.raises(asr.InputError, match="does not match its text"):
        asr.Aligner(english.model).align(sample.with_name("talk.ogg"), said)
