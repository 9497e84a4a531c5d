"""`asr spot`: keywords by text."""

from pathlib import Path
from typing import Any

import click

from asr.cli import batch, live, options
from lm.files import open_text


@click.command(epilog=options.INPUT_HELP)
@click.argument("inputs", metavar="INPUT...", nargs=-1)
@click.option(
    "--keyword",
    "-k",
    "keywords",
    multiple=True,
    metavar="PHRASE",
    help="A word or phrase, or PHRASE=its phones. Repeatable.",
)
@click.option("--keywords", "listing", metavar="FILE", help="A file with one of those on each line.")
@options.number("--threshold", "SCORE", float, "The least score of a hit, from -10 to 10.  [default: 3]")
@click.option("--live", "is_live", is_flag=True, help="Listen as `asr listen` does: INPUT is then a microphone or -.")
@live.rate
@options.output_format("text", "json")
@options.output
@options.model
@options.scorer()
@options.preset
@options.detector
@options.channel
@options.jobs
def spot(
    inputs: tuple[str, ...], keywords: tuple[str, ...], output_format: str, output: Path | None, **given: Any
) -> None:
    """Print when keywords were said. A line has the start, end, score and keyword."""
    from asr.formats.hits import render
    from asr.spotting.spotter import Spotter

    lines = list(keywords)
    if given["listing"]:
        with open_text(given["listing"]) as stream:
            lines += [line for line in map(str.strip, stream) if line and not line.startswith("#")]
    if not lines:
        raise click.UsageError("Give a --keyword, or a file of --keywords.")
    if given["is_live"] and (len(inputs) > 1 or given["channel"]):
        raise click.UsageError("--live takes one source at most, and no --channel.")
    if given["rate"] and not given["is_live"]:
        raise click.UsageError("--rate needs --live.")
    if not given["is_live"] and not inputs:
        raise click.UsageError("Give some recordings, or --live.")
    work = None if given["is_live"] else batch.Batch(inputs, given["channel"])
    chosen = {name: given[name] for name in ("threshold", "preset", "scorer", "detector") if given[name] is not None}
    spotter = Spotter(
        {text.strip(): phones.strip() for text, _, phones in (line.partition("=") for line in lines)},
        given["model"],
        **chosen,
    )
    files = [given["listing"], given["detector"], *options.files_in(given["model"])]
    if work is not None:
        results = spotter.spot_all(work.utterances, jobs=given["jobs"])
        work.write(results, lambda each, hits: render(each.id, hits, output_format, named=work.named), output, files)
        return
    with options.destination(output, files) as stream:
        source = live.open_source(next(iter(inputs), None), given["rate"])
        for hits in filter(None, live.results(source, spotter.stream(source.rate))):
            print(render(source.name, hits, output_format, named=False), file=stream, flush=True)
