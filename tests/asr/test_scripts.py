import pytest
from praatio import textgrid

from asr.alignment.scripts import Script, read_script
from asr.corpus.passages import Passage
from lm.errors import InputError

SRT = """1
00:00:01,000 --> 00:00:02,500
{\\an8}<i>Hello,</i> Anna!
AT&T, 1 < 2 > 0 <unk>

2
00:00:03,000 --> 00:00:03,500

3
01:00:03,000 --> 01:00:04,000
1984
"""
VTT = """WEBVTT - a talk

NOTE not said

intro
00:01.000 --> 00:02.500 align:start
<v.loud Anna Lee>Fish &amp; <c.red>chips</c>
<00:02.000>&lt;now&gt;

NOTE nor this

00:03.000 --> 00:04.000
Yes.
"""


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return read_script(tmp_path / name)


def read_grid(tmp_path, tiers):
    grid = textgrid.Textgrid()
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, 9))
    grid.save(str(tmp_path / "a.TextGrid"), "long_textgrid", includeBlankSpaces=True)
    return read_script(tmp_path / "a.TextGrid")


def test_plain_text(tmp_path):
    assert read(tmp_path, "a.txt", "\ufeffOne,\r\ntwo.") == Script([Passage("One,\ntwo.")], timed=False)


@pytest.mark.parametrize("name", ["a.SRT", "a.txt"])
@pytest.mark.parametrize("text", [SRT, "\ufeff\n" + SRT.replace("\n", " \r\n"), SRT[2:], SRT.replace("\n\n", "\n")])
def test_srt(tmp_path, name, text):
    expected = [Passage("Hello, Anna!\nAT&T, 1 < 2 > 0 <unk>", None, 1, 2.5), Passage("1984", None, 3603, 3604)]
    assert read(tmp_path, name, text) == Script(expected, timed=False)


def test_webvtt(tmp_path):
    expected = [Passage("Fish & chips\n<now>", "Anna Lee", 1, 2.5), Passage("Yes.", None, 3, 4)]
    assert read(tmp_path, "a.vtt", VTT) == Script(expected, timed=False)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.srt", SRT.replace("01:00:04,000", "soon"), ":10: not a caption's times"),
        ("a.vtt", VTT.replace("00:03.000 -->", "00:03.000 ->"), ":12: not a caption's times"),
        ("a.srt", "Just words.", "no captions"),
        ("a.TextGrid", "Just words.", "not a readable TextGrid"),
        ("a.txt", "a\0b\0", "not UTF-8"),
    ],
)
def test_bad_files_are_named(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, name, text)


def test_utterance_tiers(tmp_path):
    tiers = {"Anna": [(1, 2, "Hi"), (5, 6, "Bye")], "Bo": [(1.5, 3, "Hello")], "Anna - words": [(1, 2, "Hi")]}
    expected = [Passage("Hi", "Anna", 1, 2), Passage("Hello", "Bo", 1.5, 3), Passage("Bye", "Anna", 5, 6)]
    assert read_grid(tmp_path, tiers) == Script(expected, timed=True)


def test_word_tiers(tmp_path):
    words = [(1, 2, "one"), (5, 6, "two")]
    tiers = {"words": words, "phones": [(1, 2, "W")], "untranscribed": [(3, 4, "speech")]}
    assert read_grid(tmp_path, tiers) == Script([Passage("one two")], timed=False)
    turns = read_grid(tmp_path, {"A - words": words, "B - words": [(3, 4, "and")]}).passages
    assert turns == [Passage("one", "A"), Passage("and", "B"), Passage("two", "A")]


def test_other_projects_textgrids(data):
    scripts = {path.stem: read_script(path) for path in data.glob("formats/*/*.TextGrid")}
    assert all(script.passages for script in scripts.values())
    assert scripts["mary"] == Script([Passage("mary rolled the barrel")], timed=False)
    assert [passage.text for passage in scripts["bobby_words_with_newlines"].passages] == ["BOBBY RIPPED THE LEDGER"]
