import pytest

from lexicon import Lexicon, Pronunciation, spell
from lm.errors import InputError


def make(**words):
    return Lexicon({word: [Pronunciation(tuple(v.split())) for v in text.split(",")] for word, text in words.items()})


def test_words_are_folded_both_ways():
    lexicon = make(CAFÉ="k a f e", café="k a f e, k a f")
    assert list(lexicon) == ["café"] and len(lexicon["Cafe\u0301"]) == 2
    assert lexicon.phones == ("a", "e", "f", "k")
    assert lexicon.unknown_words(["Café", "Tea", "tea", "milk"]) == {"tea": 2, "milk": 1}


def test_merging_keeps_both_and_changes_neither():
    first, second = make(a="x", b="y"), make(a="z, x", c="y")
    assert first.merged(second) == make(a="x, z", b="y", c="y")
    assert first == make(a="x", b="y")


def test_the_likelier_duplicate_stays():
    variants = [Pronunciation(("x",), probability) for probability in (0.2, 0.7, 0.4)]
    assert Lexicon({"a": variants})["a"] == (variants[1],)


def test_phones_are_matched_across_case_and_stress():
    assert make(the="dh ah0, dh ah1").restricted_to_phones(["DH", "AH", "sil"]) == make(the="DH AH")


@pytest.mark.parametrize(("phone", "phone_set"), [("S", ["s", "Z"]), ("a2", ["a1", "a3"]), ("a3", ["a"])])
def test_case_and_digits_that_tell_phones_apart_are_not_matched(phone, phone_set):
    with pytest.raises(InputError, match=f"'word' has the phone '{phone}'"):
        make(word=phone).restricted_to_phones(phone_set)


@pytest.mark.parametrize(
    ("word", "letters"),
    [
        ("Don’t", ("d", "o", "n'", "t")),
        ("e\u0301te\u0301", "été"),
        ("Мир", "мир"),
        ("हिंदी", "हिंदी"),
        ("می\u200cروم", "میروم"),
        ("كـتاب", "كتاب"),
        ("ﬁn", "fin"),
        ("한", "\u1112\u1161\u11ab"),
    ],
)
def test_spelling(word, letters):
    assert spell([word])[word] == (Pronunciation(tuple(letters)),)


def test_only_words_with_letters_are_spelled():
    assert list(spell(["123", "'", "", "<unk>", "[noise]", "a"])) == ["a"]
