"""`asr listen`: live speech to text."""

import contextlib
import json
import shutil
import sys
from typing import TYPE_CHECKING, Any

import click

from asr.cli import live, options, recognition

if TYPE_CHECKING:
    from asr.results import Partial, Transcript


@click.command()
@click.argument("source", metavar="[- | MICROPHONE]", required=False)
@live.rate
@click.option(
    "--pause",
    type=click.FloatRange(0.05, 30),
    default=0.7,
    show_default=True,
    help="The seconds of silence that end an utterance.",
)
@options.output_format("text", "json")
@click.option("--partial", is_flag=True, help="In JSON, also print each guess at an unfinished utterance.")
@recognition.language_options
def listen(pause: float, output_format: str, partial: bool, **given: Any) -> None:
    """Print each utterance as it ends, from the microphone or from raw audio on standard input. Ctrl-C stops."""
    recognizer = recognition.recognizer(given)

    def show(results: "list[Partial | Transcript]") -> None:
        for result in results:
            if output_format == "json" and (result.final or partial):
                words = [word.as_json() for word in getattr(result, "words", ())]
                record = {"id": source.name, "final": result.final, "text": result.text, "words": words}
                if result.final and recognizer.grammar:
                    record["concepts"] = getattr(result, "concepts", None)
                print(json.dumps(record, ensure_ascii=False), flush=True)
            elif output_format == "text":
                if (
                    sys.stderr.isatty()
                ):  # The guess stands on one line of the terminal, until the final words replace it.
                    guess = "" if result.final else result.text[1 - shutil.get_terminal_size().columns :]
                    print(f"\r\033[K{guess}", end="", file=sys.stderr, flush=True)
                if result.final and result.text:
                    print(result.text, flush=True)

    source = live.open_source(given["source"], given["rate"])
    stream = recognizer.stream(source.rate, pause=pause)
    with contextlib.closing(source.chunks) as chunks:
        for chunk in chunks:
            show(stream.feed(chunk))
    show(stream.close())
