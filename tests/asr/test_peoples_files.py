"""Files as other programs write them give the right result, or a refusal that says why."""

import json
import shutil
import subprocess
import unicodedata

import numpy as np
import pytest
import soundfile
from alignments import align

import asr
from asr.corpus import Utterance, read_corpus, read_inputs
from asr.corpus.documents import read_document
from asr.corpus.passages import Passage
from asr.formats.retiming import retimed_spans
from lexicon import read_lexicon
from lm.errors import InputError
from lm.lists import parse_list

ONE_TWO_THREE = {
    "padded": "WEBVTT\n\n00:01.000 --> 00:02.000\n \none two\n\n00:02.000 --> 00:03.000\nthree\n \n",
    "rolling": "WEBVTT\n\n00:01.000 --> 00:01.990\n \none<00:01.500><c> two</c>\n\n"
    "00:01.990 --> 00:02.000\none two\n \n\n"
    "00:02.000 --> 00:03.000\none two\nthree\n",
    "highlighted": "1\n00:00:01,000 --> 00:00:01,500\n<u>one</u> two three\n\n"
    "2\n00:00:01,500 --> 00:00:02,000\none <u>two</u> three\n\n"
    "3\n00:00:02,000 --> 00:00:03,000\none two <u>three</u>\n",
    "ctm": ";; a comment\nu 1 0.50 0.2 two\nu 1 0.10 0.2 one 0.9\nu 1 0.7 0.1 <sil>\nu 1 0.90 0.2 three\n",
    "whisper": '{"text": " one two three", "segments": [{"id": 0, "start": 0, "text": " one two three"}]}',
    "vosk": '{"partial": "one"}\n{"text": "one two"}\n{\n  "text" : "three"\n}\n',
    "printed times": "[00:00.000 --> 00:02.000]  one two\n[00:02.000 --> 00:03.000]  three\n",
    "audacity": "0.5\t1.5\tone two\n2\t3\tthree\n",
    "table": "start,end,text\n0,1,one two\n1,2,three\n",
}


@pytest.mark.parametrize("kind", ONE_TWO_THREE)
def test_times_and_markup_are_not_words(tmp_path, run_asr, kind):
    (tmp_path / "said.txt").write_text("One, two, three.")
    (tmp_path / "heard.txt").write_text(ONE_TWO_THREE[kind])
    for order in ("said.txt", "heard.txt"), ("heard.txt", "said.txt"):
        assert run_asr("score", *(tmp_path / name for name in order)).stdout.startswith("WER 0.00%  (words 3,")


@pytest.mark.parametrize(
    "text",
    [
        '<?xml version="1.0"?><tt><p begin="1s">one</p></tt>',
        "<html><body>one</body></html>",
        r"{\rtf1 one}",
        "[Script Info]\nTitle: one",
        "SPEAKER a 1 0.0 1.0 <NA> <NA> one <NA> <NA>",
    ],
)
def test_what_holds_no_plain_words_is_refused_everywhere(tmp_path, run_asr, sample, text):
    (path := tmp_path / "a.txt").write_text(text)
    for call in ("score", path, path), ("align", sample, path), ("lm", "train", path, "-o", tmp_path / "a.arpa"):
        result = run_asr(*call)
        assert result.exit_code == 1 and "a.txt: is " in result.stderr


def test_a_line_that_was_really_said_twice_stays(tmp_path):
    (tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nno\n\n2\n00:00:02,000 --> 00:00:03,000\nno\n")
    assert [entry.passage.spoken for entry in read_document(tmp_path / "a.srt").entries] == ["no", "no"]


def test_good_times_are_kept_and_bad_ones_mended():
    good = [Passage("one two", None, 0.8, 2.0), Passage("lost", None, 2.0, 2.0), Passage("three", None, 2.0, 3.0)]
    assert retimed_spans(align(*good))[::2] == [(0.8, 2.0), (2.0, 3.0)]
    assert retimed_spans(align(Passage("one two", None, 5, 6))) == [(1, 2)]


@pytest.mark.parametrize(
    ("name", "given", "status"),
    [("h.csv", [], 0), ("h.csv", ["--format", "json"], 2), ("h.xlsx", [], 2), ("h.eaf.xml", [], 2)],
)
def test_a_name_gets_the_format_that_it_promises_or_nothing(tmp_path, run_asr, sample, said, name, given, status):
    assert run_asr("decode", sample, "-o", tmp_path / name, *given).exit_code == status
    assert [path.read_text() for path in tmp_path.iterdir()] == [f"id,text\nsynthetic,{said}\n"] * (status == 0)


@pytest.mark.parametrize(
    "text",
    [
        "# mine\n1. great storm\n2) boat // small\n\n- nginx\n",
        "great storm /1e-30/\nboat/1e-5/\nnginx\n",
        "great storm, boat, nginx",
        "great storm;boat;nginx\n",
        '["great storm", "boat", "nginx", "[unk]"]',
        "1\tgreat storm\n2\tboat\n3\tnginx\n",
    ],
)
@pytest.mark.parametrize("of", ["phrases", "keywords", "words"])
def test_lists_share_one_syntax(text, of):
    assert [entry.text for entry in parse_list(text, "a", of=of)] == ["great storm", "boat", "nginx"]


@pytest.mark.parametrize("line", ["nginx=EH N JH", "nginx = EH N JH", "nginx\tEH N JH", "nginx(2) EH N JH"])
def test_a_pronunciation_is_not_more_words(line):
    assert parse_list(line, "a", of="keywords") == [("nginx", ("EH", "N", "JH"), 1)]


@pytest.mark.parametrize("line", ["turn [the] light", "call {name}", "boat:2.5", "boat\t0.5", "a | b", "storm*"])
def test_another_tools_notation_is_refused_by_line(line):
    with pytest.raises(InputError, match="^a:2: "):
        parse_list(f"fine\n{line}\n", "a", of="keywords")


@pytest.mark.parametrize(
    "layout",
    ["{}\t1\t{}", "{}\t0.5\t0.1\t1\t1\t{}", "{0} {0} {1}", "{0} [{0}] {1}", "{}\t/{}/", "{}={}"],
)
def test_a_lexicons_layout_never_becomes_phones(tmp_path, layout):
    (tmp_path / "a").write_text(layout.format("дом", "d o m") + "\n" + layout.format("кот", "k o t"), "utf-8")
    assert [way.phones for way in read_lexicon(tmp_path / "a")["дом"]] == [("d", "o", "m")]


def test_a_name_matches_in_either_unicode_form(tmp_path, sample, run_asr):
    composed, decomposed = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
    shutil.copy(sample, tmp_path / f"{decomposed}.flac")
    (tmp_path / "a.tsv").write_text(f"audio\ttext\n{composed}.flac\tone\n", "utf-8")
    assert [each.id for each in read_corpus(tmp_path / "a.tsv").utterances] == [composed]
    (tmp_path / "heard.txt").write_text(f"{decomposed}\tone\n", "utf-8")
    assert run_asr("score", tmp_path / "a.tsv", tmp_path / "heard.txt").stdout.startswith("WER 0.00%")


def test_two_inputs_never_get_one_id(tmp_path, sample):
    for name in "x/a.flac", "y/a.flac", "y/a.wav":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(sample, tmp_path / name)
    assert len({each.id for each in read_inputs([tmp_path / "x", tmp_path / "y"]).utterances}) == 3


@pytest.mark.parametrize("suffix", ["ogg", "wav", "flac"])
def test_joined_files_are_read_whole(tmp_path, samples, suffix):
    soundfile.write(tmp_path / f"a.{suffix}", samples[:16000], 16000)
    soundfile.write(tmp_path / f"b.{suffix}", samples[16000:48000:2], 8000)
    (joined := tmp_path / f"joined.{suffix}").write_bytes(b"".join(p.read_bytes() for p in sorted(tmp_path.iterdir())))
    read = asr.read_audio(joined, 16000)
    assert abs(len(read) - 48000) < 20 and np.corrcoef(read[16000:47000], samples[16000:47000])[0, 1] > 0.8


def test_a_late_starting_stream_has_one_clock(tmp_path, sample, english):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    video = "ffmpeg -v error -f lavfi -i color=s=32x32:d=7 -itsoffset 1.5 -i".split()  # noqa: SIM905
    subprocess.run([*video, sample, "-c:a", "mp2", tmp_path / "late.ts"], check=True)
    whole = english.transcribe(tmp_path / "late.ts")
    part = english.transcribe(Utterance("a", tmp_path / "late.ts", start=2.5))
    assert whole.words[-1].start == pytest.approx(part.words[-1].start, abs=0.06) and whole.words[0].start > 1.5


def test_a_reference_may_have_only_concepts(tmp_path, run_asr):
    (tmp_path / "said.tsv").write_text("audio\tconcepts\na.wav\tsize=small; drink=tea\n")
    (tmp_path / "heard.json").write_text(json.dumps({"id": "a", "text": "x", "concepts": {"size": "small"}}))
    result = json.loads(run_asr("score", tmp_path / "said.tsv", tmp_path / "heard.json", "--format", "json").stdout)
    assert result["concept_accuracy"] == 50 and result.get("wer") is None
