import gzip
import subprocess
import sys
import textwrap

import pytest

from lm.text import fold, read_sentences, sentences, words

PROSE = [
    "Mr. Bennet was among the earliest of those who waited on Dr. Bingley, e.g. on the first day of spring.",
    "“Is he married or single?”",
    "He had always intended to visit him, though to the last assuring his wife that he should not go.",
    "It cost 3.50 in 1813.",
    "Till the evening after the visit was paid she had no knowledge of it!",
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, Anna!", "hello anna"),
        ("DON’T say 'no' to the years' end", "don't say no to the years end"),
        ("'tis ' a''b", "tis a b"),
        ("well-known—so _very_ rare", "well known so very rare"),
        ("<s> a <UNK> [noise] b </s>", "a <unk> [noise] b"),
        ("room 101, $5.50 or 1,000.", "room 101 5.50 or 1,000"),
        ("Cafe\u0301 co\u00adop", "café coop"),
        ("नमस्ते दुनिया।", "नमस्ते दुनिया"),
        ("مَرْحَبًا، สวัสดี", "مَرْحَبًا สวัสดี"),
        ("می\u200cروم", "می\u200cروم"),
        ("… -- !", ""),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()
    assert words(text + " ;") == expected.split()  # The same off the path for plain text.


def test_fold():
    assert fold("L’E\u0301TE\u0301") == "l'été"


@pytest.mark.parametrize("width", [40, 60, 72, 100, 1000])
def test_prose_gives_the_same_sentences_at_any_margin(width):
    paragraph = textwrap.fill(" ".join(PROSE), width)
    lines = f"Chapter One\n\n{paragraph}\n\n{paragraph}\n".splitlines()
    assert list(sentences(lines)) == [["chapter", "one"], *map(words, PROSE * 2)]


def test_prose_without_blank_lines():
    assert list(sentences(textwrap.wrap(" ".join(PROSE * 300), 70))) == list(map(words, PROSE * 300))


@pytest.mark.parametrize(
    "lines",
    [
        PROSE,
        ["turn on the light in the kitchen", "turn off the light in the garden"] * 700,
        ["TURN ON THE LIGHT, IN THE KITCHEN", "Call Mr. Smith at the head office", "Turn off the light in the garden"],
        ["turn on the light in the hall [noise]"] * 3,
        ["Turn on the light in the kitchen"] * 4 + ["Is the light on in the kitchen?"],
        ["turn on the light in the kitchen"] * 40 + ["is the light on in the kitchen?"],
        ["Lights on", "What time is it?", "Stop"],
        ["The first thing that I tried was plan B.", "the second thing that I tried was not."],
    ],
)
def test_one_sentence_a_line(lines):
    assert list(sentences(lines)) == list(map(words, lines))


def test_other_scripts_end_sentences():
    assert list(sentences(["यह घर है। वह पेड़ है।"])) == [words("यह घर है"), words("वह पेड़ है")]


def test_file_with_bom_crlf_and_compression(tmp_path):
    path = tmp_path / "text.gz"
    path.write_bytes(gzip.compress("\ufeffa b\r\n\r\nC d\r\n".encode()))
    assert list(read_sentences(path)) == [["a", "b"], ["c", "d"]]


def test_words_needs_no_slow_import():
    code = "import sys, lm.text; lm.text.words('Olá, tu!'); print({'numpy', 'numba', 'nltk'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
