"""Corpora as linguists keep them: speakers' folders, channels, tiers and ELAN files, and checking them first."""

import json
import shutil

import numpy as np
import pympi
import pytest
import soundfile
from alignments import praat_reads
from praatio import textgrid

FIRST, SECOND = "after dinner we walked down to the river", "and saw the children playing in the water"
MIDDLE, END = 2.63, 4.6


def write_grid(path, tiers, end=END):
    grid = textgrid.Textgrid()
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, end))
    grid.save(str(path), "long_textgrid", True)
    return path


def labels_in_praat(folder):
    tiers = {}
    for name, _, _, label in praat_reads(folder):
        tiers[name] = f"{tiers.get(name, '')} {label}".strip()
    return tiers


def test_speaker_folders_are_kept(run_asr, sample, said, tmp_path):
    for name in "anna/one", "anna/two", "ben/three":
        (path := tmp_path / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(sample, path.with_suffix(".flac"))
        path.with_suffix(".lab").write_text(said)
    assert run_asr("align", tmp_path / "corpus", "--format", "textgrid", "-o", tmp_path / "out").exit_code == 0
    written = sorted(path.relative_to(tmp_path / "out").as_posix() for path in (tmp_path / "out").rglob("*.*"))
    assert written == ["anna/one.TextGrid", "anna/two.TextGrid", "ben/three.TextGrid"]
    rows = run_asr("align", tmp_path / "corpus", "--format", "csv").stdout.splitlines()[1:]
    assert {tuple(row.split(",")[:2]) for row in rows} == {("one", "anna"), ("two", "anna"), ("three", "ben")}


@pytest.mark.parametrize("as_corpus", [False, True])
def test_each_tier_is_aligned_on_its_channel(run_asr, samples, tmp_path, as_corpus):
    cut = int(MIDDLE * 16000)
    (folder := tmp_path / "corpus").mkdir()
    both = np.stack([samples[:cut], np.resize(np.append(samples[cut:], np.zeros(cut)), cut)], axis=1)
    soundfile.write(folder / "a.wav", both, 16000)
    grid = write_grid(folder / "a.TextGrid", {"zoe": [(0, MIDDLE, FIRST)], "ben": [(0, MIDDLE, SECOND)]}, MIDDLE)
    given = (folder, "-o", tmp_path) if as_corpus else (folder / "a.wav", grid, "-o", tmp_path / "a.TextGrid")
    assert run_asr("align", *given, "--format", "textgrid").exit_code == 0
    tiers = labels_in_praat(tmp_path)
    assert list(tiers) == ["zoe", "ben", "zoe - words", "zoe - phones", "ben - words", "ben - phones"]
    assert (tiers["zoe - words"].split(), tiers["ben - words"].split()) == (FIRST.split(), SECOND.split())


@pytest.mark.parametrize(("other", "options"), [("translation", []), ("italiano", []), ("ben", ["--tier", "Anna"])])
def test_a_translation_is_kept_but_is_no_speaker(run_asr, sample, tmp_path, other, options):
    spans = (0, MIDDLE), (MIDDLE, END)
    tiers = {"anna": (FIRST, SECOND), other: ("dopo cena", 'e "poi"')}
    rows = {name: [(*span, text) for span, text in zip(spans, texts, strict=True)] for name, texts in tiers.items()}
    grid = write_grid(tmp_path / "given.TextGrid", rows)
    assert run_asr("align", sample, grid, *options, "-o", tmp_path / "a.TextGrid").exit_code == 0
    found = labels_in_praat(tmp_path)
    assert list(found) == ["anna", other, "anna - words", "anna - phones"] and found[other] == 'dopo cena e "poi"'


def test_a_missing_tier_is_named(run_asr, sample, tmp_path):
    grid = write_grid(tmp_path / "a.TextGrid", {"anna": [(0, END, FIRST)]})
    result = run_asr("align", sample, grid, "--tier", "ben")
    assert result.exit_code == 1 and "has no tier ben; choose among anna" in result.stderr


@pytest.mark.parametrize("as_corpus", [False, True])
def test_an_elan_file_gets_our_tiers_and_keeps_its_own(run_asr, sample, tmp_path, as_corpus):
    (folder := tmp_path / "corpus").mkdir()
    shutil.copy(sample, folder / "a.flac")
    given = pympi.Eaf()
    given.add_linguistic_type("free", "Symbolic_Association", False)
    given.add_tier("A", part="Zoë")
    given.add_tier("in Italian", "free", "A")
    for start, end, text in (0, 2630, FIRST), (2630, 4600, SECOND):
        given.add_annotation("A", start, end, text)
        given.add_ref_annotation("in Italian", "A", start + 10, "<dopo> & poi")
    given.to_file(str(folder / "a.eaf"))
    paths = (folder, "-o", tmp_path) if as_corpus else (folder / "a.flac", folder / "a.eaf", "-o", tmp_path / "a.eaf")
    assert run_asr("align", *paths, "--format", "eaf").exit_code == 0
    ours = pympi.Eaf(str(tmp_path / "a.eaf"))
    assert list(ours.get_tier_names()) == ["default", "A", "in Italian", "Zoë - words", "Zoë - phones"]
    assert ours.get_annotation_data_for_tier("in Italian") == given.get_annotation_data_for_tier("in Italian")
    assert [row[2] for row in ours.get_annotation_data_for_tier("Zoë - words")] == f"{FIRST} {SECOND}".split()


def test_lines_become_captions(run_asr, sample, tmp_path):
    lines = ["After dinner", "we walked down to the river", "and saw", "the children playing in the water"]
    (tmp_path / "a.txt").write_text("\r\n".join([*lines[:2], "", *lines[2:]]))
    shown = run_asr("align", sample, tmp_path / "a.txt", "--format", "srt", "--keep-lines").stdout
    assert shown.splitlines()[2::4] == lines


def test_validate_names_each_fault(run_asr, samples, said, tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    for name, audio in ("good", samples), ("short", samples[:4000]), ("alone", samples):
        soundfile.write(folder / f"{name}.wav", audio, 16000)
    (folder / "broken.wav").write_text("not audio")
    for name in "good", "short", "broken", "orphan":
        (folder / f"{name}.lab").write_text(said.replace("river", "rivvar"))
    (tmp_path / "own.dict").write_text("water W QQ T ER\n")
    result = run_asr("validate", folder, "--lexicon", tmp_path / "own.dict", "--format", "json")
    report = json.loads(result.stdout)
    assert result.exit_code == 1 and report["unknown"] == {"rivvar": 3} and len(report["errors"]) == 5
    for wanted in "alone.wav", "orphan.lab", "broken.wav", "'QQ'", "cannot fit":
        assert sum(wanted in error for error in report["errors"]) == 1, wanted


def test_validate_passes_a_good_corpus(run_asr, sample):
    result = run_asr("validate", sample.with_name("talk.tsv"))
    assert result.exit_code == 0 and result.stdout.endswith("errors: 0\n")
