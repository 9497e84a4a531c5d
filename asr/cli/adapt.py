"""`asr adapt`: a model for one person or room."""

import logging
from pathlib import Path

import click

from asr.cli import options

log = logging.getLogger(__name__)


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.model
@click.option("--output", "-o", required=True, metavar="DIR", type=click.Path(path_type=Path), help="The new model.")
def adapt(inputs: tuple[str, ...], model: str | None, output: Path) -> None:
    """Save a model fitted to a few minutes of one person or room.

    An INPUT is an audio file, a folder or a manifest. Transcripts help, but are not needed.
    """
    from asr import adaptation
    from asr.model import BUNDLED, check_destination

    if output.resolve() == Path(model or BUNDLED).resolve():
        raise click.UsageError(f"{output} is the model being adapted; choose another --output")
    check_destination(output)
    corpus = adaptation.read_speech(inputs)
    adaptation.adapt(corpus, model).save(output)
    log.info("Saved the model in %s", output)
    if corpus.problems:
        raise SystemExit(1)
