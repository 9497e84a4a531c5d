"""`asr spot`: keywords by text."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import batch, live, options
from lm.errors import InputError
from lm.files import open_text
from lm.lists import parse_entry, parse_list

if TYPE_CHECKING:
    from asr.model import Model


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
@click.option("--keywords", "listing", metavar="FILE", help="A list of those, one on each line.")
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
    from asr.model import Model
    from asr.spotting.spotter import Spotter

    if not keywords and not given["listing"]:
        raise click.UsageError("Give a --keyword, or a file of --keywords.")
    if given["is_live"] and (len(inputs) > 1 or given["channel"]):
        raise click.UsageError("--live takes one source at most, and no --channel.")
    if given["rate"] and not given["is_live"]:
        raise click.UsageError("--rate needs --live.")
    if not given["is_live"] and not inputs:
        raise click.UsageError("Give some recordings, or --live.")
    work = None if given["is_live"] else batch.Batch(inputs, given["channel"])
    chosen = {name: given[name] for name in ("threshold", "preset", "scorer", "detector") if given[name] is not None}
    model = Model.load(given["model"])
    spotter = Spotter(
        _keywords(keywords, given["listing"], model),
        model,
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


def _keywords(typed: Sequence[str], listing: str | None, model: "Model") -> dict[str, str]:
    """Each keyword's phones, or nothing where they are to be looked up."""
    from lexicon import Lexicon, Pronunciation

    entries = [parse_entry(keyword, "--keyword") for keyword in typed]
    if listing:
        with open_text(listing) as stream:
            listed = parse_list(stream.read(), listing, model.phones, of="keywords")
        for text, phones, line in (entry for entry in listed if entry.phones):
            Lexicon({text: [Pronunciation(phones, origin=f"{listing}:{line}")]}).restricted_to_phones(model.phones)
        entries += listed
    if not entries:
        raise InputError(f"{listing}: holds no keywords; write one on each line")
    return {entry.text: " ".join(entry.phones) for entry in sorted(entries, key=lambda entry: bool(entry.phones))}
