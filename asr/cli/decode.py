"""`asr decode`: speech to text."""

import dataclasses
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import options
from lm.errors import InputError

if TYPE_CHECKING:
    from asr.recognizer import Recognizer

log = logging.getLogger(__name__)

_POSITIVE = click.FloatRange(min=0, min_open=True)


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@options.model
@click.option("--lm", metavar="ARPA", help="Use this language model in place of the model's.")
@click.option("--lexicon", metavar="FILE", help="Use this pronouncing dictionary in place of the model's.")
@click.option("--text", metavar="FILE", help="Mix text from your own domain into the language model.")
@click.option("--add-words", metavar="FILE", help="New words, one a line, with or without their phones.")
@click.option("--rescore", metavar="ARPA", help="Rescore the lattices with a larger language model.")
@click.option(
    "--format", "output_format", type=click.Choice(["text", "json", "slf"]), default="text", show_default=True
)
@click.option("--nbest", type=click.IntRange(1, 10_000), metavar="N", help="Give the N likeliest transcripts too.")
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write the results to a file.")
@options.channel
@options.jobs
@options.scheduler
@click.option(
    "--preset",
    type=click.Choice(["fast", "default", "accurate"]),
    default="default",
    help="Trade errors for speed: fast makes one pass, and accurate searches wider.",
)
@click.option("--adapt/--no-adapt", default=None, help="Adapt to each speaker, or make just one pass.")
@click.option("--beam", type=_POSITIVE, help="Wider is slower and makes fewer search errors.")
@click.option("--lm-weight", type=_POSITIVE, help="How much the language model counts against the sound.")
def decode(inputs: tuple[str, ...], output_format: str, output: Path | None, **given: Any) -> None:
    """Print what was said. An INPUT is an audio file, a folder, a manifest, or - for standard input."""
    from tqdm import tqdm

    from asr.corpus import read_inputs
    from asr.formats.transcripts import render

    corpus = read_inputs(inputs)
    utterances = [dataclasses.replace(each, channel=given["channel"] or each.channel) for each in corpus.utterances]
    for problem in corpus.problems:
        log.error("%s", problem)
    if not utterances:
        raise SystemExit(1)
    failed = bool(corpus.problems)
    only_one_file = len(inputs) == len(utterances) == 1 and Path(inputs[0]).absolute() == utterances[0].audio.absolute()
    model_files = Path(given["model"]).glob("*") if given["model"] else []
    files = [given[name] for name in ("lm", "lexicon", "text", "add_words", "rescore")]
    with options.destination(output, [*inputs, *files, *model_files, *(each.audio for each in utterances)]) as stream:
        results = _recognizer(given).transcribe_all(utterances, jobs=given["jobs"], scheduler=given["scheduler"])
        progress = tqdm(utterances, unit="file", leave=False, disable=stream.isatty() or only_one_file or None)
        for utterance, result in zip(progress, results, strict=True):
            if isinstance(result, InputError):
                log.error("%s", result)
                failed = True
            else:
                shown = render(utterance.id, result, output_format, named=not only_one_file, nbest=given["nbest"])
                print(shown, file=stream, flush=True)
    if failed:
        raise SystemExit(1)


def _recognizer(given: dict[str, Any]) -> "Recognizer":
    from asr.model import Model
    from asr.recognizer import Recognizer
    from asr.search.settings import settings_for
    from asr.words import read_word_list

    changes = {name: given[name] for name in ("adapt", "beam", "lm_weight") if given[name] is not None}
    model = Model.load(given["model"])
    settings = dataclasses.replace(settings_for(given["preset"], model.gaussians), **changes)
    language = {name: given[name] for name in ("lm", "lexicon", "text", "rescore")}
    recognizer = Recognizer(model, preset=settings, **language)
    if given["add_words"]:
        recognizer.add_words(read_word_list(given["add_words"], recognizer.model.phones))
    return recognizer
