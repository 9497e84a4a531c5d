"""Our kernels against hmmlearn, on a transcript's graph written out as one dense HMM."""

import itertools

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM, GaussianHMM
from scipy.special import logsumexp
from scipy.stats import norm
from toys import random_hmms, random_mixtures, vocabulary_of

from asr.acoustic.forward_backward import forward_backward
from asr.acoustic.gmm.estimation import HmmStatistics, Smoothing, reestimate
from asr.acoustic.gmm.mixtures import with_squares
from asr.acoustic.graphs import TriphoneGraph, expand, transcript_graph
from asr.search.beam import BeamSearch
from asr.search.prefix_tree import build_prefix_tree
from asr.search.settings import SearchSettings
from lm.automaton import Automaton

pytestmark = pytest.mark.kernels

VOCABULARY = vocabulary_of({"x": {"ab": 1, "c": 0.5}, "y": {"ca": 1}})
FAR = 1e3


def dense(graph, hmms):
    """hmmlearn has no final weights, so a last state takes them, and it alone can emit a last frame far away.

    A second extra state soaks up what makes rows sum to one; it emits nothing that occurs. All weights are shrunk
    first, so that none sums to more.
    """
    tied = hmms.tying.states(graph.context).ravel()
    count, stay = len(tied), hmms.stay[tied].astype(float)
    transitions = np.zeros((count + 2, count + 2))
    for state in range(count):
        node, k = divmod(state, 3)
        transitions[state, state] = stay[state]
        if k < 2:
            transitions[state, state + 1] = 1 - stay[state]
            continue
        for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
            transitions[state, 3 * graph.target[edge]] += (1 - stay[state]) * graph.weight[edge]
        transitions[state, count] = (1 - stay[state]) * graph.final_weight[node]
    start = np.zeros(count + 2)
    start[3 * graph.start_node] = graph.start_weight
    start, transitions = start / 16, transitions / 16
    start[-1], transitions[:, -1] = 1 - start.sum(), 1 - transitions.sum(axis=1)
    size = hmms.mixtures.first[1]
    oracle = GMMHMM(count + 2, size, covariance_type="diag", init_params="", n_iter=1)
    oracle.startprob_, oracle.transmat_, oracle.n_features = start, transitions, 2
    weights, means, variances = (
        array.astype(float).reshape(-1, size, *array.shape[1:])[[*tied, 0, 0]]
        for array in (hmms.mixtures.weights, hmms.mixtures.means, hmms.mixtures.variances)
    )
    means[-2], means[-1], variances[-2:] = FAR, -FAR, 1
    oracle.weights_, oracle.means_, oracle.covars_ = weights / weights.sum(axis=1, keepdims=True), means, variances
    return oracle, tied


def extra_cost(frames):
    """What `dense` and the last frame add to every path."""
    return -(frames + 1) * np.log(16) - np.log(2 * np.pi)


@pytest.fixture(params=range(3))
def case(request):
    rng = np.random.default_rng(request.param)
    graph = expand(transcript_graph([["x", "y", "x"]], VOCABULARY), VOCABULARY)
    features = rng.normal(size=(40, 2)).astype(np.float32)
    return graph, random_hmms(rng), features, np.vstack([features, [FAR, FAR]])


def run(graph, hmms, features):
    return forward_backward(graph, hmms.emissions(with_squares(features)), beams=(600.0,), least=0)


def exact_scores(mixtures, features):
    each = norm.logpdf(features[:, None], mixtures.means, np.sqrt(mixtures.variances)).sum(axis=2)
    each += np.log(mixtures.weights)
    return np.transpose([logsumexp(each[:, first:end], axis=1) for first, end in itertools.pairwise(mixtures.first)])


def test_mixture_scores_match_the_formula():
    rng = np.random.default_rng(0)
    mixtures = random_mixtures(rng, [*rng.integers(1, 12, 200), 200], dimensions=5)
    features = rng.normal(size=(37, 5)).astype(np.float32)
    np.testing.assert_allclose(mixtures.log_likelihoods(features), exact_scores(mixtures, features), atol=0.062)


def test_forward_and_backward(case):
    graph, hmms, features, padded = case
    log_likelihood, expected = dense(graph, hmms)[0].score_samples(padded)
    alignment, found = run(graph, hmms, features)
    table = np.zeros_like(expected[:-1])
    table[alignment.frame, alignment.state] = alignment.weight
    assert found[0] + extra_cost(len(features)) == pytest.approx(log_likelihood, abs=1e-3)
    np.testing.assert_allclose(table, expected[:-1], atol=1e-4)


def test_viterbi(case):
    graph, hmms, features, padded = case
    score, path = dense(graph, hmms)[0].decode(padded)
    integers = (np.array(values, np.int32) for values in ([0, 1, 2, 3, 4], [-1] * 4, [0, 1, 0, 2], [1, 2, 3, 3]))
    first_arc, no_backoff, words, following = integers
    zeros = np.zeros(4, np.float32)
    sentence = Automaton(first_arc, no_backoff, zeros, words, zeros, following, start=0, end_word=2)
    search = BeamSearch(
        build_prefix_tree(VOCABULARY, ["x", "y", "</s>"]), sentence, hmms.topology, SearchSettings(1e4, 999, 1, 0)
    )
    search.begin()
    search.advance(exact_scores(hmms.mixtures, features))
    hypothesis = search.finish()
    assert hypothesis.score + extra_cost(len(features)) == pytest.approx(score, abs=1e-3)
    by_frame = [part.pronunciation for part in hypothesis.segments for _ in range(part.start, part.end)]
    assert by_frame == graph.pronunciation[path[:-1] // 3].tolist()


@pytest.mark.parametrize("gaussians", [1, 2])
def test_one_em_step(gaussians):
    """One word with no pause around it, so that no state is tied and hmmlearn's own M-step applies."""
    rng = np.random.default_rng(gaussians)
    hmms, numbers = random_hmms(rng, splits=0, gaussians=gaussians), lambda *values: np.array(values, np.int32)
    context, edges = numbers([1, 0, 2, 3], [0, 2, 3, 4], [2, 3, 4, 0]), (numbers(0, 1, 2, 2), numbers(1, 2), np.ones(2))
    graph = TriphoneGraph(
        context,
        numbers(2, 2, 2),
        numbers(0, 0, 0),
        *edges,
        np.array([0.0, 0, 1]),
        numbers(0, 1),
        numbers(0),
        np.ones(1),
    )
    features = rng.normal(size=(150, 2)).astype(np.float32)
    oracle, tied = dense(graph, hmms)
    if gaussians == 1:  # GMMHMM takes variances about the old means, so only this class can check them.
        mixture, oracle = oracle, GaussianHMM(len(tied) + 2, init_params="", n_iter=1, covars_prior=0, min_covar=0)
        oracle.startprob_, oracle.transmat_ = mixture.startprob_, mixture.transmat_
        oracle.means_, oracle.covars_ = mixture.means_[:, 0], mixture.covars_[:, 0]
    with np.errstate(all="ignore"):
        oracle.fit(np.vstack([features, [FAR, FAR]]))

    alignment = run(graph, hmms, features)[0]
    statistics = HmmStatistics.gather(
        hmms.mixtures, with_squares(features), alignment.posteriors(hmms.tying), alignment.stays
    )
    with np.errstate(all="ignore"):
        unsmoothed = Smoothing(0, 0, 0, 1e-6)
        new = reestimate(hmms, statistics, unsmoothed)
    np.testing.assert_allclose(new.stay[tied], np.diag(oracle.transmat_)[:-2], atol=1e-3)
    means = new.mixtures.means.reshape(-1, gaussians, 2)[tied]
    np.testing.assert_allclose(means.squeeze(), oracle.means_[:-2], atol=2e-3)
    if gaussians == 1:
        np.testing.assert_allclose(new.mixtures.variances[tied], oracle.covars_[:-2].diagonal(0, 1, 2), atol=2e-3)
    else:
        np.testing.assert_allclose(new.mixtures.weights.reshape(-1, 2)[tied], oracle.weights_[:-2], atol=2e-3)


def test_utterances_in_one_graph_are_independent_and_an_impossible_one_is_marked():
    rng = np.random.default_rng(5)
    hmms, transcripts = random_hmms(rng), [["x"], ["y"] * 9, [], ["y", "never-seen"]]
    features, bounds = rng.normal(size=(80, 2)).astype(np.float32), np.array([0, 20, 40, 50, 80])
    graph = expand(transcript_graph(transcripts, VOCABULARY), VOCABULARY)
    alignment, together = forward_backward(graph, hmms.emissions(with_squares(features), bounds))
    for i, words in enumerate(transcripts):
        alone = run(
            expand(transcript_graph([words], VOCABULARY), VOCABULARY), hmms, features[bounds[i] : bounds[i + 1]]
        )
        assert together[i] == pytest.approx(alone[1][0])
    assert np.isfinite(together).tolist() == [True, False, True, True]
    assert set(alignment.frame.tolist()) == {*range(20), *range(40, 80)}
