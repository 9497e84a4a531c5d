import itertools
import math

import numpy as np
import pytest

import lm
from lm import pruning
from lm.trie import normalised, suffixes


@pytest.fixture(scope="module")
def chain():
    """Sentences over a few words, each of which depends on the two before it."""
    rng = np.random.default_rng(1)
    table = rng.dirichlet(np.full(7, 0.3), (7, 7)) * 0.9 + np.eye(7)[0] * 0.1
    sentences = []
    for _ in range(300):
        ids = [0, 0]
        while word := rng.choice(7, p=table[ids[-2], ids[-1]]):
            ids.append(word)
        sentences.append([f"w{word}" for word in ids[2:]])
    return list(filter(None, sentences))


def stationary(model, distribution):
    """A trigram's probability of each history, and of each word after it, from its whole transition matrix."""
    words = [word for word in model.words if word not in ("<s>", "</s>")]
    histories = [("<s>",), *itertools.product(["<s>", *words], words)]
    following = np.array([distribution(model, history) for history in histories])
    matrix = np.zeros((len(histories), len(histories)))
    for row, history in enumerate(histories):
        for word, probability in zip(model.words, following[row], strict=True):
            matrix[row, histories.index((history[-1], word)) if word in words else 0] += probability
    return histories, np.linalg.matrix_power(matrix, 256)[0], following


def test_marginals_are_the_stationary_distribution(chain, distribution, listed, monkeypatch):
    monkeypatch.setattr(pruning, "_MIXING_STEPS", 60)
    model = lm.train(chain, min_counts=[1, 1, 2])
    histories, mass, following = stationary(model, distribution)
    found = np.concatenate(pruning._marginals(model.levels, suffixes(model.levels), 1, 2).ngram)
    for (*context, word), marginal in zip(listed(model), found, strict=True):
        ends_so = [not context or history[-len(context) :] == tuple(context) for history in histories]
        assert marginal == pytest.approx((mass * ends_so) @ following[:, model.word_id(word)], abs=1e-5)


def test_a_loss_is_the_relative_entropy_of_dropping_that_ngram(chain, distribution, listed):
    model = lm.train(chain)
    history = [np.ones(len(level.first) - 1) for level in model.levels]
    losses = pruning._losses(model.levels, suffixes(model.levels), history)[-1]
    ngrams = listed(model)
    for ngram, loss in list(zip(ngrams[-len(losses) :], losses, strict=True))[::9]:
        before, lower = distribution(model, ngram[:2]), distribution(model, ngram[1:2])
        backs_off = np.array([word == ngram[2] or (*ngram[:2], word) not in ngrams for word in model.words])
        after = np.where(backs_off, lower * before[backs_off].sum() / lower[backs_off].sum(), before)
        possible = before > 0
        assert loss == pytest.approx(before[possible] @ np.log(before[possible] / after[possible]), abs=1e-4)


def test_refitting_brings_the_pruned_model_closer(chain, distribution, monkeypatch):
    model = lm.train(chain)
    histories, mass, following = stationary(model, distribution)

    def cross_entropy():
        pruned = lm.prune(model, ngrams=50)
        return -mass @ (following * np.log([distribution(pruned, history) + 1e-30 for history in histories])).sum(1)

    def unchanged(levels, _):
        return normalised(levels, [np.exp(level.log_prob) for level in levels], suffixes(levels))

    refitted = cross_entropy()
    monkeypatch.setattr(pruning, "_refit", unchanged)
    assert refitted < cross_entropy() - 0.01


@pytest.mark.parametrize("order", [2, 3, 5])
@pytest.mark.parametrize("extra", [0, 1, 40, 400])
def test_exact_size_closed_and_normalised(corpus, distribution, listed, tmp_path, order, extra):
    model = lm.train(corpus, order=order)
    lm.prune(model, ngrams=len(model.words) + extra).save(tmp_path / "pruned.npz")
    pruned = lm.load(tmp_path / "pruned.npz")
    ngrams = listed(pruned)
    assert pruned.words == model.words and len(ngrams) == len(model.words) + extra
    assert {part for ngram in ngrams for part in (ngram[1:], ngram[:-1])} <= {(), *ngrams} <= {(), *listed(model)}
    assert math.isfinite(pruned.evaluate([model.words]).perplexity_with_unknown)
    for history in [(), ("<s>",), *(ngram[:-1] for ngram in ngrams[::40])]:
        assert distribution(pruned, history).sum() == pytest.approx(1, abs=1e-4)


def test_thresholds(corpus, distribution):
    model = lm.train(corpus, order=4)
    pruned = [lm.prune(model, threshold=threshold) for threshold in (0, 1e-4, 1e-3, 0.9)]
    sizes = [sum(each.sizes) for each in pruned]
    assert sum(model.sizes) == sizes[0] > sizes[1] > sizes[2] > sizes[3] == len(model.words)
    for sentence in corpus[:8]:
        np.testing.assert_allclose(distribution(pruned[0], sentence), distribution(model, sentence), rtol=0.01)
    assert lm.prune(model, ngrams=10**9) is model


@pytest.mark.parametrize(
    "limits", [{}, {"ngrams": 500, "threshold": 1e-8}, {"ngrams": 5}, {"threshold": -1}, {"threshold": math.nan}]
)
def test_bad_limits(corpus, limits):
    with pytest.raises(lm.InputError):
        lm.prune(lm.train(corpus), **limits)
