"""`asr align`: when each word of a known text was said."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import batch, options
from lm.errors import InputError

if TYPE_CHECKING:
    from asr.alignment.results import AlignedText
    from asr.corpus import Utterance

log = logging.getLogger(__name__)


@click.command()
@click.argument("source", metavar="AUDIO TEXT_FILE | CORPUS")
@click.argument("text_file", metavar="", required=False)
@options.output_format("text", "json", "ctm", *options.ONE_FILE_EACH, tabbed=False)
@options.output_or_folder
@options.caption_limits
@options.model
@click.option("--lexicon", metavar="FILE", help="Pronunciations to add to the model's.")
@options.scorer("gmm")
@options.channel
@options.jobs
def align(source: str, text_file: str | None, output_format: str, output: str | None, **given: Any) -> None:
    """Print when each word and phone of a text was said.

    TEXT_FILE is plain text, a TextGrid of utterances, or SRT or WebVTT captions to re-time. Only plain text is cut to
    the limits on captions. A CORPUS is a manifest, a folder of audio with transcripts, or a Kaldi data folder.
    """
    from asr.alignment.aligner import Aligner
    from asr.alignment.results import AlignedText
    from asr.alignment.scripts import read_script
    from asr.formats.alignments import render
    from asr.formats.cues import Limits

    work = batch.Batch([source], given["channel"], transcribed=text_file is None)
    if text_file is not None and work.named:
        raise click.UsageError(f"{source} is a corpus, which has its own texts; leave out {text_file}")
    work.require_distinct_ids(output_format)
    suffix = options.ONE_FILE_EACH.get(output_format)
    folder = work.folder_for(output, suffix) if suffix else None
    script = None if text_file is None else read_script(text_file, source)
    limits = Limits(given["line_length"], given["lines"], given["duration"])
    aligner = Aligner(given["model"], lexicon=given["lexicon"], scorer=given["scorer"])
    if script is None:
        results = _with_doubts(work, aligner.align_all(work.utterances, jobs=given["jobs"]))
    else:
        results = _with_doubts(work, work.each(lambda utterance: aligner.align(utterance, script), 1))

    def show(utterance: "Utterance", aligned: AlignedText) -> str:
        return render(utterance.id, aligned, output_format, limits, english=aligner.model.is_english) + "\n"

    files = [text_file, given["lexicon"], *options.files_in(given["model"])]
    if folder and suffix:
        paths = _paths_by_recording(work, folder, suffix)
        work.write_each(results, lambda each, parts: show(each, AlignedText.joined(parts)), paths, files)
    else:
        work.write(results, show, output, files)


def _with_doubts(
    work: batch.Batch, results: "Iterable[AlignedText | InputError]"
) -> "Iterator[AlignedText | InputError]":
    """Pass the results on, and say which look wrong."""
    doubtful = 0
    for utterance, result in zip(work.utterances, results, strict=True):
        if not isinstance(result, InputError) and (doubts := result.doubts()):
            log.warning("%s: %s%s", utterance.origin, f"{utterance.id}: " * work.named, doubts)
            doubtful += 1
        yield result
    if work.named:
        log.info("%d inputs failed, and %d more should be checked", work.failures, doubtful)


def _paths_by_recording(work: batch.Batch, folder: Path, suffix: str) -> list[Path]:
    """A path for each utterance. The parts of one recording share theirs."""
    from asr.corpus.names import file_names

    names = {each.audio: each.id for each in work.utterances}
    if work.named:
        names = file_names(set(names))
    paths = {audio: folder / (name + suffix) for audio, name in names.items()}
    # A folder of pairs would take a new TextGrid for a transcript.
    beside_audio = any(path.parent.resolve() == audio.parent.resolve() for audio, path in paths.items())
    if suffix == ".TextGrid" and work.named and beside_audio:
        raise click.UsageError(
            f"{folder} holds the corpus, whose transcripts may be TextGrids; choose another --output"
        )
    return [paths[each.audio] for each in work.utterances]
