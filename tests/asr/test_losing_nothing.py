"""Full disks, damaged caches and models, forks, and systems other than ours."""

import os
import random
import shutil
import stat
import subprocess
import sys
import types
from pathlib import Path

import pytest

import asr
from asr.cli import live
from asr.corpus import read_corpus
from lm.errors import InputError
from lm.files import replacing, write_text

KERNEL = """if True:
    import logging, lm
    logging.basicConfig(level="INFO")
    print(lm.automaton.step(lm.train([["a"]]).automaton, 0, 1)[0])
"""


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, encoding="utf-8", check=False)


def test_checkpoints_outlast_a_save_that_fails(toy_corpus, tmp_path):
    code = """if True:
        import resource, sys, asr
        model = asr.train(sys.argv[1], work_dir=sys.argv[2], jobs=1)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        model.save(sys.argv[2])
    """
    assert "cannot be written" in python(code, toy_corpus, tmp_path).stderr
    (left,) = tmp_path.iterdir()
    assert left.name.startswith(".training-") and any(left.iterdir())
    asr.train(toy_corpus, work_dir=tmp_path, jobs=1).save(tmp_path)
    assert not left.exists() and asr.Model.load(tmp_path)


def test_a_result_that_cannot_be_renamed_is_kept_and_named(tmp_path):
    with pytest.raises(InputError, match="is kept as") as caught, write_text(tmp_path / "a") as stream:
        stream.write("hours of work")
        (tmp_path / "a").mkdir()
    assert Path(str(caught.value).split("kept as ")[1]).read_text() == "hours of work"


def test_replacing_keeps_permissions_and_clears_only_what_is_stale(tmp_path):
    (target := tmp_path / "a").write_text("old")
    target.chmod(0o640)
    (tmp_path / ".nicebeach-0123abcd.a").write_text("left by a killed run")
    with replacing(target) as temporary:
        temporary.write_text("new")
        python("import sys, lm.files\nwith lm.files.write_text(sys.argv[1]): pass", tmp_path / "b")
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", 0o640)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


def test_a_damaged_or_unwritable_compile_cache_costs_only_time(tmp_path):
    code = "import lm.automaton\n" + KERNEL
    first = python(code, NUMBA_CACHE_DIR=str(tmp_path))
    assert "Compiling" in first.stderr
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    damages = [lambda _: b"", lambda data: data[:-9], lambda data: data[:99] + bytes(len(data) - 99)]
    for number, path in enumerate(files):
        path.write_bytes(damages[number % 3](path.read_bytes()))
    rebuilt, cached = (python(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert "Compiling" in rebuilt.stderr and not cached.stderr
    unwritable = python(code, NUMBA_CACHE_DIR=str(files[0] / "below a file"))
    assert "every run will compile" in unwritable.stderr
    assert first.stdout == rebuilt.stdout == cached.stdout == unwritable.stdout != ""


def test_a_full_standard_output_gives_one_line(sample):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "asr", "score", *[sample.with_suffix(".txt")] * 2]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and "standard output" in result.stderr


def test_any_damage_to_a_model_is_harmless_or_named(toy_model, toy_corpus, tmp_path, run_asr):
    audio = read_corpus(toy_corpus).utterances[0].audio
    expected = run_asr("decode", audio, "--model", toy_model).stdout
    rng = random.Random(0)
    folder = shutil.copytree(toy_model, tmp_path / "model")
    for path in sorted(folder.iterdir()):
        whole = path.read_bytes()
        for _ in range(40):
            at = rng.choice([rng.randrange(len(whole)), rng.randrange(100), len(whole) - rng.randrange(1, 300)])
            path.write_bytes(whole[:at] + rng.choice([b"", bytes(9) + whole[at + 9 :], b"\xff" + whole[at + 1 :]]))
            result = run_asr("decode", audio, "--model", folder)
            assert result.stdout == expected or (result.stderr.count("\n") == 1 and path.name in result.stderr)
        path.write_bytes(whole)


@pytest.mark.usefixtures("english")
def test_a_fork_during_another_threads_first_call_does_not_hang_the_child(sample, said):
    code = """if True:
        import os, signal, sys, threading, time, asr
        transcribe = lambda: asr.Recognizer().transcribe(sys.argv[1], jobs=1).text
        thread = threading.Thread(target=transcribe)
        thread.start()
        for _ in range(3):
            time.sleep(0.15)
            if not os.fork():
                signal.alarm(40)
                print(transcribe(), flush=True)
                os._exit(0)
        for _ in range(3):
            os.wait()
    """
    assert python(code, sample).stdout.splitlines() == [said] * 3


def test_output_is_utf8_whatever_the_locale(tmp_path):
    (tmp_path / "a.dict").write_text("дом d o m\n", "utf-8")
    arguments = "lexicon", "lookup", "дом", "--lexicon", tmp_path / "a.dict"
    assert python("from asr.cli import main; main()", *arguments, PYTHONIOENCODING="cp1252").stdout == "дом\td o m\n"


def test_a_pipe_is_known_even_with_windows_zero_inodes(monkeypatch):
    monkeypatch.setattr(sys, "stdin", types.SimpleNamespace(fileno=lambda: 0))
    for mode, is_piped in (stat.S_IFIFO, True), (stat.S_IFCHR, False):
        with monkeypatch.context() as patch:
            patch.setattr(os, "fstat", lambda _, mode=mode: os.stat_result((mode, *[0] * 9)))
            assert live._is_piped() is is_piped


def test_a_microphone_that_is_listed_for_each_sound_system_is_one():
    devices = [{"name": name, "hostapi": api, "max_input_channels": 1} for api in (0, 1) for name in ("Desk", "Head")]
    sounddevice = types.SimpleNamespace(query_devices=lambda: devices, default=types.SimpleNamespace(hostapi=1))
    assert live._device(sounddevice, "head") == 3


def test_students_can_turn_the_compiler_off(toy_corpus, toy_model):
    code = """if True:
        import sys, asr
        from asr.corpus import read_corpus
        first = read_corpus(sys.argv[2]).utterances[0]
        print(asr.Recognizer(sys.argv[1]).transcribe(first).text)
        print(asr.Recognizer(sys.argv[1], grammar=[first.text]).transcribe(first).text)
        print([(word.start, word.end) for word in asr.Aligner(sys.argv[1]).align(first, first.text).words])
    """
    plain = python(code, toy_model, toy_corpus, NUMBA_DISABLE_JIT="1")
    assert not plain.stderr and plain.stdout == python(code, toy_model, toy_corpus).stdout
