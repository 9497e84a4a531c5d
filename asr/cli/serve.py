"""`asr serve`: speech to text and wake words for Home Assistant."""

import contextlib
from typing import Any

import click

from asr.cli import recognition
from lm.errors import InputError


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Anyone who can reach it can use it.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=10300, show_default=True, help="0 takes any free one.")
@click.option("--clients", type=click.IntRange(1, 1000), default=16, show_default=True, help="The most at one time.")
@recognition.language_options
def serve(host: str, port: int, clients: int, **given: Any) -> None:
    """Serve speech to text, and any wake words, by the Wyoming protocol. Ctrl-C stops."""
    import asyncio

    try:
        from asr.server import Service
    except ModuleNotFoundError as error:
        raise InputError(f"serving needs nicebeach's `serve` extra ({error})") from None
    from asr.spotting.spotter import Spotter

    recognizer = recognition.recognizer(given | {"wake_words": ()})
    wake_words = recognition.wake_words(given)
    chosen = {name: given[name] for name in ("preset", "scorer", "detector")}
    spotter = Spotter(wake_words, recognizer.model, **chosen) if wake_words else None
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(Service(recognizer, spotter, list(wake_words), clients).run(host, port))
