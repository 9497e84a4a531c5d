"""`asr align`: when each word of a known text was said."""

import dataclasses
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import batch, options
from lm.errors import InputError
from lm.files import PathLike

if TYPE_CHECKING:
    from asr.alignment.results import AlignedText
    from asr.corpus import Utterance

log = logging.getLogger(__name__)


@click.command()
@click.argument("source", metavar="AUDIO TEXT_FILE | CORPUS")
@click.argument("text_file", metavar="", required=False)
@options.output_format("text", "json", "csv", "ctm", "eaf", *options.ONE_FILE_EACH, tabbed=False)
@options.output_or_folder
@click.option(
    "--phones",
    type=click.Choice(["dictionary", "plain", "ipa"], case_sensitive=False),
    default="dictionary",
    help="As the dictionary has them, without stress, or in the IPA.",
)
@click.option("--phone-ctm", is_flag=True, help="In CTM, give phones in place of words.")
@click.option("--every-word", is_flag=True, help="Leave no word out as never spoken.")
@click.option("--tier", "tiers", multiple=True, metavar="NAME", help="A tier that holds speech. Repeatable.")
@click.option("--keep-lines", is_flag=True, help="Make each line of plain text one caption.")
@options.caption_limits
@options.model
@click.option("--lexicon", metavar="FILE", help="Pronunciations, which replace the model's for those words.")
@options.scorer("gmm")
@options.channel
@options.jobs
def align(source: str, text_file: str | None, output_format: str, output: str | None, **given: Any) -> None:
    """Print when each word and phone of a text was said.

    TEXT_FILE is plain text, a TextGrid or ELAN file of utterances, or SRT or WebVTT captions to re-time. A CORPUS is
    a manifest, a folder of audio with transcripts, or a Kaldi data folder.
    """
    from asr.alignment.aligner import Aligner
    from asr.alignment.results import AlignedText
    from asr.alignment.scripts import read_script
    from asr.corpus.folder import transcript_of_each
    from asr.formats.alignments import CSV_HEADER

    if given["phone_ctm"] and output_format != "ctm":
        raise click.UsageError("--phone-ctm needs --format ctm.")
    if given["keep_lines"] and text_file is None:
        raise click.UsageError("--keep-lines needs one recording and its TEXT_FILE.")
    work = batch.Batch([source], given["channel"], transcribed=text_file is None, tiers=given["tiers"])
    if text_file is not None and work.named:
        raise click.UsageError(f"{source} is a corpus, which has its own texts; leave out {text_file}")
    work.require_distinct_ids(output_format)
    suffix = (options.ONE_FILE_EACH | {"eaf": ".eaf"}).get(output_format)
    folder = work.folder_for(output, suffix) if suffix else None
    corpus_folder = Path(source).absolute() if Path(source).is_dir() else None
    script = (
        None
        if text_file is None
        else read_script(text_file, source, tiers=given["tiers"], keep_lines=given["keep_lines"])
    )
    aligner = Aligner(given["model"], **{name: given[name] for name in ("lexicon", "scorer", "phones", "every_word")})
    if script is None:
        # The tiers of a speaker's own file need not be named after them.
        voices = _by_speaker_folder(work.utterances, corpus_folder)
        aligned = aligner.align_all(voices, jobs=given["jobs"])
        results = _with_doubts(work, map(_with_speaker_of, work.utterances, aligned) if suffix else aligned)
    else:
        results = _with_doubts(work, work.each(lambda utterance: aligner.align(utterance, script), 1))
    transcripts = transcript_of_each(corpus_folder) if corpus_folder and suffix else {}

    def show(utterance: "Utterance", aligned: AlignedText) -> str:
        transcript = text_file or transcripts.get(utterance.audio)
        return _rendered(utterance, aligned, transcript, output_format, given, english=aligner.model.is_english) + "\n"

    files = [text_file, given["lexicon"], *options.files_in(given["model"])]
    if folder and suffix:
        paths = _paths_by_recording(work, folder, suffix, corpus_folder)
        work.write_each(results, lambda each, parts: show(each, AlignedText.joined(parts)), paths, files)
    else:
        work.write(results, show, output, files, CSV_HEADER if output_format == "csv" else None)


def _rendered(
    utterance: "Utterance",
    aligned: "AlignedText",
    transcript: PathLike | None,
    output_format: str,
    given: dict[str, Any],
    *,
    english: bool,
) -> str:
    from asr.corpus.documents import parse_tiers, read_text
    from asr.formats.alignments import render
    from asr.formats.cues import Limits
    from asr.formats.elan import elan

    keeps_tiers = transcript and output_format in ("textgrid", "eaf") and Path(transcript).is_file()
    text = read_text(transcript) if transcript and keeps_tiers else ""
    tiers = parse_tiers(text, transcript or "") or [] if text else []
    if output_format == "eaf":
        return elan(aligned, tiers, text if tiers and text.lstrip().startswith("<") else None, utterance.audio)
    limits = Limits(given["line_length"], given["lines"], given["duration"])
    kind = "phone-ctm" if given["phone_ctm"] else output_format
    return render(utterance.id, aligned, kind, limits, english=english, tiers=tiers)


def _by_speaker_folder(utterances: list["Utterance"], corpus: Path | None) -> list["Utterance"]:
    """As in the Montreal Forced Aligner, where each recording lies in a folder of the corpus, that is its speaker."""
    if corpus is None or any(each.audio.parent.parent != corpus for each in utterances):
        return utterances
    return [dataclasses.replace(each, speaker=each.speaker or each.audio.parent.name) for each in utterances]


def _with_speaker_of(utterance: "Utterance", result: "AlignedText | InputError") -> "AlignedText | InputError":
    if isinstance(result, InputError):
        return result
    passages = tuple(dataclasses.replace(each, speaker=utterance.speaker) for each in result.passages)
    return dataclasses.replace(result, passages=passages)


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


def _paths_by_recording(work: batch.Batch, folder: Path, suffix: str, corpus: Path | None) -> list[Path]:
    """A path for each utterance. The parts of one recording share theirs, and a `corpus` folder's layout is kept."""
    from asr.corpus.names import file_names

    names = {each.audio: each.id for each in work.utterances}
    if work.named:
        names = file_names(set(names))
    if corpus and all(audio.is_relative_to(corpus) for audio in names) and not (corpus / "wav.scp").exists():
        stems = {audio: audio.relative_to(corpus).with_suffix("").as_posix() for audio in names}
        names = stems if len(set(stems.values())) == len(stems) else names
    paths = {audio: folder / (name + suffix) for audio, name in names.items()}
    # A folder of pairs would take a new TextGrid for a transcript.
    beside_audio = any(path.parent.resolve() == audio.parent.resolve() for audio, path in paths.items())
    if suffix in (".TextGrid", ".eaf") and work.named and beside_audio:
        raise click.UsageError(
            f"{folder} holds the corpus, whose transcripts may be TextGrids; choose another --output"
        )
    return [paths[each.audio] for each in work.utterances]
