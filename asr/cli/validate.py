"""`asr validate`: what would go wrong with a corpus."""

import json
from pathlib import Path
from typing import Any

import click

from asr.cli import options


@click.command()
@click.argument("corpus_path", metavar="CORPUS")
@options.output_format("text", "json", tabbed=False)
@options.output
@options.model
@click.option("--lexicon", metavar="FILE", help="Your own pronunciations.")
@click.option("--tier", "tiers", multiple=True, metavar="NAME", help="A tier that holds speech. Repeatable.")
@options.jobs
def validate(corpus_path: str, output_format: str, output: Path | None, **given: Any) -> None:
    """Check a corpus before a long run: its pairs of files, audio, words, phones and lengths. Errors exit with 1."""
    from asr.alignment.validation import validate as check
    from asr.corpus import read_corpus
    from asr.model import Model, as_lexicon

    corpus = read_corpus(corpus_path, tiers=given["tiers"])
    found = check(corpus, Model.load(given["model"]), as_lexicon(given["lexicon"]), given["jobs"])
    count = len(corpus.utterances)
    if output_format == "json":
        lines = [json.dumps({"id": Path(corpus_path).stem, "utterances": count, **found._asdict()}, ensure_ascii=False)]
    else:
        lines = [f"Error: {each}" for each in found.errors] + [f"Warning: {each}" for each in found.warnings]
        lines.append(f"{count} utterances, {found.seconds / 60:.1f} minutes; errors: {len(found.errors)}")
    options.print_lines(lines, output, [corpus_path, given["lexicon"], *options.files_in(given["model"])])
    if found.errors:
        raise SystemExit(1)
