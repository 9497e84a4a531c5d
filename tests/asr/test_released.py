"""What released versions documented and saved still works.

`released/` holds small files that those versions wrote from `toys.py` and `samples/`: see its README.
"""

import pkgutil
from pathlib import Path

import numpy as np
import pytest
from toys import sing

import asr
import lm

OURS = Path(__file__).with_name("released")
SAMPLES = Path(__file__).parents[2] / "samples"


@pytest.fixture
def released(data):
    if not (data.parent / "released").is_dir():
        pytest.skip("no folder of users' saved files lies beside ASR_DATA")
    return data.parent / "released"


def assert_opens_whole(folder, copy):
    """Every array that was saved is still there when the model is saved again."""
    asr.Model.load(folder).save(copy)
    for part in "acoustic.npz", "vocabulary.npz":
        then, now = np.load(folder / part), np.load(copy / part)
        for name in then:
            np.testing.assert_array_equal(now[name], then[name])


@pytest.mark.parametrize(("name", "features"), [("model-format-1", "mfcc"), ("model-format-2", "plp")])
def test_our_old_models_open_whole_and_decode(name, features, tmp_path):
    assert_opens_whole(OURS / name, tmp_path)
    recognizer, words = asr.Recognizer(OURS / name), ["гав", "аб", "бвд"]
    assert recognizer.transcribe(sing(words, np.random.default_rng(1))[0], 16000).text.split() == words
    assert recognizer.model.front_end.kind == features and not recognizer.model.is_english


@pytest.mark.parametrize("whose", ["ours", "users'"])
def test_old_profiles_classifiers_detectors_and_language_models_work(whose, request):
    folder = OURS if whose == "ours" else request.getfixturevalue("released")
    verifier = asr.Verifier()
    assert verifier.verify(folder / "lj.voice", SAMPLES / "synthetic.flac").same_speaker
    assert not verifier.verify(folder / "lj.voice", SAMPLES / "voices/cori.ogg").same_speaker
    assert asr.WordClassifier.load(folder / "words.npz").predict([SAMPLES / "words/no/lj-2.ogg"]).tolist() == ["no"]
    assert len(asr.segment(SAMPLES / "talk.ogg", detector=folder / "detector.npz")) > 1
    found = lm.load(folder / "talk-lm.npz").evaluate(lm.read_sentences(SAMPLES / "synthetic.txt"))
    assert found.perplexity == pytest.approx(29.47 if whose == "ours" else 30.46, abs=0.01)


def test_users_models_open_whole_and_work(released, data, tmp_path):
    go = data / "an4/wav/an4_clstk/fash/an253-fash-b.flac"
    for name in "model-format-1", "model-format-2":
        assert_opens_whole(released / name, tmp_path / name)
        assert asr.Model.load(released / name).letter_to_sound
    assert len(asr.Recognizer(released / "model-format-1", detector="none").transcribe(go).lattice.arcs)
    assert asr.Recognizer(released / "model-format-2").transcribe(go).text == "go"
    verifier = asr.Verifier(released / "speakers.npz")
    assert verifier.verify(released / "lj-own-model.voice", SAMPLES / "voices/lj.ogg").same_speaker


def test_every_public_name_imports(released):
    names = (released / "public-names.txt").read_text().split()
    assert len(names) > 100 and all(pkgutil.resolve_name(name) is not None for name in names)
