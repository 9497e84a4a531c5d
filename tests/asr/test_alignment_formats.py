import dataclasses
import json
import random

import pytest
from alignments import align, praat_reads

from asr.alignment.results import AlignedText
from asr.alignment.scripts import read_script
from asr.corpus.passages import Passage
from asr.formats.alignments import render
from asr.formats.cues import TimedWord, cut_cues


def read_back(tmp_path, aligned, output_format):
    path = tmp_path / f"a.{output_format}"
    path.write_text(render("a", aligned, output_format) + "\n", encoding="utf-8")
    return read_script(path).passages


@pytest.fixture
def talk():
    return align(Passage('"Hi," lost Zoë', 'A "B"'), Passage("3", "C"), untranscribed=((0.2, 0.7),))


def test_json(talk):
    line = render("a\nb", talk, "json")
    record = json.loads(line)
    assert "\n" not in line
    assert (record["id"], record["text"]) == ("a\nb", '"Hi," lost Zoë 3')
    assert record["untranscribed"] == [{"start": 0.2, "end": 0.7}]
    assert (record["words"][1]["start"], record["words"][1]["offset"]) == (None, 6)
    assert record["words"][3] == {
        "word": "3", "start": 2.0, "end": 2.5, "confidence": 0.9, "spoken": "three", "guessed": False, "passage": 1,
        "offset": 0, "speaker": "C", "phones": [{"phone": "AH", "start": 2.0, "end": 2.5, "confidence": 0.8}],
    }  # fmt: skip


def test_text_and_ctm(talk):
    assert render("a", talk, "text").splitlines() == [
        "# a",
        "   0.200    0.700     -  (speech that is not in the text)",
        '   1.000    1.500  0.90  A "B": "Hi,"',
        '       -        -     -  A "B": lost  (not found)',
        '   1.500    2.000  0.90  A "B": Zoë  (pronunciation guessed)',
        "   2.000    2.500  0.90  C: 3  (said: three)",
    ]
    assert render("a b", talk, "ctm").splitlines()[1:] == [
        "a_b 1 1.500 0.500 Zoë 0.900 misc",
        "a_b 1 2.000 0.500 3 0.900 misc",
    ]


def read_with_praat(tmp_path, aligned):
    (tmp_path / "a.TextGrid").write_text(render("a", aligned, "textgrid") + "\n", encoding="utf-8")
    tiers = {}
    for name, *interval in praat_reads(tmp_path):
        tiers.setdefault(name, []).append(tuple(interval))
    return tiers


def test_praat_reads_the_same_labels_and_times(tmp_path, talk):
    assert read_with_praat(tmp_path, talk) == {
        'A "B" - words': [(0, 1, ""), (1, 1.5, '"Hi,"'), (1.5, 2, "Zoë"), (2, 3.5, "")],
        'A "B" - phones': [(0, 1, ""), (1, 1.5, "AH"), (1.5, 2, "AH"), (2, 3.5, "")],
        "C - words": [(0, 2, ""), (2, 2.5, "3"), (2.5, 3.5, "")],
        "C - phones": [(0, 2, ""), (2, 2.5, "AH"), (2.5, 3.5, "")],
        "untranscribed": [(0, 0.2, ""), (0.2, 0.7, "speech"), (0.7, 3.5, "")],
        'A "B" - not found': [(1.5, 1.5, "lost")],
    }


def test_praat_reads_an_empty_alignment(tmp_path):
    tiers = read_with_praat(tmp_path, AlignedText((), (), (), 0.0, 0.0))
    assert tiers == {"words": [(0, 0.0001, "")], "phones": [(0, 0.0001, "")]}


def test_edges_that_differ_by_rounding_meet():
    aligned = align(Passage("one two"))
    words = (dataclasses.replace(aligned.words[0], end=1.5 - 1e-7), aligned.words[1])
    assert render("a", dataclasses.replace(aligned, words=words), "textgrid") == render("a", aligned, "textgrid")


@pytest.mark.parametrize("output_format", ["srt", "vtt"])
def test_captions_keep_their_text_and_get_new_times(tmp_path, output_format):
    texts = ["<i>a</i> &amp; {\\an8}\n00:00:01,000 --> b", "lost", "AT&T wins", "♪"]
    aligned = align(*(Passage(text, "A <B>", 11 + 3 * i, 12 + 3 * i) for i, text in enumerate(texts)))
    cues = read_back(tmp_path, aligned, output_format)
    assert [cue.text for cue in cues] == texts
    assert [(cue.start, cue.end) for cue in cues] == [(1, 3.5), (3.5, 4), (3.5, 4.5), (6.5, 7.5)]
    assert cues[0].speaker == ("A <B>" if output_format == "vtt" else None)


def test_a_cue_with_no_word_found_moves_with_its_neighbour(tmp_path):
    aligned = align(Passage("one", None, 11, 11.5), Passage("♪", None, 11.75, 12.25))
    assert read_back(tmp_path, aligned, "srt")[1] == Passage("♪", None, 1.75, 2.25)


def test_running_text_is_cut_at_sentences_and_keeps_its_punctuation(tmp_path):
    text = "We met Dr. Hill—at\nlast , lost here. lost lost lost lost. « Oui ! » he said to all of us."
    cues = read_back(tmp_path, align(Passage(text)), "vtt")
    assert cues == [
        Passage("We met Dr. Hill—at last , lost here.", None, 1, 4.5),
        Passage("« Oui ! » he said to all of us.", None, 4.5, 8),
    ]


@pytest.mark.parametrize("pauses", [[0], [0, 0, 0, 0.1, 0.6, 10]])
def test_cues_keep_to_the_limits(pauses):
    rng, words, time = random.Random(0), [], 0.0
    for _ in range(500):
        words.append(TimedWord("x" * rng.randint(1, 12), time, time + rng.uniform(0.1, 0.9)))
        time = words[-1].end + rng.choice(pauses)
    cues = cut_cues(words)
    assert [word for cue in cues for word in cue.text.split()] == [word.text for word in words]
    for cue in cues:
        lines = cue.text.split("\n")
        assert len(lines) <= 2 and max(map(len, lines)) <= 42 and 0 < cue.end - cue.start <= 7
    assert len(cues) < len(words) / 2


def test_cues_break_at_a_pause():
    words = [TimedWord("word", i * 0.3 + 0.4 * (i >= 9), (i + 1) * 0.3 + 0.4 * (i >= 9)) for i in range(22)]
    assert [len(cue.text.split()) for cue in cut_cues(words)] == [9, 13]


@pytest.mark.parametrize("output_format", ["text", "json", "textgrid", "ctm", "srt", "vtt"])
def test_nothing_found(output_format):
    shown = render("a", align(Passage("lost")), output_format)
    assert ("lost" in shown) == (output_format in ("text", "json", "textgrid"))
