"""`asr adapt`: a model for one person or room."""

import logging
from pathlib import Path

import click

from asr.cli import batch, options

log = logging.getLogger(__name__)


@click.command()
@options.inputs
@click.option("--output", "-o", required=True, metavar="DIR", type=click.Path(path_type=Path), help="The new model.")
@options.model
@options.channel
def adapt(inputs: tuple[str, ...], output: Path, model: str | None, channel: int | None) -> None:
    """Save a model fitted to one person or room.

    An INPUT is an audio file, a folder or a manifest. A few minutes will do. Transcripts help, but are not needed.
    """
    from asr.model import BUNDLED, check_destination
    from asr.training import adaptation

    if output.resolve() == Path(model or BUNDLED).resolve():
        raise click.UsageError(f"{output} is the model being adapted; choose another --output")
    check_destination(output)
    corpus = adaptation.read_speech(inputs)
    if not corpus.utterances:
        batch.require_usable(corpus)
    corpus.utterances = batch.with_channel(corpus.utterances, channel)
    adaptation.adapt(corpus, model).save(output)
    log.info("Saved the model in %s", output)
    if corpus.problems:
        raise SystemExit(1)
