"""`asr decode`: speech to text."""

from typing import TYPE_CHECKING, Any

import click

from asr.cli import batch, options, recognition, speakers

if TYPE_CHECKING:
    from asr.corpus import Utterance
    from asr.results import Transcript


@click.command(epilog=options.INPUT_HELP)
@options.inputs
@options.output_format("text", "json", "csv", "slf", *options.ONE_FILE_EACH)
@options.output_or_folder
@click.option("--digits", is_flag=True, help="Write English numbers in digits.")
@click.option("--nbest", type=click.IntRange(1, 10_000), metavar="N", help="Give the N likeliest transcripts too.")
@options.caption_limits
@recognition.language_options
@click.option("--adapt/--no-adapt", default=None, help="Adapt the GMM to each speaker, or make just one pass.")
@click.option("--diarize", is_flag=True, help="Find who said what.")
@speakers.speakers
@speakers.speaker_model
@options.channel
@options.jobs
@options.scheduler
def decode(inputs: tuple[str, ...], output_format: str, output: str | None, **given: Any) -> None:
    """Print what was said."""
    from asr.formats.transcripts import render

    if not given["diarize"] and (given["speakers"] or given["speaker_model"]):
        raise click.UsageError("--speakers and --speaker-model need --diarize.")
    if given["diarize"] and given["scheduler"]:
        raise click.UsageError("--diarize runs on this machine only; leave out --scheduler.")
    if given["nbest"] and output_format == "csv":
        raise click.UsageError("--nbest needs --format text or json.")
    work = batch.Batch(inputs, given["channel"])
    suffix = options.ONE_FILE_EACH.get(output_format)
    folder = work.folder_for(output, suffix) if suffix else None
    recognizer = recognition.recognizer(given)

    def show(utterance: "Utterance", transcript: "Transcript") -> str:
        if given["digits"]:
            from asr.formats.heard import in_digits

            transcript = in_digits(transcript)
        if suffix:
            return _document(transcript, output_format, given, english=recognizer.model.is_english)
        extras = {"nbest": given["nbest"], "concepts": bool(given["grammar"])}
        return render(utterance.id, transcript, output_format, named=work.named, **extras) + "\n"

    if given["diarize"]:
        results = speakers.who_said_what(work, recognizer, given)
    else:
        results = recognizer.transcribe_all(work.utterances, jobs=given["jobs"], scheduler=given["scheduler"])
    files = [*recognition.files(given), given["speaker_model"]]
    if folder and suffix:
        work.write_each(results, lambda each, parts: show(each, *parts), work.paths_by_id(folder, suffix), files)
    else:
        header = "id,text" + ",concepts" * bool(given["grammar"]) if output_format == "csv" else None
        work.write(results, show, output, files, header)


def _document(transcript: "Transcript", output_format: str, given: dict[str, Any], *, english: bool) -> str:
    """One recording's captions or TextGrid."""
    from asr.formats.heard import captions

    if output_format == "textgrid":
        from asr.formats.textgrid import heard_textgrid

        return heard_textgrid(transcript.words) + "\n"
    limits = {name: given[name] for name in ("line_length", "lines", "duration")}
    return captions(transcript, "srt" if output_format == "srt" else "vtt", english=english, **limits)
