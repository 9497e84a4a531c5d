import gzip
import itertools
import math
import random

import numpy as np
import pytest

import lm
from lm import arpa
from lm.automaton import NO_STATE, step

pytestmark = pytest.mark.kernels

SMALL = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-0.6\t</s>
-0.3\ta\t-0.25
-0.7\tb

\\2-grams:
-0.1\t<s> a
-0.2\ta b

\\end\\
"""


def read(tmp_path, text):
    (tmp_path / "model.arpa").write_bytes(text.encode())
    return lm.read_arpa(tmp_path / "model.arpa")


def backed_off(table, ngram):
    """The format's own definition of a probability."""
    if ngram in table:
        return table[ngram][0]
    return table.get(ngram[:-1], (0, 0))[1] + backed_off(table, ngram[1:])


def assert_scores_as_table(model, table, sentences):
    automaton = model.automaton
    for sentence in sentences:
        state, history = automaton.start, ("<s>",)
        for word in sentence:
            history = (*history, word)[-model.order :]
            log_prob, state = step(automaton, state, model.words.index(word))
            assert log_prob / math.log(10) == pytest.approx(backed_off(table, history), abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_random_files_with_holes_score_exactly(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(arpa, "_BLOCK_CHARACTERS", 40)
    rng, order, words = random.Random(seed), 1 + seed % 5, ["a", "b", "c", "</s>"]
    table, header, body = {}, "\\data\\\n", ""
    for n in range(1, order + 1):
        ngrams = list(itertools.product([*words, "<s>"], *[words] * (n - 1)))
        ngrams = rng.sample(ngrams, len(ngrams) if n == 1 else rng.randrange(len(ngrams) // 3))
        header += f"ngram {n}={len(ngrams)}\n"
        body += f"\\{n}-grams:\n"
        for ngram in ngrams:
            table[ngram] = -rng.uniform(0, 3), rng.choice([0, rng.uniform(-2, 0.5)])
            body += f"{table[ngram][0]} {' '.join(ngram)} {table[ngram][1] or ''}\n"
    model = read(tmp_path, header + body + "\\end\\")
    assert_scores_as_table(model, table, [rng.choices(words, k=12) for _ in range(100)])
    assert (model.automaton.backoff_state < np.arange(len(model.automaton.backoff_state))).all()


def test_automaton_layout(tmp_path):
    automaton = read(tmp_path, SMALL.replace("-99", "0").replace("-0.7", "-99")).automaton
    assert automaton.first_arc.tolist() == [0, 4, 5, 6]
    assert automaton.backoff_state.tolist() == [NO_STATE, 0, 0]
    assert automaton.word.tolist() == [0, 1, 2, 3, 2, 3]
    assert np.isinf(automaton.log_prob).tolist() == [True, False, False, True, False, False]
    assert (automaton.start, automaton.end_word) == (1, 1)
    assert [array.dtype.name for array in automaton[:6]] == ["int32", "int32", "float32", "int32", "float32", "int32"]
    assert all(array.flags.writeable and array.flags.c_contiguous for array in automaton[:6])


def test_evaluation(tmp_path):
    result = read(tmp_path, SMALL).evaluate([["a", "b"], [], ["<s>", "zebra", "a", "</s>"]])
    assert (result.sentences, result.words, result.unknown_words) == (2, 4, 1)
    assert result.perplexity == pytest.approx(10 ** ((0.1 + 0.2 + 0.6 + 0.3 + 0.85) / 5))
    assert result.entropy == pytest.approx(math.log2(result.perplexity))
    assert result.perplexity_with_unknown == math.inf


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SMALL.replace("\n", "\r\n"),
        "Begins at \\data\\\n\\1-grams:\n" + SMALL + "notes\n",
        SMALL.upper(),
        SMALL.replace("\t", "   ").replace("\n", " \n\n ").replace("=", " = "),
        SMALL.replace("\n\n", "\n").strip(),
    ],
)
def test_other_ways_to_save_the_same_model(tmp_path, text):
    assert read(tmp_path, text).evaluate([["a", "b", "a"]]) == read(tmp_path, SMALL).evaluate([["a", "b", "a"]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "no .data. line"),
        ("\\end\\", "", "cut off"),
        ("ngram 2=2", "ngram 3=2", ":3: expected 'ngram 2"),
        ("ngram 2=2", "ngram 2=3", ":15: 2 2-grams"),
        ("\\2-grams", "\\3-grams", ":11: expected .2-grams"),
        ("-0.2\t", "-0,2\t", ":13: expected a number"),
        ("-0.2\t", "nan\t", ":13: a log probability"),
        ("-0.2\t", "0.2\t", ":13: a log probability"),
        ("-0.25", "inf", ":8: the back-off"),
        ("a b", "a", ":13: expected a log probability and 2"),
        ("a b", "a c", ":13: a word here"),
        ("a b", "<s> a", "'<s> a' is listed twice"),
        ("</s>", "a", "lack <s> or </s>"),
        (
            "-0.7\tb\n\n\\2-grams:\n-0.1\t<s> a\n-0.2\ta b",
            "-0.7\ta\n\\2-grams:\n-1 <s> a\n-1 a a",
            "'a' is listed twice",
        ),
    ],
)
def test_bad_files(tmp_path, old, new, message):
    with pytest.raises(lm.InputError, match=f"model.arpa.*{message}"):
        read(tmp_path, SMALL.replace(old, new))


@pytest.mark.parametrize("name", ["model.arpa", "model.arpa.gz"])
def test_round_trip(tmp_path, corpus, name):
    model = lm.train([*corpus, ["%s", "ü\u00a0ber", "\\end\\"]], order=4)
    lm.write_arpa(model, tmp_path / name)
    again = lm.load(tmp_path / name)
    assert again.words == model.words
    for ours, theirs in zip(model.levels, again.levels, strict=True):
        np.testing.assert_allclose(np.concatenate(ours), np.concatenate(theirs), atol=1e-5)


def test_other_toolkits_files(data):
    paths = [*data.glob("formats/*/*.arpa"), *data.glob("formats/*/*.lm*"), data / "an4/etc/an4.lm"]
    assert len(paths) >= 8
    for path in paths:
        text = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
        table = {}
        for n, section in enumerate(text.split("\\data\\")[-1].split("-grams:")[1:], start=1):
            for fields in filter(lambda fields: len(fields) > 1, map(str.split, section.splitlines())):
                table[tuple(fields[1 : n + 1])] = float(fields[0]), sum(map(float, fields[n + 1 :]))
        possible = [[word for word in ngram if word != "<s>" and table[word,][0] > -99] for ngram in table]
        assert_scores_as_table(lm.load(path), table, [words * 2 for words in possible])
