"""Write docs/api.md from the signatures and docstrings: python docs/make_api.py"""

import ast
import importlib
import inspect
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
MISSING = "**No docstring.**"

# Each module with the names to list. An empty string means its `__all__`.
MODULES = {
    "asr": "",
    "asr.activity.segments": "speech_probabilities",
    "asr.activity.smoothing": "Smoothing",
    "asr.alignment.results": "AlignedText AlignedWord AlignedPhone",
    "asr.audio": "read_audio from_array",
    "asr.corpus": "",
    "asr.corpus.rttm": "Turn",
    "asr.degrade": "add_noise telephone",
    "asr.examples.index": "compare Comparison candidates Candidate",
    "asr.features.front_end": "FrontEnd",
    "asr.features.mfcc": "cepstra frames mel_energies mel_filterbank",
    "asr.features.prediction": "AllPole levinson_durbin",
    "asr.inspection": "",
    "asr.lattice.determinise": "determinise minimise",
    "asr.lattice.graph": "Lattice",
    "asr.lattice.paths": "Alternative oracle_errors",
    "asr.plot": "",
    "asr.scoring": "",
    "asr.scoring.concepts": "score_concepts",
    "asr.scoring.transcripts": "read_both",
    "asr.spotting.spotter": "SpottingStream",
    "asr.streaming": "Stream",
    "lm": "",
    "lm.grammar": "Grammar",
    "lm.grammar.grammar": "Meaning",
    "lm.text": "words",
    "lexicon": "",
    "corpora_scripts.an4": "prepare_an4",
    "corpora_scripts.books": "book_sentences",
    "corpora_scripts.common_voice": "prepare_common_voice",
    "corpora_scripts.course": "an4 book_sentences digits read_speech",
    "corpora_scripts.fsdd": "prepare_fsdd",
    "corpora_scripts.librispeech": "prepare_librispeech",
}
PACKAGES = list(dict.fromkeys(module.split(".")[0] for module in MODULES))

INTRODUCTION = """\
# Python API

`python docs/make_api.py` writes this page from the docstrings. The packages carry their types, so an editor shows those
of the arguments. Bad input raises `asr.InputError`. Times are in seconds.
"""


def page() -> str:
    parts = [INTRODUCTION, " · ".join(f"[`{package}`](#{package})" for package in PACKAGES) + "\n"]
    for package in PACKAGES:
        parts.append(f"## `{package}`\n")
        for module in (module for module in MODULES if module.split(".")[0] == package):
            parts += (_entry(f"{module}.{name}", thing) for name, thing in public_names(module).items())
    return "\n".join(parts)


def public_names(module_name: str) -> dict[str, Any]:
    module = importlib.import_module(module_name)
    return {
        name: getattr(module, name) for name in sorted(MODULES[module_name].split() or module.__all__, key=str.lower)
    }


def undocumented(text: str) -> list[str]:
    """The names on a page that have no docstring."""
    names, heading = [], ""
    for line in text.splitlines():
        if line.startswith("### "):
            heading = line.strip("#` ")
        elif MISSING in line:
            names.append(heading + ("." + line.split("`")[1].split("(")[0].split(":")[0] if "`" in line else ""))
    return names


def _entry(name: str, thing: Any) -> str:
    definition, _ = _parsed(thing)
    description = ast.get_docstring(definition) or MISSING
    if isinstance(definition, ast.FunctionDef):
        return f"### `{name}`\n\n`{_signature(definition, definition.name)}`\n\n{description}\n"
    methods = {node.name: node for node in definition.body if isinstance(node, ast.FunctionDef)}
    call = f"`{_signature(methods['__init__'], definition.name)}`\n\n" if "__init__" in methods else ""
    members = "".join(f"- {member}\n" for member in _members(thing).values())
    return f"### `{name}`\n\n{call}{description}\n" + (members and f"\n{members}")


def _members(owner: type) -> dict[str, str]:
    """Public fields, properties and methods, with those inherited from this project's classes."""
    members: dict[str, str] = {}
    for base in reversed(owner.__mro__):
        if base.__module__.split(".")[0] in PACKAGES:
            members |= {name: text for name, text in _own_members(base) if not name.startswith("_")}
    return members


def _own_members(owner: type) -> Iterator[tuple[str, str]]:
    definition, lines = _parsed(owner)
    for node in definition.body:
        if isinstance(node, ast.AnnAssign):
            name = ast.unparse(node.target)
            default = f" = {ast.unparse(node.value)}" if node.value and not isinstance(node.value, ast.Call) else ""
            comment = lines[(node.end_lineno or node.lineno) - 1].partition("  # ")[2]
            yield name, f"`{name}: {ast.unparse(node.annotation)}{default}`" + (comment and f": {comment}")
        elif isinstance(node, ast.FunctionDef) and f"{node.name}.setter" not in map(ast.unparse, node.decorator_list):
            description = " ".join((ast.get_docstring(node) or MISSING).split())
            yield node.name, f"`{_signature(node, node.name)}`: {description}"


def _signature(function: ast.FunctionDef, name: str) -> str:
    decorators = " ".join(map(ast.unparse, function.decorator_list))
    result = ast.unparse(function.returns).strip("'") if function.returns else "None"
    if "property" in decorators:
        return f"{name}: {result}"
    function.args.args = [argument for argument in function.args.args if argument.arg not in ("self", "cls")]
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"{name}({ast.unparse(function.args)})" + ("" if result == "None" else f" -> {result}")


def _parsed(thing: Any) -> tuple[ast.ClassDef | ast.FunctionDef, list[str]]:
    """A definition and its lines. A default that is a named constant is replaced by its value."""
    source = textwrap.dedent(inspect.getsource(thing))
    definition = _Constants(vars(sys.modules[thing.__module__])).visit(ast.parse(source).body[0])
    return definition, source.splitlines()


class _Constants(ast.NodeTransformer):
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self.namespace.get(node.id)
        return ast.Constant(value) if isinstance(value, int | float | str) else node


if __name__ == "__main__":
    text = page()
    PAGE.write_text(text, encoding="utf-8")
    if missing := undocumented(text):
        sys.exit(f"These have no docstring: {', '.join(missing)}")
