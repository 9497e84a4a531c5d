import math
from collections import Counter

import numpy as np
import pytest

import lm
from lm import counting
from lm.trie import contexts, locate, spell_out


def ngram_counts(corpus, n):
    padded = [("<s>", *sentence, "</s>") for sentence in corpus]
    counts = Counter(words[i : i + n] for words in padded for i in range(len(words) - n + 1))
    del counts["<s>",]
    return counts


def listed(model, n):
    ids = spell_out(model.levels[:n], np.arange(model.sizes[n - 1]))
    return [tuple(model.words[word] for word in row) for row in ids]


def textbook(corpus, order, smoothing, ngram):
    """The probability of the n-gram's last word, straight from the definitions."""
    size = len(ngram_counts(corpus, 1)) + 1
    probability = 1 / size
    for n in range(1, len(ngram) + 1):
        counts = ngram_counts(corpus, n)
        if smoothing == "kneser-ney" and n < order:
            preceded = Counter(longer[1:] for longer in ngram_counts(corpus, n + 1))
            counts = Counter({key: count if key[0] == "<s>" else preceded[key] for key, count in counts.items()})
        seen = [count for key, count in counts.items() if key[:-1] == ngram[-n:-1]]
        own = counts[ngram[-n:]]
        if smoothing == "add-k":
            probability = (own + 0.3) / (sum(seen) + 0.3 * size)
        elif seen and smoothing == "witten-bell":
            probability = (own + len(seen) * probability) / (sum(seen) + len(seen))
        elif seen:
            having = Counter(counts.values())
            y = having[1] / (having[1] + 2 * having[2])
            discount = [0, *(c - (c + 1) * y * having[c + 1] / having[c] for c in (1, 2, 3))]
            freed = sum(discount[min(count, 3)] for count in seen)
            probability = (own - discount[min(own, 3)] + freed * probability) / sum(seen)
    return probability


def assert_normalised(model):
    histories = [(), ("<unk>", "<unk>")]
    for n in range(1, model.order):
        histories += listed(model, n)[:: 1 + model.sizes[n - 1] // 15]
    for history in histories:
        assert sum(math.exp(model.log_prob(word, history)) for word in model.words) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell", "add-k"])
@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_matches_the_definitions(corpus, order, smoothing):
    model = lm.train(iter(corpus), order=order, smoothing=smoothing, k=0.3)
    for sentence in [*corpus[:3], ["w1", "<unk>", "w9", "w1", "w1", "w2"]]:
        padded = ("<s>", *sentence, "</s>")
        for end in range(2, len(padded) + 1):
            ngram = padded[:end][-order:]
            expected = math.log(textbook(corpus, order, smoothing, ngram))
            assert model.log_prob(ngram[-1], ngram[:-1]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell", "add-k"])
@pytest.mark.parametrize("options", [{}, {"order": 5, "min_counts": [2, 2, 3]}, {"vocabulary": ["w1", "w2", "new"]}])
def test_contexts_sum_to_one(corpus, smoothing, options):
    assert_normalised(lm.train(corpus, smoothing=smoothing, **options))


@pytest.mark.parametrize("text", [[["a"]], [["a", "b"]] * 50, [["a"] * 9, [], ["b"]]])
@pytest.mark.parametrize("order", [1, 3, 6])
def test_tiny_texts(text, order):
    model = lm.train(text, order=order)
    assert_normalised(model)
    assert math.isfinite(model.evaluate([["b", "z", "a", "a"]]).perplexity_with_unknown)


def test_counts_in_many_batches(corpus, monkeypatch):
    monkeypatch.setattr(counting, "_BATCH_TOKENS", 50)
    model = lm.train(corpus, order=4, min_counts=[1, 1, 2])
    for n, least in [(2, 1), (3, 2), (4, 2)]:
        expected = [ngram for ngram, count in ngram_counts(corpus, n).items() if count >= least]
        assert sorted(listed(model, n)) == sorted(expected)


def test_vocabulary():
    model = lm.train([["a", "b"], ["a", "c"]], vocabulary=["A", "unseen", "<s>"])
    assert model.words == ("<unk>", "<s>", "</s>", "A", "unseen")
    assert model.log_prob("<unk>", ["A"]) > model.log_prob("unseen", ["A"]) > -np.inf


def test_sentence_order_and_written_markers_change_nothing(corpus):
    plain, marked = lm.train(corpus), lm.train(["<S>", *sentence, "</s>"] for sentence in reversed(corpus))
    assert plain.words == marked.words
    np.testing.assert_equal(plain.levels, marked.levels)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ([[]], {}, "no words"),
        (["a b"], {}, "not a string"),
        ([["a b"]], {}, "not one word"),
        ([["a"]], {"vocabulary": []}, "no words"),
        ([["a"]], {"order": 0}, "order"),
        ([["a"]], {"smoothing": "katz"}, "choose from"),
        ([["a"]], {"k": 0}, "positive"),
        ([["a"]], {"min_counts": [2, 1]}, "minimum counts"),
    ],
)
def test_bad_requests(text, options, message):
    with pytest.raises(lm.InputError, match=message):
        lm.train(text, **options)


def test_agrees_with_kenlm_and_every_context_sums_to_one(data):
    model = lm.train(lm.read_sentences(data / "lm/text-5m.txt.xz"))
    result = model.evaluate(map(str.split, (data / "lm/dev-clean.txt").read_text().splitlines()))
    assert (result.unknown_words, result.perplexity) == (846, pytest.approx(292.75, rel=0.005))
    assert np.exp(model.levels[0].log_prob, dtype=float).sum() == pytest.approx(1, abs=1e-5)
    for n in (2, 3):
        below, level = model.levels[n - 2 : n]
        suffix = locate(model.levels, spell_out(model.levels[:n], np.arange(len(level.word)))[:, 1:])
        own, lower = (
            np.bincount(contexts(level.first), np.exp(log_prob, dtype=float), len(below.word))
            for log_prob in (level.log_prob, below.log_prob[suffix])
        )
        assert np.abs(own + np.exp(below.backoff) * (1 - lower) - 1).max() < 1e-5
