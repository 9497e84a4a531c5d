"""`asr score`: error rates of a hypothesis against a reference."""

import json
import logging
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import options
from lm.errors import InputError

if TYPE_CHECKING:
    from asr.scoring import Report
    from asr.scoring.concepts import ConceptScore
    from asr.scoring.edits import Pair
    from asr.scoring.transcripts import Transcripts

_LINE_WIDTH = 100
_GAP = "*"


@click.command()
@click.argument("reference")
@click.argument("hypothesis")
@options.output_format("text", "json", tabbed=False)
@options.output
@click.option("--by", "column", metavar="COLUMN", help="Also score each value of a column, such as speaker or accent.")
@click.option("--details", is_flag=True, help="Show the aligned words of each utterance that has an error.")
@click.option("--confusions", type=click.IntRange(min=0), default=0, metavar="N", help="List the N commonest errors.")
@click.option("--grammar", metavar="FILE", help="Also score the concepts of a grammar: a file, `dates` or `travel`.")
@click.option("--boundaries", is_flag=True, help="Compare the times of two alignments, or folders of them.")
def score(reference: str, hypothesis: str, output_format: str, output: Path | None, **given: Any) -> None:
    """Print the word error rate of HYPOTHESIS against REFERENCE. Case and punctuation do not count.

    Each may be a manifest, a corpus folder, Kaldi text, a trn file, a plain transcript, or any transcript that
    `asr decode` or `asr align` writes.
    """
    if given["boundaries"]:
        if any(given[name] for name in ("column", "details", "confusions", "grammar")):
            raise click.UsageError("--boundaries takes no --by, --details, --confusions or --grammar.")
        options.print_lines(_boundaries(reference, hypothesis, output_format), output, [reference, hypothesis])
        return
    from asr import scoring
    from asr.scoring.transcripts import read_both

    column, details, confusions, grammar = (given[name] for name in ("column", "details", "confusions", "grammar"))
    said, heard = read_both(reference, hypothesis)
    labels = (said.column(column) or heard.column(column)) if column else {}
    if column and not labels:
        known = ", ".join(dict.fromkeys(name for cells in said.columns.values() for name in cells)) or "none"
        raise InputError(f"{reference}: no column named {column!r}; add it, or choose among its columns ({known})")
    report = scoring.score(said.texts, heard.texts)
    groups = report.by(labels) if column else {}
    concepts = _score_concepts(said, heard, grammar)
    if not said.has_texts and not concepts:
        raise InputError(
            f"{reference}: has only concepts, and {hypothesis} has none; decode to JSON, or pass --grammar"
        )
    if not said.has_texts and (column or details or confusions):
        raise InputError(f"{reference}: has no text, which --by, --details and --confusions need; add the column")
    if output_format == "json":
        record = {"id": Path(hypothesis).stem, **_record(report, groups, details, confusions)}
        if not said.has_texts:
            record |= dict.fromkeys(_totals(report).keys() - {"utterances"})
        if concepts:
            record |= {
                "concept_accuracy": concepts.accuracy,
                "concepts": concepts.total,
                "concepts_correct": concepts.correct,
            }
        shown = json.dumps(record, ensure_ascii=False)
    else:
        sections = [_details(report) if details else "", _confusions(report, confusions) if confusions else ""]
        sections += [_groups(column, groups) if column else "", _summary(report if said.has_texts else None, concepts)]
        shown = "\n\n".join(filter(None, sections))
    options.print_lines([shown], output, [reference, hypothesis, grammar])


def _boundaries(gold: str, other: str, output_format: str) -> list[str]:
    from asr.scoring.boundaries import TOLERANCES, score_boundaries
    from asr.scoring.report import name_some

    scores, missing = score_boundaries(gold, other)
    if missing:
        logging.getLogger(__name__).warning("Not in %s, so their edges count as misses: %s", other, name_some(missing))
    summaries = {level: each.summary() for level, each in scores.items()}
    if output_format == "json":
        return [json.dumps({"id": Path(other).stem, **summaries, "missing": missing}, ensure_ascii=False)]
    return [
        f"{level:<6} mean {own['mean_ms']:.1f} ms, median {own['median_ms']:.1f} ms; "
        + ", ".join(f"{own[f'within_{most}_ms']:.1f}% within {most}" for most in TOLERANCES)
        + f"  (edges {own['edges']}, {level} unmatched {own['unmatched']})"
        for level, own in summaries.items()
    ]


def _score_concepts(said: "Transcripts", heard: "Transcripts", grammar: str | None) -> "ConceptScore | None":
    from asr.grammars import example_path
    from asr.scoring.concepts import find_both, score_concepts
    from lm.grammar import Grammar

    both = find_both(said, heard, Grammar.load(example_path(grammar)) if grammar else None)
    return score_concepts(*both) if both else None


def _totals(report: "Report") -> dict[str, Any]:
    return {
        "wer": report.wer,
        "substitutions": report.substitutions,
        "insertions": report.insertions,
        "deletions": report.deletions,
        "words": report.words,
        "cer": report.cer,
        "ser": report.ser,
        "utterances": len(report.utterances),
    }


def _record(report: "Report", groups: Mapping[str, "Report"], details: bool, confusions: int) -> dict[str, Any]:
    record = _totals(report) | {"missing": report.missing, "unknown": report.unknown}
    if groups:
        record["groups"] = {name: _totals(group) for name, group in groups.items()}
    if confusions:
        record["confusions"] = [{**pair._asdict(), "count": count} for pair, count in report.confusions(confusions)]
    if details:
        record["details"] = {each.id: each.pairs for each in report.utterances if not each.correct}
    return record


def _summary(report: "Report | None", concepts: "ConceptScore | None") -> str:
    lines = (
        [
            f"WER {report.wer:.2f}%  (words {report.words}, substitutions {report.substitutions}, "
            f"insertions {report.insertions}, deletions {report.deletions})",
            f"CER {report.cer:.2f}%",
            f"SER {report.ser:.2f}%  (utterances {len(report.utterances)})",
        ]
        if report
        else []
    )
    if concepts:
        accuracy = "n/a" if concepts.accuracy is None else f"{concepts.accuracy:.2f}%"
        lines.append(f"Concept accuracy {accuracy}  (concepts {concepts.total}, correct {concepts.correct})")
    return "\n".join(lines)


def _groups(column: str, groups: Mapping[str, "Report"]) -> str:
    rows = [[column, "WER %", "sub", "ins", "del", "words", "CER %", "SER %", "utterances"]]
    for name, group in groups.items():
        figures = _totals(group).values()
        rows.append([name or "(none)", *(f"{n:.2f}" if isinstance(n, float) else str(n) for n in figures)])
    widths = [max(map(_width, cells)) for cells in zip(*rows, strict=True)]
    return "\n".join("  ".join([_pad(row[0], widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)


def _confusions(report: "Report", limit: int) -> str:
    commonest = report.confusions(limit)
    return "\n".join(f"{count:6}  {said or _GAP} -> {heard or _GAP}" for (said, heard), count in commonest)


def _details(report: "Report") -> str:
    wrong = (utterance for utterance in report.utterances if not utterance.correct)
    return "\n\n".join("\n".join([utterance.id, *_aligned_lines(utterance.pairs)]) for utterance in wrong)


def _aligned_lines(pairs: Sequence["Pair"]) -> Iterator[str]:
    """Reference over hypothesis over the kind of error, wrapped to fit a terminal."""
    labels = ["REF", "HYP", "   "]
    lines = labels
    for pair in pairs:
        cells = [pair.reference or _GAP, pair.hypothesis or _GAP, pair.edit.replace("C", "")]
        width = max(map(_width, cells))
        if lines is not labels and len(lines[2]) + width >= _LINE_WIDTH:
            yield from map(str.rstrip, lines)
            lines = labels
        lines = [f"{line} {_pad(cell, width)}" for line, cell in zip(lines, cells, strict=True)]
    yield from map(str.rstrip, lines)


def _pad(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _width(text: str) -> int:
    """Columns on a terminal, where a Chinese character takes two and a combining mark none."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if unicodedata.category(c) != "Mn")
