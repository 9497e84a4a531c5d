"""New words, domain text and rescoring, with the bundled model on the sample."""

import json

import pytest
from toys import vocabulary_of

import asr
import lm
from asr.text.word_lists import read_word_list
from lexicon import Lexicon, Pronunciation


@pytest.fixture(scope="module")
def no_river(english, said):
    """A model that lacks one of the sample's words."""
    others = [word for word in said.split() if word != "river"]
    lexicon = Lexicon({word: english.model.lexicon[word] for word in others})
    return english.model.with_language(lm=lm.train([others], order=2), lexicon=lexicon)


@pytest.mark.parametrize(("words", "heard"), [(["River"], "river"), ("Rivver", "rivver"), ({"x9": "R IH1 V ER"}, "x9")])
def test_one_call_adds_a_word_to_lexicon_and_language_model(no_river, sample, said, words, heard):
    recognizer = asr.Recognizer(no_river)
    assert "river" not in recognizer.transcribe(sample).text
    recognizer.add_words(words)
    assert recognizer.transcribe(sample).text == said.replace("river", heard)
    assert heard not in no_river.vocabulary.index


def test_extending_a_vocabulary_is_the_same_as_building_it_whole():
    old, new = (
        {"x": {"ab": 1, "c": 0.5}, "y": {"ca": 1}},
        {"x": {"ab": 1, "ba": 1}, "z": {"a": 1, "cc": 0.2, "ca": 0.7}},
    )
    extended = vocabulary_of(old).extended(vocabulary_of(new).to_lexicon())
    whole = vocabulary_of({word: new.get(word, {}) | old.get(word, {}) for word in "xyz"})
    assert list(extended.entries()) == list(whole.entries()) and extended.to_lexicon() == whole.to_lexicon()


def test_a_word_list_holds_names_and_entries(tmp_path):
    (tmp_path / "words.txt").write_bytes(b"\xef\xbb\xbfAda Lovelace\r\n\r\n# a note\r\nnginx\teh n jh ih n\r\n")
    found = read_word_list(tmp_path / "words.txt", ["EH", "N", "JH", "IH"])
    assert found == {"ada": [], "lovelace": [], "nginx": [Pronunciation(("eh", "n", "jh", "ih", "n"))]}


@pytest.mark.parametrize(("line", "cause"), [("loch L AA KH", "words.txt:1"), ("42", "cannot guess"), ("", "no words")])
def test_a_word_that_cannot_be_added_is_refused(run_asr, sample, tmp_path, line, cause):
    (tmp_path / "words.txt").write_text(line)
    result = run_asr("decode", sample, "--add-words", tmp_path / "words.txt")
    assert result.exit_code == 1 and cause in result.stderr and result.stdout == ""


def test_domain_text_brings_its_own_words(run_asr, sample, said, tmp_path):
    (tmp_path / "domain.txt").write_text("We walked down to the Rivver and saw.\nGo down to the Rivver!\n" * 3)
    assert run_asr("decode", sample, "--text", tmp_path / "domain.txt").stdout.strip() == said.replace(
        "river", "rivver"
    )


def test_rescoring_can_choose_another_alternative(english, sample, said):
    wide = asr.SearchSettings(beam=14, lattice_beam=10)
    second = asr.Recognizer(english.model, preset=wide).transcribe(sample).alternatives(2)[1].text
    biased = lm.train([second.split()] * 1000, order=5)
    assert asr.Recognizer(english.model, preset=wide, rescore=biased).transcribe(sample).text == second != said


def test_alternatives_and_lattices_from_the_command(run_asr, sample, said):
    record = json.loads(run_asr("decode", sample, "--nbest", 3, "--format", "json", "--preset", "accurate").stdout)
    scores = [alternative["score"] for alternative in record["alternatives"]]
    assert record["alternatives"][0]["text"] == said and len(scores) > 1 and scores == sorted(scores, reverse=True)
    assert all(0 < word["confidence"] <= 1 for word in record["words"])
    assert " W=children " in run_asr("decode", sample, "--format", "slf", "--preset", "fast").stdout
