import dataclasses
import functools

import numpy as np
import pytest
from toys import SHAPES, random_topology, vocabulary_of

import lm
from asr.acoustic import reference
from asr.acoustic.emissions import Emissions
from asr.acoustic.forward_backward import forward_backward
from asr.acoustic.graphs import expand, transcript_graph
from asr.acoustic.viterbi import viterbi
from asr.search import tokens
from asr.search.beam import BeamSearch
from asr.search.prefix_tree import build_prefix_tree
from asr.search.reference import ReferenceDecoder
from asr.search.settings import SearchSettings
from lm.automaton import step

pytestmark = pytest.mark.kernels

UNPRUNED = SearchSettings(beam=1e4, most_tokens=20_000, lm_weight=2, word_penalty=0.3)
# A word of one phone, a word inside another, homophones, variants, and a word that the LM lacks.
ENTRIES = {
    "a": {"a": 1},
    "ab": {"ab": 1, "b": 0.3},
    "abc": {"abc": 1},
    "same": {"ab": 1},
    "ca": {"ca": 1, "cb": 0.6},
    "extra": {"cc": 1},
}


def make(seed, order, shape=SHAPES[0]):
    rng = np.random.default_rng(seed)
    words = ["a", "ab", "abc", "same", "ca", "unsayable"]
    model = lm.train([rng.choice(words, rng.integers(1, 6)).tolist() for _ in range(8)], order=order)
    vocabulary = vocabulary_of(ENTRIES)
    vocabulary = dataclasses.replace(vocabulary, pause=rng.uniform(0.1, 0.9, len(vocabulary.word)).astype(np.float32))
    return rng, vocabulary, model, random_topology(rng, shape)


def fast(vocabulary, model, topology, settings=UNPRUNED):
    return BeamSearch(
        build_prefix_tree(vocabulary, model.words, settings.word_penalty), model.automaton, topology, settings
    )


def spoken(hypothesis):
    """Silences in a row can be divided in several ways for the same score."""
    return [segment for segment in hypothesis.segments if segment.pronunciation]


def decode(search, scores, block=1000):
    search.begin()
    for first in range(0, len(scores), block):
        search.advance(scores[first : first + block])
    return search.finish()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(4))
def test_without_pruning_the_search_is_the_reference_decoder(seed, shape):
    rng, vocabulary, model, topology = make(seed, 1 + seed, shape)
    scores = rng.normal(0, 4, (12 * topology.states, topology.outputs)).astype(np.float32)
    expected = ReferenceDecoder(vocabulary, model.words, model.automaton, topology, UNPRUNED).decode(scores)
    found = decode(fast(vocabulary, model, topology), scores)
    assert spoken(found) == spoken(expected) and len(found.segments) > 1
    assert found.score == pytest.approx(expected.score, abs=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_aligners_viterbi_agrees_with_the_search(shape):
    rng, vocabulary, model, topology = make(5, 2, shape)
    scores = rng.normal(0, 4, (40, topology.outputs)).astype(np.float32)
    found = decode(
        fast(vocabulary, model, topology, dataclasses.replace(UNPRUNED, lm_weight=1, word_penalty=0)), scores
    )
    said = [vocabulary.words[vocabulary.word[segment.pronunciation]] for segment in spoken(found)]
    graph = expand(transcript_graph([said], vocabulary), vocabulary)
    emissions = Emissions(topology, scores, np.array([0, len(scores)]))
    run = functools.partial(forward_backward, graph, emissions, beams=(600.0,))
    _, (best,) = viterbi(graph, emissions, beams=(600.0,))
    alignment, (total,) = run(least=0)
    prior, state = 0.0, model.automaton.start
    for word in [*said, "</s>"]:
        log_prob, state = step(model.automaton, state, model.word_id(word))
        prior += log_prob
    assert best + prior == pytest.approx(found.score, abs=1e-3) and total >= best
    # An output's occupancy is the derivative of the log likelihood by its score.
    frame, output, weight = alignment.posteriors(topology.tying)
    direction = rng.normal(size=scores.shape).astype(np.float32)
    scores += 1e-3 * direction
    assert (run()[1][0] - total) / 1e-3 == pytest.approx(weight @ direction[frame, output], abs=0.03)


@pytest.mark.parametrize("shape", SHAPES[:2])
def test_guessing_changes_nothing(shape):
    rng, vocabulary, model, topology = make(2, 3, shape)
    scores = rng.normal(0, 4, (400, topology.outputs)).astype(np.float32)
    search = fast(vocabulary, model, topology, SearchSettings(beam=12, most_tokens=50, lm_weight=2))
    expected = decode(search, scores)
    search.begin()
    for block in np.split(scores, 40):
        search.advance(block)
        with search.peeking(scores[:9]):
            guess = search.guess()
    assert search.finish() == expected and guess[:5] == [segment.pronunciation for segment in expected.segments[:5]]


@pytest.mark.parametrize("shape", SHAPES[:2])
def test_neither_blocks_nor_earlier_utterances_change_the_result(shape):
    rng, vocabulary, model, topology = make(0, 3, shape)
    scores = rng.normal(0, 4, (2000, topology.outputs)).astype(np.float32)
    search = fast(vocabulary, model, topology, SearchSettings(beam=12, most_tokens=50, lm_weight=2))
    expected = decode(search, scores)
    decode(search, scores[::-1])
    assert decode(search, scores, block=7) == expected
    assert [part.start for part in expected.segments[1:]] == [part.end for part in expected.segments[:-1]]


def test_a_cache_that_keeps_overflowing_changes_nothing(monkeypatch):
    rng, vocabulary, model, topology = make(0, order=3)
    scores = rng.normal(0, 4, (200, topology.outputs)).astype(np.float32)
    expected = decode(fast(vocabulary, model, topology), scores)
    monkeypatch.setattr("asr.search.lm_lookahead._KEPT_SUCCESSORS", 0)
    assert decode(fast(vocabulary, model, topology), scores) == expected


def test_pruning_never_finds_a_better_path():
    rng, vocabulary, model, topology = make(1, order=3)
    scores = rng.normal(0, 4, (300, topology.outputs)).astype(np.float32)
    best = decode(fast(vocabulary, model, topology), scores).score
    for beam, most_tokens in (3, 1000), (1e4, 2), (15, 1000):
        settings = dataclasses.replace(UNPRUNED, beam=beam, most_tokens=most_tokens)
        assert decode(fast(vocabulary, model, topology, settings), scores).score <= best + 1e-3


@pytest.mark.parametrize("frames", [0, 1, 2])
def test_too_few_frames_give_no_words(frames):
    _, vocabulary, model, topology = make(0, order=2)
    assert decode(fast(vocabulary, model, topology), np.zeros((frames, topology.outputs), np.float32)).segments == []


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_forward_backward_and_viterbi_equal_their_plain_twins(seed, shape):
    rng, vocabulary, _, topology = make(seed, 1, shape)
    scores = rng.normal(0, 4, (30, topology.outputs)).astype(np.float32)
    graph = expand(transcript_graph([["ab", "ca", "a"]], vocabulary), vocabulary)
    emissions, dense = Emissions(topology, scores, np.array([0, 30])), reference.DenseHmm.of(graph, topology)
    gamma, log_likelihood = reference.forward_backward(dense, scores)
    alignment, (found,) = forward_backward(graph, emissions, beams=(600.0,), least=0)
    table = np.zeros_like(gamma)
    table[alignment.frame, alignment.state] = alignment.weight
    np.testing.assert_allclose(table, gamma, atol=1e-5)
    assert found == pytest.approx(log_likelihood)
    states, log_likelihood = reference.viterbi(reference.DenseHmm.of(graph, topology, viterbi=True), scores)
    path, (found,) = viterbi(graph, emissions, beams=(600.0,))
    assert found == pytest.approx(log_likelihood)
    np.testing.assert_array_equal(dense.output[path.state], dense.output[states])


@pytest.mark.parametrize("scores", [(-1, -2, -3), (-2, -1, -3), (-3, -2, -1), (-1, -np.inf, -np.inf)])
def test_with_no_end_of_sentence_the_best_states_words_are_traced(scores):
    _, vocabulary, model, topology = make(0, order=2)
    search = fast(vocabulary, model, topology)
    token, table = search._work.tokens[0], search._work.backpointers
    token["node"], search._work.progress["tokens"], search._work.progress["backpointers"] = 2, 1, 3
    for k, score in enumerate(scores):  # Each state's path has one word, which ends at a step of its own.
        token[f"score{k}"], token[f"back{k}"] = score, k
        table[k]["leaf"], table[k]["end"], table[k]["previous"] = 1, 10 + k, tokens.NO_BACKPOINTER
    (word,), score = search.finish()
    assert (word.end, score) == (10 + np.argmax(scores), -np.inf)
