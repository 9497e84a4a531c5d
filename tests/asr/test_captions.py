"""Captions from recognised words: digits against num2words, and the limits as properties."""

import itertools
import math
import random

import pytest
import webvtt
from num2words import num2words

from asr.formats.captions import vtt
from asr.formats.cues import Limits
from asr.formats.heard_cues import heard_cues
from asr.results import Word
from asr.text.digits import with_digits
from lm.errors import InputError


def spoken(text):
    """Each word takes 0.25 seconds, and "|" is a pause of four times that."""
    tokens = text.replace("|", "| | | |").split()
    return [Word(token, i / 4, (i + 1) / 4, 0.5) for i, token in enumerate(tokens) if token != "|"]


def written(text):
    return " ".join(word.word for word in with_digits(spoken(text)))


def said(value, to="cardinal"):
    return num2words(value, to=to).replace(",", "").replace("-", " ")


def test_cardinals_come_back_from_num2words():
    rng = random.Random(0)
    for _ in range(1500):
        value = rng.randrange(10, 10 ** rng.randint(2, 10)) * 10 ** rng.choice([0, 0, 2, 3, 4])
        for text in (said(value), said(value).replace(" and ", " "), num2words(value).replace(",", "")):
            digits, _, scale = written(text).partition(" ")
            power = {"": 0, "million": 6, "billion": 9, "trillion": 12}[scale]
            assert int(digits.replace(",", "")) * 10**power == value, text


def test_years_ordinals_and_decimals_come_back_from_num2words():
    for year in set(range(1300, 2100)) - {1314, 1415, 1516, 1520, 1617, 1718, 2030}:
        assert written(said(year, "year")) == str(year)
    for value in (value for value in range(21, 1000) if value % 10):
        assert written(said(value, "ordinal") + " of") == num2words(value, to="ordinal_num") + " of"
    for hundredths in (value for value in range(1, 10_000, 37) if value % 100):
        assert written(said(hundredths / 100)) == str(hundredths / 100)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a hundred and five men and ten dogs", "105 men and 10 dogs"),
        ("thirty thousand", "30,000"),
        ("two point five million dollars", "$2.5 million"),
        ("five per cent or a hundred percent", "5% or 100%"),
        ("the nineteen eighties", "the 1980s"),
        ("call five five five one two one two", "call 5551212"),
        ("may twenty second", "may 22nd"),
        ("twenty seconds", "20 seconds"),
        ("between two hundred and three hundred", "between 200 and 300"),
        ("twenty | five", "20 five"),
        ("fifty | dollars", "50 dollars"),
        ("", ""),
    ],
)
def test_digits_are_written_as_a_captioner_would(text, expected):
    assert written(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("one of them", "no one", "a second", "two or three", "ten thirty", "five oh five", "oh oh oh"),
        *("a twenty second delay", "two or three hundred", "twenty to thirty thousand", "half a million dollars"),
        *("two and a half million", "one two three", "at one point five men left", "point five percent"),
        *("fifteen twenty minutes", "one hundredth", "the nineteen hundreds", "several hundred and fifty"),
        *("between two hundred and three thousand", "nineteen ninety nine dollars"),
    ],
)
def test_small_and_doubtful_numbers_stay_words(text):
    assert written(text) == text


def test_a_number_spans_its_words_and_multiplies_their_confidences():
    words = spoken("just twenty one dollars left")
    assert with_digits(words) == [words[0], Word("$21", 0.25, 1.0, 0.125), words[4]]


def test_any_jumble_of_number_words_is_covered_once():
    rng = random.Random(1)
    vocabulary = "a and point oh one two twenty nineteen hundred thousand million second sixties per cent dollars or"
    for _ in range(2000):
        words = spoken(" ".join(rng.choices(vocabulary.split(), k=rng.randint(1, 7))))
        merged = with_digits(words)
        assert [word.start for word in merged] + [words[-1].end] == [0, *(word.end for word in merged)]


@pytest.mark.parametrize(
    "expected",
    [
        "Well I think I'm off on Monday | It is June",
        "You may first march on the fifth of May",
        "Those who come in may see an august man in August",
        "We march 2000 miles in March or on May first",
        "It was May 1984 | 'Tis March twenty ninth",
    ],
)
def test_english_capitals(expected):
    cues = heard_cues(spoken(expected.lower()), Limits(line_length=80), english=True)
    assert " | ".join(cue.text for cue in cues) == expected


def test_other_languages_get_only_sentence_capitals():
    cues = heard_cues(spoken("été i april | привет | გამარჯობა | 你好"), Limits(), english=False)
    assert [cue.text for cue in cues] == ["Été i april", "Привет", "გამარჯობა", "你好"]


@pytest.mark.parametrize("seed", range(30))
def test_cues_keep_every_word_and_every_limit(seed):
    rng = random.Random(seed)
    limits = Limits(rng.randint(8, 50), rng.randint(1, 3), rng.uniform(0.5, 8), rng.uniform(0, 2))
    words, clock = [], 0.0
    for _ in range(150):
        start = clock + rng.choice([0, 0, 0, 0, -0.05, 0.2, rng.uniform(0, 2) * (seed % 2)])
        clock = start + rng.choice([0, 0.1, 0.3, 0.3, 0.9])
        words.append(Word(rng.choice("abc") * rng.randint(1, 12), start, clock, 1.0))
    cues = heard_cues(words, limits, english=True)
    assert " ".join(cue.text for cue in cues).lower().split() == [word.word for word in words]
    for cue in (cue for cue in cues if len(cue.text.split()) > 1):
        lines = cue.text.splitlines()
        assert len(lines) <= limits.lines
        assert all(len(line) <= limits.line_length or " " not in line for line in lines)
        assert cue.end - cue.start <= limits.duration + 1e-9
    read_back = webvtt.from_string(vtt(cues)).captions
    assert len(read_back) == len(cues)
    assert all(cue.start < cue.end <= following.start for cue, following in itertools.pairwise(read_back))


def test_long_speech_is_cut_at_its_pause():
    words = [Word("word", i / 4 + 0.3 * (i >= 9), (i + 1) / 4 + 0.3 * (i >= 9), 1.0) for i in range(22)]
    assert [len(cue.text.split()) for cue in heard_cues(words, Limits(), english=True)] == [9, 13]


def test_a_short_cue_is_held_where_there_is_room():
    words = [Word("yes", 0, 0.1, 1.0), Word("no", 0.9, 1.0, 1.0)]
    assert [cue.end for cue in heard_cues(words, Limits(), english=True)] == pytest.approx([0.9, 1.9])
    assert heard_cues([], Limits(), english=True) == []


@pytest.mark.parametrize("field", ["line_length", "lines", "duration", "pause"])
def test_nonsense_limits_are_refused(field):
    for value in [-1, math.nan] + [0, math.inf] * (field != "pause") + [1.5] * field.startswith("line"):
        with pytest.raises(InputError, match="caption"):
            Limits(**{field: value})
