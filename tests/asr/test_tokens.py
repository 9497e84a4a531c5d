import random
import subprocess
import sys

import pytest

from asr.text.tokens import tokenize
from lm.text import fold


def said(text, index=0, *, english=True, known=()):
    return [" ".join(form) for form in tokenize(text, english=english, known=known)[index].forms]


def test_tokens_keep_their_spelling_and_place():
    text = "“Hello, Anna!” — years’\r\n_emphasis_ * one—two--three —four ===== [Noise], <unk>"
    tokens = tokenize(text, english=True)
    assert [(token.text, token.forms) for token in tokens] == [
        (written, ((word,),))
        for written, word in [
            ("“Hello,", "hello"), ("Anna!”", "anna"), ("years’", "years"), ("_emphasis_", "emphasis"), ("one—", "one"),
            ("two--", "two"), ("three", "three"), ("—four", "four"), ("[Noise],", "[noise]"), ("<unk>", "<unk>"),
        ]
    ]  # fmt: skip
    assert all(text.startswith(token.text, token.offset) for token in tokens)


@pytest.mark.parametrize(
    ("text", "index", "expected"),
    [
        ("well-known", 0, "well known"),
        ("travelin'", 0, "travelin'|travelin"),
        ("123", 0, "one hundred twenty three|one hundred and twenty three|one twenty three|one two three"),
        ("1984.", 0, "nineteen eighty four|one thousand nine hundred eighty four"),
        ("2005", 0, "two thousand five|two thousand and five|twenty oh five"),
        ("1980s", 0, "nineteen eighties"),
        ("3rd", 0, "third"),
        ("1,200", 0, "one thousand two hundred|twelve hundred"),
        ("3.14", 0, "three point one four"),
        ("(-5)", 0, "minus five"),
        ("50%", 0, "fifty percent|fifty per cent"),
        ("$5.50", 0, "five dollars and fifty cents|five fifty"),
        ("$0.01", 0, "one cent"),
        ("$5 million", 0, "five"),
        ("$5 million", 1, "million dollars"),
        ("$5, million", 0, "five dollars"),
        ("£1", 0, "one pound|a pound"),
        ("€2bn", 0, "two billion euros"),
        ("10:30", 0, "ten thirty|half past ten"),
        ("1/2", 0, "one half|a half"),
        ("2 1/2", 1, "and one half|and a half"),
        ("5kg", 0, "five kilograms|five k g"),
        ("1 kg", 1, "kilogram"),
        ("B2B", 0, "b two b"),
        ("1914-18", 0, "nineteen fourteen to eighteen"),
        ("May 3", 1, "third|the third|three"),
        ("No. 5", 0, "number"),
        ("Dr.", 0, "doctor|drive"),
        ("St.", 0, "saint|street"),
        ("Mrs.", 0, "missus"),
        ("etc.", 0, "et cetera"),
        ("e.g.,", 0, "for example|e g"),
        ("U.S.", 0, "u s"),
        ("NASA", 0, "nasa|n a s a"),
        ("FBI", 0, "f b i"),
        ("Henry VIII", 1, "the eighth"),
        ("Chapter IV", 1, "four"),
        ("Then I went", 1, "i"),
        ("&", 0, "and"),
        ("https://www.example.org/news", 0, "w w w dot example dot org slash news|example dot org slash news"),
        ("anna@example.org", 0, "anna at example dot org"),
    ],
)
def test_likeliest_form_and_alternatives(text, index, expected):
    forms, expected = said(text, index), expected.split("|")
    assert forms[0] == expected[0]
    assert set(expected) <= set(forms)


def test_long_numbers_are_read_digit_by_digit():
    assert said("12" * 5000) == [" ".join(["one two"] * 5000)]
    assert "five five five one two three four five six seven" in said("555-123-4567")


def test_the_lexicon_picks_spellings():
    known = {"travelin'", "years", "years'", "'em", "again", "x-ray", "today", "cafe", "the", "cat", "us"}
    tokens = tokenize("travelin’ years' 'em again' X-ray to-day café", english=True, known=known)
    expected = ["travelin'", "years", "'em", "again", "x-ray", "today", "cafe"]
    assert [token.forms for token in tokens] == [((word,),) for word in expected]
    assert said("THE CAT", known=known) == ["the"]
    assert said("the US", 1, known=known) == ["us", "u s"]


def test_other_languages_are_not_expanded():
    tokens = tokenize("¿Qué? 123 Dr. FBI l’été हिन्दी &", english=False)
    assert [token.forms for token in tokens] == [((w,),) for w in ["qué", "123", "dr", "fbi", "l'été", "हिन्दी", "&"]]


@pytest.mark.parametrize("english", [True, False])
def test_any_text_gives_well_formed_tokens(english):
    pieces = [*"0015$£%&#.,:/-—'’_[]<>@°½²٣éİIVXsm   \n", "st", "kg", "May", "www.", "million", "No.", "\u0301"]
    rng = random.Random(0)
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=12))
        end = 0
        for token in tokenize(text, english=english, known={"i", "may"}):
            assert token.offset >= end and text.startswith(token.text, token.offset), text
            end = token.offset + len(token.text)
            assert 1 <= len(token.forms) <= 8 and all(token.forms), text
            assert all(word == fold(word) for form in token.forms for word in form), text


def test_plain_words_need_no_slow_library():
    code = (
        "import sys; from asr.text.tokens import tokenize; tokenize('Then I met Dr. Hill.', english=True);"
        "print({'num2words', 'nltk'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_numbers_are_spelt_as_num2words_spells_them():
    import random

    from num2words import num2words

    from asr.text.numbers import number_words

    rng = random.Random(0)
    for number in [*range(1100), *(rng.randrange(10 ** rng.randint(4, 15)) for _ in range(500))]:
        assert number_words(number, with_and=True) == num2words(number).replace(",", "").replace("-", " ")
