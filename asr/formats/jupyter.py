"""How results show themselves in Jupyter. Users' text is escaped, and a long result is cut short.

The results know nothing of this: `import asr` calls `register` if IPython is running.
"""

import contextlib
import itertools
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from lm.errors import InputError

if TYPE_CHECKING:
    from asr.alignment.results import AlignedText
    from asr.lattice.graph import Lattice
    from asr.results import Transcript
    from asr.scoring.edits import Pair
    from asr.scoring.report import Report

MOST_WORDS = 2000
MOST_ROWS = 40
MOST_UTTERANCES = 5
_LEFT = 'style="text-align: left"'
_SHADES = {"S": "230, 159, 0", "I": "0, 114, 178", "D": "213, 94, 0"}  # They are see-through, so they suit any theme.


def register(formatter: Any) -> None:
    """Tell IPython's display formatter of our results, by name, so that none has to be imported yet."""
    html = formatter.formatters["text/html"]
    html.for_type_by_name("asr.results", "Transcript", transcript_html)
    html.for_type_by_name("asr.alignment.results", "AlignedText", alignment_html)
    html.for_type_by_name("asr.scoring.report", "Report", report_html)
    formatter.mimebundle_formatter.for_type_by_name("asr.lattice.graph", "Lattice", lattice_bundle)


def transcript_html(transcript: "Transcript") -> str:
    """The words, shaded by doubt. Pointing at one gives its times and confidence."""
    parts = []
    for speaker, run in itertools.groupby(transcript.words[:MOST_WORDS], key=lambda word: word.speaker):
        words = (
            _shaded(
                escape(word.word),
                "S",
                1 - word.confidence,
                f"{word.start:.2f} to {word.end:.2f} s, confidence {word.confidence:.2f}",
            )
            for word in run
        )
        parts.append(f"<p>{f'<b>{escape(speaker)}:</b> ' if speaker else ''}{' '.join(words)}</p>")
    parts.append(_rest(len(transcript.words) - MOST_WORDS, "words") if parts else "<p><i>No words</i></p>")
    if transcript.concepts:
        parts.append(
            _table(
                ["Concept", "Value"],
                ([escape(name), escape(str(value))] for name, value in transcript.concepts.items()),
            )
        )
    return _block(parts)


def alignment_html(aligned: "AlignedText") -> str:
    """A row for each word."""
    rows = [
        [
            escape(word.word),
            f"{word.start:.2f}",
            f"{word.end:.2f}",
            f"{word.confidence:.2f}",
            escape(" ".join(phone.phone for phone in word.phones)),
        ]
        if word.start is not None
        else [_shaded(escape(word.word), "D", 0.6, "not found"), "", "", "", "<i>not found</i>"]
        for word in aligned.words[:MOST_ROWS]
    ]
    table = _table(["Word", "Start (s)", "End (s)", "Confidence", "Phones"], rows)
    return _block([table, _rest(len(aligned.words) - MOST_ROWS, "words"), f"<p>{aligned.doubts()}</p>"])


def report_html(report: "Report") -> str:
    """The totals, and the first utterances that have errors."""
    totals = f"{report.wer:.1f}%", report.words, report.substitutions, report.deletions, report.insertions
    parts = [_table(["Word error rate", "Words", "Substitutions", "Deletions", "Insertions"], [list(map(str, totals))])]
    if wrong := [each for each in report.utterances if not each.correct]:
        most = MOST_WORDS // MOST_UTTERANCES
        rows = (
            [escape(each.id), " ".join(map(_edit, each.pairs[:most])) + " ..." * (len(each.pairs) > most)]
            for each in wrong[:MOST_UTTERANCES]
        )
        parts += [_table(["Utterance", "<del>Missed</del> and <ins>wrongly heard</ins> words"], rows)]
    return _block([*parts, _rest(len(wrong) - MOST_UTTERANCES, "utterances with errors")])


def lattice_bundle(lattice: "Lattice") -> dict[str, str | bytes]:
    """Its picture, or its likeliest transcripts if it is too long to draw or matplotlib is missing."""
    from asr.lattice.paths import n_best

    with contextlib.suppress(InputError):
        from asr.plot.canvas import png
        from asr.plot.lattices import lattice as draw

        return {"image/png": png(draw(lattice))}
    paths = n_best(lattice, MOST_UTTERANCES)
    rows = ([f"{each.score - paths[0].score:.2f}", escape(each.text[:MOST_WORDS])] for each in paths)
    return {"text/html": _block([_table(["Log score", "Path"], rows)])}


def _edit(pair: "Pair") -> str:
    if pair.edit == "C":
        return escape(pair.reference or "")
    sides = [f"<{tag}>{escape(word)}</{tag}>" for tag, word in zip(("del", "ins"), pair, strict=True) if word]
    return _shaded(" ".join(sides), pair.edit, 0.4, {"S": "substitution", "I": "insertion", "D": "deletion"}[pair.edit])


def _shaded(html: str, edit: str, strength: float, hint: str) -> str:
    return f'<span style="background: rgba({_SHADES[edit]}, {0.8 * strength:.2f})" title="{hint}">{html}</span>'


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f"<th {_LEFT}>{heading}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(f'<td {_LEFT}>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _rest(count: int, things: str) -> str:
    return f"<p><i>and {count:,} more {things}</i></p>" if count > 0 else ""


def _block(parts: Iterable[str]) -> str:
    """The classes keep Jupyter from setting "$5 or $6" as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
