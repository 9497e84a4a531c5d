"""The `asr` command: argument parsing and printing only. Each command imports what it needs when it runs."""

import atexit
import contextlib
import gc
import io
import logging
import os
import sys
from pathlib import Path
from typing import Any

import click

from asr import __version__
from asr.cli.adapt import adapt
from asr.cli.align import align
from asr.cli.decode import decode
from asr.cli.info import info
from asr.cli.lexicon import lexicon
from asr.cli.listen import listen
from asr.cli.lm import lm
from asr.cli.plot import plot
from asr.cli.score import score
from asr.cli.search import search
from asr.cli.segment import segment, tune
from asr.cli.serve import serve
from asr.cli.speakers import diarize, enroll, train_speakers
from asr.cli.spot import spot
from asr.cli.train import train
from asr.cli.validate import validate
from asr.cli.verify import verify
from lm.errors import InputError


class Messages(logging.Formatter):
    """An error reads the same whether it stops the command or only fails one input."""

    def format(self, record: logging.LogRecord) -> str:
        return "Error: " * (record.levelno >= logging.ERROR) + _as_typed(super().format(record))


def _as_typed(message: str) -> str:
    """A message starts with its file, whose path may have been made absolute on the way."""
    with contextlib.suppress(OSError):  # The working folder may be gone.
        return message.removeprefix(f"{Path.cwd()}{os.sep}")
    return message


class Commands(click.Group):
    """Shows progress on standard error, and turns bad input into one line and exit status 1."""

    def main(self, *arguments: Any, **options: Any) -> Any:  # type: ignore[override]
        for stream in sys.stdout, sys.stderr:  # On Windows, a pipe would otherwise get the ANSI code page.
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            return super().main(*arguments, **options)
        except OSError as error:
            place = error.filename or "standard output"
            click.echo(
                f"Error: {_as_typed(str(place))}: {error.strerror or error}; check it and its free space", err=True
            )
            sys.stdout = io.StringIO()  # Python would try the write again on its way out.
            raise SystemExit(1) from None

    def invoke(self, context: click.Context) -> Any:
        gc.set_threshold(100_000)  # Importing numba makes many objects, and none is garbage.
        atexit.register(gc.freeze)  # Nor is it worth looking for any on the way out.
        handler = logging.StreamHandler()
        handler.setFormatter(Messages())
        logging.getLogger().addHandler(handler)
        for package in ("asr", "lexicon", "lm", "corpora_scripts"):
            logging.getLogger(package).setLevel(logging.INFO)
        try:
            return super().invoke(context)
        except InputError as error:
            raise click.ClickException(_as_typed(str(error))) from None
        finally:
            logging.getLogger().removeHandler(handler)
            sys.stdout.flush()


@click.group(
    cls=Commands,
    commands=[
        *(decode, listen, segment, tune, spot, search, align, train, adapt, score, info, lm, lexicon),
        *(enroll, verify, diarize, train_speakers, plot, serve, validate),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="nicebeach")
def main() -> None:
    """nicebeach: train a speech recogniser, and turn speech into text."""
