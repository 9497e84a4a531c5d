import math

import pytest

import lm


@pytest.mark.parametrize("order", [1, 2, 4])
def test_new_and_rare_words_reach_the_probability(corpus, distribution, tmp_path, order):
    model = lm.train(corpus, order=order)
    rare = model.words[-1]
    model.with_words(["Zoë", "ZOË", rare.upper(), "w1", "<s>"], 0.01).save(tmp_path / "model.npz")
    changed = lm.load(tmp_path / "model.npz")
    assert changed.words == (*model.words, "Zoë")
    assert model.log_prob(rare) < math.log(0.005)
    assert [changed.log_prob(word) for word in ("zoë", rare)] == pytest.approx([math.log(0.01)] * 2)
    assert changed.log_prob("w1") == pytest.approx(model.log_prob("w1"), abs=0.03)
    assert distribution(changed, []).sum() == pytest.approx(1, abs=1e-5)
    for history in [["zoë"], ["<s>"], *corpus[:15]]:
        assert distribution(changed, history).sum() == pytest.approx(1, abs=0.02)


def test_a_raised_word_is_never_less_likely_than_a_new_one():
    model = lm.train([["a", "b"] * 3, ["a", "c"]] * 500 + [[f"x{i}", f"x{i + 1}"] for i in range(300)] + [["x7"]])
    changed = model.with_words(["x7", "new"], 0.05)
    assert model.log_prob("x7", ["<s>"]) < changed.log_prob("new", ["<s>"]) <= changed.log_prob("x7", ["<s>"]) + 1e-5


def test_a_long_list_leaves_room_for_the_rest(corpus):
    model = lm.train(corpus)
    changed = model.with_words((f"name{i}" for i in range(5000)), 0.01)
    assert changed.log_prob("w1") == pytest.approx(model.log_prob("w1") + math.log(0.9), abs=1e-5)
    assert model.with_words([]) is model


@pytest.mark.parametrize(("words", "probability"), [(["new york"], 1e-5), ([""], 1e-5), (["a"], 0), (["a"], 2)])
def test_bad_input(corpus, words, probability):
    with pytest.raises(lm.InputError):
        lm.train(corpus).with_words(words, probability)
