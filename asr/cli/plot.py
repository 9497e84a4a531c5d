"""`asr plot`: the pictures of `asr.plot`, written to a file."""

import functools
import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import asr
from asr.cli import options
from lm.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from asr.corpus import Utterance

log = logging.getLogger(__name__)

Draw = Callable[..., "Figure"]

_LONGEST_LATTICE = 300  # seconds
_FORMATS = (".png", ".svg", ".pdf")
_FILES = ("audio", "text_file", "reference", "hypothesis", "example", "detector")
_START = options.number("--start", "SECONDS", click.FloatRange(min=0), "Begin at this time.")
_END = options.number("--end", "SECONDS", click.FloatRange(min=0, min_open=True), "Stop at this time.")


@click.group()
def plot() -> None:
    """Draw speech, models and results. It needs the `plots` extra."""


def check_picture(path: Path, flag: str) -> None:
    """Refuse a picture that could not be drawn, before any work is done for it."""
    if path.suffix.lower() not in _FORMATS:
        raise click.UsageError(f"{flag} must end in {', '.join(_FORMATS)}.")
    _ = asr.plot  # This says what to install, if anything.


def save_picture(figure: "Figure", path: Path) -> None:
    with replacing(path) as temporary, warnings.catch_warnings(record=True) as caught:
        figure.savefig(temporary, format=path.suffix[1:].lower())
    if caught:  # A font that lacks a script gives one for every letter.
        log.warning("%s: %s", path, caught[0].message)


def _picture(*parameters: options.Decorator) -> Callable[[Draw], click.Command]:
    """Make a subcommand of a function that returns a figure."""

    def command(draw: Draw) -> click.Command:
        @click.option(
            "--output",
            "-o",
            required=True,
            type=click.Path(dir_okay=False, path_type=Path),
            help="A .png, .svg or .pdf file.",
        )
        @functools.wraps(draw)
        def run(output: Path, **given: Any) -> None:
            check_picture(output, "--output")
            options.refuse_input(output, [given.get(name) for name in _FILES])
            if "audio" in given:
                given["audio"] = _utterance(
                    given["audio"], *(given.pop(name, None) for name in ("start", "end", "channel"))
                )
            save_picture(draw(**given), output)

        for parameter in reversed(parameters):
            parameter(run)
        return plot.command()(run)

    return command


def _utterance(audio: str, start: float | None, end: float | None, channel: int | None) -> "Utterance":
    from asr.corpus import Utterance

    if audio == "-":
        raise click.UsageError("A picture reads its audio more than once; give a file.")
    if end is not None and end <= (start or 0):
        raise click.UsageError("--end must be later than --start.")
    return Utterance(Path(audio).stem, Path(audio), start=start, end=end, origin=audio, channel=channel)


def _at_most(seconds: float, audio: "Utterance") -> None:
    """Refuse audio that is too long to draw, before it is decoded."""
    from asr.features.excerpts import Excerpt

    Excerpt.read(audio, None, (None, None), seconds)


_WHOLE = click.argument("audio"), options.channel
_PART = *_WHOLE, _START, _END


@_picture(*_PART)
def waveform(audio: "Utterance") -> "Figure":
    """The samples against time."""
    return asr.plot.waveform(audio)


@_picture(
    *_PART,
    options.number(
        "--window", "SECONDS", click.FloatRange(0.001, 0.2), "Short shows formants, and long harmonics.", 0.025
    ),
)
def spectrogram(audio: "Utterance", window: float) -> "Figure":
    """Power by time and frequency."""
    return asr.plot.spectrogram(audio, window=window)


@_picture(
    click.option(
        "--sample-rate",
        type=click.IntRange(4000, 192_000),
        default=16000,
        show_default=True,
        metavar="HZ",
        help="The sample rate.",
    )
)
def filterbank(sample_rate: int) -> "Figure":
    """The triangular mel filters."""
    return asr.plot.filterbank(sample_rate)


@_picture(*_PART, options.features)
def cepstra(audio: "Utterance", features: str) -> "Figure":
    """Mel energies above MFCCs, or PLP or LPC cepstra."""
    return asr.plot.cepstra(audio, features=features)


@_picture(
    *_WHOLE, options.number("--time", "SECONDS", click.FloatRange(min=0), "The frame's time.  [default: a loud vowel]")
)
def spectra(audio: "Utterance", time: float | None) -> "Figure":
    """One frame's LPC and PLP spectra over its FFT."""
    return asr.plot.spectra(audio, time=time)


@_picture(*_PART, click.argument("text_file", required=False), options.model)
def alignment(audio: "Utterance", text_file: str | None, model: str | None) -> "Figure":
    """Words and phones over a spectrogram.

    TEXT_FILE is the text of the whole recording. Without one, the recognised words are shown.
    """
    from dataclasses import replace

    from asr.alignment.scripts import read_script
    from asr.plot.timelines import LONGEST_ALIGNMENT

    _at_most(LONGEST_ALIGNMENT, audio)
    if text_file is None:
        return asr.plot.alignment(audio, asr.Recognizer(model).transcribe(audio))
    aligned = asr.Aligner(model).align(replace(audio, start=None, end=None), read_script(text_file, audio.audio))
    if doubts := aligned.doubts():
        log.warning("%s: %s", audio.origin, doubts)
    return asr.plot.alignment(audio, aligned)


@_picture(*_PART, click.argument("text_file"), options.model)
def occupancy(audio: "Utterance", text_file: str, model: str | None) -> "Figure":
    """Forward-backward occupancy beside the Viterbi path.

    TEXT_FILE has the words from --start to --end, with numbers spelled out.
    """
    from asr.alignment.scripts import read_script

    text = " ".join(passage.spoken for passage in read_script(text_file, audio.audio).passages)
    return asr.plot.occupancy(asr.inspection.trellis(audio, text, model=model))


@_picture(click.argument("model"))
def training(model: str) -> "Figure":
    """The training curves of the model in the folder MODEL."""
    return asr.plot.training(model)


@_picture(
    click.argument("phone"),
    click.option(
        "--state", type=click.IntRange(1, 3), default=2, show_default=True, metavar="N", help="Which of its states."
    ),
    click.option(
        "--depth", type=click.IntRange(1, 8), default=4, show_default=True, metavar="N", help="The questions to show."
    ),
    options.model,
)
def tree(phone: str, **given: Any) -> "Figure":
    """The decision tree that ties a state of PHONE."""
    return asr.plot.tree(phone, **given)


@_picture(*_PART, options.model)
def tokens(audio: "Utterance", model: str | None) -> "Figure":
    """The search's live tokens against the beam."""
    return asr.plot.tokens(asr.inspection.live_tokens(audio, model=model))


@_picture(*_PART, options.model, options.preset)
def lattice(audio: "Utterance", model: str | None, preset: str) -> "Figure":
    """The likeliest paths of the word lattice."""
    _at_most(_LONGEST_LATTICE, audio)
    return asr.plot.lattice(asr.Recognizer(model, preset=preset).transcribe(audio))


@_picture(
    click.argument("reference"),
    click.argument("hypothesis"),
    click.option(
        "--words", type=click.IntRange(1, 60), default=15, show_default=True, metavar="N", help="The words to show."
    ),
)
def confusions(reference: str, hypothesis: str, words: int) -> "Figure":
    """A confusion matrix, of files as `asr score` takes them."""
    from asr.scoring import score
    from asr.scoring.transcripts import read_both

    said, heard = read_both(reference, hypothesis)
    return asr.plot.confusions(score(said.texts, heard.texts), words=words)


@_picture(
    *_PART, click.option("--example", "-e", required=True, metavar="AUDIO", help="A recording of the word or phrase.")
)
def similarity(audio: "Utterance", example: str) -> "Figure":
    """An example's similarity matrix, with its best path."""
    from asr.examples.index import LONGEST_COMPARISON

    _at_most(LONGEST_COMPARISON, audio)
    return asr.plot.similarity(example, audio)


@_picture(*_PART, options.detector)
def speech(audio: "Utterance", detector: str | None) -> "Figure":
    """A speech detector's probabilities and segments."""
    return asr.plot.speech(audio, detector=detector)


@_picture(*_WHOLE, click.option("--reference", metavar="RTTM", help="The true turns, to draw above."))
def speakers(audio: "Utterance", reference: str | None) -> "Figure":
    """Who spoke when. AUDIO may also be an RTTM file."""
    from asr.corpus.rttm import read_rttm

    truth = read_rttm(reference) if reference else None
    turns = read_rttm(audio.audio) if audio.audio.suffix.lower() == ".rttm" else asr.diarize(audio)
    return asr.plot.speakers(turns, reference=truth)
