import itertools
import math
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import lm
from lexicon import LetterToSound, Lexicon, Pronunciation, read_lexicon
from lm.errors import InputError

pytestmark = pytest.mark.kernels

TEN_WORDS = "cat K AE T,bat B AE T,tab T AE B,box B AA K S,cot K AA T,sob S AA B,bell B EH L,set S EH T,lot L AA T"
TEN_WORDS += ",city S IH T IY"


def lexicon_of(text):
    entries = [entry.split() for entry in text.split(",")]
    return Lexicon({word: [Pronunciation(tuple(phones))] for word, *phones in entries})


def best(model, word):
    return " ".join(model.pronounce(word)[0].phones)


@pytest.fixture(scope="module")
def tiny():
    return LetterToSound.train(lexicon_of(TEN_WORDS))


def test_ten_words_are_learnt_and_generalised(tiny):
    for word, (variant,) in lexicon_of(TEN_WORDS).items():
        assert tiny.pronounce(word)[0].phones == variant.phones
    assert [best(tiny, word) for word in ("stab", "tax", "sell")] == ["S T AE B", "T AE K S", "S EH L"]
    assert tiny.phones == lexicon_of(TEN_WORDS).phones


def test_the_rules_of_an_invented_language_are_recovered():
    def say(word):
        for letters, phones in [("шх", "ʃ"), ("ки", "čи"), ("ю", "jу"), ("ь", "")]:
            word = word.replace(letters, phones)
        return tuple(f"{phone}:%" for phone in word)

    rng = random.Random(0)
    syllables = [c + v for c in ("к", "т", "ть", "шх", "ш", "х", "м") for v in "аиую"]
    words = list(dict.fromkeys("".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(900)))
    model = LetterToSound.train(Lexicon({word: [Pronunciation(say(word))] for word in words[100:]}))
    assert [model.pronounce(word)[0].phones for word in words[:100]] == [say(word) for word in words[:100]]


@pytest.mark.parametrize(
    ("entries", "word", "phones"),
    [
        ("中国 zh o ng g uo,中 zh o ng,人 r e n,国人 g uo r e n,大人 d a r e n", "大国", "d a g uo"),
        ("가 k a,노 n o,간 k a n", "나고", "n a k o"),
        ("ma1 m a H,ma3 m a L,ni3 n i L", "ni1", "n i H"),
        ("a A", "aa", "A A"),
    ],
)
def test_other_scripts(entries, word, phones):
    assert best(LetterToSound.train(lexicon_of(entries)), word) == phones


def test_probabilities_are_sums_over_all_alignments(tiny, tmp_path):
    tiny.save(tmp_path / "g2p")
    ngrams, totals = lm.load(tmp_path / "g2p"), Counter()
    for path in itertools.product(*([w for w in ngrams.words if w.split(":")[0] == letter] for letter in "cell")):
        sentence = ["<s>", *path[::-1], "</s>"]
        log_prob = sum(ngrams.log_prob(sentence[i], sentence[:i]) for i in range(1, len(sentence)))
        totals[tuple(phone for graphone in path for phone in graphone.split(":")[1:])] += math.exp(log_prob)
    guesses = LetterToSound.load(tmp_path / "g2p").pronounce("cell", 20)
    assert 1 < len(guesses) < 8  # Of the eight alignments, some sound alike.
    assert [guess.phones for guess in guesses] == [phones for phones, _ in totals.most_common()]
    assert [g.probability for g in guesses] == pytest.approx([p / totals.total() for _, p in totals.most_common()])


@pytest.mark.parametrize("word", ["STAB", "stäb", "sta\u0308b", "ſtab", "sŧab", "st’ab", "st-ab", "ｓｔａｂ", "stấb"])
def test_case_accents_and_joiners_fall_away(tiny, word):
    assert tiny.pronounce(word, 3) == tiny.pronounce("stab", 3)


@pytest.mark.parametrize("word", ["", "'", "42", "cat5", "[cat]", "<s>", "мир", "catя", "zoo", "at&t", "a" * 201])
def test_words_that_cannot_be_read_in_full_get_no_guess(tiny, word):
    assert tiny.pronounce(word, 3) == ()


def test_stray_digits_are_not_learnt_and_no_guess_is_empty():
    model = LetterToSound.train(lexicon_of(TEN_WORDS + ",cat5 K AE T F AY V,cath K AE T,bath B AE T"))
    assert model.pronounce("bat5") == model.pronounce("h") == ()


def test_lexicon_for_keeps_the_best_guess_and_likely_others(tiny):
    first, second, *_ = tiny.pronounce("cell", 4)
    assert dict(tiny.lexicon_for(["Cell", "42"], 4, second.probability)) == {"cell": (first, second)}
    assert tiny.lexicon_for(["cell"], 4, least_probability=1)["cell"] == (first,)


def test_threads_share_a_model(tiny):
    words = ["".join(letters) for letters in itertools.product("celx", repeat=4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tiny.pronounce, words)) == list(map(tiny.pronounce, words))


def test_the_file_does_not_depend_on_the_order_of_entries(tiny, tmp_path):
    tiny.save(tmp_path / "a")
    LetterToSound.train(lexicon_of(",".join(TEN_WORDS.split(",")[::-1]))).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [(["a"], "not a letter-to-sound"), (["letter-to-sound/2"], "upgrade"), (["letter-to-sound/1", "ab:X"], "damaged")],
)
def test_other_files_are_refused(tmp_path, words, message):
    lm.train([words]).save(tmp_path / "other")
    with pytest.raises(InputError, match=message):
        LetterToSound.load(tmp_path / "other")


def test_bad_input(tiny, tmp_path):
    tiny.save(path := tmp_path / "cut")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        LetterToSound.load(path)
    with pytest.raises(InputError, match="no words"):
        LetterToSound.train(lexicon_of("1 W AH N"))
    with pytest.raises(InputError, match="number of guesses"):
        tiny.pronounce("cat", 0)


def test_importing_the_package_leaves_numba_alone():
    subprocess.run([sys.executable, "-c", "import lexicon, sys; assert 'numba' not in sys.modules"], check=True)


def test_english_from_a_few_thousand_words(data):
    lexicon = read_lexicon(data / "lm" / "bench.lexicon")
    words = random.Random(0).sample(sorted(lexicon), 8500)
    model = LetterToSound.train(Lexicon({word: lexicon[word] for word in words[500:]}))
    guesses = model.lexicon_for(words[:500])
    assert sum(guesses[word][0].phones in {v.phones for v in lexicon[word]} for word in guesses) > 250
