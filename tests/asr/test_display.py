import subprocess
import sys
from xml.etree import ElementTree

from IPython.core.formatters import DisplayFormatter

import asr
from asr.alignment.results import AlignedPhone, AlignedText, AlignedWord
from asr.formats import jupyter
from asr.lattice.graph import Lattice
from asr.scoring import score

HOSTILE = '<script>"&'


def shown(result):
    """What Jupyter would be sent, by MIME type."""
    formatter = DisplayFormatter()
    jupyter.register(formatter)
    return formatter.format(result)[0]


def text_of(result):
    """What a reader sees. Any markup that is not well formed fails."""
    return " ".join(" ".join(ElementTree.fromstring(shown(result)["text/html"]).itertext()).split())


def test_a_transcript_shows_its_words_speakers_and_concepts_as_text():
    words = (asr.Word(HOSTILE, 0, 1, 0.2, speaker="<b>"), asr.Word("go", 1, 2, 1, speaker="ann"))
    text = text_of(asr.Transcript(words, concepts={"<i>": "<u>"}))
    assert text == f"<b>: {HOSTILE} ann: go Concept Value <i> <u>"
    assert text_of(asr.Transcript(())) == "No words"
    assert text_of(asr.Transcript(words * jupyter.MOST_WORDS)).endswith("and 2,000 more words")


def test_an_alignment_shows_times_phones_and_what_was_not_found():
    found = AlignedWord(HOSTILE, 0.5, 1.25, 0.9, (AlignedPhone("<p>", 0.5, 1.25, 0.9),), "", False, 0, 0)
    lost = AlignedWord("<lost>", None, None, 0, (), "", False, 0, 9)
    assert f"{HOSTILE} 0.50 1.25 0.90 <p> <lost> not found 1 of 2" in text_of(AlignedText((), (found, lost), (), 0, 2))


def test_a_report_marks_each_error():
    report = score({HOSTILE: "<noise> one two four", "right": "yes"}, {HOSTILE: "one too four five", "right": "yes"})
    page = ElementTree.fromstring(shown(report)["text/html"])
    assert [each.text for each in page.findall(".//td//del")] == ["<noise>", "two"]
    assert [each.text for each in page.findall(".//td//ins")] == ["too", "five"]
    assert "60.0% 5 1 1 1" in text_of(report) and HOSTILE in text_of(report) and "yes" not in text_of(report)


def test_a_lattice_is_a_picture_or_if_too_long_a_list(sample, said, english):
    lattice = english.transcribe(sample).lattice
    assert shown(lattice)["image/png"].startswith(b"\x89PNG")
    assert said in shown(Lattice.chain([lattice] * 12))["text/html"]


def test_importing_the_package_is_enough():
    html = "get_ipython().display_formatter.formatters['text/html']"
    code = f"import asr; print({html}.lookup_by_type(asr.Transcript).__name__)"
    assert "transcript_html" in subprocess.check_output(
        [sys.executable, "-m", "IPython", "--no-banner", "-c", code], text=True
    )
