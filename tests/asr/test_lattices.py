"""Lattice operations against listing every path."""

import collections

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from toys import SHAPES, random_topology, vocabulary_of

import lm
from asr.formats.slf import slf
from asr.lattice.determinise import determinise, minimise
from asr.lattice.graph import ARC, Lattice
from asr.lattice.mbr import confusion_network
from asr.lattice.paths import n_best, oracle_errors
from asr.lattice.rescoring import rescore
from asr.search.beam import BeamSearch
from asr.search.lattices import lattice_of
from asr.search.prefix_tree import build_prefix_tree
from asr.search.settings import SearchSettings

pytestmark = pytest.mark.kernels

WORDS = ["<sil>", "<unk>", "a", "b", "c"]


@pytest.fixture(params=range(12))
def lattice(request):
    rng, nodes = np.random.default_rng(request.param), 7
    pairs = [(i, i + 1) for i in range(nodes - 1)] + [sorted(rng.choice(nodes, 2, replace=False)) for _ in range(12)]
    arcs = np.array([(*pair, rng.choice([0, 2, 3, 4]), *rng.uniform(-2, 0, 2)) for pair in pairs], ARC)
    return Lattice.trimmed(WORDS, np.arange(nodes) / 10, arcs)


def paths(lattice, node=0):
    """(words, acoustic score, language-model score) of every path."""
    if node == len(lattice.times) - 1:
        yield (), 0.0, 0.0
    for _, target, word, acoustic, prior in lattice.arcs[lattice.arcs["source"] == node].tolist():
        for words, more_acoustic, more_prior in paths(lattice, target):
            yield (lattice.words[word],) * (word > 0) + words, acoustic + more_acoustic, prior + more_prior


def best_scores(lattice):
    return {words: a + b for words, a, b in sorted(paths(lattice), key=lambda path: path[1] + path[2])}


def sentence_score(model, words):
    padded = ["<s>", *words, "</s>"]
    return sum(model.log_prob(padded[i], padded[:i]) for i in range(1, len(padded)))


def test_posteriors_across_any_moment_sum_to_one(lattice):
    for node in range(len(lattice.times) - 1):
        crossing = (lattice.arcs["source"] <= node) & (lattice.arcs["target"] > node)
        assert lattice.posteriors()[crossing].sum() == pytest.approx(1)


def test_pruning_keeps_every_path_in_the_beam_and_only_their_arcs(lattice):
    everything, pruned = best_scores(lattice), lattice.prune(2)
    wanted = {words: score for words, score in everything.items() if score > max(everything.values()) - 2}
    assert {words: best_scores(pruned)[words] for words in wanted} == pytest.approx(wanted)
    assert pruned.slack().max() <= 2.001 and len(pruned.arcs) < len(lattice.arcs)


def test_determinising_and_minimising_keep_one_best_path_for_each_sentence(lattice):
    distinct = determinise(lattice)
    smallest = minimise(distinct)
    for result in distinct, smallest:
        assert best_scores(result) == pytest.approx(best_scores(lattice), abs=0.01)
        assert len(list(paths(result))) == len(best_scores(lattice))
        assert len(set(result.arcs[["source", "word"]].tolist())) == len(result.arcs)
    futures = set()
    for node in range(len(smallest.times) - 1):
        rest = sorted(paths(smallest, node))
        futures.add(tuple((words, round(a - rest[0][1], 2), round(b - rest[0][2], 2)) for words, a, b in rest))
    assert len(futures) == len(smallest.times) - 1


def test_n_best(lattice):
    expected = sorted(best_scores(lattice).items(), key=lambda item: -item[1])[:8]
    found = n_best(lattice, 8)
    assert [text for text, _ in found] == [" ".join(words) for words, _ in expected]
    assert [score for _, score in found] == pytest.approx([score for _, score in expected], abs=1e-4)


@pytest.mark.parametrize("reference", ["", "a b c a", "c c z c c c c c"])
def test_oracle(lattice, reference):
    fewest = min(Levenshtein.distance(words, reference.split()) for words in best_scores(lattice))
    assert oracle_errors(lattice, reference.split()) == fewest


def test_rescoring_gives_each_path_the_new_models_score(lattice):
    rng = np.random.default_rng(0)
    model = lm.train([rng.choice(WORDS[2:], 5).tolist() for _ in range(20)], order=4)
    expected = sorted((words, acoustic, sentence_score(model, words)) for words, acoustic, _ in paths(lattice))
    found = sorted(paths(rescore(lattice, model, beam=1e3)))
    assert [path[0] for path in found] == [path[0] for path in expected]
    np.testing.assert_allclose([path[1:] for path in found], [path[1:] for path in expected], atol=1e-4)


def test_a_confusion_network_counts_no_word_more_often_than_the_lattice_expects(lattice):
    scores = best_scores(lattice)
    total, expected, found = np.logaddexp.reduce(list(scores.values())), collections.Counter(), collections.Counter()
    for words, score in scores.items():
        for word in words:
            expected[word] += np.exp(score - total)
    for slot in confusion_network(lattice):
        assert sum(choice.probability for choice in slot) == pytest.approx(1, abs=1e-3)
        found.update({choice.word: choice.probability for choice in slot if choice.word})
    # It may count one less often: a second word between two slots of the guess has nowhere to go.
    assert found and all(found[word] <= expected[word] + 1e-4 for word in found)


def test_a_lattice_that_is_a_confusion_network_comes_back_as_it_is():
    slots = [{"a": 0.7, "b": 0.3}, {None: 0.8, "c": 0.2}, {"d": 1.0}, {"b": 1.0}, {"e": 0.5, "f": 0.3, None: 0.2}]
    words = [None, *"abcdef"]
    rows = [(i, i + 1, words.index(word), np.log(p), 0) for i, slot in enumerate(slots) for word, p in slot.items()]
    network = confusion_network(Lattice.trimmed(words, np.arange(6.0), np.array(rows, ARC)))
    assert [{choice.word: round(choice.probability, 4) for choice in slot} for slot in network] == slots


def test_minimum_risk_can_beat_the_best_path():
    """ "a a" is the likeliest sentence, but the first word is more likely "b"."""
    rows = [(0, 1, 2, np.log(0.4), 0), (0, 2, 3, np.log(0.6), 0), (1, 3, 2, 0, 0)]
    rows += [(2, 3, 2, np.log(0.5), 0), (2, 3, 4, np.log(0.5), 0)]
    lattice = Lattice.trimmed(WORDS, np.array([0, 1.0, 1.1, 2]), np.array(rows, ARC))
    assert n_best(lattice, 1)[0].text == "a a"
    chosen = [slot[0] for slot in confusion_network(lattice)]
    assert [(choice.word, round(choice.probability, 3)) for choice in chosen] == [("b", 0.6), ("a", 0.7)]
    assert (chosen[0].start, chosen[0].end) == (0, 1.1)


def test_slf_lists_every_node_and_arc_and_escapes_words():
    lattice = Lattice.trimmed(
        ["", "", "'tis"], np.array([0, 0.5, 1]), np.array([(0, 1, 2, -1, -2), (1, 2, 0, -3, 0)], ARC)
    )
    lines = slf("my talk", lattice).splitlines()
    assert lines[1] == "UTTERANCE=my\\040talk" and lines[3:7] == ["N=3 L=2", "I=0 t=0.00", "I=1 t=0.50", "I=2 t=1.00"]
    assert lines[7:] == ["J=0 S=0 E=1 W=\\'tis a=-1.000 l=-2.000", "J=1 S=1 E=2 W=!NULL a=-3.000 l=0.000"]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shape", SHAPES[:2])
def test_a_searchs_lattice_has_its_best_path_and_true_scores(seed, shape):
    rng = np.random.default_rng(seed)
    vocabulary = vocabulary_of({"a": {"a": 1}, "b": {"ab": 1, "b": 0.3}, "c": {"cab": 1}})
    topology = random_topology(rng, shape)
    model = lm.train([rng.choice(WORDS[2:], 3).tolist() for _ in range(5)])
    settings = SearchSettings(beam=1e3, lm_weight=2, lattice_beam=5)
    search = BeamSearch(build_prefix_tree(vocabulary, model.words), model.automaton, topology, settings)
    hypothesis = search.decode([rng.normal(0, 2, (10 * topology.states, topology.outputs)).astype(np.float32)])
    lattice = lattice_of(search, vocabulary)
    assert max(best_scores(lattice).values()) == pytest.approx(hypothesis.score, abs=1e-3)
    spoken = [vocabulary.word[part.pronunciation] for part in hypothesis.segments if part.pronunciation]
    assert [word for word in lattice.best_path()["word"] if word] == spoken
    assert len(best_scores(lattice)) > 1
    for words, _, prior in paths(determinise(lattice)):
        assert prior == pytest.approx(sentence_score(model, words), abs=1e-3)
