"""Options and checks that several commands share."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

import click

from lm.files import PathLike, write_text

model = click.option("--model", metavar="DIR", help="A model's folder.  [default: the bundled English model]")
jobs = click.option("--jobs", "-j", type=click.IntRange(min=1), help="Cores to use.  [default: all]")
channel = click.option("--channel", type=click.IntRange(min=1), help="Use one channel, from 1.  [default: a mix]")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
output = click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write the results to a file."
)
preset = click.option(
    "--preset",
    type=click.Choice(["fast", "default", "accurate"]),
    default="default",
    help="Trade errors for speed: fast makes one pass, and accurate searches wider.",
)
detector = click.option(
    "--detector", metavar="NAME", help="The speech detector: gmm, mlp, lstm, cg-lstm, none, or a file from `asr tune`."
)


def output_format(*formats: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    choice = click.Choice(formats, case_sensitive=False)
    return click.option("--format", "output_format", type=choice, default=formats[0], show_default=True)


def files_in(folder: PathLike | None) -> list[Path]:
    return list(Path(folder).glob("*")) if folder else []


def refuse_input(output: Path, inputs: Iterable[PathLike | None]) -> None:
    if output.exists() and any(path and Path(path).exists() and output.samefile(path) for path in inputs):
        raise click.UsageError(f"{output} is also an input; choose another --output")


@contextlib.contextmanager
def destination(output: Path | None, inputs: Iterable[PathLike | None]) -> Iterator[IO[str]]:
    """Standard output, or a file that appears only when it is whole and that is none of the `inputs`."""
    if output is None or str(output) == "-":
        yield sys.stdout
        return
    refuse_input(output, inputs)
    with write_text(output) as stream:
        yield stream
