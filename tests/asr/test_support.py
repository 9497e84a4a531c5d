"""Threads, files of records, and what the kernels rely on."""

import configparser
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numba
import pytest
from packaging.requirements import Requirement

import lm
from asr._support.storage import read_record, write_record
from lm import automaton, fingerprints, kernel_cache


def test_overlapping_threads_give_blas_its_threads_back():
    """In a process of its own, where nothing else holds the limit."""
    code = """if True:
        import concurrent.futures, numpy, threadpoolctl
        from asr._support.parallel import one_blas_thread

        def show():
            print(*{each["num_threads"] for each in threadpoolctl.threadpool_info()})

        with concurrent.futures.ThreadPoolExecutor(1) as setter:
            setter.submit(threadpoolctl.threadpool_limits, 2)
        with concurrent.futures.ThreadPoolExecutor(1) as other:
            first = one_blas_thread()
            other.submit(first.__enter__).result()
            with one_blas_thread():
                other.submit(first.__exit__, None, None, None).result()
                show()
            show()
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1", "2"]


class Names(NamedTuple):
    names: tuple[str, ...]


@pytest.mark.parametrize("names", [(), ("",), ("", ""), ("a",), ("é", "", "b")])
def test_a_tuple_of_strings_is_read_back_as_it_was(tmp_path, names):
    write_record(Names(names), tmp_path / "a.npz")
    assert read_record(Names, tmp_path / "a.npz") == Names(names)


@pytest.mark.parametrize(
    "statement",
    [
        "from asr.package.module import name",
        "from asr.package import module",
        "from asr.package import other, module as short",
        "from asr.package import (\n    other,\n    module,\n)",
        "import asr.package.module",
        "def late():\n    from asr.package import module",
    ],
)
def test_a_fingerprint_follows_every_kind_of_import(tmp_path, monkeypatch, statement):
    prints = []
    for version in "one", "two":
        (package := tmp_path / version / "asr/package").mkdir(parents=True)
        (package / "__init__.py").write_text("")
        (package / "module.py").write_text(f"name = {version!r}")
        (package / "user.py").write_text(statement)
        monkeypatch.setattr(fingerprints, "_SOURCE_ROOT", tmp_path / version)
        monkeypatch.setattr(fingerprints, "_source", getattr(fingerprints._source, "__wrapped__", fingerprints._source))
        prints.append(fingerprints.fingerprint.__wrapped__("asr.package.user"))
    assert prints[0] != prints[1]


def test_numbas_private_parts_work_in_the_newest_version_that_may_be_installed():
    """To raise the bound, install the new numba and see that this and the kernels' tests pass."""
    (settings := configparser.ConfigParser()).read(Path(__file__).parents[2] / "setup.cfg")
    lines = settings["options"]["install_requires"].splitlines()
    allowed = next(Requirement(line).specifier for line in lines if line.startswith("numba"))
    assert numba.__version__ in allowed and "1.0" not in allowed
    assert automaton.step.targetoptions["_nrt"] is False and isinstance(automaton.step._cache, kernel_cache._Cache)


def test_kernels_run_without_numbas_private_parts(tmp_path):
    code = """if True:
        import numba
        numba.core.cpu.CPUTargetOptions = None
        import numba.core.compiler
        del numba.core.compiler.CompileResult._reduce
        from lm import train
        from lm.automaton import step
        assert "_nrt" not in step.targetoptions
        print(round(step(train([["a"]]).automaton, 0, 1)[0], 3))
    """
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    expected = automaton.step(lm.train([["a"]]).automaton, 0, 1)[0]
    assert float(subprocess.check_output([sys.executable, "-c", code], env=environment)) == round(expected, 3)
