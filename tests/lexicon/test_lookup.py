import json
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from asr.cli.lexicon import lexicon
from lexicon import read_lexicon, spell
from lm.errors import InputError


@pytest.fixture
def lookup(tmp_path):
    (tmp_path / "words.dict").write_text("the 1.0 DH AH0\nthe 0.5 DH IY0\ncat 1.0 K AE1 T\n")
    options = ["lookup", "--lexicon", str(tmp_path / "words.dict")]
    return lambda *arguments: CliRunner().invoke(lexicon, [*options, *map(str, arguments)])


def test_pronunciations(lookup):
    assert lookup("Cat", "the").stdout == "Cat\tK AE T\nthe\t1.0\tDH AH\nthe\t0.5\tDH IY\n"


def test_an_unknown_word_fails_after_the_rest_are_printed(lookup):
    result = lookup("dog", "cat", "--format", "json")
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        {"word": "dog", "pronunciations": []},
        {"word": "cat", "pronunciations": [{"phones": ["K", "AE", "T"], "probability": 1.0}]},
    ]
    assert isinstance(result.exception, InputError) and "dog" in str(result.exception)


def test_unknown_words_of_a_text(lookup, tmp_path):
    (tmp_path / "text").write_text("The cat, a dog.\nThe DOG!\n")
    result = lookup("--text", tmp_path / "text")
    assert (result.exit_code, result.stdout) == (0, "dog\t2\na\t1\n")
    assert "3 of 6 words" in result.stderr


@pytest.mark.parametrize("arguments", [(), ("cat", "--text", "x"), ("cat", "--model", "x")])
def test_wrong_calls(lookup, arguments):
    assert lookup(*arguments).exit_code == 2


def test_guesses_are_marked_and_can_be_read_as_a_dictionary(lookup, tmp_path):
    result = lookup("cat", "act", "--guess", 2)
    assert result.stdout.startswith("cat\tK AE T\nact\t") and result.stdout.endswith("\t# guess\n")
    (tmp_path / "guesses.dict").write_text(result.stdout)
    assert read_lexicon(tmp_path / "guesses.dict")["act"][0].phones == ("AE", "K", "T")


def test_a_trained_file_guesses_the_unknown_words_of_a_text(lookup, tmp_path):
    (tmp_path / "other.dict").write_text("dog d o g\ngo g o\n")
    (tmp_path / "text").write_text("The god, 42\n")
    CliRunner().invoke(lexicon, ["train-g2p", str(tmp_path / "other.dict"), "--output", str(tmp_path / "g2p")])
    result = lookup("--text", tmp_path / "text", "--g2p", tmp_path / "g2p", "--format", "json")
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        {"word": "god", "pronunciations": [{"phones": ["g", "o", "d"], "probability": 1.0}], "guessed": True},
        {"word": "42", "pronunciations": [], "guessed": False},
    ]
    assert "cannot be pronounced: 42" in str(result.exception)


def test_a_model_whose_phones_are_letters_spells(monkeypatch):
    model = SimpleNamespace(lexicon=spell(["cat"]), letter_to_sound=None)
    monkeypatch.setattr("asr.model.Model.load", lambda path: model)
    result = CliRunner().invoke(lexicon, ["lookup", "act", "dog", "--guess", "3"])
    assert result.stdout == "act\t1.00\ta c t\t# guess\n" and "dog" in str(result.exception)


def test_training_never_overwrites_its_input(tmp_path):
    (path := tmp_path / "words.dict").write_text("cat K AE T\n")
    assert CliRunner().invoke(lexicon, ["train-g2p", str(path), "--output", str(path)]).exit_code == 2
    assert path.read_text() == "cat K AE T\n"
