"""Made-up alignments, and Praat as the oracle for TextGrids."""

import shutil
import subprocess

import pytest

from asr.alignment.results import AlignedPhone, AlignedText, AlignedWord
from asr.text.tokens import tokenize

PRAAT_SCRIPT = """
grid = Read from file: "a.TextGrid"
tiers = Get number of tiers
for tier to tiers
    name$ = Get tier name: tier
    intervals = Is interval tier: tier
    if intervals
        count = Get number of intervals: tier
    else
        count = Get number of points: tier
    endif
    for i to count
        if intervals
            start = Get start time of interval: tier, i
            finish = Get end time of interval: tier, i
            label$ = Get label of interval: tier, i
        else
            start = Get time of point: tier, i
            finish = start
            label$ = Get label of point: tier, i
        endif
        appendFileLine: "read.tsv", name$, tab$, start, tab$, finish, tab$, replace$(label$, newline$, "¶", 0)
    endfor
endfor
"""


def align(*passages, untranscribed=()):
    """Half a second a word from 1 s on, with no pauses. Words that start with "lost" are not found."""
    words, time = [], 1.0
    for index, passage in enumerate(passages):
        for token in tokenize(passage.text, english=True):
            if token.text.startswith("lost"):
                words.append(AlignedWord(token.text, None, None, 0.0, (), "", False, index, token.offset))
                continue
            phones, spoken = (AlignedPhone("AH", time, time + 0.5, 0.8),), " ".join(token.forms[0])
            guessed = token.text == "Zoë"
            words.append(AlignedWord(token.text, time, time + 0.5, 0.9, phones, spoken, guessed, index, token.offset))
            time += 0.5
    return AlignedText(passages, tuple(words), untranscribed, 0.0, time + 1)


def praat_reads(folder):
    """The tier, start, end and label of each interval and point in the folder's a.TextGrid."""
    if not shutil.which("praat"):
        pytest.skip("Praat is not installed")
    (folder / "read.praat").write_text('Text writing preferences: "UTF-8"' + PRAAT_SCRIPT, encoding="utf-8")
    (folder / "read.tsv").write_text("")
    subprocess.run(["praat", "--run", "--no-pref-files", folder / "read.praat"], check=True, timeout=60)
    rows = (line.split("\t") for line in (folder / "read.tsv").read_text(encoding="utf-8").split("\n")[:-1])
    return [(name, float(start), float(end), label.replace("¶", "\n")) for name, start, end, label in rows]
