"""The parts of the speaker package, against oracles."""

import itertools

import numpy as np
import pytest
import soxr
from scipy.stats import norm
from sklearn.metrics import adjusted_rand_score, roc_curve

from asr.acoustic.gmm.mixtures import with_squares
from asr.corpus.rttm import Turn
from asr.formats import captions, segments
from asr.formats.cues import Limits
from asr.formats.heard_cues import heard_cues
from asr.formats.textgrid import heard_textgrid
from asr.results import Word
from asr.speakers.clustering import join, too_many_clusters
from asr.speakers.embedding import shares, unit
from asr.speakers.features import speech_in
from asr.speakers.resegmentation import resegment, viterbi
from asr.speakers.training import train_background
from asr.speakers.trials import Tradeoff, read_trials
from asr.text.digits import with_digits
from lm.errors import InputError


def test_features_depend_on_neither_the_blocks_nor_the_gain(samples):
    whole, cut = speech_in([samples]), speech_in(np.split(samples / 64, [1, 100, 100, 7777]))
    assert len(whole.rows) > 50
    assert np.array_equal(whole.frames, cut.frames)
    assert np.allclose(whole.rows, cut.rows, atol=0.05, rtol=0.01)


def test_telephone_speech_is_recognised_as_narrow(samples):
    call = soxr.resample(soxr.resample(samples, 16000, 8000), 8000, 16000)
    assert [speech_in([audio]).narrowness for audio in (samples, call)] == pytest.approx([0, 1], abs=0.1)


def test_digital_silence_gives_no_rows(samples):
    frames = speech_in([np.insert(samples, 16000, np.zeros(1600))]).frames
    assert (90 in frames, 104 in frames, 120 in frames) == (True, False, True)


def test_the_background_finds_its_clusters_and_shares_follow_bayes():
    rng, centres = np.random.default_rng(0), np.array([[-6, -6], [6, 6]])
    points = (centres[rng.integers(2, size=2000)] + rng.standard_normal((2000, 2))).astype(np.float32)
    mixture = train_background(points, 4)
    assert (np.abs(np.abs(mixture.means) - 6) < 2).all()
    joint = mixture.weights * norm.pdf(points[:, None], mixture.means, np.sqrt(mixture.variances)).prod(axis=2)
    assert np.allclose(shares(mixture, with_squares(points)), joint / joint.sum(axis=1, keepdims=True), atol=1e-3)


@pytest.mark.kernels
def test_viterbi_finds_the_best_of_all_paths():
    rng = np.random.default_rng(0)
    for _ in range(10):
        scores, costs = rng.standard_normal((6, 3)), rng.uniform(0, 2, 6)
        paths = np.array(list(itertools.product(range(3), repeat=6)))
        totals = scores[np.arange(6), paths].sum(axis=1) - (np.diff(paths) != 0) @ costs[1:]
        assert np.array_equal(viterbi(scores, costs), paths[totals.argmax()])


def talk(voices, noise):
    rng = np.random.default_rng(voices)
    truth = np.tile(np.arange(voices), 3).repeat(15)
    return unit(rng.standard_normal((voices, 60))[truth] + noise * rng.standard_normal((len(truth), 60))), truth


@pytest.mark.parametrize("voices", [1, 2, 5])
def test_clustering_counts_the_voices(voices):
    embeddings, truth = talk(voices, 1.0)
    labels = join(embeddings, too_many_clusters(embeddings, 12), 1)
    assert labels.max() + 1 == voices and adjusted_rand_score(truth, resegment(embeddings, labels, 0 * truth)) == 1


def test_resegmentation_moves_changes_back_to_where_they_belong():
    embeddings, truth = talk(3, 1.0)
    assert np.array_equal(resegment(embeddings, np.roll(truth, 3), np.ones(len(truth))), truth)


@pytest.mark.parametrize("frames", [1, 100, 3500])
def test_the_numpy_network_equals_pytorchs_in_any_parts(frames):
    torch = pytest.importorskip("torch")
    from asr.training.voices.layers import TrainableVoiceNetwork

    torch.manual_seed(0)
    trainable, inputs = TrainableVoiceNetwork(), torch.randn(1, frames, 60)
    trainable(1 + 2 * torch.randn(8, 30, 60))  # so that its batch normalisation does something
    network, steps = trainable.eval().export(), -(-frames // 3)
    sums = network.sums(inputs[0].numpy(), np.array([0, steps // 3, steps // 2, steps]))
    np.testing.assert_allclose(network.dvectors(sums.sum(axis=0)), trainable(inputs)[0].detach(), atol=1e-3)


def test_the_equal_error_rate_agrees_with_scikit_learn():
    same = np.arange(3000) % 3 == 0
    scores = (np.random.default_rng(0).standard_normal(3000) + 2 * same).round(2)
    accepts, hits, _ = roc_curve(same, scores, drop_intermediate=False)
    assert Tradeoff.of(scores, same).equal_error_rate == pytest.approx(np.interp(1, accepts + hits, accepts))
    assert Tradeoff.of([-np.inf, 0, 1, 2], [0, 0, 1, 1]).equal_error_rate == 0
    assert Tradeoff.of([1, 1], [0, 1]).equal_error_rate == 0.5


def test_trials_as_a_spreadsheet_saves_them(tmp_path):
    (path := tmp_path / "trials.csv").write_bytes(
        b"\xef\xbb\xbfPairs\r\nEnroll;Test;Same\r\na.wav;b\\c.wav;TRUE\r\n;;\r\n"
    )
    (trial,) = read_trials(path)
    assert (trial.enrol.audio, trial.test.audio, trial.same) == (tmp_path / "a.wav", tmp_path / "b/c.wav", True)
    path.write_text("enrol,test,same\na,b,maybe\n")
    with pytest.raises(InputError, match="trials.csv:2: 'maybe'"):
        read_trials(path)


def test_numbers_and_cues_stop_at_a_change_of_speaker():
    words = [
        Word(word, i, i + 1, 1, speaker=who)
        for i, (word, who) in enumerate(zip(["forty", "fifty", "six"], "abb", strict=True))
    ]
    assert [(word.word, word.speaker) for word in with_digits(words)] == [("40", "a"), ("56", "b")]
    cues = heard_cues(words, Limits(), english=True, name_speakers=True)
    assert [(cue.text, cue.speaker) for cue in cues] == [("a: Forty", "a"), ("b: Fifty six", "b")]


def test_names_stay_text(tmp_path):
    from praatio.textgrid import openTextgrid

    name = '<b>"A"\n\nB --> C'
    words = [Word("hello", 0, 1, 1, speaker=name)]
    assert "<v &lt;b&gt;" in captions.vtt(heard_cues(words, Limits(), english=True))
    srt = captions.srt(heard_cues(words, Limits(), english=True, name_speakers=True))
    assert ("<b>" in srt, srt.count("-->"), "\n\n" in srt) == (False, 1, False)
    assert [
        len(line.split()) for line in segments.render("a b", [Turn(0, 1, name)], "rttm", named=False).splitlines()
    ] == [10, 10]
    (tmp_path / "a.TextGrid").write_text(heard_textgrid(words))
    assert openTextgrid(tmp_path / "a.TextGrid", False).tierNames == ('<b>"A" B --> C - words',)
