"""`asr lexicon`: looking words up and guessing how they sound."""

import functools
import json
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import options
from lm.errors import InputError

if TYPE_CHECKING:
    from lexicon import LetterToSound, Lexicon, Pronunciation

log = logging.getLogger(__name__)

_Guesser = Callable[[str], Sequence["Pronunciation"]]


@click.group()
def lexicon() -> None:
    """Work with pronouncing dictionaries."""


@lexicon.command()
@click.argument("words", nargs=-1)
@click.option(
    "--text", "text_path", metavar="FILE", help="List the words of this text that have no entry, with counts."
)
@click.option("--lexicon", "lexicon_path", metavar="FILE", help="A CMUdict, Sphinx, Kaldi or MFA dictionary.")
@options.model
@click.option("--guess", type=click.IntRange(1, 100), metavar="N", help="Guess up to N ways to say each unknown word.")
@click.option("--g2p", "g2p_path", metavar="FILE", help="Guess with this file from train-g2p. Implies --guess 1.")
@options.output_format("text", "json")
@options.output
def lookup(
    words: Sequence[str], text_path: str | None, output_format: str, output: Path | None, **sources: Any
) -> None:
    """Print the pronunciations of WORDS, or the unknown words of a text."""
    if bool(words) == bool(text_path):
        raise click.UsageError("Give either WORDS or --text FILE.")
    (entries, guesser) = _load(**sources)
    as_json = output_format == "json"
    files = [text_path, sources["lexicon_path"], sources["g2p_path"], *options.files_in(sources["model"])]
    if text_path and not guesser:
        options.print_lines(_counts(_unknown_words(entries, text_path), as_json=as_json), output, files)
        return
    if text_path:
        words = [word for word, _ in _unknown_words(entries, text_path)]
    lines, failed = _pronunciations(entries, guesser, words, as_json=as_json)
    if lines or not failed:
        options.print_lines(lines, output, files)
    names = ", ".join(entries.unknown_words(failed))
    if failed and guesser:
        raise InputError(f"cannot be pronounced: {names}; write out numbers and symbols, or add an entry")
    if failed:
        raise InputError(f"not in the lexicon: {names}; check the spelling, add an entry or use --guess 1")


@lexicon.command("train-g2p")
@click.argument("lexicon_path", metavar="LEXICON", type=click.Path(path_type=Path))
@click.option(
    "--output", "-o", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model's file."
)
def train_g2p(lexicon_path: Path, output: Path) -> None:
    """Learn from a dictionary to guess how other words sound."""
    options.refuse_promise(output, ".npz")
    options.refuse_input(output, [lexicon_path])

    from lexicon import read_lexicon

    model = _train(read_lexicon(lexicon_path), lexicon_path)
    model.save(output)
    log.info("Wrote %s: %d phones", output, len(model.phones))


def _train(entries: "Lexicon", path: str | Path) -> "LetterToSound":
    from lexicon import LetterToSound

    log.info("Learning how letters sound from the %s words of %s", f"{len(entries):,}", path)
    try:
        return LetterToSound.train(entries)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _saved_guesser(path: str, n: int) -> _Guesser:
    from lexicon import LetterToSound

    return functools.partial(LetterToSound.load(path).pronounce, n=n)


def _load(
    lexicon_path: str | None, model: str | None, g2p_path: str | None, guess: int | None
) -> tuple["Lexicon", _Guesser | None]:
    from lexicon import read_lexicon, spell

    if lexicon_path and model:
        raise click.UsageError("Give --lexicon or --model, not both.")
    letter_to_sound: Callable[[], LetterToSound | None]
    if lexicon_path:
        entries = read_lexicon(lexicon_path)
        # Training takes seconds, so it waits until a word proves unknown.
        letter_to_sound = functools.cache(lambda: _train(entries, lexicon_path))
    else:
        from asr.model import Model

        loaded = Model.load(model)
        entries = loaded.lexicon
        letter_to_sound = functools.cache(lambda: loaded.letter_to_sound)
    if g2p_path:
        return entries, _saved_guesser(g2p_path, guess or 1)
    if not guess:
        return entries, None

    def guesser(word: str) -> Sequence["Pronunciation"]:
        if trained := letter_to_sound():
            return trained.pronounce(word, guess)
        return [v for v in spell([word]).get(word, ()) if set(v.phones).issubset(entries.phones)]

    return entries, guesser


def _pronunciations(
    entries: "Lexicon", guesser: _Guesser | None, words: Sequence[str], *, as_json: bool
) -> tuple[list[str], list[str]]:
    """The lines to print, and the words that have no pronunciation."""
    lines = []
    failed = []
    for word in words:
        guesses = guesser(word) if guesser and word not in entries else ()
        variants = entries.get(word, guesses)
        if not variants:
            failed.append(word)
        if as_json:
            found = [{"phones": variant.phones, "probability": variant.probability} for variant in variants]
            fields = {"word": word, "pronunciations": found} | ({"guessed": bool(guesses)} if guesser else {})
            lines.append(json.dumps(fields, ensure_ascii=False))
            continue
        weighted = any(variant.probability != 1 for variant in variants)
        for variant in variants:
            if guesses:  # The mark is a comment, so that these lines can go into a dictionary as they are.
                lines.append(f"{word}\t{variant.probability:#.3g}\t{' '.join(variant.phones)}\t# guess")
            else:
                probability = f"{variant.probability}\t" if weighted else ""
                lines.append(f"{word}\t{probability}{' '.join(variant.phones)}")
    return lines, failed


def _counts(unknown: list[tuple[str, int]], *, as_json: bool) -> list[str]:
    if as_json:
        return [json.dumps({"word": word, "count": count}, ensure_ascii=False) for word, count in unknown]
    return [f"{word}\t{count}" for word, count in unknown]


def _unknown_words(entries: "Lexicon", path: str) -> list[tuple[str, int]]:
    from asr.corpus.documents import spoken_sentences

    counts = Counter(word for sentence in spoken_sentences(path) for word in sentence)
    unknown = entries.unknown_words(counts.elements())
    click.echo(f"{unknown.total()} of {counts.total()} words are unknown ({len(unknown)} distinct)", err=True)
    return unknown.most_common()
