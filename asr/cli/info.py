"""`asr info`: what a model holds."""

import json
from pathlib import Path

import click

from asr.cli import options


@click.command()
@click.argument("folder", metavar="[MODEL]", required=False)
@options.output_format("text", "json", tabbed=False)
@options.output
@options.model
def info(folder: str | None, output_format: str, output: Path | None, model: str | None) -> None:
    """Print the size of a model. MODEL is the same as --model."""
    if folder and model:
        raise click.UsageError("Give MODEL or --model, not both.")

    from asr.model import Model

    summary = Model.load(folder or model).summary()
    lines = [
        f"{name.replace('_', ' '):<12} {value:>10{',' * isinstance(value, int)}}" for name, value in summary.items()
    ]
    shown = [json.dumps(summary)] if output_format == "json" else lines
    options.print_lines(shown, output, options.files_in(folder or model))
