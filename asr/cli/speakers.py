"""`asr enroll`, `asr diarize` and `asr train-speakers`. `asr verify` has a file of its own."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import batch, options
from lm.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterator

    from asr.corpus import Utterance
    from asr.corpus.rttm import Turn
    from asr.recognizer import Recognizer
    from asr.results import Transcript

log = logging.getLogger(__name__)

speaker_model = click.option(
    "--speaker-model", metavar="FILE", help="A file from `asr train-speakers`.  [default: the bundled one]"
)
speakers = click.option(
    "--speakers", type=click.IntRange(1, 100), metavar="N", help="How many people speak.  [default: found]"
)
_NEW_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command(epilog=options.INPUT_HELP)
@options.inputs
@click.option("--output", "-o", type=_NEW_FILE, required=True, help="The profile, such as ada.voice.")
@click.option("--name", metavar="NAME", help="The speaker's name.  [default: the profile's, without its suffix]")
@speaker_model
@options.channel
def enroll(inputs: tuple[str, ...], output: Path, name: str | None, **given: Any) -> None:
    """Save one speaker's profile."""
    from asr.corpus import read_inputs
    from asr.speakers.verification import Verifier, is_profile

    options.refuse_promise(output, ".voice", ".npz")
    read = read_inputs(inputs)
    batch.require_usable(read)
    if len(named := {each.speaker for each in read.utterances if each.speaker}) > 1:
        raise InputError(f"{inputs[0]}: the clips are of {len(named)} speakers; enroll one at a time")
    if output.is_file() and output.stat().st_size and not is_profile(output):
        raise click.UsageError(f"{output} is there already and is not a profile; choose another --output")
    options.refuse_input(output, [*inputs, given["speaker_model"]])
    clips = batch.with_channel(read.utterances, given["channel"])
    profile = Verifier(given["speaker_model"]).enroll(*clips, name=" ".join((name or output.stem).split()))
    profile.save(output)
    log.info("Saved %s, from %.1f s of speech, in %s", profile.name, profile.voice.seconds, output)


@click.command(epilog=options.INPUT_HELP)
@options.inputs
@options.output_format("text", "json", "rttm")
@options.output
@speakers
@speaker_model
@options.detector
@options.channel
@options.jobs
def diarize(inputs: tuple[str, ...], output_format: str, output: Path | None, **given: Any) -> None:
    """Print who spoke when."""
    from asr.activity.detectors import Detector
    from asr.formats.segments import render
    from asr.speakers import diarization
    from asr.speakers.model import SpeakerModel

    work = batch.Batch(inputs, given["channel"])
    work.require_distinct_ids(output_format)
    model = SpeakerModel.load(given["speaker_model"])
    detector = Detector.load(given["detector"])

    def find(utterance: "Utterance") -> list["Turn"]:
        return diarization.diarize(utterance, speakers=given["speakers"], model=model, detector=detector)

    def show(utterance: "Utterance", turns: list["Turn"]) -> str:
        return render(utterance.id, turns, output_format, named=work.named)

    work.write(work.each(find, given["jobs"]), show, output, [given["speaker_model"], given["detector"]])


def who_said_what(
    work: batch.Batch, recognizer: "Recognizer", given: dict[str, Any]
) -> "Iterator[Transcript | InputError]":
    """The results of `asr decode --diarize`."""
    from asr.speakers import diarization
    from asr.speakers.features import repeatable
    from asr.speakers.model import SpeakerModel

    model = SpeakerModel.load(given["speaker_model"])
    alone = len(work.utterances) == 1

    def transcribe(utterance: "Utterance") -> "Transcript":
        audio, rate = repeatable(utterance, None)
        turns = diarization.diarize(audio, rate, speakers=given["speakers"], model=model, detector=given["detector"])
        # Decoding lets more through than `segment` does, so there may be words where no turn was found.
        turns = turns or [diarization.Turn(0, 0, diarization.name_of(0))]
        return recognizer.transcribe(audio, rate, turns=turns, jobs=given["jobs"] if alone else 1)

    return work.each(transcribe, 1 if alone else given["jobs"])


@click.command("train-speakers")
@click.argument("corpora", metavar="CORPUS...", nargs=-1, required=True)
@click.option("--output", "-o", type=_NEW_FILE, required=True, help="The new speaker model, such as voices.npz.")
@click.option("--noise", metavar="INPUT", help="Recordings of noise and music to mix in.")
@options.jobs
def train_speakers(corpora: tuple[str, ...], output: Path, noise: str | None, jobs: int | None) -> None:
    """Train a speaker model. A CORPUS is a manifest with the column `speaker`, or a Kaldi data folder."""
    from asr.corpus import read_inputs
    from asr.speakers import training

    options.refuse_promise(output, ".npz")
    read = read_inputs(corpora)
    noises = read_inputs([noise] if noise else [])
    batch.require_usable(read, noises)
    options.refuse_input(output, [*corpora, noise, *(each.audio for each in read.utterances + noises.utterances)])
    training.train_speakers(read.utterances, noise=noises.utterances, jobs=jobs).save(output)
    log.info("Saved the speaker model in %s", output)
