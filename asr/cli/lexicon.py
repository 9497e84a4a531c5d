"""`asr lexicon`: looking words up."""

import json
from collections import Counter
from typing import TYPE_CHECKING

import click

from lm.errors import InputError

if TYPE_CHECKING:
    from lexicon import Lexicon


@click.group()
def lexicon() -> None:
    """Work with pronouncing dictionaries."""


@lexicon.command()
@click.argument("words", nargs=-1)
@click.option(
    "--text", "text_path", metavar="FILE", help="List the words of this text that have no entry, with counts."
)
@click.option("--lexicon", "lexicon_path", metavar="FILE", help="A CMUdict, Sphinx, Kaldi or MFA dictionary.")
@click.option("--model", "model_path", metavar="DIR", help="Use this model's lexicon.  [default: the bundled model]")
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text", show_default=True)
def lookup(
    words: tuple[str, ...], text_path: str | None, lexicon_path: str | None, model_path: str | None, output_format: str
) -> None:
    """Print the pronunciations of WORDS, or the unknown words of a text."""
    if bool(words) == bool(text_path):
        raise click.UsageError("Give either WORDS or --text FILE.")
    if lexicon_path and model_path:
        raise click.UsageError("Give --lexicon or --model, not both.")
    entries = _load(lexicon_path, model_path)
    if text_path:
        _print_unknown_words(entries, text_path, as_json=output_format == "json")
    else:
        _print_pronunciations(entries, words, as_json=output_format == "json")


def _load(lexicon_path: str | None, model_path: str | None) -> "Lexicon":
    if lexicon_path:
        from lexicon import read_lexicon

        return read_lexicon(lexicon_path)
    from asr.model import Model

    return Model.load(model_path).lexicon


def _print_pronunciations(entries: "Lexicon", words: tuple[str, ...], *, as_json: bool) -> None:
    for word in words:
        variants = entries.get(word, ())
        if as_json:
            found = [{"phones": variant.phones, "probability": variant.probability} for variant in variants]
            click.echo(json.dumps({"word": word, "pronunciations": found}, ensure_ascii=False))
            continue
        weighted = any(variant.probability != 1 for variant in variants)
        for variant in variants:
            probability = f"{variant.probability}\t" if weighted else ""
            click.echo(f"{word}\t{probability}{' '.join(variant.phones)}")
    if unknown := entries.unknown_words(words):
        raise InputError(f"not in the lexicon: {', '.join(unknown)}; check the spelling or add an entry")


def _print_unknown_words(entries: "Lexicon", path: str, *, as_json: bool) -> None:
    from lm.files import open_text
    from lm.text import words

    counts: Counter[str] = Counter()
    with open_text(path) as stream:
        for line in stream:
            counts.update(words(line))
    unknown = entries.unknown_words(counts.elements())
    for word, count in unknown.most_common():
        click.echo(json.dumps({"word": word, "count": count}, ensure_ascii=False) if as_json else f"{word}\t{count}")
    click.echo(f"{unknown.total()} of {counts.total()} words are unknown ({len(unknown)} distinct)", err=True)
