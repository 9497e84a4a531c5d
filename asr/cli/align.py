"""`asr align`: when each word of a known text was said."""

import dataclasses
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import options
from lm.errors import InputError

if TYPE_CHECKING:
    from asr.alignment.results import AlignedText
    from asr.corpus import Corpus

log = logging.getLogger(__name__)

_FORMATS = {".json": "json", ".jsonl": "json", ".textgrid": "textgrid", ".ctm": "ctm", ".srt": "srt", ".vtt": "vtt"}
_ONE_FILE_EACH = "textgrid", "srt", "vtt"


@click.command()
@click.argument("source", metavar="AUDIO TEXT_FILE | CORPUS")
@click.argument("text_file", metavar="", required=False)
@options.model
@click.option("--lexicon", metavar="FILE", help="Pronunciations to add to the model's.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json", "textgrid", "ctm", "srt", "vtt"], case_sensitive=False),
    help="[default: as --output's name suggests, or text]",
)
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), help="A file or, for a corpus's TextGrids or captions, a folder."
)
@options.channel
@options.jobs
def align(source: str, text_file: str | None, output_format: str | None, output: Path | None, **given: Any) -> None:
    """Find the times of the words and phones of a text in a recording, or of every recording in a corpus.

    TEXT_FILE is plain text, a TextGrid of utterances, or SRT or WebVTT captions to re-time.
    """
    from asr.alignment.aligner import Aligner
    from asr.alignment.scripts import read_script
    from asr.corpus import read_corpus
    from asr.formats.alignments import render

    output_format = output_format or _FORMATS.get(output.suffix.lower() if output else "", "text")
    if text_file is None:
        if output_format in _ONE_FILE_EACH and output is None:
            raise click.UsageError(f"A corpus gives a {output_format} file for each recording; give --output FOLDER.")
        corpus = read_corpus(source)
        _write_corpus(_align_corpus(corpus, given), corpus, output_format, output, [source, given["lexicon"]])
        if corpus.problems:
            raise SystemExit(1)
        return
    script = read_script(text_file)
    with options.destination(output, [source, text_file, given["lexicon"]]) as stream:
        aligned = Aligner(given["model"], lexicon=given["lexicon"]).align(source, script, channel=given["channel"])
        print(render("stdin" if source == "-" else Path(source).stem, aligned, output_format), file=stream)
    if doubts := aligned.doubts():
        log.warning("%s: %s", source, doubts)


def _align_corpus(corpus: "Corpus", given: dict[str, Any]) -> Iterator[tuple[int, "AlignedText"]]:
    """Each utterance that aligns, by number. What looks wrong is reported, and failures join the problems."""
    from tqdm import tqdm

    from asr.alignment.aligner import Aligner

    for problem in corpus.problems:
        log.error("%s", problem)
    utterances = [dataclasses.replace(each, channel=given["channel"] or each.channel) for each in corpus.utterances]
    results, doubtful = Aligner(given["model"], lexicon=given["lexicon"]).align_all(utterances, jobs=given["jobs"]), 0
    for number, result in enumerate(tqdm(results, total=len(utterances), unit="file", leave=False, disable=None)):
        if isinstance(result, InputError):
            log.error("%s", result)
            corpus.problems.append(str(result))
            continue
        if doubts := result.doubts():
            log.warning("%s: %s: %s", utterances[number].origin, utterances[number].id, doubts)
            doubtful += 1
        yield number, result
    log.info("%d inputs failed, and %d more should be checked", len(corpus.problems), doubtful)


def _write_corpus(
    results: Iterator[tuple[int, "AlignedText"]],
    corpus: "Corpus",
    output_format: str,
    output: Path | None,
    inputs: list[Any],
) -> None:
    from asr.alignment.results import AlignedText
    from asr.corpus.reading import file_names
    from asr.formats.alignments import SUFFIXES, render

    inputs = [*inputs, *(each.audio for each in corpus.utterances)]
    if output_format not in _ONE_FILE_EACH:
        with options.destination(output, inputs) as stream:
            for number, aligned in results:
                print(render(corpus.utterances[number].id, aligned, output_format), file=stream)
        return
    assert output is not None
    names = file_names({each.audio for each in corpus.utterances})
    paths = {audio: output / (name + SUFFIXES[output_format]) for audio, name in names.items()}
    # A folder of pairs would take a new TextGrid for a transcript, or lose the one that it has.
    if output_format == "textgrid" and any(
        path.parent.resolve() == audio.parent.resolve() for audio, path in paths.items()
    ):
        raise click.UsageError(
            f"{output} holds the corpus, whose transcripts may be TextGrids; choose another --output"
        )
    last = {each.audio: number for number, each in enumerate(corpus.utterances)}
    waiting: dict[Path, list[AlignedText]] = {}

    def write(audio: Path) -> None:
        with options.destination(paths[audio], []) as stream:
            print(render(names[audio], AlignedText.joined(waiting.pop(audio)), output_format), file=stream)

    for number, aligned in results:
        waiting.setdefault(audio := corpus.utterances[number].audio, []).append(aligned)
        if number == last[audio]:
            write(audio)
    for audio in list(waiting):
        write(audio)
