"""Whatever we write reads back with the same words, and others' programs accept it."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from alignments import align, praat_reads

from asr.corpus.documents import read_document, read_text
from asr.corpus.passages import Passage
from asr.corpus.rttm import Turn
from asr.corpus.tables import csv_line
from asr.corpus.textgrids import parse_textgrid
from asr.formats import alignments, segments, transcripts
from asr.results import Transcript, Word
from lm.text import words

TOKENS = """the cat Zoë don't O’Neil well-known 3 1984 $5 AT&T "quoted" end. WEBVTT NOTE item xmin text id
    naïve дом 日本 a_b 12:30 x<y C# (aside) speaker""".split()  # noqa: SIM905


def sentence(rng):
    return " ".join(rng.choices(TOKENS, k=rng.randint(1, 25)))


def words_in(path):
    return words(" ".join(entry.passage.spoken for entry in read_document(path).entries))


@pytest.mark.parametrize("output_format", ["text", "json", "ctm", "textgrid", "srt", "vtt"])
@pytest.mark.parametrize("is_captions", [False, True])
def test_an_alignment_reads_back_under_any_name(tmp_path, output_format, is_captions):
    for seed in range(40):
        rng = random.Random(seed)
        texts = [sentence(rng) for _ in range(rng.randint(1, 4))]
        passages = [Passage(text, None, 100 + 9 * i, 105 + 9 * i) for i, text in enumerate(texts)]
        aligned = align(*passages) if is_captions else align(Passage(" ".join(texts)))
        (tmp_path / "a").write_text(alignments.render("a", aligned, output_format) + "\n", encoding="utf-8")
        assert words_in(tmp_path / "a") == words(" ".join(texts)), seed


@pytest.mark.parametrize("output_format", ["text", "json", "csv"])
def test_transcripts_of_several_recordings_score_as_themselves(tmp_path, run_asr, output_format):
    for seed in range(15):
        rng = random.Random(seed)
        said = {name: words(sentence(rng)) for name in rng.sample(["a b", "é", "1", 'x,"y', "=1", "7 8", "p/q"], 3)}
        lines = [csv_line(["id", "text"])] * (output_format == "csv")
        for name, own in said.items():
            heard = Transcript(tuple(Word(word, i, i + 1, 1.0) for i, word in enumerate(own)))
            lines.append(transcripts.render(name, heard, output_format, named=True))
        (tmp_path / "heard").write_text("\n".join(lines) + "\n", encoding="utf-8")
        (tmp_path / "said").write_text("\n".join(json.dumps({"id": k, "text": " ".join(v)}) for k, v in said.items()))
        run = run_asr("score", tmp_path / "said", tmp_path / "heard", "--format", "json")
        assert run.exit_code == 0, (run.stderr, lines)
        result = json.loads(run.stdout)
        assert (result["wer"], result["utterances"], result["unknown"]) == (0, 3, []), seed


def praat_text(text):
    return '"' + text.replace('"', '""') + '"'


@pytest.mark.parametrize("form", ["text", "short text", "chronological text"])
@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16"])
def test_a_textgrid_is_read_as_praat_reads_it(tmp_path, form, encoding):
    if not shutil.which("praat"):
        pytest.skip("Praat is not installed")
    labels = ["", " ", "item [1]:", 'say "hi"', '"', "xmin = 3", "! no comment", "1e-5", "<exists>", "ʃé 日", "a\nb"]
    for seed in range(4):
        rng = random.Random(seed)
        script = [f'Text writing preferences: "{encoding}"', 'Create TextGrid: -1e-5, 3e4, "a b c", "c"']
        for tier in 1, 2, 3:
            script.append(f"Set tier name: {tier}, {praat_text(rng.choice(['words', 'words', 'intervals [2]', 'é']))}")
            for number, time in enumerate(
                sorted(rng.sample([1e-7, 2e-5, 0.1, 1 / 3, 7, 12345.678], rng.randint(0, 6))), 1
            ):
                label = praat_text(rng.choice(labels)).replace("\n", '" + newline$ + "')
                if tier == 3:
                    script.append(f"Insert point: 3, {time}, {label}")
                else:
                    script += [f"Insert boundary: {tier}, {time}", f"Set interval text: {tier}, {number}, {label}"]
        (tmp_path / "make.praat").write_text("\n".join([*script, f'Save as {form} file: "a.TextGrid"']), "utf-8")
        subprocess.run(["praat", "--run", "--no-pref-files", tmp_path / "make.praat"], check=True, timeout=60)
        tiers = parse_textgrid(read_text(tmp_path / "a.TextGrid"), "a")
        assert [(tier.name, *interval) for tier in tiers for interval in tier.intervals] == praat_reads(tmp_path), seed


def test_a_textgrid_is_whole_or_refused_wherever_it_is_cut():
    from lm.errors import InputError

    text = alignments.render("a", align(Passage('one "two" three')), "textgrid").rstrip()
    assert len(parse_textgrid(text, "a")) == 2
    for length in range(len(text)):
        with pytest.raises(InputError):
            parse_textgrid(text[:length], "a")


@pytest.mark.parametrize("output_format", ["ctm", "rttm"])
def test_nists_validators_accept_our_files(tmp_path, output_format):
    validator = Path(f"/usr/lib/sctk/bin/{output_format}Validator.pl")
    if not validator.exists():
        pytest.skip("install sctk for NIST's validators")
    if output_format == "ctm":
        text = alignments.render("my talk.é", align(Passage(" ".join(TOKENS))), "ctm")
    else:
        text = segments.render("my talk", [Turn(0, 1, "a"), Turn(1, 2.5, "b"), Turn(3, 4, "a")], "rttm", named=False)
    (path := tmp_path / f"my_talk.{output_format}").write_text(text + "\n", encoding="utf-8")
    result = subprocess.run(["perl", validator, "-i", path], capture_output=True, text=True, check=False)
    assert result.returncode == 0 and not re.search("ERROR|WARNING", result.stdout + result.stderr), result.stdout
