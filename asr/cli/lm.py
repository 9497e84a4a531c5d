"""`asr lm`: train, evaluate, prune and mix n-gram language models."""

import dataclasses
import itertools
import json
import logging
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import options

if TYPE_CHECKING:
    from lm import Evaluation, NgramModel

log = logging.getLogger(__name__)

_FILE = click.Path(path_type=Path)
_OUTPUT = click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="An ARPA file (.gz compresses), or .npz for binary.",
)
_BITS = click.option("--bits", type=click.Choice([8, 16]), help="Round the weights of a .npz model to this many bits.")


@click.group()
def lm() -> None:
    """Train, evaluate, prune and mix n-gram language models."""


def _whole_numbers(text: str) -> list[int]:
    try:
        return [int(number) for number in text.split(",")]
    except ValueError:
        raise click.BadParameter("give whole numbers with commas between them, such as 1,1,2") from None


def _proportions(text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise click.BadParameter("give numbers with commas between them, such as 0.8,0.2") from None


def _check_output(output: Path, bits: int | None, *inputs: Path | None) -> None:
    if bits and output.suffix.lower() != ".npz":
        raise click.UsageError("--bits needs an --output that ends in .npz.")
    options.refuse_promise(output, ".arpa", ".npz")
    options.refuse_input(output, inputs)


def _write(model: "NgramModel", output: Path, bits: int | None) -> None:
    from lm import write_arpa

    if output.suffix.lower() == ".npz":
        model.save(output, bits=bits)
    else:
        write_arpa(model, output)
    log.info("Wrote %s: %s", output, ", ".join(f"{size:,} {n}-grams" for n, size in enumerate(model.sizes, 1)))


@lm.command()
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True, type=_FILE)
@_OUTPUT
@click.option(
    "--order",
    metavar="N",
    default=3,
    show_default=True,
    type=click.IntRange(min=1),
    help="Words in the longest n-gram.",
)
@click.option(
    "--smoothing",
    default="kneser-ney",
    show_default=True,
    type=click.Choice(["kneser-ney", "witten-bell", "add-k"], case_sensitive=False),
)
@click.option("--k", metavar="X", default=1.0, show_default=True, help="What add-k smoothing adds to each count.")
@click.option(
    "--vocabulary", metavar="FILE", type=_FILE, help="A list of the model's words. Others in the text count as <unk>."
)
@click.option("--min-counts", type=_whole_numbers, metavar="N,N...", help="Drop rarer n-grams, from unigrams up.")
@_BITS
def train(texts: tuple[Path, ...], output: Path, vocabulary: Path | None, bits: int | None, **settings: Any) -> None:
    """Train a model on UTF-8 text: prose, one sentence a line, or the words of captions or a manifest."""
    _check_output(output, bits, *texts, vocabulary)

    from asr.corpus.documents import spoken_sentences
    from lm import read_sentences, training

    listed = list(itertools.chain.from_iterable(read_sentences(vocabulary))) if vocabulary else None
    model = training.train(itertools.chain.from_iterable(map(spoken_sentences, texts)), vocabulary=listed, **settings)
    _write(model, output, bits)


@lm.command()
@click.argument("model", type=_FILE)
@_OUTPUT
@click.option("--ngrams", metavar="N", type=click.IntRange(min=1), help="How many n-grams to keep, unigrams included.")
@click.option(
    "--threshold",
    metavar="X",
    type=float,
    help="Drop n-grams worth less than this fraction of the perplexity: try 1e-8.",
)
@_BITS
def prune(model: Path, output: Path, ngrams: int | None, threshold: float | None, bits: int | None) -> None:
    """Shrink MODEL, an ARPA or .npz file, by dropping the n-grams that matter least."""
    if (ngrams is None) == (threshold is None):
        raise click.UsageError("Give either --ngrams or --threshold.")
    _check_output(output, bits, model)

    from lm import load, pruning

    _write(pruning.prune(load(model), ngrams=ngrams, threshold=threshold), output, bits)


@lm.command()
@click.argument("models", metavar="MODEL MODEL...", nargs=-1, required=True, type=_FILE)
@_OUTPUT
@click.option("--weights", type=_proportions, metavar="W,W...", help="The models' proportions.  [default: equal]")
@click.option(
    "--held-out", metavar="FILE", type=_FILE, help="Fit the weights to this text, which no model was trained on."
)
@_BITS
def mix(
    models: tuple[Path, ...], output: Path, weights: list[float] | None, held_out: Path | None, bits: int | None
) -> None:
    """Interpolate ARPA or .npz models into one that has all their words."""
    if len(models) < 2:
        raise click.UsageError("Give at least two models.")
    if weights and held_out:
        raise click.UsageError("Give --weights or --held-out, not both.")
    if weights and (len(weights) != len(models) or not all(0 < weight < math.inf for weight in weights)):
        raise click.UsageError(f"--weights needs {len(models)} numbers above zero, one for each model.")
    _check_output(output, bits, *models, held_out)

    from asr.corpus.documents import spoken_sentences
    from lm import InputError, load, mixing

    sentences = list(spoken_sentences(held_out)) if held_out else []
    if held_out and not sentences:
        raise InputError(f"{held_out}: has no words; give at least one sentence")
    loaded = [load(model) for model in models]
    if held_out:
        weights = mixing.fit_weights(loaded, sentences)
        log.info("Fitted weights: %s", ",".join(f"{weight:.4f}" for weight in weights))
    _write(mixing.mix(loaded, weights), output, bits)


@lm.command()
@click.argument("model", type=_FILE)
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True, type=_FILE)
@options.output_format("text", "json", tabbed=False)
@options.output
def perplexity(model: Path, texts: tuple[Path, ...], output_format: str, output: Path | None) -> None:
    """Measure how well MODEL, an ARPA or .npz file, predicts each text."""
    from asr.corpus.documents import spoken_sentences
    from lm import InputError, load

    loaded = load(model)
    shown = []
    for text in texts:
        try:
            shown.append(_describe(text, loaded.evaluate(spoken_sentences(text)), output_format))
        except InputError as error:
            log.error("%s: %s", text, str(error).removeprefix(f"{text}: "))
    if shown:  # Otherwise an earlier --output is spared.
        options.print_lines(shown, output, [model, *texts])
    if len(shown) < len(texts):
        raise SystemExit(1)


def _describe(text: Path, result: "Evaluation", output_format: str) -> str:
    if output_format == "json":
        fields = {name: None if math.isinf(value) else value for name, value in dataclasses.asdict(result).items()}
        return json.dumps({"id": text.stem, **fields})
    sentences = f"{result.sentences:,} sentence{'s' * (result.sentences != 1)}"
    return (
        f"{text}: {sentences}, {result.words:,} words, {result.unknown_words:,} unknown\n"
        f"  without unknown words: perplexity {result.perplexity:.2f}, entropy {result.entropy:.3f} bits\n"
        f"  with unknown words:    perplexity {result.perplexity_with_unknown:.2f}, "
        f"entropy {result.entropy_with_unknown:.3f} bits"
    )
