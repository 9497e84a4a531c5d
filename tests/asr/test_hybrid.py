"""`asr train --hybrid` on the made-up language, and the jobs with a network as their scorer."""

import dataclasses
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from folders import contents
from toys import WORDS, sing

import asr
from asr.corpus import Utterance, read_corpus
from asr.degrade import add_noise
from asr.scoring import score


@pytest.fixture(scope="module")
def toy_hybrid(toy_corpus, tmp_path_factory):
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("hybrid")
    asr.train(toy_corpus, hybrid=True, epochs=120, jobs=1).save(folder)
    return folder


def errors(recognizer, said, samples, rate=16000):
    return score({"u": " ".join(said)}, {"u": recognizer.transcribe(samples, rate).text}).wer


def test_the_network_learns_the_language_and_bears_noise(toy_hybrid):
    rng = np.random.default_rng(5)
    samples = sing(said := rng.choice(WORDS, 40), rng)[0]
    gmm, hybrid = (asr.Recognizer(toy_hybrid, scorer=scorer) for scorer in ("gmm", "hybrid"))
    assert errors(gmm, said, samples) == errors(hybrid, said, samples) == 0
    noisy = add_noise(samples, rng.standard_normal(len(samples), np.float32), 3)
    assert errors(hybrid, said, noisy) < errors(gmm, said, noisy)


def test_a_search_uses_the_outputs_that_training_did(toy_hybrid, english):
    """Training gives an entry only the left half of its context, and a loop only the right."""
    for model in asr.Model.load(toy_hybrid), english.model:
        phones, tying = len(model.vocabulary.phone_names), model.hybrid.tying
        contexts = np.indices((4, phones, phones, phones)).reshape(4, -1).T
        for k, seen in enumerate([[1, -1, -1, 0], [2, 0, -1, -1]]):
            np.testing.assert_array_equal(tying.states(contexts)[:, k], tying.states(contexts & seen)[:, k])


def test_rows_that_cannot_be_used_are_named_even_if_they_would_be_held_out(toy_corpus, tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "bad.wav").write_text("not audio")
    corpus = read_corpus(toy_corpus)
    corpus.utterances += [Utterance(f"bad{number}", tmp_path / "bad.wav", "да") for number in range(60)]
    assert asr.train(corpus, hybrid=True, epochs=1).hybrid and len(corpus.problems) == 60


def test_the_default_is_the_scorer_with_fewer_errors(toy_hybrid, tmp_path):
    from asr.training.neural.train import with_better_default

    model, rng = asr.Model.load(toy_hybrid), np.random.default_rng(6)
    assert asr.Recognizer(model).settings.scorer == "gmm"  # Neither erred on the held-out speech.
    samples = sing(said := rng.choice(WORDS, 40), rng)[0]
    soundfile.write(
        tmp_path / "a.wav", 0.5 * add_noise(samples, rng.standard_normal(len(samples), np.float32), 3), 16000
    )
    with_better_default(model, [Utterance("a", tmp_path / "a.wav", " ".join(said))], model.lm, 1).save(
        tmp_path / "model"
    )
    assert asr.Recognizer(tmp_path / "model").settings.scorer == "hybrid"


def test_an_interrupted_training_resumes_to_the_same_model(toy_corpus, tmp_path, run_asr, monkeypatch):
    fitting = pytest.importorskip("asr.training.neural.fitting")
    soundfile.write(tmp_path / "noise.wav", np.random.default_rng(0).normal(0, 0.1, 9000), 8000)
    train = "train", toy_corpus, "--hybrid", "--epochs", 10, "--noise", tmp_path / "noise.wav", "--jobs", 1, "--output"
    assert run_asr(*train, tmp_path / "whole").exit_code == 0
    update, numbers = fitting.Fitter._update, []

    def interrupted_once(self, *arguments):
        numbers.append(self._done)
        if len(numbers) == 7:
            raise KeyboardInterrupt
        return update(self, *arguments)

    monkeypatch.setattr(fitting, "_REPORT_SECONDS", 0)
    monkeypatch.setattr(fitting.Fitter, "_update", interrupted_once)
    assert run_asr(*train, tmp_path / "resumed").exit_code != 0
    assert "Update 7 of" in run_asr(*train, tmp_path / "resumed").stderr and numbers[5:9] == [5, 6, 6, 7]
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")


def test_only_training_a_network_needs_pytorch(toy_corpus, sample, said, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError")  # Python looks in the working folder first.

    def without_pytorch(*words):
        return subprocess.run([sys.executable, "-m", "asr", *words], capture_output=True, text=True, cwd=tmp_path)

    refused = without_pytorch("train", toy_corpus, "--hybrid", "--output", tmp_path / "model")
    assert refused.returncode == 1 and "`networks` extra" in refused.stderr and "Step" not in refused.stderr
    assert without_pytorch("train", toy_corpus, "--output", tmp_path / "model").returncode == 0
    assert without_pytorch("adapt", sample, sample.parent / "voices/lj.ogg", "-o", tmp_path / "mine").returncode == 0
    assert without_pytorch("decode", sample, "--model", tmp_path / "mine", "--scorer", "hybrid").stdout == said + "\n"


def test_options_that_cannot_work_are_refused(toy_corpus, toy_model, sample, tmp_path, run_asr):
    assert run_asr("train", toy_corpus, "--epochs", 3, "--output", tmp_path / "model").exit_code == 2
    result = run_asr("decode", sample, "--model", toy_model, "--scorer", "hybrid")
    assert result.exit_code == 1 and "asr train --hybrid" in result.stderr
    with pytest.raises(asr.InputError, match="gmm or hybrid"):
        asr.Recognizer(toy_model, scorer="network")


@pytest.mark.parametrize("transcribed", [True, False])
def test_adapting_fits_the_network_to_a_new_voice(toy_hybrid, tmp_path, transcribed):
    """The new voice sings higher than any in training."""
    rng, rate, speech = np.random.default_rng(3), 19200, []
    for number in range(40):
        words = rng.choice(WORDS, 5)
        soundfile.write(tmp_path / f"{number}.wav", sing(words, rng)[0], rate)
        speech.append(Utterance(str(number), tmp_path / f"{number}.wav", " ".join(words) if transcribed else None))
    old = dataclasses.replace(asr.Model.load(toy_hybrid), prefers_gmm=False)
    samples = sing(said := rng.choice(WORDS, 40), rng)[0]
    before, after = (asr.Recognizer(model).transcribe(samples, rate) for model in (old, asr.adapt(speech, old)))
    assert after.text == " ".join(said) and after.alternatives(1)[0].score > before.alternatives(1)[0].score


def test_the_aligner_takes_either_scorer(english, samples, said):
    text = said.replace("river", "river of great astonishment").replace("playing in the water", "")
    audio = np.concatenate([np.zeros(8000, np.float32), samples])
    gmm, hybrid = (asr.Aligner(english.model, scorer=name).align(audio, text, 16000) for name in ("gmm", "hybrid"))
    assert [word.word for word in hybrid.words if word.start is None] == ["of", "great", "astonishment"]
    starts = [[word.start for word in each.words if word.start is not None] for each in (gmm, hybrid)]
    np.testing.assert_allclose(*starts, atol=0.08)
    assert hybrid.untranscribed[-1] == pytest.approx(gmm.untranscribed[-1], abs=0.2)


@pytest.mark.parametrize("scorer", ["gmm", "hybrid"])
def test_grammars_and_keywords_take_either_scorer(run_asr, sample, scorer):
    order = run_asr(
        "decode", sample.parent / "order.ogg", "--grammar", "travel", "--format", "json", "--scorer", scorer
    )
    assert json.loads(order.stdout)["concepts"]
    assert run_asr("decode", sample, "--grammar", "travel", "--scorer", scorer).stdout.strip() == ""
    assert run_asr("spot", sample, "-k", "children", "-k", "elephant", "--scorer", scorer).stdout.split()[3:] == [
        "children"
    ]


def test_a_damaged_network_is_refused(toy_hybrid, tmp_path):
    copy = shutil.copytree(toy_hybrid, tmp_path / "model")
    arrays = dict(np.load(copy / "hybrid.npz"))
    for name, array in arrays.items():
        spoilt = [np.array([print], object)]
        if array.ndim:
            spoilt += [array[..., :-1]]
        if array.dtype == np.int32:
            spoilt += [array - 10**6]
        for replacement in spoilt:
            np.savez(copy / "hybrid.npz", **arrays | {name: replacement})
            with pytest.raises(asr.InputError, match="cannot be loaded"):
                asr.Model.load(copy)
