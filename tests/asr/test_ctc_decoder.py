"""Anyone's CTC scores through our search."""

import itertools
import json
import math
import pickle

import numpy as np
import pytest
import scipy.special

import asr
import lm
from asr.acoustic.ctc.labels import Labels
from asr.acoustic.ctc.topology import ctc_scores, ctc_topology
from asr.corpus import read_corpus
from asr.decoding.ctc.priors import Unknown, ngram_prior
from asr.scoring import score
from asr.search.beam import BeamSearch
from asr.search.prefix_tree import build_prefix_tree
from asr.search.reference import ReferenceDecoder
from asr.search.settings import SearchSettings

LETTERS = ["<pad>", "|", *"abcdehlostw"]
TEXT = ["the cat sat", "the cat sees the ball", "a bat sat", "the seal eats", "two cats sat"] * 3


@pytest.fixture(scope="module")
def trigram():
    return lm.train([line.split() for line in TEXT], order=3)


def peaks(path, labels=LETTERS, blank=0, sure=8.0):
    """Logits with one label ahead at each step. `_` is the blank, and `x/y` has y a little behind x."""
    logits = np.zeros((len(path), max(len(labels), blank + 1)))
    for row, step in zip(logits, path, strict=True):
        for behind, label in enumerate(step.split("/")):
            row[blank if label == "_" else labels.index(label)] = sure - behind / 2
    return logits


def collapsed(path, labels):
    return " ".join("".join(labels[label] for label, _ in itertools.groupby(path) if label).replace("|", " ").split())


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(10))
def test_with_no_language_model_it_is_greedy(seed):
    logits = np.random.default_rng(seed).normal(0, 3, (60, 5))
    assert asr.CtcDecoder(LETTERS[:5]).decode(logits).text == collapsed(logits.argmax(axis=1), LETTERS)


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(6))
def test_with_nothing_pruned_it_equals_the_reference(seed):
    rng = np.random.default_rng(seed)
    model = lm.train([rng.choice(["a", "ab", "baa", "b"], 3).tolist() for _ in range(6)], order=2)
    labels = Labels.of(["<pad>", "|", "a", "b"] if seed % 2 else ["<blk>", "▁a", "▁b", "a", "b"])
    prior = ngram_prior(model, labels, 0.3, Unknown(-3, -0.5))
    topology = ctc_topology(labels, 0.02)
    settings = SearchSettings(beam=1e4, most_tokens=20_000, lm_weight=0.7, word_penalty=0.3)
    scores = ctc_scores(labels, rng.normal(0, 3, (12, len(labels.unit))))
    tree = build_prefix_tree(prior.vocabulary, prior.words, settings.word_penalty)
    found = BeamSearch(tree, prior.automaton, topology, settings).decode([scores])
    wanted = ReferenceDecoder(prior.vocabulary, prior.words, prior.automaton, topology, settings).decode(scores)
    assert found.score == pytest.approx(wanted.score, abs=2e-3)
    assert [each for each in found.segments if each.pronunciation] == [x for x in wanted.segments if x.pronunciation]


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(10))
def test_it_finds_the_best_of_all_label_paths(seed):
    rng = np.random.default_rng(seed)
    labels, known = ["<pad>", "|", "a", "b"], {"a", "ab", "aa", "b"}
    model = lm.train([rng.choice(sorted(known), 2).tolist() for _ in range(20)], order=2)
    log_probs = scipy.special.log_softmax(rng.normal(0, 2, (6, 4)), axis=1)

    def total(path):
        words = ["<s>", *collapsed(path, labels).split(), "</s>"]
        if not known.issuperset(words[1:-1]):
            return -math.inf
        return log_probs[range(6), path].sum() + 0.5 * sum(model.log_prob(b, [a]) for a, b in itertools.pairwise(words))

    # The last word needs a separator after it, so the scores get one.
    ended = np.vstack([log_probs, [-30, 0, -30, -30]])
    found = asr.CtcDecoder(labels, model, unknown_word=-math.inf, beam=1e3).decode(ended)
    assert found.text == collapsed(max(itertools.product(range(4), repeat=6), key=total), labels)


def test_the_language_model_mends_a_word_and_spells_one_that_it_lacks(trigram):
    logits = peaks([*"the|c", "o/a", *"t|__wo", "o", "_", *"od|sat|"], sure=14)
    assert asr.CtcDecoder(LETTERS).decode(logits).text == "the cot wood sat"
    result = asr.CtcDecoder(LETTERS, trigram).decode(logits)
    assert result.text == "the cat wood sat"
    assert [(word.start, word.end) for word in result.words] == [(0, 0.06), (0.08, 0.14), (0.2, 0.32), (0.34, 0.4)]
    assert result.words[1].confidence < result.words[0].confidence
    assert result.alternatives(1)[0].text == pickle.loads(pickle.dumps(result)).alternatives(1)[0].text == result.text


def test_a_last_word_needs_no_separator(trigram):
    assert asr.CtcDecoder(LETTERS, trigram).decode(peaks("the|cat|sat")).text == "the cat sat"


def test_the_corrector(trigram):
    decoder = asr.CtcDecoder(LETTERS, trigram, decoding="corrected")
    assert decoder.decode(peaks("teh|bal|wodlodw")).text == "the ball wodlodw"


@pytest.mark.parametrize(
    ("labels", "blank", "path", "given"),
    [
        (["T", "H", "E", "C", "A", " "], 6, "THE CAT", {}),
        (["-", "|", *"theca"], 0, "the|cat", {}),
        (["<unk>", "▁the", "▁c", "at", "▁"], 5, ["▁the", "_", "▁c", "at"], {}),
        (["[PAD]", "the", "c", "##at"], 0, ["the", "c", "_", "##at"], {}),
        ([*"theca", "#", "@"], 6, "the#cat", {"blank": "@", "separator": 5}),
    ],
)
def test_conventions(trigram, labels, blank, path, given):
    logits = peaks(["_", *path, "_"], labels, blank)
    for model, own in itertools.product([None, trigram], [labels, {label: n for n, label in enumerate(labels)}]):
        assert asr.CtcDecoder(own, model, **given).decode(logits).text == "the cat"


def test_logits_log_probabilities_and_probabilities_agree(trigram):
    logits, decoder = peaks("_the|cat_") + 5, asr.CtcDecoder(LETTERS, trigram)
    forms = scipy.special.log_softmax(logits, axis=1), scipy.special.softmax(logits, axis=1), logits[None]
    assert all(decoder.decode(form).words == decoder.decode(logits).words for form in forms)


def test_an_added_word_wins(trigram):
    logits, decoder = peaks("the|cot|"), asr.CtcDecoder(LETTERS, trigram)
    logits[5, LETTERS.index("a")] = 3
    assert decoder.decode(logits).text == "the cat"
    decoder.add_words("Cot")
    assert decoder.decode(logits).text == "the cot"
    with pytest.raises(asr.InputError, match="cannot spell 'fox'"):
        decoder.add_words(["fox"])


def test_a_grammar_gives_concepts_or_nothing():
    decoder = asr.CtcDecoder(LETTERS, grammar="public <a> = the (cat | bat) {who} sat;")
    assert decoder.decode(peaks("the|bat|set|")).concepts == {"who": "bat"}
    other = decoder.decode(peaks("two|seals|eat|"))
    assert (other.text, other.concepts, other.heard) == ("", None, "two seals eat")


def test_forced_alignment():
    decoder = asr.CtcDecoder(LETTERS, step=0.1)
    words = decoder.align(peaks("__too|__cots|_"), "2 cats!").words
    assert [(word.word, word.start, word.end) for word in words] == [("two", 0.2, 0.5), ("cats", 0.8, 1.2)]
    with pytest.raises(asr.InputError, match="does not fit"):
        decoder.align(peaks("two"), "two cats")


@pytest.mark.parametrize(("scores", "fault"), [(np.zeros((5, 3)), "shape"), (np.full((5, 13), np.nan), "NaN")])
def test_bad_scores_are_refused(scores, fault):
    with pytest.raises(asr.InputError, match=fault):
        asr.CtcDecoder(LETTERS).decode(scores)


def test_wav2vec2(data):
    decoder = asr.CtcDecoder(json.loads((data / "ctc/labels.json").read_text()), data / "lm/bench.arpa.gz")
    for name, manifest, most in ("dev-quick", "librispeech/dev-quick", 2.7), ("common-voice", "common-voice/dev", 17.8):
        rows = np.load(data / f"ctc/wav2vec2-{name}.npz")
        said = {each.id: each.text for each in read_corpus(data / f"{manifest}.tsv").utterances if each.id in rows}
        assert score(said, {key: decoder.decode(rows[key]).text for key in said}).wer <= most
