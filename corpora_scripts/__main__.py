"""`python -m corpora_scripts`: argument parsing and printing only."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from asr.cli import Commands, options
from lm.errors import InputError

_PATH = click.Path(path_type=Path)
_TEXT_KINDS = "wikipedia", "markdown", "dialogues", "star", "interviews", "chat", "meetings", "earnings"
_STEPS = "speech", "language", "gmm", "network", "detectors"
_output = click.option("--output", "-o", type=_PATH, required=True, help="Folder for manifests and downloaded audio.")
_source = click.option("--source", type=_PATH, help="A local copy, as a folder or an archive, in place of a download.")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Turn public corpora into manifests, and books into text for a language model."""


@main.command()
@click.argument("parts", nargs=-1)
@_output
@_source
def librispeech(parts: tuple[str, ...], output: Path, source: Path | None) -> None:
    """LibriSpeech's PARTS, such as dev-clean. By default train-clean-5, or all that --source holds."""
    from corpora_scripts.librispeech import prepare_librispeech

    _print(prepare_librispeech(output, parts, source))


@main.command()
@_output
@_source
def an4(output: Path, source: Path | None) -> None:
    """CMU's AN4: letters, numbers and dates."""
    from corpora_scripts.an4 import prepare_an4

    _print(prepare_an4(output, source))


@main.command()
@_output
@_source
def fsdd(output: Path, source: Path | None) -> None:
    """The Free Spoken Digit Dataset."""
    from corpora_scripts.fsdd import prepare_fsdd

    _print(prepare_fsdd(output, source))


@main.command("common-voice")
@click.argument("parts", nargs=-1)
@_output
@_source
@click.option("--url", help="Your own download link, given once you accept Common Voice's terms.")
@click.option("--checksum", help="The SHA-256 sum shown beside that link.")
@click.option("--accent", "accents", multiple=True, help="Keep only accents whose label has these words. Repeatable.")
def common_voice(parts: tuple[str, ...], output: Path, accents: tuple[str, ...], **origin: Any) -> None:
    """Common Voice's PARTS, such as validated, in one language. By default train, dev and test."""
    from corpora_scripts.common_voice import prepare_common_voice
    from corpora_scripts.sources import Download

    given = {name for name, value in origin.items() if value}
    if given not in ({"source"}, {"url", "checksum"}):
        raise click.UsageError("Accept Common Voice's terms on its site, then give --source, or --url with --checksum.")
    source = origin["source"] or Download(origin["url"], origin["checksum"])
    _print(prepare_common_voice(output, source, parts, accents))


@main.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--list", "listing", type=_PATH, help="Read only these books: one path a line, relative to FOLDER.")
@click.option("--output", "-o", type=_PATH, required=True, help="The text to write; .gz, .xz or .bz2 compresses it.")
def books(folder: Path, listing: Path | None, output: Path) -> None:
    """Project Gutenberg books in FOLDER as spoken words, one sentence a line."""
    from corpora_scripts.books import find_books, write_sentences

    if listing and listing.resolve() == output.resolve():
        raise InputError(f"{output}: is the list of books; choose another output")
    paths = find_books(folder, listing)
    words = write_sentences(paths, output)
    logging.getLogger("corpora_scripts").info("%s words from %d books", f"{words:,}", len(paths))
    click.echo(output)


@main.command("modern-text")
@click.argument("kind", type=click.Choice(_TEXT_KINDS))
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--test", "tests", multiple=True, type=_PATH, help="A corpus whose sentences to leave out. Repeatable.")
@click.option("--output", "-o", type=_PATH, required=True, help="The text to write; .gz, .xz or .bz2 compresses it.")
def modern_text(kind: str, folder: Path, tests: tuple[Path, ...], output: Path) -> None:
    """Wikipedia or transcribed talk in FOLDER as spoken words, one sentence a line."""
    from corpora_scripts.modern_text import Overlap, write_modern_text

    words = write_modern_text(kind, folder, Overlap(tests), output)
    logging.getLogger("corpora_scripts").info("%s words", f"{words:,}")
    click.echo(output)


@main.command()
@click.argument("sources", type=click.Path(file_okay=False, path_type=Path))
@click.option("--dev", "devs", multiple=True, required=True, type=_PATH, help="A corpus to tune on. Repeatable.")
@click.option("--test", "tests", multiple=True, type=_PATH, help="Another corpus to keep out of training. Repeatable.")
@click.option("--seed", "given_seed", type=_PATH, help="A model with a network, in place of a first round of training.")
@click.option("--only", type=click.Choice(_STEPS), help="Do just this step and what it needs, such as on one core.")
@click.option("--work", type=_PATH, required=True, help="The folder that keeps each step's result.")
@click.option("--output", "-o", type=_PATH, required=True, help="The folder for english/ and detectors/.")
@options.jobs
def english(output: Path, only: str | None, **arguments: Any) -> None:
    """Build the bundled English model and the detectors, from a folder of SOURCES or from their homes.

    After an interruption, the same command carries on.
    """
    from corpora_scripts.english_recipe import Recipe

    recipe = Recipe(**arguments)
    recipe.check()
    if only:
        getattr(recipe, only)
    else:
        recipe.build(output)
        click.echo(output)


@main.command("english-model")
@click.argument("manifests", metavar="MANIFEST...", nargs=-1, required=True, type=_PATH)
@click.option("--books", type=_PATH, required=True, help="The text that the `books` command wrote.")
@click.option("--cmudict", "dictionary", type=_PATH, required=True, help="CMU's cmudict.dict.")
@click.option("--output", "-o", type=_PATH, required=True, help="The model's folder.")
@options.jobs
def english_model(**arguments: Any) -> None:
    """Train a GMM for English from manifests, books and CMUdict."""
    from corpora_scripts.english_model import build_english_model

    build_english_model(**arguments)


@main.command("english-networks")
@click.argument("manifests", metavar="MANIFEST...", nargs=-1, required=True, type=_PATH)
@click.option("--tuning", type=_PATH, required=True, help="A manifest of other speakers, for the smoothing.")
@click.option("--noise", type=_PATH, required=True, help="A folder of noise and music.")
@click.option("--english", type=_PATH, required=True, help="The folder of the model that labels the speech.")
@click.option("--output", "-o", type=_PATH, required=True, help="The folder for the detectors.")
def english_networks(manifests: tuple[Path, ...], tuning: Path, noise: Path, english: Path, output: Path) -> None:
    """Train the speech detectors alone."""
    from asr.model import Model
    from corpora_scripts.english_model import read_without_repeats
    from corpora_scripts.english_networks import build_detectors

    build_detectors(read_without_repeats(manifests), tuning, noise, Model.load(english), output)


@main.command()
@click.argument("manifests", metavar="MANIFEST...", nargs=-1, required=True, type=_PATH)
@click.option("--output", "-o", type=_PATH, required=True, help="The matcher's file.")
@options.jobs
def matcher(manifests: tuple[Path, ...], output: Path, jobs: int | None) -> None:
    """Train search by example for the bundled network, from LibriSpeech's manifests."""
    from asr._support.storage import write_record
    from asr.model import Model
    from asr.training.matcher.train import train_matcher
    from corpora_scripts.english_model import read_without_repeats

    write_record(train_matcher(read_without_repeats(manifests), Model.load(), jobs=jobs), output)


@main.command("speaker-model")
@click.argument("manifests", metavar="MANIFEST...", nargs=-1, required=True, type=_PATH)
@click.option("--sources", type=click.Path(exists=True, path_type=Path), required=True, help="As for `english`.")
@click.option("--work", type=_PATH, required=True, help="A folder for the checkpoint.")
@click.option("--output", "-o", type=_PATH, required=True, help="The model's file.")
@click.option("--updates", type=click.IntRange(1), default=14_000, show_default=True, help="Of the network.")
@options.jobs
def speaker_model(**arguments: Any) -> None:
    """Rebuild the bundled speaker model's network, from LibriSpeech's manifests and other voices."""
    from corpora_scripts.speaker_model import build_speaker_model

    build_speaker_model(**arguments)


def _print(manifests: Mapping[str, Path]) -> None:
    for path in manifests.values():
        click.echo(path)


if __name__ == "__main__":
    main()
