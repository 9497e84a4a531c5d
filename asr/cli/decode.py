"""`asr decode`: speech to text."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

import click

from asr.cli import options
from lm.errors import InputError

log = logging.getLogger(__name__)

_POSITIVE = click.FloatRange(min=0, min_open=True)


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.model
@click.option("--lm", metavar="ARPA", help="Use this language model in place of the model's.")
@click.option("--lexicon", metavar="FILE", help="Use this pronouncing dictionary in place of the model's.")
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write the results to a file.")
@click.option("--channel", type=click.IntRange(min=1), help="Use one channel, counting from 1.  [default: a mix]")
@options.jobs
@click.option("--beam", type=_POSITIVE, help="Wider is slower and makes fewer search errors.")
@click.option("--lm-weight", type=_POSITIVE, help="How much the language model counts against the sound.")
def decode(inputs: tuple[str, ...], output_format: str, output: Path | None, **given: Any) -> None:
    """Print what was said. An INPUT is an audio file, a folder, a manifest, or - for standard input."""
    from tqdm import tqdm

    from asr.corpus import read_inputs
    from asr.formats.transcripts import json_line, text_line
    from asr.recognizer import Recognizer
    from asr.search.beam import SearchSettings

    corpus = read_inputs(inputs)
    utterances = [dataclasses.replace(each, channel=given["channel"] or each.channel) for each in corpus.utterances]
    for problem in corpus.problems:
        log.error("%s", problem)
    if not utterances:
        raise SystemExit(1)
    failed = bool(corpus.problems)
    only_one_file = len(inputs) == len(utterances) == 1 and Path(inputs[0]).absolute() == utterances[0].audio.absolute()
    model_files = Path(given["model"]).glob("*.npz") if given["model"] else []
    used = [*inputs, given["lm"], given["lexicon"], *model_files, *(each.audio for each in utterances)]
    with options.destination(output, used) as stream:
        settings = SearchSettings(**{name: given[name] for name in ("beam", "lm_weight") if given[name]})
        recognizer = Recognizer(given["model"], lm=given["lm"], lexicon=given["lexicon"], settings=settings)
        results = recognizer.transcribe_all(utterances, jobs=given["jobs"])
        progress = tqdm(utterances, unit="file", leave=False, disable=stream.isatty() or only_one_file or None)
        for utterance, result in zip(progress, results, strict=True):
            if isinstance(result, InputError):
                log.error("%s", result)
                failed = True
            elif output_format == "json":
                print(json_line(utterance.id, result), file=stream, flush=True)
            else:
                print(text_line(None if only_one_file else utterance.id, result), file=stream, flush=True)
    if failed:
        raise SystemExit(1)
