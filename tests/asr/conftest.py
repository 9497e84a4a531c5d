import re
import shutil
import subprocess
from typing import NamedTuple

import pytest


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
