import dataclasses

import numpy as np
import pytest
from toys import random_hmms, vocabulary_of

import lm
from asr.search.beam import BeamSearch
from asr.search.network import build_network
from asr.search.reference import ReferenceDecoder
from asr.search.settings import SearchSettings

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


def make(seed, order):
    rng = np.random.default_rng(seed)
    words = ["a", "ab", "abc", "same", "ca", "unsayable"]
    model = lm.train([rng.choice(words, rng.integers(1, 6)).tolist() for _ in range(8)], order=order)
    vocabulary = vocabulary_of(ENTRIES)
    vocabulary = dataclasses.replace(vocabulary, pause=rng.uniform(0.1, 0.9, len(vocabulary.word)).astype(np.float32))
    return rng, vocabulary, model, random_hmms(rng)


def fast(vocabulary, model, hmms, settings=UNPRUNED):
    return BeamSearch(build_network(vocabulary, model.words, settings.word_penalty), model.automaton, hmms, settings)


def decode(search, scores, block=1000):
    search.begin()
    for first in range(0, len(scores), block):
        search.advance(scores[first : first + block])
    return search.finish()


@pytest.mark.parametrize("seed", range(8))
def test_without_pruning_the_search_is_the_reference_decoder(seed):
    rng, vocabulary, model, hmms = make(seed, order=1 + seed % 4)
    scores = rng.normal(0, 4, (36, hmms.mixtures.states)).astype(np.float32)
    expected = ReferenceDecoder(vocabulary, model.words, model.automaton, hmms, UNPRUNED).decode(scores)
    found = decode(fast(vocabulary, model, hmms), scores)
    assert found.segments == expected.segments and len(found.segments) > 1
    assert found.score == pytest.approx(expected.score, abs=1e-3)


def test_neither_blocks_nor_earlier_utterances_change_the_result():
    rng, vocabulary, model, hmms = make(0, order=3)
    scores = rng.normal(0, 4, (2000, hmms.mixtures.states)).astype(np.float32)
    search = fast(vocabulary, model, hmms, SearchSettings(beam=12, most_tokens=50, lm_weight=2))
    expected = decode(search, scores)
    decode(search, scores[::-1])
    assert decode(search, scores, block=7) == expected
    assert [part.start for part in expected.segments[1:]] == [part.end for part in expected.segments[:-1]]


def test_pruning_never_finds_a_better_path():
    rng, vocabulary, model, hmms = make(1, order=3)
    scores = rng.normal(0, 4, (300, hmms.mixtures.states)).astype(np.float32)
    best = decode(fast(vocabulary, model, hmms), scores).score
    for beam, most_tokens in (3, 1000), (1e4, 2), (15, 1000):
        settings = dataclasses.replace(UNPRUNED, beam=beam, most_tokens=most_tokens)
        assert decode(fast(vocabulary, model, hmms, settings), scores).score <= best + 1e-3


@pytest.mark.parametrize("frames", [0, 1, 2])
def test_too_few_frames_give_no_words(frames):
    _, vocabulary, model, hmms = make(0, order=2)
    assert decode(fast(vocabulary, model, hmms), np.zeros((frames, hmms.mixtures.states), np.float32)).segments == []
