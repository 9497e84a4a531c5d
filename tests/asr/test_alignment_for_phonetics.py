"""What a phonetician needs of the aligner: every spoken word, true confidences, stress, the IPA and exact edges."""

import csv
import io
import json

import numpy as np
import pytest
import soundfile
from toys import WORDS, sing, write_corpus

import asr
from asr.alignment.boundaries import refined
from asr.alignment.paths import SEGMENT
from asr.corpus import read_corpus
from asr.features.front_end import BANDS
from asr.scoring.boundaries import score_boundaries
from asr.training.transfer import phone_map
from lexicon import spell
from lexicon.ipa import nearest_arpabet, to_ipa


def phones_of(aligned, word):
    return " ".join(phone.phone for phone in next(each for each in aligned.words if each.word == word).phones)


def with_lexicon(english, folder, text, **options):
    (folder / "own.dict").write_text(text, encoding="utf-8")
    return asr.Aligner(english.model, lexicon=folder / "own.dict", **options)


@pytest.mark.parametrize("scorer", ["gmm", "hybrid"])
@pytest.mark.parametrize("before", ["walked", "saw", "playing"])
def test_an_unspoken_not_has_a_low_confidence(english, samples, said, scorer, before):
    text = said.replace(before, f"not {before}")
    words = asr.Aligner(english.model, scorer=scorer).align(samples, text, 16000).words
    assert [word.word for word in words if word.confidence < 0.5] == ["not"]


def test_every_word_is_forced(english, samples, said):
    aligner = asr.Aligner(english.model, every_word=True)
    words = aligner.align(samples, said.replace("saw", "never saw"), 16000).words
    assert all(word.start < word.end for word in words)
    assert next(word.confidence for word in words if word.word == "never") < 0.5
    with pytest.raises(asr.InputError, match="no room for every word"):
        aligner.align(samples[:8000], said, 16000)


@pytest.mark.parametrize("name", ["spontaneous/monologues", "accents/dev"])
def test_spoken_words_are_kept(english, data, name):
    results = asr.Aligner(english.model).align_all(read_corpus(data / f"{name}.tsv").utterances)
    assert np.mean([word.start is None for aligned in results for word in aligned.words]) <= 0.01


@pytest.mark.parametrize(
    ("notation", "wanted"), [("dictionary", "D IH1 N ER0"), ("plain", "D IH N ER"), ("ipa", "d ˈɪ n ɚ")]
)
def test_notations(english, samples, said, notation, wanted):
    assert phones_of(asr.Aligner(english.model, phones=notation).align(samples, said, 16000), "dinner") == wanted


def test_the_ipa_tells_schwa_from_strut_and_reads_back(english):
    assert (to_ipa("AH0"), to_ipa("AH1")) == ("ə", "ˈʌ")
    assert all(nearest_arpabet(to_ipa(phone)) == phone for phone in english.model.phones)


@pytest.mark.parametrize("phones", ["D IY2 N AH1", "d ɪ n ə", "dʲ iː n ɐ"])
def test_a_users_word_takes_only_their_pronunciation(english, samples, said, tmp_path, phones):
    aligner = with_lexicon(english, tmp_path, f"dinner\t0.99\t0.1\t1.0\t1.0\t{phones}\n")
    assert phones_of(aligner.align(samples, said, 16000), "dinner") == phones


def test_an_unspaced_script_is_split_by_the_lexicon(english, samples, tmp_path):
    aligner = with_lexicon(english, tmp_path, "後\tAE F T ER\n夕食\tD IH N ER\n")
    assert [word.word for word in aligner.align(samples[:17500], "後夕食", 16000).words] == ["後", "夕食"]


@pytest.mark.parametrize("true_edge", [18.25, 20.0, 21.5])
def test_a_boundary_moves_to_the_change_between_frames(true_edge):
    first, second = np.random.default_rng(0).uniform(1, 2, (2, BANDS))
    share = np.clip(np.arange(1, 41) - true_edge, 0, 1)[:, None]
    energies = (((1 - share) * first + share * second) ** (1 / 0.15)).astype(np.float32)
    path = np.array([(0, 20, 5, 0, 0, 0), (20, 40, 6, 0, -1, 0)], SEGMENT)
    fine = refined(path, energies)
    assert fine["end"][0] == fine["first"][1] == pytest.approx(true_edge, abs=0.01)


def test_the_table_and_the_phone_ctm_agree_with_json(run_asr, sample):
    def shown(*options):
        return run_asr("align", sample, sample.with_suffix(".txt"), "--format", *options).stdout

    words = json.loads(shown("json"))["words"]
    phones = [(phone["phone"], phone["start"]) for word in words for phone in word["phones"]]
    rows = list(csv.DictReader(io.StringIO(shown("csv"))))
    assert [(row["text"], float(row["start"])) for row in rows if row["tier"] == "phones"] == phones
    assert [row["text"] for row in rows if row["tier"] == "words"] == [word["word"] for word in words]
    assert [(row[4], float(row[2])) for row in map(str.split, shown("ctm", "--phone-ctm").splitlines())] == phones
    assert any(round(start * 1000) % 10 for _, start in phones)


@pytest.mark.parametrize("suffix", ["TextGrid", "eaf", "csv", "ctm"])
def test_every_format_scores_as_the_same_alignment(run_asr, sample, tmp_path, suffix):
    for name in "a.json", f"b.{suffix}":
        assert run_asr("align", sample, sample.with_suffix(".txt"), "-o", tmp_path / name).exit_code == 0
    scores, _ = score_boundaries(tmp_path / "a.json", tmp_path / f"b.{suffix}")
    assert list(scores) == ["words", "phones"][: 1 if suffix == "ctm" else 2]
    assert all(np.abs(each.errors).max() < 1.01 and not each.unmatched for each in scores.values())


def test_boundary_scores_by_hand(run_asr, tmp_path):
    (tmp_path / "gold.ctm").write_text("a 1 0.0 1.0 one\na 1 1.0 1.0 two\na 1 2.0 1.0 three\na 1 3.0 1.0 four\n")
    (tmp_path / "ours.ctm").write_text("a 1 0.005 1.01 One\na 1 1.04 1.06 two\na 1 3.0 1.0 four\n")
    shown = run_asr("score", tmp_path / "gold.ctm", tmp_path / "ours.ctm", "--boundaries", "--format", "json").stdout
    within = {"within_10_ms": 37.5, "within_20_ms": 50, "within_50_ms": 62.5}
    assert json.loads(shown)["words"] == {"edges": 6, "unmatched": 1, "mean_ms": 26.67, "median_ms": 10} | within


def test_edges_against_timit(run_asr, data, tmp_path):
    assert run_asr("align", data / "timit-sample/dev.tsv", "-o", tmp_path / "ours.json").exit_code == 0
    scores, missing = score_boundaries(data / "timit-sample", tmp_path / "ours.json")
    assert not missing and scores["words"].summary()["mean_ms"] < 20 and scores["phones"].summary()["mean_ms"] < 15


@pytest.mark.parametrize(
    ("word", "phones"),
    [("k'at", "k' a t"), ("ma3n7i", "m a3 n 7 i"), ("man2", "m a2 n"), ("t͡sa", "t͡s a"), ("Chall", "ch a ll")],
)
def test_letters_keep_what_field_orthographies_mean(word, phones):
    (way,) = spell([word], ["ch", "ll"])[word]
    assert " ".join(way.phones) == phones


@pytest.mark.parametrize("table", ["x\tSH\n", "\ufeffletter,phone\r\n\r\nx, sh\r\n", "x = SH # as in Mayan"])
def test_a_phone_map_overrules_the_spelling(english, tmp_path, table):
    (tmp_path / "map.txt").write_text(table, encoding="utf-8")
    found = phone_map(["a", "ch", "k'", "x"], english.model, tmp_path / "map.txt")
    assert found == {"a": "AA", "ch": "CH", "k'": "K", "x": "SH"}


@pytest.mark.parametrize(("table", "message"), [("a AA\nx QQ", "map.txt:2: .* no phone 'QQ'"), ("a", "map.txt:1")])
def test_a_bad_phone_map_is_refused(english, tmp_path, table, message):
    (tmp_path / "map.txt").write_text(table)
    with pytest.raises(asr.InputError, match=message):
        phone_map(["a", "x"], english.model, tmp_path / "map.txt")


def test_training_from_another_model(run_asr, toy_model, tmp_path):
    latin = str.maketrans("абвгд", "abvgd")
    corpus = write_corpus(tmp_path / "corpus", count=12, seed=3)
    corpus.write_text(corpus.read_text(encoding="utf-8").translate(latin))
    (tmp_path / "map.txt").write_text("a а\nb б\nv в\ng г\nd д\n", encoding="utf-8")
    options = "--from", toy_model, "--phone-map", tmp_path / "map.txt"
    assert run_asr("train", corpus, *options, "-o", tmp_path / "model").exit_code == 0
    samples, times = sing(WORDS, np.random.default_rng(1))
    soundfile.write(tmp_path / "new.wav", samples, 16000)
    words = asr.Aligner(tmp_path / "model").align(tmp_path / "new.wav", " ".join(WORDS).translate(latin)).words
    np.testing.assert_allclose([(word.start, word.end) for word in words], times, atol=0.04)
