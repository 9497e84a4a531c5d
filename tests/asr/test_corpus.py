import csv
from dataclasses import replace
from pathlib import Path

import pytest
from praatio import textgrid

from asr.corpus import Utterance, read_corpus, read_inputs, write_manifest
from asr.corpus.tables import read_table
from lm.errors import InputError


@pytest.fixture
def write(tmp_path):
    def write(name, text=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    write("a.wav")
    write("b é.wav")
    return write


def fields(corpus, *names):
    return [tuple(getattr(utterance, name) for name in names) for utterance in corpus.utterances]


def assert_problems(corpus, *expected):
    """Each expected problem is a place and a reason that share one line, and there are no others."""
    assert len(corpus.problems) == len(expected), corpus.problems
    for place, reason in expected:
        assert any(place in line and reason in line for line in corpus.problems), (place, corpus.problems)


@pytest.mark.parametrize(
    "table",
    [
        "audio\ttext\na.wav\thi, you\nb é.wav\tbye\n",
        'audio,text\na.wav,"hi, you"\nb é.wav,bye',
        "\ufeffAudio;TEXT;\r\n;;\r\na.wav;hi, you;\r\n\r\nb é.wav ; bye;\r\n",
        'My recordings\n\n"text"\t"audio"\n"hi,\nyou"\t"a.wav"\n"bye"\t"b é.wav"\n',
        "audio|text\ra.wav|hi, you\raudio|text\r.\\b é.wav|bye\r",
    ],
)
def test_a_manifest_however_it_was_saved(write, tmp_path, table):
    corpus = read_corpus(write("m.csv", table))
    assert fields(corpus, "id", "audio", "text") == [
        ("a", tmp_path / "a.wav", "hi, you"),
        ("b é", tmp_path / "b é.wav", "bye"),
    ]
    assert not corpus.problems


def test_quotes_in_a_tsv_never_swallow_rows(write):
    texts = ['"Well, he said', "and then", 'he left."', '"Yes," she said, "go"', 'a 5" nail', '"']
    rows = read_table(
        write("m.tsv", "id\ttext\n" + "".join(f"{i}\t{t}\n" for i, t in enumerate(texts))), ["id", "text"]
    )
    assert [(row.line, row.cells["text"]) for row in rows] == list(enumerate(texts, 2))


@pytest.mark.parametrize("separator", ",\t;")
def test_tables_agree_with_the_csv_module(tmp_path, separator):
    texts = ['"quoted"', 'say "hi", then; go', "two\nlines", '""', "last"]
    with (tmp_path / "t").open("w", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows([("text", "id"), *((text, "x") for text in texts)])
    rows = read_table(tmp_path / "t", ["id", "text"])
    assert [row.cells["text"] for row in rows] == texts
    assert [row.line for row in rows] == [2, 3, 4, 6, 7]


def test_every_unusable_row_is_named(write):
    rows = ["ok,a.wav,hi,1:01.5,62,2", "ok,a.wav,again", "gone,c.wav,hi", "mute,a.wav,", "lost,,hi", "t1,a.wav,hi,2,1"]
    rows += ["t2,a.wav,hi,soon", "t3,a.wav,hi,nan", 't4,a.wav,hi,"1,234"', "ch,a.wav,hi,,,0", "wide,a.wav,hi,,,,you"]
    corpus = read_corpus(write("m.csv", "id,audio,text,start,end,channel\n" + "\n".join(rows)))
    assert fields(corpus, "id", "start", "end", "channel") == [("ok", 61.5, 62, 2)]
    reasons = ["duplicate id", "missing", "no transcript", "no audio", "bad times", "'soon'", "bad times", "'1,234'"]
    reasons += ["channel", "7 cells"]
    assert_problems(corpus, *((f"m.csv:{line}:", reason) for line, reason in enumerate(reasons, 3)))


def test_decimal_commas(write):
    assert fields(read_corpus(write("m.csv", "audio;text;start;end\na.wav;hi;0,5;1,234")), "start", "end") == [
        (0.5, 1.234)
    ]


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ("", "no column named 'audio' and 'text'"),
        ("audio\tsentence\na.wav\thi", "no column named 'text'"),
        ("audio,text,Text\n", "two columns"),
        ("audio,text\n", "holds no audio"),
    ],
)
def test_a_fault_of_the_whole_manifest_raises(write, table, reason):
    with pytest.raises(InputError, match=f"m.tsv.*{reason}"):
        read_corpus(write("m.tsv", table))


def test_made_up_ids_are_distinct(write):
    write("x/1.wav"), write("y/1.wav"), write("y/1.flac")
    rows = "x/1.wav,p\ny/1.wav,q\ny/1.flac,r\na.wav,s,0,1.5\na.wav,t,1.5,,1\na.wav,u,1.5,,2\nb é.wav,v,1,2\nx/1.wav,p"
    corpus = read_corpus(write("m.csv", "audio,text,start,end,channel\n" + rows))
    segments = ["a_0.000-1.500", "a_1.500-end_channel1", "a_1.500-end_channel2"]
    assert [u.id for u in corpus.utterances] == ["x/1", "y/1.wav", "y/1.flac", *segments, "b é"]
    assert_problems(corpus, ("m.csv:9", "duplicate id"))


def test_a_folder_of_pairs(write, tmp_path):
    (
        write("a.txt", "\ufeffhello\r\nthere\r\n"),
        write("anna/c.FLAC"),
        write("anna/c.LAB", "deep"),
        write("d.txt", "alone"),
    )
    write("._a.wav"), write(".cache/e.wav"), write("README.txt", "about"), write("f.wav"), write("f.txt", " \n")
    (tmp_path / "anna/loop").symlink_to(tmp_path)
    corpus = read_corpus(tmp_path)
    assert fields(corpus, "id", "text", "speaker") == [("a", "hello there", None), ("c", "deep", None)]
    assert_problems(corpus, ("b é.wav", "no transcript"), ("d.txt", "no audio"), ("f.txt", "no transcript"))


def save_textgrid(path, tiers, encoding="utf-8"):
    grid = textgrid.Textgrid()
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, 9))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
    path.write_text(path.read_text("utf-8"), encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_textgrids(write, tmp_path, encoding):
    talk = {"Zoë": [(1, 2, "hi you"), (4, 5, "bye")], "Bo": [(1, 2, "yes")], "Zoë - words": [(1, 1.5, "hi")]}
    save_textgrid(tmp_path / "a.TextGrid", talk, encoding)
    save_textgrid(tmp_path / "b é.TextGrid", {"words": [(1, 2, "one"), (3, 4, "two")], "phones": [(1, 2, "W")]})
    write("c.wav"), write("c.TextGrid", "not a grid")
    corpus = read_corpus(tmp_path)
    assert fields(corpus, "speaker", "start", "end", "text") == [
        ("Zoë", 1, 2, "hi you"),
        ("Zoë", 4, 5, "bye"),
        ("Bo", 1, 2, "yes"),
        (None, 1, 4, "one two"),
    ]
    assert_problems(corpus, ("c.TextGrid", "not a readable TextGrid"))


def test_a_kaldi_folder_whose_commands_are_never_run(write, tmp_path):
    write("data/train/wav.scp", f"u2 b é.wav\nu1\t{tmp_path}/a.wav\nu3 touch {tmp_path}/ran |\nu4 a.wav\nu1 a.wav\n")
    write("data/train/text", "u1 one  word\r\n\r\nu2 two\nu3 three\nu5 five\n")
    write("data/train/utt2spk", "u1 anna\n")
    corpus = read_corpus(tmp_path / "data/train")
    assert fields(corpus, "id", "audio", "text", "speaker") == [
        ("u2", tmp_path / "b é.wav", "two", None),
        ("u1", tmp_path / "a.wav", "one word", "anna"),
    ]
    expected = [("scp:3", "never run"), ("scp:4", "no transcript"), ("scp:5", "duplicate"), ("text:5", "no audio")]
    assert_problems(corpus, *expected)
    assert not (tmp_path / "ran").exists()


def test_kaldi_segments(write, tmp_path):
    write("wav.scp", "r a.wav\nspare a.wav\n")
    write("segments", "s1 r 0 1.5\ns2 r 1.5 -1 1\ns3 q 0 1\ns4 r 3 2\ns5 r\n")
    assert len(read_inputs([tmp_path]).utterances) == 2
    write("text", "".join(f"s{i} hi\n" for i in range(1, 6)))
    corpus = read_corpus(tmp_path)
    assert fields(corpus, "id", "start", "end", "channel") == [("s1", 0, 1.5, None), ("s2", 1.5, None, 2)]
    expected = [("segments:3", "'q'"), ("segments:4", "bad times"), ("segments:5", "not a segment"), ("scp:2", "spare")]
    assert_problems(corpus, *expected)


def test_inputs_keep_their_order_and_survive_bad_arguments(write, tmp_path):
    audio, listed, named = write("a.wav"), write("m.tsv", "audio\na.wav\na.wav"), write("m.txt", "id,audio\nx,a.wav")
    corpus = read_inputs(
        [audio, "-", tmp_path / "gone.wav", str(audio), write("bad.csv", "x"), listed, named, tmp_path]
    )
    assert [u.id for u in corpus.utterances] == ["a", "stdin", "a", "a", "a", "x", "a", "b é"]
    assert corpus.utterances[1].audio == Path("-")
    assert_problems(corpus, ("gone.wav", "No such file"), ("bad.csv", "no column"))


@pytest.mark.parametrize("name", ["m.tsv", "out/m.csv", "m.tsv.gz"])
def test_a_written_manifest_reads_back(write, tmp_path, name):
    first = Utterance(
        "x", tmp_path / "a.wav", '"Hi," I said', "anna", 0.1, 1 / 3, columns={"accent": "=1+1"}, channel=2
    )
    utterances = [first, Utterance("-y", tmp_path / "b é.wav", "bye")]
    write_manifest(utterances, tmp_path / name)
    found = read_corpus(tmp_path / name).utterances
    assert [replace(u, origin="", columns={}, audio=u.audio.resolve()) for u in found] == [
        replace(u, columns={}) for u in utterances
    ]
    assert found[0].columns["accent"] == "=1+1"
    assert found[0].columns["audio"] == ("../a.wav" if "/" in name else "a.wav")


def test_written_cells_are_not_formulas(tmp_path):
    write_manifest([Utterance("x", tmp_path / "a.wav", "=1+1")], tmp_path / "m.csv")
    assert (tmp_path / "m.csv").read_text() == "id,audio,text\nx,a.wav, =1+1\n"


def test_an4(data):
    corpus = read_corpus(data / "an4/train.tsv")
    assert len(corpus.utterances) == 948 and not corpus.problems
