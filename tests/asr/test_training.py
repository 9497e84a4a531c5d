import logging
import random
import re
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import soundfile
from folders import contents
from toys import WORDS, sing, vocabulary_of, write_corpus

import asr
import lm
from asr.corpus import read_corpus
from asr.training import steps
from asr.training.checkpoints import Checkpoint
from asr.training.pronunciations import break_ties
from asr.training.recipe import Update, recipe


@pytest.mark.kernels
def test_letters_serve_as_phones_and_word_times_are_right(toy_model):
    recognizer, rng = asr.Recognizer(toy_model), np.random.default_rng(99)
    assert recognizer.model.phones == tuple("абвгд")
    for _ in range(5):
        words = rng.choice(WORDS, 5)
        samples, times = sing(words, rng)
        result = recognizer.transcribe(samples, 16000)
        assert result.text == " ".join(words)
        np.testing.assert_allclose([(word.start, word.end) for word in result.words], times, atol=0.07)


def test_neither_row_order_nor_jobs_changes_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr("asr.training.shards.WORDS_PER_SHARD", 60)
    corpus = write_corpus(tmp_path / "corpus")
    asr.train(corpus, jobs=1).save(tmp_path / "first")
    header, *rows = corpus.read_text(encoding="utf-8").splitlines()
    random.Random(0).shuffle(rows)
    corpus.write_text("\n".join([header, *rows]), encoding="utf-8")
    asr.train(corpus, jobs=3).save(tmp_path / "second")
    assert contents(tmp_path / "first") == contents(tmp_path / "second")


def test_likelihood_rises_from_the_flat_start(toy_corpus, caplog):
    with caplog.at_level(logging.INFO, "asr"):
        asr.train(toy_corpus)
    values = [float(value) for value in re.findall(r"monophones, .* log likelihood (\S+)", caplog.text)]
    assert values[:5] == sorted(values[:5]) and values[-1] > values[0] + 10


def test_a_killed_run_resumes_to_the_same_model(toy_corpus, toy_model, tmp_path, run_asr):
    command = [sys.executable, "-m", "asr", "train", toy_corpus, "--output", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Step  3"))
        process.kill()
    result = run_asr("train", toy_corpus, "--output", tmp_path)
    assert result.exit_code == 0 and "resuming after step" in result.stderr and "Step  1 " not in result.stderr
    assert contents(tmp_path) == contents(toy_model)


def test_a_run_that_is_interrupted_after_every_step_gives_the_same_model(toy_corpus, toy_model, tmp_path, monkeypatch):
    save, steps = Checkpoint.save, len(asr.Model.load(toy_model).history)

    def save_and_stop(checkpoint, folder):
        save(checkpoint, folder)
        raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    monkeypatch.setattr(sys.modules["asr.training.train"], "_is_detectable", lambda _: False)  # to save time
    for _ in range(steps):
        with pytest.raises(KeyboardInterrupt):
            asr.train(toy_corpus, work_dir=tmp_path)
    asr.train(toy_corpus, work_dir=tmp_path).save(tmp_path)
    assert contents(tmp_path) == contents(toy_model)


def test_a_file_fixed_after_an_interruption_is_read_again(toy_corpus, toy_model, tmp_path, monkeypatch):
    corpus = shutil.copytree(toy_corpus.parent, tmp_path / "corpus")
    samples, rate = soundfile.read(corpus / "0.wav")
    soundfile.write(corpus / "0.wav", samples[::-1], rate)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(steps, "tie_states", lambda *_: 1 / 0)
        asr.train(corpus / "corpus.tsv", work_dir=tmp_path / "model")
    shutil.copy2(toy_corpus.parent / "0.wav", corpus / "0.wav")
    asr.train(corpus / "corpus.tsv", work_dir=tmp_path / "model").save(tmp_path / "model")
    assert contents(tmp_path / "model") == contents(toy_model)


def test_every_unusable_row_is_named_and_the_rest_train(tmp_path, run_asr):
    corpus = write_corpus(tmp_path, count=20)
    (tmp_path / "broken.wav").write_text("not audio")
    soundfile.write(tmp_path / "zeros.wav", np.zeros(8000), 16000)
    rows = ["u1\t2.wav\ts\tаб", "gone\tgone.wav\ts\tаб", "broken\tbroken.wav\ts\tаб", "zeros\tzeros.wav\ts\tаб"]
    with corpus.open("a", encoding="utf-8") as stream:
        stream.write("\n".join([*rows, "wordy\t3.wav\ts\t" + "бвд " * 200]))
    result = run_asr("train", corpus, "--output", tmp_path / "model")
    assert result.exit_code == 1 and asr.Model.load(tmp_path / "model").phones
    for line, cause in enumerate(["u1", "gone.wav", "broken.wav", "silent", "too long for its audio"], 22):
        assert re.search(rf"corpus.tsv:{line}\b.*{cause}", result.stderr)


def test_an_utterance_that_does_not_align_is_named(tmp_path, caplog):
    corpus = write_corpus(tmp_path)
    with corpus.open("a", encoding="utf-8") as stream:
        stream.write("mismatch\t3.wav\ts0\t" + "дбг гав " * 6)
    asr.train(corpus)
    assert re.findall(r"(\w+): could not be aligned", caplog.text) == ["mismatch"]


def test_a_lexicon_and_a_text_are_used(toy_corpus, tmp_path, run_asr):
    letters = dict(zip("абвгд", "ABVGD", strict=True))
    entries = [f"{word.upper()} {' '.join(letters[letter] for letter in word)}" for word in [*WORDS, "вад"]]
    (tmp_path / "words.dict").write_text("\n".join(entries), encoding="utf-8")
    (tmp_path / "text.txt").write_text("Аб вад, да!\nВг аб.\n", encoding="utf-8")
    options = "--lexicon", tmp_path / "words.dict", "--text", tmp_path / "text.txt", "--output", tmp_path / "model"
    assert run_asr("train", toy_corpus, *options).exit_code == 0
    samples, _ = sing(["аб", "вад", "да"], np.random.default_rng(1))
    assert asr.Recognizer(tmp_path / "model").transcribe(samples, 16000).text == "аб вад да"


def test_a_lexicon_for_another_language_is_refused(toy_corpus, tmp_path):
    (tmp_path / "words.dict").write_text("yes Y EH S\n")
    with pytest.raises(asr.InputError, match="no pronunciation"):
        asr.train(toy_corpus, lexicon=tmp_path / "words.dict")


def test_homophones_in_a_plain_list_go_to_the_one_that_was_spoken_more():
    vocabulary, spoken = vocabulary_of({"o": {"a": 1}, "oh": {"a": 1}, "be": {"b": 1}}), Counter(o=9, oh=4)
    flat, informed = (
        lm.train([["o", "oh", "be"]], order=1),
        lm.train([["o"] + ["oh"] * 9 + ["be"] * 5 + ["x"] * 20], order=1),
    )
    lexicon = break_ties(vocabulary, flat, spoken).to_lexicon()
    assert [lexicon[word][0].probability for word in ("o", "oh", "be")] == [1, 0.5, 1]
    assert break_ties(vocabulary, informed, spoken) is vocabulary


@pytest.mark.kernels
def test_the_full_recipe_with_mmi_runs_and_recognises(toy_corpus, monkeypatch, caplog):
    monkeypatch.setattr("asr.training.recipe.FULL_RECIPE_HOURS", 0)
    with caplog.at_level(logging.INFO, "asr"):
        model = asr.train(toy_corpus)
    assert all(float(share) > 85 for share in re.findall(r"boosted MMI.* in (\S+)% of", caplog.text) or [0])
    assert asr.Recognizer(model).transcribe(sing(WORDS, np.random.default_rng(5))[0], 16000).text == " ".join(WORDS)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", ["plp", "lpc"])
def test_other_features_train_decode_stream_and_align(toy_corpus, tmp_path, run_asr, kind):
    assert run_asr("train", toy_corpus, "--features", kind, "--output", tmp_path).exit_code == 0
    model, said = asr.Model.load(tmp_path), " ".join(WORDS)
    samples, times = sing(WORDS, np.random.default_rng(5))
    assert model.front_end.kind == kind
    assert asr.Recognizer(model).transcribe(samples, 16000).text == said
    stream = asr.Recognizer(model).stream(16000)
    assert " ".join(each.text for each in stream.feed(samples) + stream.close() if each.final) == said
    aligned = asr.Aligner(model).align(samples, said, 16000)
    np.testing.assert_allclose([(word.start, word.end) for word in aligned.words], times, atol=0.07)


def test_unknown_features_are_refused(toy_corpus):
    with pytest.raises(asr.InputError, match="choose among mfcc, plp, lpc"):
        asr.train(toy_corpus, features="fbank")


def test_the_stages_end_in_the_trained_model_and_each_has_its_history(toy_corpus, toy_model, tmp_path):
    stages = list(asr.training_stages(read_corpus(toy_corpus).utterances))
    assert [stage.name for stage in stages[:3]] == ["flat start", "monophones", "triphones"]
    assert stages[0].model.history == () and all(model.history[-1].stage == name for name, model in stages[1:])
    assert stages[-1].model.history[-1].gaussians == stages[-1].model.gaussians
    stages[-1].model.save(tmp_path)
    assert contents(tmp_path) == contents(toy_model) and asr.Model.load(tmp_path).history == stages[-1].model.history


@pytest.mark.parametrize(("hours", "mmi_rounds"), [(0.2, 0), (3, 4), (50, 2)])
def test_the_recipe_only_reuses_posteriors_that_it_has_made(hours, mmi_rounds):
    aligned, updates = set(), Counter()
    for step in sum(recipe(hours, 40).values(), []):
        if step.realign and step.data.hours == np.inf:
            aligned.update(step.data.speeds)
        assert step.realign or aligned.issuperset(step.data.speeds)
        updates[step.update] += 1
    assert updates[Update.MMI] == mmi_rounds and updates[Update.LATTICES] == bool(mmi_rounds)


def test_the_language_is_saved(toy_corpus, toy_model, tmp_path, run_asr):
    assert not asr.Model.load(toy_model).is_english
    assert run_asr("train", toy_corpus, "--language", "en_GB", "--output", tmp_path).exit_code == 0
    assert asr.Model.load(tmp_path).language_code == "en-gb" and asr.Model.load(tmp_path).is_english
    assert "such as en" in run_asr("train", toy_corpus, "--language", "English", "--output", tmp_path).stderr
