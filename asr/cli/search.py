"""`asr search`: finding a word from a spoken example."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from asr.cli import batch, options

if TYPE_CHECKING:
    from asr.corpus import Utterance
    from asr.results import Hit

log = logging.getLogger(__name__)


@click.command(epilog=options.INPUT_HELP)
@options.inputs
@click.option(
    "--example", "-e", "examples", metavar="AUDIO", multiple=True, required=True, help="The word, spoken. Repeatable."
)
@options.number(
    "--threshold",
    "SCORE",
    float,
    "The least score of a hit, where 1 is the most.  [default: 0.35]",
)
@options.output_format("text", "json")
@options.output
@options.channel
@options.jobs
def search(
    inputs: tuple[str, ...],
    examples: tuple[str, ...],
    threshold: float | None,
    output_format: str,
    output: Path | None,
    channel: int | None,
    jobs: int | None,
) -> None:
    """Print when a word was said, given a spoken example.

    It may be in any language. Examples that sound alike are combined.
    """
    from asr.examples.query import THRESHOLD, Heard, Query
    from asr.formats.hits import render

    work = batch.Batch(inputs, channel)
    query = Query(*examples)
    if len(query.words) > 1:
        words = "; ".join(" + ".join(example.keyword for example in word) for word in query.words)
        log.info("The examples sound like %d words, which are sought separately: %s", len(query.words), words)

    def find(utterance: "Utterance") -> list["Hit"]:
        return query.hits(Heard.read(utterance), THRESHOLD if threshold is None else threshold)

    def show(utterance: "Utterance", hits: list["Hit"]) -> str:
        return render(utterance.id, hits, output_format, named=work.named)

    work.write(work.each(find, jobs), show, output, examples)
