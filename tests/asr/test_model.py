import json
import shutil

import numpy as np
import pytest

import asr
import lm
from asr.degrade import add_noise
from asr.model import BUNDLED


@pytest.fixture
def copy(toy_model, tmp_path):
    return shutil.copytree(toy_model, tmp_path / "model")


def test_saving_a_loaded_model_changes_nothing_and_keeps_other_files(toy_model, copy):
    (copy / "notes.txt").write_text("mine")
    asr.Model.load(copy).save(copy)
    assert (copy / "notes.txt").read_text() == "mine"
    assert all(path.read_bytes() == (copy / path.name).read_bytes() for path in toy_model.iterdir())


def test_a_strangers_file_is_not_overwritten(toy_model, tmp_path):
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(asr.InputError, match="would be overwritten"):
        asr.Model.load(toy_model).save(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["{}"]


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / "model.json").write_text(json.dumps({"format": "nicebeach model", "version": 999}))
    with pytest.raises(asr.InputError, match="upgrade"):
        asr.Model.load(copy)


@pytest.mark.parametrize("part", ["acoustic.npz", "vocabulary.npz", "lm.npz"])
@pytest.mark.parametrize("keep", [None, 0, 300])
def test_a_missing_or_cut_off_part_is_named(copy, part, keep):
    data = (copy / part).read_bytes()
    (copy / part).unlink() if keep is None else (copy / part).write_bytes(data[:keep])
    with pytest.raises(asr.InputError, match=part):
        asr.Model.load(copy)


@pytest.mark.parametrize("part", ["acoustic.npz", "vocabulary.npz"])
def test_every_index_and_size_is_checked_and_nothing_is_unpickled(copy, part):
    arrays = dict(np.load(copy / part))
    for name, array in arrays.items():
        spoilt = [np.array([print], object)]
        if array.dtype == np.int32 and array.ndim:
            spoilt += [array + 10**6, array - 10**6, (array + 0.5).astype(np.float32)]
        if array.ndim and name not in ("words", "phone_names"):
            spoilt += [array[:-1]]
        for replacement in spoilt:
            np.savez(copy / part, **arrays | {name: replacement})
            with pytest.raises(asr.InputError, match="cannot be loaded"):
                asr.Model.load(copy)


def test_the_bundled_model_is_small():
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) <= 60e6


def test_a_saved_copy_with_a_cleaner_gains_the_bundled_network(english, samples, said, tmp_path):
    old = shutil.copytree(BUNDLED, tmp_path / "old")
    (old / "hybrid.npz").rename(old / "cleaner.npz")  # It is never opened.
    description = {"format": "nicebeach model", "letter_to_sound": True, "cleaner": True, "detectable": True}
    (old / "model.json").write_text(json.dumps(description | {"version": 2}))
    noisy = add_noise(samples, np.random.default_rng(0).standard_normal(len(samples), np.float32), 5)
    assert asr.Recognizer(old).transcribe(noisy, 16000) == english.transcribe(noisy, 16000)
    assert asr.Recognizer(old, scorer="gmm").transcribe(samples, 16000).text == said
    asr.Model.load(old).save(tmp_path / "new")
    assert asr.Model.load(tmp_path / "new").summary() == english.model.summary()


def test_a_cleaner_of_other_phones_is_dropped(copy):
    description = json.loads((copy / "model.json").read_text())
    (copy / "model.json").write_text(json.dumps(description | {"version": 2, "cleaner": True}))
    assert asr.Model.load(copy).hybrid is None


def test_a_model_of_no_stated_language_is_english_with_an_english_lexicon(toy_model):
    model = asr.Model.load(toy_model)
    assert (
        not model.is_english
        and model.with_words(dict.fromkeys(["twenty", "hundred", "thousand", "doctor"], "а б")).is_english
    )


def test_a_small_lexicon_leaves_the_model_english(english, tmp_path):
    (tmp_path / "small.dict").write_text("room R UW M\none W AH N\n")
    asr.Recognizer(english.model, lexicon=tmp_path / "small.dict", lm=lm.train([["room"]])).model.save(
        tmp_path / "model"
    )
    assert asr.Recognizer(tmp_path / "model").use_grammar(["room 101"]).accepts("room one oh one")
