"""`asr decode`: speech to text."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import batch, options, recognition, speakers

if TYPE_CHECKING:
    from asr.corpus import Utterance
    from asr.results import Transcript

_ONE_FILE_EACH = {"srt": ".srt", "vtt": ".vtt", "textgrid": ".TextGrid"}


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json", "slf", *_ONE_FILE_EACH], case_sensitive=False),
    help="[default: text, or captions or a TextGrid if --output's name says so]",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    help="A file or, for the captions or TextGrids of several recordings, a folder.",
)
@click.option("--digits", is_flag=True, help="Write English numbers in digits.")
@click.option("--nbest", type=click.IntRange(1, 10_000), metavar="N", help="Give the N likeliest transcripts too.")
@click.option(
    "--line-length",
    type=click.IntRange(1, 200),
    default=42,
    show_default=True,
    help="The most characters in a caption's line.",
)
@click.option("--lines", type=click.IntRange(1, 10), default=2, show_default=True, help="The most lines in a caption.")
@click.option(
    "--duration", type=click.FloatRange(0.1, 60), default=7.0, show_default=True, help="The most seconds for a caption."
)
@recognition.language_options
@click.option("--adapt/--no-adapt", default=None, help="Adapt to each speaker, or make just one pass.")
@click.option("--diarize", is_flag=True, help="Find who said what, and adapt to each speaker.")
@speakers.speakers
@speakers.speaker_model
@options.channel
@options.jobs
@options.scheduler
def decode(inputs: tuple[str, ...], output_format: str | None, output: Path | None, **given: Any) -> None:
    """Print what was said. An INPUT is an audio file, a folder, a manifest, or - for standard input."""
    from asr.formats import captions
    from asr.formats.cues import Limits
    from asr.formats.digits import with_digits
    from asr.formats.heard_cues import heard_cues
    from asr.formats.transcripts import render

    suffix = output.suffix.lower()[1:] if output else ""
    chosen = output_format or (suffix if suffix in _ONE_FILE_EACH else "text")
    if output and output.is_dir() and chosen not in _ONE_FILE_EACH:
        raise click.UsageError(f"{output} is a folder; give --output a file's name.")
    if not given["diarize"] and (given["speakers"] or given["speaker_model"]):
        raise click.UsageError("--speakers and --speaker-model need --diarize.")
    if given["diarize"] and given["scheduler"]:
        raise click.UsageError("--diarize runs on this machine only; leave out --scheduler.")
    work, limits = (
        batch.Batch(inputs, given["channel"]),
        Limits(given["line_length"], given["lines"], given["duration"]),
    )
    recognizer = recognition.recognizer(given)

    def show(utterance: "Utterance", transcript: "Transcript") -> str:
        if given["digits"]:
            transcript = dataclasses.replace(transcript, words=tuple(with_digits(transcript.words)))
        if chosen == "textgrid":
            from asr.formats.textgrid import heard_textgrid

            return heard_textgrid(transcript.words) + "\n"
        if chosen in _ONE_FILE_EACH:
            cues = heard_cues(
                transcript.words, limits, english=recognizer.model.is_english, name_speakers=chosen == "srt"
            )
            return getattr(captions, chosen)(cues)
        return (
            render(
                utterance.id,
                transcript,
                chosen,
                named=work.named,
                nbest=given["nbest"],
                concepts=bool(given["grammar"]),
            )
            + "\n"
        )

    if given["diarize"]:
        results = speakers.who_said_what(work, recognizer, given)
    else:
        results = recognizer.transcribe_all(work.utterances, jobs=given["jobs"], scheduler=given["scheduler"])
    files = [*recognition.files(given), given["speaker_model"]]
    if chosen in _ONE_FILE_EACH:
        work.write_each(results, show, output, _ONE_FILE_EACH[chosen], files)
    else:
        work.write(results, show, output, files)
