import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
import soundfile
from click.testing import CliRunner
from toys import write_corpus

import asr
from asr.cli import main


class ScliteCounts(NamedTuple):
    substitutions: int
    insertions: int
    deletions: int
    words: int


@pytest.fixture
def sclite(tmp_path):
    """NIST's scorer: sclite(references, hypotheses) -> (substitutions, insertions, deletions, words).

    Both are dictionaries from id to text. sclite ignores case, but not punctuation.
    """
    if not shutil.which("sctk"):
        pytest.skip("install sctk to compare with NIST sclite")

    def run(references, hypotheses):
        for name, texts in ("ref.trn", references), ("hyp.trn", hypotheses):
            lines = [f"{texts.get(key, '')} (all-{number})\n" for number, key in enumerate(references)]
            (tmp_path / name).write_text("".join(lines), encoding="utf-8")
        command = [
            "sctk",
            "sclite",
            "-r",
            "ref.trn",
            "trn",
            "-h",
            "hyp.trn",
            "trn",
            "-i",
            "rm",
            "-o",
            "pralign",
            "stdout",
        ]
        output = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
        rows = re.findall(r"^Scores: \(#C #S #D #I\) (\d+) (\d+) (\d+) (\d+)", output, re.MULTILINE)
        assert len(rows) == len(references)
        correct, substitutions, deletions, insertions = (sum(map(int, column)) for column in zip(*rows, strict=True))
        return ScliteCounts(substitutions, insertions, deletions, correct + substitutions + deletions)

    return run


@pytest.fixture(scope="session")
def sample():
    return Path(__file__).parents[2] / "samples" / "synthetic.flac"


@pytest.fixture(scope="session")
def said(sample):
    return sample.with_suffix(".txt").read_text().strip()


@pytest.fixture(scope="session")
def samples(sample):
    return soundfile.read(sample, dtype="float32")[0]


@pytest.fixture(scope="session")
def english():
    return asr.Recognizer()


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def toy_model(toy_corpus, tmp_path_factory):
    """The folder of a model of the made-up language."""
    folder = tmp_path_factory.mktemp("model")
    asr.train(toy_corpus).save(folder)
    return folder


@pytest.fixture
def run_asr():
    """Runs the command in this process. An exception that would have been a traceback fails the test."""
    return lambda *words, **options: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False, **options)
