import re
import runpy
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"
each_notebook = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)


def pictures(notebook):
    """How many each cell draws."""
    return [sum("image/png" in output.get("data", {}) for output in cell.get("outputs", ())) for cell in notebook.cells]


def test_the_manual_lists_every_notebook():
    listed = re.findall(
        r"\(\.\./notebooks/(.+?)\)", (FOLDER.parent / "docs" / "teaching.md").read_text(encoding="utf-8")
    )
    assert listed == sorted(path.name for path in FOLDER.glob("*.ipynb")) and len(listed) == 8


@each_notebook
def test_it_is_saved_small_with_pictures_and_solutions_but_no_audio(path):
    text, notebook = path.read_text(encoding="utf-8"), nbformat.read(path, as_version=4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1)), "run python notebooks/refresh.py"
    assert path.stat().st_size <= 1e6 and sum(pictures(notebook)) >= 3
    assert "data:audio" not in text and "Run this cell to listen" in text
    exercises, solutions = (
        "\n".join(cell.source for cell in notebook.cells).split("## Exercises")[1].split("## Solutions")
    )
    assert re.findall(r"^(\d)\. ", exercises, re.M) == re.findall(r"^\*\*(\d)\.", solutions, re.M) == ["1", "2", "3"]
    first = next(place for place, cell in enumerate(notebook.cells) if cell.source.startswith("## Solutions"))
    tagged = [place for place, cell in enumerate(notebook.cells) if "solution" in cell.metadata.get("tags", ())]
    assert tagged == list(range(first, len(notebook.cells)))


@each_notebook
def test_it_runs_and_draws_the_pictures_that_were_saved(path, data, monkeypatch):
    monkeypatch.setenv("ASR_DATA", str(data))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = runpy.run_path(FOLDER / "refresh.py")["run"](path)
    assert pictures(notebook) == pictures(nbformat.read(path, as_version=4))
