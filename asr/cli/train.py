"""`asr train`: a corpus to a model."""

import logging
from pathlib import Path
from typing import Any

import click

from asr.cli import batch, options

log = logging.getLogger(__name__)


@click.command()
@click.argument("corpus_path", metavar="CORPUS")
@click.option("--output", "-o", required=True, metavar="DIR", type=click.Path(path_type=Path), help="The new model.")
@click.option("--lexicon", metavar="FILE", help="A pronouncing dictionary.  [default: letters serve as phones]")
@click.option("--lm", metavar="ARPA", help="A language model.  [default: one made from the transcripts]")
@click.option("--text", metavar="FILE", help="Text to make the language model from.")
@click.option("--language", metavar="CODE", help="Such as en or pt-BR.  [default: en if the lexicon looks English]")
@options.features
@click.option("--digraphs", metavar="LIST", default="", help="Letters that make one sound together, as in ch,ll,tz.")
@click.option(
    "--from", "start_from", metavar="MODEL", help="With little speech, start from a model: english, or a folder."
)
@click.option(
    "--phone-map", metavar="FILE", help="On each line, a phone or letter of the corpus and that model's nearest."
)
@click.option("--hybrid", is_flag=True, help="Also train a network to score with. It needs the `networks` extra.")
@click.option("--ctc", is_flag=True, help="Train only a network of letters: no lexicon, no GMM. It needs that extra.")
@click.option("--noise", metavar="DIR", help="Recordings of noise for the network, beside those that it makes up.")
@options.number(
    "--epochs", "N", click.FloatRange(0, 10_000, min_open=True), "The network's passes.  [default: to suit the corpus]"
)
@options.jobs
@options.scheduler
def train(corpus_path: str, output: Path, **given: Any) -> None:
    """Train a recogniser. CORPUS is a manifest, a folder of audio with transcripts, or a Kaldi data folder.

    After an interruption, the same command carries on where it stopped.
    """
    if given["lm"] and given["text"]:
        raise click.UsageError("Give --lm or --text, not both.")
    if not (given["hybrid"] or given["ctc"]) and (given["noise"] or given["epochs"]):
        raise click.UsageError("--noise needs --hybrid, and --epochs needs that or --ctc.")

    from asr.corpus import read_corpus
    from asr.model import check_destination
    from asr.training.train import train as train_model

    given["digraphs"] = given["digraphs"].replace(",", " ").split()
    check_destination(output)
    corpus = read_corpus(corpus_path)
    if not corpus.utterances:
        batch.require_usable(corpus)
    train_model(corpus, work_dir=output, **given).save(output)
    log.info("Saved the model in %s", output)
    if corpus.problems:
        log.error("It was trained without the %d inputs named above.", len(corpus.problems))
        raise SystemExit(1)
