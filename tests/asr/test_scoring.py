import random
import tracemalloc

import numpy as np
import pytest

from asr.scoring import score
from asr.scoring.edits import Pair, align_words
from asr.scoring.report import MAX_WORDS
from lm.errors import InputError


def counts(report):
    return report.substitutions, report.insertions, report.deletions, report.words


def random_texts(rng, count, longest, vocabulary):
    return {str(n): " ".join(rng.choices(vocabulary, k=rng.randint(0, longest))) for n in range(count)}


@pytest.mark.parametrize(
    ("count", "longest", "vocabulary"),
    [(500, 12, "abc"), (500, 25, "abcdefg"), (300, 30, "abcdefghijklmnop"), (8, 600, "abcdefg")],
)
def test_counts_agree_with_sclite_where_many_alignments_tie(sclite, count, longest, vocabulary):
    rng = random.Random(count + longest)
    references, hypotheses = (random_texts(rng, count, longest, vocabulary) for _ in range(2))
    assert counts(score(references, hypotheses)) == sclite(references, hypotheses)


def test_sclite_costs_prefer_gaps_that_keep_matches_to_fewer_edits():
    assert counts(score({"u": "a b c x y"}, {"u": "x y d e f"})) == (0, 3, 3, 5)


def test_an_alignment_holds_both_sequences_in_order():
    rng = random.Random(0)
    for _ in range(20):
        said, heard = (rng.choices("abcd", k=rng.randint(0, 400)) for _ in range(2))
        pairs = align_words(said, heard)
        assert [pair.reference for pair in pairs if pair.reference] == said
        assert [pair.hypothesis for pair in pairs if pair.hypothesis] == heard


def test_an_hour_is_aligned_without_the_whole_table():
    said = [f"w{n}" for n in range(10_000)]
    heard = ["other" if n % 10 == 0 else word for n, word in enumerate(said) if n % 10 != 5]
    tracemalloc.start()
    pairs = align_words(said, heard)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [pair.edit for pair in pairs] == list("SCCCCDCCCC") * 1000
    assert peak < len(said) * len(heard) / 4


def test_rates_confusions_and_groups():
    report = score({"a": "the cat sat", "b": "the cat", "c": "go"}, {"a": "the bat sat up", "b": "bat", "c": "go"})
    assert counts(report) == (2, 1, 1, 6)
    assert (report.wer, report.cer, report.ser) == pytest.approx((100 * 4 / 6, 100 * 9 / 20, 100 * 2 / 3))
    assert report.confusions(1) == [(Pair("cat", "bat"), 2)]
    groups = report.by({"a": "ann", "b": "ann"})
    assert {name: group.wer for name, group in groups.items()} == {"": 0, "ann": 80}


def test_case_and_punctuation_do_not_count():
    assert counts(score({"u": "“Hello, Anna!” Don’t go."}, {"u": "hello anna don't GO"})) == (0, 0, 0, 4)


def test_unmatched_ids_are_named_and_missing_words_are_deleted(caplog):
    report = score({"both": "a", "lost": "b c"}, {"both": "a", "stray": "d"})
    assert counts(report) == (0, 0, 2, 3)
    assert (report.missing, report.unknown) == (("lost",), ("stray",))
    assert "lost" in caplog.text and "stray" in caplog.text


def test_no_ids_in_common_is_an_error():
    with pytest.raises(InputError, match="no ids in common.*one.*two"):
        score({"one": "a"}, {"two": "a"})


def test_words_heard_in_silence_are_errors():
    assert score({"u": ""}, {"u": "a b"}).wer == 200
    assert score({"u": ""}, {"u": ""}).wer == 0


def test_an_endless_transcript_is_refused():
    with pytest.raises(InputError, match="split it"):
        score({"u": "a " * (MAX_WORDS + 1)}, {"u": "a"})


@pytest.mark.parametrize("wrong", [0.1, 0.4])
def test_a_long_transcript_scores_in_parts_as_it_does_whole(wrong, monkeypatch):
    rng = np.random.default_rng(0)
    said = [f"w{number}" for number in rng.zipf(1.3, 3000) % 500]
    changes = ([[word], [], ["x"], ["w1", word]][rng.choice(4, p=[1 - wrong, *[wrong / 3] * 3])] for word in said)
    texts = {"a": " ".join(said)}, {"a": " ".join(word for change in changes for word in change)}
    whole = score(*texts)
    monkeypatch.setattr("asr.scoring.edits._MOST_CELLS", 0)
    parts = score(*texts)
    assert parts.utterances == whole.utterances and whole.wer > 50 * wrong
