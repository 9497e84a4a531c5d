"""`asr lm`: train and evaluate n-gram language models."""

import dataclasses
import itertools
import json
import logging
import math
from pathlib import Path
from typing import Any

import click

logger = logging.getLogger(__name__)

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.group()
def lm() -> None:
    """Train and evaluate n-gram language models."""


def _whole_numbers(text: str) -> list[int]:
    try:
        return [int(number) for number in text.split(",")]
    except ValueError:
        raise click.BadParameter("give whole numbers with commas between them, such as 1,1,2") from None


@lm.command()
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True, type=_FILE)
@click.option("--output", "-o", required=True, type=_FILE, help="An ARPA file (.gz compresses), or .npz for binary.")
@click.option("--order", default=3, show_default=True, type=click.IntRange(min=1), help="Words in the longest n-gram.")
@click.option(
    "--smoothing", default="kneser-ney", show_default=True, type=click.Choice(["kneser-ney", "witten-bell", "add-k"])
)
@click.option("--k", default=1.0, show_default=True, help="What add-k smoothing adds to each count.")
@click.option("--vocabulary", type=_FILE, help="A list of the model's words. Others in the text count as <unk>.")
@click.option("--min-counts", type=_whole_numbers, metavar="N,N...", help="Drop rarer n-grams, from unigrams up.")
@click.option("--bits", type=click.Choice([8, 16]), help="Round the weights of a .npz model to this many bits.")
def train(texts: tuple[Path, ...], output: Path, vocabulary: Path | None, bits: int | None, **options: Any) -> None:
    """Train a model on UTF-8 text: prose, or one sentence a line."""
    is_binary = output.suffix.lower() == ".npz"
    if bits and not is_binary:
        raise click.UsageError("--bits needs an --output that ends in .npz")
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in (*texts, vocabulary)):
        raise click.UsageError(f"{output} is also an input; choose another --output")

    from lm import read_sentences, training, write_arpa

    listed = list(itertools.chain.from_iterable(read_sentences(vocabulary))) if vocabulary else None
    model = training.train(itertools.chain.from_iterable(map(read_sentences, texts)), vocabulary=listed, **options)
    if is_binary:
        model.save(output, bits=bits)
    else:
        write_arpa(model, output)
    logger.info("Wrote %s: %s", output, ", ".join(f"{size:,} {n}-grams" for n, size in enumerate(model.sizes, 1)))


@lm.command()
@click.argument("model", type=_FILE)
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True, type=_FILE)
@click.option("--format", "output_format", default="text", show_default=True, type=click.Choice(["text", "json"]))
def perplexity(model: Path, texts: tuple[Path, ...], output_format: str) -> None:
    """Measure how well MODEL, an ARPA or .npz file, predicts each text."""
    from lm import InputError, load, read_sentences

    loaded, failed = load(model), False
    for text in texts:
        try:
            result = loaded.evaluate(read_sentences(text))
        except InputError as error:
            click.echo(f"Error: {text}: {str(error).removeprefix(f'{text}: ')}", err=True)
            failed = True
            continue
        if output_format == "json":
            fields = {name: None if math.isinf(value) else value for name, value in dataclasses.asdict(result).items()}
            click.echo(json.dumps({"id": text.stem, **fields}))
        else:
            click.echo(
                f"{text}: {result.sentences:,} sentences, {result.words:,} words, {result.unknown_words:,} unknown\n"
                f"  without unknown words: perplexity {result.perplexity:.2f}, entropy {result.entropy:.3f} bits\n"
                f"  with unknown words:    perplexity {result.perplexity_with_unknown:.2f}, "
                f"entropy {result.entropy_with_unknown:.3f} bits"
            )
    if failed:
        raise SystemExit(1)
