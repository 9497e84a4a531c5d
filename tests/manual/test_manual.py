"""The manual's code runs as a reader would run it, its links lead somewhere, and its API page is current.

A block marked `sh` or `python` is run, unless the line above it is `<!-- not run: the reason -->`. A block marked
`output` shows what the block before it prints, with `...` for anything left out.
"""

import ast
import configparser
import contextlib
import io
import math
import os
import re
import runpy
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import click
import pytest

import asr.cli
import corpora_scripts.__main__

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CARDS = [*sorted(ROOT.glob("asr/models/*/README.md")), ROOT / "samples" / "README.md"]

FENCE = re.compile(r"^(<!-- not run: [^\n]+ -->\n)? *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
DECIMAL = r"(-?\d+\.\d+|(?<=:)\d\d,\d{3})"  # or the seconds of an SRT time
PROGRAMS = {"asr": asr.cli.main, "corpora_scripts": corpora_scripts.__main__.main}
DASK_PORT = "8786"


@dataclass
class Block:
    place: str
    language: str
    code: str
    runs: bool
    shown: str | None = None


def read_blocks(page):
    text, blocks = page.read_text(encoding="utf-8"), []
    for fence in FENCE.finditer(text):
        not_run, language, code = fence.groups()
        line = text.count("\n", 0, fence.start(3))
        place = f"{page.name}:{line}"
        if language in ("sh", "python"):
            blocks.append(Block(place, language, code, not not_run))
        elif language == "output":
            assert blocks and blocks[-1].runs and blocks[-1].shown is None, f"{place}: the output of no block"
            blocks[-1].shown = code
        else:
            assert language in ("text", "mermaid"), f"{place}: mark the block as sh, python, output or text"
    return blocks


def run_blocks(blocks):
    """Runs them in the working folder. Python blocks share their names."""
    namespace = {"__name__": "manual"}
    for block in (block for block in blocks if block.runs):
        printed = run_block(block, namespace)
        assert block.shown is None or agrees(block.shown, printed), f"{block.place} printed:\n{printed}"


def run_block(block, namespace):
    if block.language == "sh":
        return run_shell(block)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(block.code, block.place, "exec"), namespace)
    return printed.getvalue()


def run_shell(block):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as logged:
        shell = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", block.code],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=printed,
            stderr=logged,
            start_new_session=True,
        )
        try:
            shell.wait(timeout=900)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)  # whatever the block left in the background
        printed.seek(0)
        logged.seek(0)
        assert shell.returncode == 0, f"{block.place} failed:\n{logged.read()}"
        return printed.read()


def agrees(shown, printed):
    """Spacing is free, and decimals may differ a little, as they do between processors."""
    pieces = [re.split(DECIMAL, " ".join(piece.split())) for piece in shown.split("...")]
    pattern = ".*?".join(DECIMAL.join(map(re.escape, piece[::2])) for piece in pieces)
    numbers = [number for piece in pieces for number in piece[1::2]]
    match = re.fullmatch(pattern, " ".join(printed.split()))
    return bool(match) and all(
        math.isclose(float(number.replace(",", ".")), float(found.replace(",", ".")), rel_tol=0.01, abs_tol=0.1)
        for number, found in zip(numbers, match.groups(), strict=True)
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def check_call(command, arguments):
    """Parses a command line without opening its files."""
    while isinstance(command, click.Group):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    given, extra, _ = command.make_parser(click.Context(command)).parse_args(arguments)
    assert not extra
    assert all(option.name in given for option in command.params if option.required)


def flags_of(command):
    flags = {"--help"} | {flag for option in command.params for flag in option.opts + option.secondary_opts}
    return flags.union(*map(flags_of, getattr(command, "commands", {}).values()))


def prose_of(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


@pytest.fixture(scope="module")
def make_api():
    return runpy.run_path(ROOT / "docs" / "make_api.py")


@for_each([page for page in PAGES if re.search("^```(sh|python)", page.read_text(encoding="utf-8"), re.MULTILINE)])
def test_page_works_from_first_line_to_last(page, request, tmp_path, monkeypatch):
    blocks = read_blocks(page)
    if any(block.runs and re.search("corpora_scripts|ASR_DATA", block.code) for block in blocks):
        monkeypatch.setenv("ASR_DATA", str(request.getfixturevalue("data")))
    port = free_port()  # The usual one may be somebody's real cluster.
    for block in blocks:
        block.code = block.code.replace(DASK_PORT, port)
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    run_blocks(blocks)
    assert {path.name for path in tmp_path.iterdir()} <= {"samples", "out", "data"}, "write only where git ignores it"


@for_each(PAGES + CARDS)
def test_blocks_that_cannot_run_still_parse(page):
    for block in (block for block in read_blocks(page) if not block.runs):
        if block.language == "python":
            compile(block.code, block.place, "exec")
            continue
        subprocess.run(["bash", "-n", "-c", block.code], check=True)
        for line in re.split(r"\n|&&|\|", block.code.replace("\\\n", " ")):
            words = shlex.split(line, comments=True)
            words = words[2:] if words[1:2] == ["-m"] else words
            if words and Path(words[0]).name in PROGRAMS:
                check_call(PROGRAMS[Path(words[0]).name], words[1:])


@for_each(PAGES + CARDS)
def test_flags_and_extras_that_are_named_exist(page):
    text, setup = page.read_text(encoding="utf-8"), configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    extras = re.findall(r"'\.\[([\w,]+)]'", text) + re.findall(r"`(\w+)`\s+extra\b", text)
    assert {name for names in extras for name in names.split(",")} <= set(setup["options.extras_require"])
    if page.name != "benchmarks.md":  # whose scripts have flags of their own
        spans = re.findall(r"`((?:--|asr )[^`]*)`", prose_of(page))
        assert set(re.findall(r"--\w[\w-]*", " ".join(spans))) <= set().union(*map(flags_of, PROGRAMS.values()))


@for_each(PAGES + CARDS)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert not broken


def test_readme_links_every_page():
    assert set(re.findall(r"]\(docs/([\w-]+\.md)\)", prose_of(PAGES[0]))) == {page.name for page in PAGES[1:]}


def test_api_page_is_current(make_api):
    assert make_api["PAGE"].read_text(encoding="utf-8") == make_api["page"](), "run python docs/make_api.py"


def test_public_names_have_docstrings(make_api):
    assert make_api["undocumented"](make_api["page"]()) == []


def test_api_page_has_what_the_manual_imports(make_api):
    blocks = [block for page in PAGES for block in read_blocks(page) if block.language == "python"]
    imported = {
        f"{node.module}.{alias.name}"
        for block in blocks
        for node in ast.walk(ast.parse(block.code))
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] in make_api["PACKAGES"]
        for alias in node.names
    }
    assert imported
    assert imported <= {*re.findall(r"^### `(.+)`", make_api["page"](), re.MULTILINE), *make_api["MODULES"]}


@pytest.mark.parametrize(
    ("language", "code", "shown"),
    [
        ("sh", "false | cat\necho done", None),
        ("sh", "echo yes", "no"),
        ("sh", "echo yes; echo more", "yes"),
        ("python", "print('a', 1.5, 'b')", "a 1.7 ..."),
    ],
)
def test_a_broken_block_is_caught(language, code, shown):
    with pytest.raises(AssertionError, match="here"):
        run_blocks([Block("here", language, code, True, shown)])


def test_the_architecture_page_names_only_files_and_code_that_exist():
    root = Path(__file__).parents[2]
    page = (root / "docs/architecture.md").read_text(encoding="utf-8")

    def source(name):
        return (root / name if name.startswith(("lm/", "lexicon/")) else root / "asr" / name).read_text(
            encoding="utf-8"
        )

    assert all(source(name) for name in re.findall(r"`([\w/]+\.py)`", page))
    rows = re.findall(r"^\|[^|]*\|([^|]*`[^|]*)\|([^|]*\.py`[^|]*)\|", page, re.MULTILINE)
    assert len(rows) > 40
    for names, files in rows:
        text = "".join(map(source, re.findall(r"`([\w/]+\.py)`", files)))
        for name in re.findall(r"`(?:\w+\.)?(\w+)`", names):
            assert re.search(rf"(def |class |^ *){name}\b", text, re.MULTILINE), f"{name} is not in {files}"
