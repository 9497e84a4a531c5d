"""`asr listen`: live speech to text."""

import dataclasses
import json
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import live, options, recognition

if TYPE_CHECKING:
    from asr.results import Partial, Transcript


@click.command()
@click.argument("source", metavar="[- | MICROPHONE]", required=False)
@options.output_format("text", "json")
@options.output
@click.option("--partial", is_flag=True, help="In JSON, also print each guess at an unfinished utterance.")
@options.number("--pause", "SECONDS", click.FloatRange(0.05, 30), "The silence that ends an utterance.", default=0.7)
@live.rate
@recognition.language_options
def listen(output_format: str, output: Path | None, partial: bool, pause: float, **given: Any) -> None:
    """Print live speech as each utterance ends.

    It comes from a microphone, by name or number, or from raw audio on standard input. Ctrl-C stops.
    """
    recognizer = recognition.recognizer(given)
    with options.destination(output, recognition.files(given)) as stream:
        source = live.open_source(given["source"], given["rate"])
        for results in live.results(source, recognizer.stream(source.rate, pause=pause)):
            for result in results:
                if output_format == "text":
                    _show_guess("" if result.final else result.text)
                    if result.final and result.text:
                        print(result.text, file=stream, flush=True)
                elif result.final or partial or result.hits:
                    print(_json(source.name, result, concepts=bool(recognizer.grammar)), file=stream, flush=True)


def _show_guess(guess: str) -> None:
    """The guess stands on one line of the terminal, until the final words replace it."""
    if sys.stderr.isatty():
        print(f"\r\033[K{guess[1 - shutil.get_terminal_size().columns :]}", end="", file=sys.stderr, flush=True)


def _json(name: str, result: "Partial | Transcript", *, concepts: bool) -> str:
    from asr.formats.transcripts import command_fields

    words = [word.as_json() for word in getattr(result, "words", ())]
    record: dict[str, object] = {"id": name, "final": result.final, "text": result.text, "words": words}
    if result.final is True and concepts:
        record |= command_fields(result)
    if result.hits:
        record["hits"] = [dataclasses.asdict(hit) for hit in result.hits]
    return json.dumps(record, ensure_ascii=False)
