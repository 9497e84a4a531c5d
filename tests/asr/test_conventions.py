"""What holds for every command: flags, where results go, messages and exit statuses."""

import json
import shutil
from pathlib import Path

import click
import pytest

import asr
import lm
from asr.cli import main, options
from asr.corpus import Utterance, read_corpus
from asr.decoding.hits import DEFAULT_THRESHOLD

# A call of each command that gives results. The file marked @ is its main input.
CALLS = {
    "align": "align @a.flac a.txt",
    "decode": "decode @a.flac --preset fast",
    "diarize": "diarize @a.flac",
    "search": "search @a.flac --example example.flac",
    "segment": "segment @a.flac",
    "spot": "spot @a.flac --keyword children",
    "verify": "verify example.flac @a.flac",
    "score": "score @a.txt heard.txt",
    "info": "info",
    "perplexity": "lm perplexity a.arpa @a.txt",
    "lookup": "lexicon lookup river --lexicon a.dict",
    "listen": "listen -",
}
ON_AUDIO = [call for call in CALLS.values() if "@a.flac" in call]
MAKERS = ["enroll @a.flac -o new", "adapt @a.flac -o new", "train @a.flac -o new", "train-speakers @a.flac -o new"]
MAKERS += ["tune @a.flac --for segment -o new", "tune @a.flac --for decode -o new"]
SHORT_FLAGS = {"--output": "-o", "--jobs": "-j", "--keyword": "-k", "--example": "-e"}
SHARED_FLAGS = "--jobs", "--channel", "--detector", "--preset", "--scheduler", "--speaker-model", "--rate", "--model"
SHARED_FLAGS += "--line-length", "--lines", "--duration"


def options_of(command, name="asr"):
    """Each option with its long flag and its command's name."""
    for each in command.params:
        if isinstance(each, click.Option):
            yield name, max(each.opts, key=len), each
    for inner, each in getattr(command, "commands", {}).items():
        yield from options_of(each, f"{name} {inner}")


@pytest.fixture
def run(run_asr, sample, said, tmp_path, monkeypatch):
    """run(call, *more, given=None) in a folder of inputs, with `given` in place of the main one."""
    monkeypatch.chdir(tmp_path)
    Path("corpus").mkdir()
    for name in "a.flac", "example.flac", "corpus/b.flac":
        shutil.copy(sample, name)
    for name in "a.txt", "heard.txt", "corpus/b.txt":
        Path(name).write_text(said)
    Path("a.dict").write_text("river R IH V ER\n")
    lm.write_arpa(lm.train([said.split()]), "a.arpa")

    def run(call, *more, given=None):
        words = [(given or word[1:]) if word[0] == "@" else word for word in call.split()]
        return run_asr(*words, *more, input=b"")

    return run


def test_a_flag_is_the_same_everywhere():
    listed, context = list(options_of(main)), click.Context(main)
    for name, flag, option in listed:
        assert set(option.opts) - {flag} == ({SHORT_FLAGS[flag]} if flag in SHORT_FLAGS else set()), (name, flag)
        if flag == "--format" and "json" in option.type.choices:
            assert option.type.choices[:2] == ("text", "json"), name
    for wanted in SHARED_FLAGS:
        assert len({option.get_help_record(context) for _, flag, option in listed if flag == wanted}) == 1, wanted


@pytest.mark.parametrize("name", CALLS)
def test_results_go_to_a_file_in_the_format_that_it_names(run, name):
    shown = run(CALLS[name], "--format", "JSON")
    assert shown.exit_code == 0 and (name == "listen" or isinstance(json.loads(shown.stdout), dict))
    written = run(CALLS[name], "-o", "new/out.JSON")
    assert (written.exit_code, written.stdout, Path("new/out.JSON").read_text()) == (0, "", shown.stdout)
    assert [path.name for path in Path("new").iterdir()] == ["out.JSON"]


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("output", ["corpus", "corpus/b.flac", "out.slf", "out.ctm"])
def test_a_folder_a_recording_or_a_format_that_is_not_offered_is_a_wrong_call(run, sample, name, output):
    offered = (name, output) in (("decode", "out.slf"), ("align", "out.ctm"))
    assert run(CALLS[name], "--output", output).exit_code == (0 if offered else 2)
    assert Path("corpus/b.flac").read_bytes() == sample.read_bytes()


@pytest.mark.parametrize(
    ("call", "output"),
    [
        *((call, "a.flac") for call in ON_AUDIO),
        ("align a.flac a.txt", "a.txt"),
        ("align corpus", "corpus/b.txt"),
        ("decode corpus", "corpus/b.txt"),
        ("score a.txt heard.txt", "heard.txt"),
        ("score corpus heard.txt", "corpus/b.txt"),
        ("lm perplexity a.arpa a.txt --format text", "a.arpa"),
        ("lexicon lookup river --lexicon a.dict", "a.dict"),
        ("segment kaldi", "kaldi/wav.scp"),
    ],
)
def test_an_input_is_never_overwritten(run, call, output):
    Path("kaldi").mkdir()
    Path("kaldi/wav.scp").write_text("a ../a.flac\n")
    before, result = Path(output).read_bytes(), run(call, "-o", output)
    assert result.exit_code == 2 and "is also an input" in result.stderr and Path(output).read_bytes() == before


@pytest.mark.parametrize("call", ["align a.flac a.txt", "decode a.flac", "listen -", "info"])
def test_a_models_files_are_inputs_too(run, toy_model, call):
    shutil.copytree(toy_model, "model")
    assert "is also an input" in run(call, "--model", "model", "-o", "model/model.json").stderr


@pytest.mark.parametrize("call", [*ON_AUDIO, CALLS["score"], *MAKERS])
def test_a_missing_file_gives_the_same_line(run, call):
    result = run(call, given="gone.wav")
    assert (result.exit_code, result.stdout) == (1, "") and not Path("new").exists()
    assert result.stderr.startswith("Error: gone.wav: ") and result.stderr == run("decode gone.wav").stderr


@pytest.mark.parametrize("call", ON_AUDIO)
@pytest.mark.parametrize("content", [b"", b"not audio"])
def test_a_bad_recording_gives_the_same_line_and_spares_earlier_results(run, call, content):
    Path("bad.wav").write_bytes(content)
    Path("out.txt").write_text("earlier")
    result = run(call, "-o", "out.txt", given="bad.wav")
    assert result.exit_code == 1 and Path("out.txt").read_text() == "earlier"
    assert result.stderr.startswith("Error: bad.wav: ") and result.stderr == run("segment bad.wav").stderr


@pytest.mark.parametrize("name", ["align", "decode", "spot", "verify", "info", "listen"])
def test_a_bad_model_gives_the_same_line(run, name):
    result = run(CALLS[name], "--model", "corpus")
    assert result.exit_code == 1 and result.stderr.startswith("Error: corpus: not a model")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize("call", ["decode corpus", "decode a.flac", "align corpus", "align a.flac a.txt"])
def test_captions_of_one_recording_go_into_a_folder_if_it_is_written_as_one(run, call):
    assert run(call, "--format", "srt", "-o", "captions/").exit_code == 0
    assert [path.suffix for path in Path("captions").iterdir()] == [".srt"]


@pytest.mark.parametrize("call", ["decode corpus/clash.tsv", "align corpus/clash.tsv", "decode b.flac corpus/b.flac"])
def test_recordings_of_one_name_keep_their_folders_inside_the_output(run, said, call):
    shutil.copy("a.flac", "b.flac")
    Path("corpus/clash.tsv").write_text(f"audio\ttext\n../b.flac\t{said}\nb.flac\t{said}\n")
    assert run(call, "--format", "srt", "-o", "captions").exit_code == 0
    assert {path.as_posix() for path in Path().rglob("*.srt")} == {"captions/b.srt", "captions/corpus/b.srt"}


def test_an_id_cannot_lead_out_of_the_output(run):
    Path("ids.tsv").write_text("id\taudio\n../up\ta.flac\nother\ta.flac\n")
    assert run("decode ids.tsv --preset fast --format srt -o captions").exit_code == 0
    assert {path.as_posix() for path in Path().rglob("*.srt")} == {"captions/..%2Fup.srt", "captions/other.srt"}


@pytest.mark.parametrize("name", ["align", "decode"])
def test_captions_keep_to_the_limits_given(run, name):
    def cues(*limits):
        blocks = run(CALLS[name], "--format", "srt", *limits).stdout.strip().split("\n\n")
        return [block.splitlines()[2:] for block in blocks]

    narrow = cues("--line-length", "15", "--lines", "1")
    assert all(len(lines) == 1 and len(lines[0]) <= 15 for lines in narrow)
    assert len(cues("--duration", "1")) >= 5 > len(cues())


@pytest.mark.parametrize("command", ["decode", "align", "adapt", "train"])
def test_a_bad_row_gives_the_same_line(run, said, command):
    Path("rows.tsv").write_text("audio\ttext\ngone.flac\tno\n")
    result = run(f"{command} rows.tsv -o new")
    assert result.exit_code == 1 and result.stderr.startswith("Error: rows.tsv:2: the audio of gone")


def test_a_failed_part_does_not_lose_the_rest_of_its_recording(run, said):
    rows = [f"a.flac\t0\t\t{said}", "a.flac\t0\t2\t?", "gone.flac\t\t\tno"]
    Path("parts.tsv").write_text("\n".join(["audio\tstart\tend\ttext", *rows]))
    result = run("align parts.tsv --format vtt -o out")
    assert result.exit_code == 1 and "2 inputs failed" in result.stderr and "river" in Path("out/a.vtt").read_text()


@pytest.mark.parametrize(
    "call",
    [
        "segment a.flac --onset nan",
        "search a.flac -e a.flac --threshold nan",
        "spot a.flac -k children --rate 8000",
        "spot - -k children --live --channel 1",
        "listen - --rate 0",
        "align corpus a.txt",
        "info one --model other",
    ],
)
def test_options_that_make_no_sense_are_a_wrong_call(run, call):
    assert run(call).exit_code == 2


def test_the_help_states_spots_true_default(run):
    assert f"[default: {DEFAULT_THRESHOLD:g}]" in " ".join(run("spot --help").stdout.split())


def test_the_format_follows_a_compressed_name_unless_it_is_given():
    command = click.command()(options.output_format("text", "json")(options.output(lambda **given: given)))
    for words, chosen in ("-o a.jsonl.gz", "json"), ("--format text -o a.json", "text"), ("-o json", "text"):
        assert command(words.split(), standalone_mode=False)["output_format"] == chosen


def test_colour_codes_are_not_words(run, said):
    clean = run("align a.flac a.txt --format json").stdout
    coloured = "\033[32m" + said.replace("river", "\033[01;31m\033[Kriver\033[m\033[K") + "\033[0m\n"
    Path("a.txt").write_text(coloured)
    Path("corpus/b.txt").write_text(coloured)
    Path("table.tsv").write_text(f"audio\ttext\n\033[35ma.flac\033[m\t{coloured}")
    assert run("align a.flac a.txt --format json").stdout == clean
    assert [read_corpus(name).utterances[0].text for name in ("corpus", "table.tsv")] == [said, said]
    assert json.loads(run("score a.txt heard.txt --format json").stdout)["wer"] == 0


def test_an_utterance_with_no_origin_is_named_by_its_audio(english, sample):
    utterance = Utterance("one", sample)
    with pytest.raises(asr.InputError) as raised:
        asr.Aligner(english.model).align(utterance, "?")
    assert utterance.origin == str(sample) and str(raised.value).startswith(f"{sample}: its text has no words")
