import json

import pytest
from click.testing import CliRunner

from asr.cli.score import score
from asr.corpus import read_inputs
from lm.errors import InputError

SAID = {"u1": "The cat sat.", "u2": "On the mat", "u3": "Yes"}
HEARD = {"u1": "the bat sat up", "u2": "on the mat", "u3": ""}
FORMS = {
    "table.tsv": ("id\tspeaker\ttext\n", "{0}\tann\t{1}\n"),
    "sheet.csv": ("\ufeffMy results\r\n\r\nText;ID\r\n", '"{1}";{0}\r\n;\r\n'),
    "manifest.csv": ("audio,text\n", "clips\\{0}.wav,{1}\n"),
    "decoded.jsonl": ("", '{{"id": "{0}", "text": "{1}", "words": []}}\n'),
    "decoded.tsv": ("", "{0}\t{1}\n"),
    "kaldi.txt": ("", "{0} {1}\n"),
    "sclite.trn": (";; a comment\n", "{1} ({0})\n"),
    "sphinx.match": ("", "<s> {1} </s> ({0} -4021)\n"),
}


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    return write


def in_form(form, texts):
    header, line = FORMS[form]
    return header + "".join(line.format(*item) for item in texts.items())


def run(*arguments):
    result = CliRunner().invoke(score, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def counts(*arguments):
    record = json.loads(run(*arguments, "--format", "json"))
    return tuple(record[name] for name in ("substitutions", "insertions", "deletions", "words"))


@pytest.mark.parametrize("said", FORMS)
def test_every_form_gives_the_same_counts(write, said):
    reference = write(f"said/{said}", in_form(said, SAID))
    for heard in FORMS:
        assert counts(reference, write(heard, in_form(heard, HEARD))) == (1, 1, 1, 7), heard


def test_corpus_folders_are_references(write, tmp_path):
    hypothesis = write("heard.txt", in_form("decoded.tsv", HEARD))
    for name, text in SAID.items():
        write(f"pairs/{name}.txt", text)
        write(f"pairs/{name}.wav", "")
    write("kaldi/text", in_form("kaldi.txt", SAID))
    write("kaldi/wav.scp", "u1 sox elsewhere.sph |\n")
    write("kaldi/utt2spk", "u1 ann\nu2 bob\nu3 bob\n")
    assert counts(tmp_path / "pairs", hypothesis) == counts(tmp_path / "kaldi", hypothesis) == (1, 1, 1, 7)
    groups = json.loads(run(tmp_path / "kaldi", hypothesis, "--by", "speaker", "--format", "json"))["groups"]
    assert groups["bob"]["wer"] == 25


def test_files_of_one_name_get_the_ids_that_decoding_gives(write):
    write("a/1.wav", ""), write("b/1.wav", "")
    manifest = write("said.csv", "audio,text\na/1.wav,yes\nb/1.wav,no\n")
    hypothesis = write("heard.txt", "".join(f"{each.id}\tyes\n" for each in read_inputs([manifest]).utterances))
    assert counts(manifest, hypothesis) == (1, 0, 0, 2)


@pytest.mark.parametrize(
    ("said", "heard", "expected"),
    [
        ("The cat sat\non the mat.\n", "the cat sat on a mat\n", (1, 0, 0, 6)),
        ("the cat\non it\n", "the cat\non a\n", (1, 0, 0, 4)),
        ("1984 was cold", "1984 was old", (1, 0, 0, 3)),
        ("utt1 was cold", "utt1 was old", (1, 0, 0, 2)),
        ("the cat", "\n", (0, 0, 2, 2)),
        ("the cat", '{"id": "talk", "text": "the bat"}', (1, 0, 0, 2)),
        ("id,text\ntalk,the cat\n", "the bat\n", (1, 0, 0, 2)),
        ("id,text\nyes,yes\n", "yes\n", (0, 0, 0, 1)),
    ],
)
def test_a_plain_transcript_keeps_its_first_word(write, said, heard, expected):
    assert counts(write("said.txt", said), write("heard.txt", heard)) == expected


@pytest.mark.parametrize(
    ("heard", "message"),
    [
        ("u1\ta\nu1\tb\n", r"heard.txt:2: duplicate id 'u1'"),
        ("x1\ta\nx2\tb\n", "no ids in common"),
        ("the cat sat\n", "no ids in common"),
        ("", "no ids in common"),
        ('{"id": "u1", "text": "a"}\n{"id": "u2", "te', "heard.txt:2: expected one JSON object"),
        ("a (u1)\nb (u2)\nc\n", r"heard.txt:3: does not end in \(id\)"),
        ("u1\tann\ta\n", "more than two columns"),
        ('Decoding\n{"id": "u1", "text": "a"}', "heard.txt:1: expected one JSON object"),
        ("id\ttranscript\nu1\ta\n", "no column named 'text'"),
    ],
)
def test_unusable_input_is_named(write, heard, message):
    with pytest.raises(InputError, match=message):
        run(write("said.tsv", in_form("table.tsv", SAID)), write("heard.txt", heard))


def test_reports(write):
    files = (
        write("said.csv", "id,Accent,text\na,Scots,the cat sat\nb,,go\n"),
        write("h.txt", "a\tkitten sat up\nz\tx\n"),
    )
    options = "--by", "accent", "--details", "--confusions", "2"
    text = run(*files, *options)
    assert "REF the cat    sat *\nHYP *   kitten sat up\n    D   S          I\n" in text
    assert "1  cat -> kitten" in text and "Scots" in text and "WER 100.00%" in text
    [line] = run(*files, *options, "--format", "json").splitlines()
    record = json.loads(line)
    assert (record["missing"], record["unknown"], record["details"]["b"]) == (["b"], ["z"], [["go", None]])
    assert record["confusions"][1] == {"reference": "cat", "hypothesis": "kitten", "count": 1}
    with pytest.raises(InputError, match="no column named 'age'.*accent"):
        run(*files, "--by", "age")
