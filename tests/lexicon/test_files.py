import pytest

from lexicon import Lexicon, Pronunciation, read_lexicon, write_lexicon
from lm.errors import InputError


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "words.dict").write_bytes(text.encode())
        return read_lexicon(tmp_path / "words.dict")

    return read


def phones(lexicon):
    return {word: [" ".join(variant.phones) for variant in variants] for word, variants in lexicon.items()}


@pytest.mark.parametrize(
    "text",
    [
        ";;; # Old CMUdict\nTHE  DH AH0\nTHE(1)  DH AH1\nTHE(2)  DH IY0\nIT'S  IH1 T S\n",
        "# New CMUdict\nthe DH AH0 # weak, usual\nthe(2) DH IY0 #\nit's IH1 T S #short\n",
        "## Sphinx\n<s> SIL\n++UM++ +UM+\nthe        DH AH\nthe(2)\tDH IY\nit's       IH T S\n",
        "!SIL sil\n<UNK> spn\n[laughter] lau\nthe DH AH\nit's IH T S\nthe DH IY\n",
        "<unk> 1 spn\nthe 1 DH AH\nthe 1 DH IY\nit's 1 IH T S\n",
        "the 1 DH AH\nthe DH IY\nit's IH T S\n",
        "\ufeffWord\tPronunciation\r\n\r\nThe\tDH AH\t\r\nthe\tDH\tIY\r\nit’s\tIH T S\t# short",
        "word,phones\nthe,DH AH\n,\nthe,DH IY\nit's,IH T S\n",
        '"the"\t"DH AH"\n"the"\t"DH IY"\n"it\'s"\t"IH T S"\n',
    ],
)
def test_every_layout_gives_the_same_lexicon(read, text):
    the = [Pronunciation(("DH", "AH")), Pronunciation(("DH", "IY"))]
    assert read(text) == Lexicon({"the": the, "it's": [Pronunciation(("IH", "T", "S"))]})


@pytest.mark.parametrize(
    "text",
    [
        "the 1.0 ð ə\nthe 2.5e-1 ð i\n",
        "the 1 0.2 1 1 ð ə\nthe 0.25 0.1 1.3 0.9 ð i\n",
        "the\tð ə\nthe\t0.25\t0.0\t1.3\t0.9\tð i\n",
        "the;1;ð ə\nthe;0,25;ð i\n",
    ],
)
def test_probabilities(read, text):
    assert read(text)["the"] == (Pronunciation(("ð", "ə")), Pronunciation(("ð", "i"), 0.25))


@pytest.mark.parametrize(
    "entries",
    [
        {"妈": ["m a1"], "麻": ["m a2"], "二": ["er2"]},
        {"eux": ["2"], "oeuf": ["9 f"], "y": ["1 f"], "fa": ["f a"]},
        {"one": ["1 7 3"], "two": ["12 4"], "a": ["1"]},
        {"1": ["W AH N"], "#": ["HH AE SH"], "#hash": ["HH AE SH"], ";semi": ["HH AE SH"], "(2)": ["T UW"]},
        {"ab": ["a # b"], "ba": ["b a #"], "bab": ["b a b"]},
        {"new york": ["n u j o k"], "new": ["n u"], "york": ["j o k"]},
    ],
)
def test_unusual_words_and_phones_are_read_and_written(read, tmp_path, entries):
    lexicon = read("".join(f"{word}\t{variant}\n" for word in entries for variant in entries[word]))
    assert phones(lexicon) == entries
    write_lexicon(lexicon, tmp_path / "copy.dict")
    assert read_lexicon(tmp_path / "copy.dict") == lexicon


def test_probabilities_survive_writing(tmp_path):
    lexicon = Lexicon({"a": [Pronunciation(("x",), 1 / 3), Pronunciation(("y",), 1e-7), Pronunciation(("z",))]})
    write_lexicon(lexicon, tmp_path / "a.dict.gz")
    assert read_lexicon(tmp_path / "a.dict.gz") == lexicon


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a AH\n\nlonely\n", ":3: 'lonely' has no phones"),
        ("a 1.0 AH\nb 0.5\n", ":2: 'b' has no phones"),
        ("a 1.5 AH\n", ":1: 'a' has the probability 1.5"),
        ("a -0.7 AH\n", ":1: 'a' has the probability -0.7"),
        (";;; nothing\n", ": holds no pronunciations"),
    ],
)
def test_faults_name_their_line(read, text, reason):
    with pytest.raises(InputError, match="words.dict" + reason):
        read(text)


def test_a_foreign_phone_names_its_file_line_and_word(read):
    with pytest.raises(InputError, match="words.dict:3: 'loch' has the phone 'X'"):
        read("# mine\nlock L AA K\nloch L AA X\n").restricted_to_phones(["L", "AA", "K"])


def test_the_benchmark_lexicon(data):
    path = data / "lm/bench.lexicon"
    lexicon = read_lexicon(path)
    assert {f"{word} {variant}" for word, variants in phones(lexicon).items() for variant in variants} == set(
        path.read_text().splitlines()
    )
    assert len(lexicon.phones) == 39
