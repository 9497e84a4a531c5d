"""Error rates on real corpora."""

import json

import pytest

import asr
from asr.corpus import read_corpus
from asr.scoring import score
from corpora_scripts.calibration import Judged, halves, transcripts


def test_an4_trains_and_decodes(data, tmp_path, run_asr):
    an4, model, heard = data / "an4", tmp_path / "model", tmp_path / "heard.txt"
    language = "--lexicon", an4 / "etc/an4.dic", "--lm", an4 / "etc/an4.lm"
    assert run_asr("train", an4 / "train.tsv", *language, "--output", model).exit_code == 0
    assert run_asr("decode", an4 / "test.tsv", "--model", model, "--output", heard).exit_code == 0
    report = json.loads(run_asr("score", an4 / "test.tsv", heard, "--format", "json").stdout)
    assert report["words"] == 773 and report["wer"] <= 7  # documented: 5 to 6, by rounding


def test_the_bundled_model_on_read_speech_as_sclite_scores_it(data, english, sclite):
    utterances = read_corpus(data / "librispeech/dev-quick.tsv").utterances[:100]
    said = {utterance.id: utterance.text for utterance in utterances}
    heard = dict(zip(said, (result.text for result in english.transcribe_all(utterances)), strict=True))
    report = score(said, heard)
    assert report.wer <= 9.3  # 9.0 on this third of dev-quick
    assert (report.substitutions, report.insertions, report.deletions, report.words) == sclite(said, heard)


def test_other_projects_arpa_files_can_drive_the_search(data, english):
    folder = data / "formats/pocketsphinx"
    for name in ("turtle.lm", "turtle.ug.lm"):
        recognizer = asr.Recognizer(english.model, lm=folder / name)
        assert recognizer.transcribe(folder / "goforward.raw").text == "go forward ten meters"


@pytest.mark.parametrize(
    ("name", "stride", "scorer", "most_errors"),
    [
        ("common-voice/dev", 1, "hybrid", 22.5),
        ("common-voice/dev", 2, "gmm", 40),
        ("accents/dev", 1, "hybrid", 35.5),
        ("spontaneous/interviews", 1, "hybrid", 23.5),
    ],
)
def test_the_bundled_model_on_everyday_speech(data, english, name, stride, scorer, most_errors):
    """These are not the utterances that the confidences were fitted on."""
    utterances = halves(read_corpus(data / f"{name}.tsv").utterances)[1][::stride]
    results = transcripts(asr.Recognizer(english.model, scorer=scorer), utterances)
    report = score(
        {each.id: each.text for each in utterances}, {u.id: r.text for u, r in zip(utterances, results, strict=True)}
    )
    assert report.wer <= most_errors
    assert scorer == "gmm" or Judged.of(utterances, results).calibration_error <= 0.05
