"""The options that choose a recogniser, for files and for live audio alike."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import options
from lm.lists import parse_entry

if TYPE_CHECKING:
    from asr.recognizer import Recognizer

_POSITIVE = click.FloatRange(min=0, min_open=True)
_LANGUAGE = "lm", "lexicon", "text", "rescore", "detector"
_SETTINGS = "scorer", "decoding", "adapt", "beam", "lm_weight"


def language_options(command: Callable[..., None]) -> Callable[..., None]:
    listed = [
        options.model,
        click.option("--lm", metavar="ARPA", help="Use this language model in place of the model's."),
        click.option("--lexicon", metavar="FILE", help="Use this pronouncing dictionary in place of the model's."),
        click.option("--text", metavar="FILE", help="Mix text from your own domain into the language model."),
        click.option("--add-words", metavar="FILE", help="New words, one a line, with or without their phones."),
        click.option("--rescore", metavar="ARPA", help="Rescore the lattices with a larger language model."),
        click.option(
            "--grammar", metavar="FILE", help="Recognise only what this allows: JSGF, a CFG, or a list of phrases."
        ),
        click.option("--rule", metavar="NAME", help="The grammar's rule to use.  [default: all public ones]"),
        click.option(
            "--wake-word",
            "wake_words",
            multiple=True,
            metavar="PHRASE",
            help="Listen for this, or PHRASE=its phones. Repeatable.",
        ),
        options.detector,
        options.scorer(),
        click.option(
            "--decoding",
            type=click.Choice(["search", "corrected", "greedy"], case_sensitive=False),
            help="For a CTC model: with the language model, a spelling corrector or neither.  [default: search]",
        ),
        options.preset,
        options.number("--beam", "X", _POSITIVE, "Wider is slower and makes fewer search errors."),
        options.number("--lm-weight", "X", _POSITIVE, "How much the language model counts against the sound."),
    ]
    for option in reversed(listed):
        command = option(command)
    return command


def files(given: dict[str, Any]) -> list[Path | str | None]:
    """All that the recogniser reads."""
    return [*(given[name] for name in (*_LANGUAGE, "add_words", "grammar")), *options.files_in(given["model"])]


def wake_words(given: dict[str, Any]) -> dict[str, str]:
    """Each one's phones, or nothing where they are to be looked up."""
    return {
        entry.text: " ".join(entry.phones)
        for entry in (parse_entry(each, "--wake-word") for each in given["wake_words"])
    }


def recognizer(given: dict[str, Any]) -> "Recognizer":
    from asr.recognizer import Recognizer
    from asr.text.word_lists import read_word_list

    changes = {name: given[name] for name in _SETTINGS if given.get(name) is not None}
    if given["grammar"] and any(given[name] for name in ("lm", "text", "rescore")):
        raise click.UsageError("A --grammar takes the place of --lm, --text and --rescore; give one or the other.")
    if given["rule"] and not given["grammar"]:
        raise click.UsageError("--rule needs a --grammar.")
    if given["wake_words"] and not given["grammar"]:
        raise click.UsageError("--wake-word needs a --grammar for what follows it; for the word alone, use `asr spot`.")
    ready = Recognizer(
        given["model"],
        preset=given["preset"],
        wake_word=wake_words(given) or None,
        **{name: given[name] for name in _LANGUAGE},
        **changes,
    )
    if given["add_words"]:
        ready.add_words(read_word_list(given["add_words"], ready.model.phones))
    if given["grammar"]:
        ready.use_grammar(given["grammar"], rule=given["rule"])
    return ready
