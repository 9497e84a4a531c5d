import json

import pytest
from click.testing import CliRunner

from asr.cli.lexicon import lexicon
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
