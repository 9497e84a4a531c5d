"""`asr segment` and `asr tune`: finding speech."""

import dataclasses
import functools
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import batch, options

if TYPE_CHECKING:
    from asr.corpus import Utterance

log = logging.getLogger(__name__)

_PROBABILITY = click.FloatRange(0, 1)
_SECONDS = click.FloatRange(0, 60)


@click.command(epilog=options.INPUT_HELP)
@options.inputs
@options.output_format("text", "json", "rttm")
@options.output
@options.detector
@options.number("--onset", "P", _PROBABILITY, "The probability at which speech starts.")
@options.number("--offset", "P", _PROBABILITY, "The probability below which it stops.")
@options.number("--least-pause", "SECONDS", _SECONDS, "Shorter pauses count as speech.")
@options.number("--least-speech", "SECONDS", _SECONDS, "Shorter speech is dropped.")
@options.number("--padding", "SECONDS", _SECONDS, "Widen each segment by this much on both sides.")
@options.channel
@options.jobs
def segment(
    inputs: tuple[str, ...],
    output_format: str,
    output: Path | None,
    detector: str | None,
    channel: int | None,
    jobs: int | None,
    **smoothing: Any,
) -> None:
    """Print when there is speech."""
    from asr.activity import segments
    from asr.activity.detectors import Detector
    from asr.formats.segments import render

    work = batch.Batch(inputs, channel)
    work.require_distinct_ids(output_format)
    find = functools.partial(
        segments.segment,
        detector=Detector.load(detector),
        **{name: x for name, x in smoothing.items() if x is not None},
    )

    def show(utterance: "Utterance", found: list[segments.Segment]) -> str:
        return render(utterance.id, found, output_format, named=work.named)

    work.write(work.each(find, jobs), show, output, [detector])


@click.command()
@click.argument("corpus")
@click.option("--for", "aim", type=click.Choice(["segment", "decode"]), required=True, help="The command to tune.")
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The new detector."
)
@options.detector
@options.number(
    "--miss-weight",
    "X",
    click.FloatRange(0.01, 100),
    "For segment: the cost of a miss, beside a false alarm.",
    default=1.0,
)
@options.model
@options.jobs
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    show_default=True,
    help="How the settings are printed.",
)
def tune(corpus: str, aim: str, output: Path, output_format: str, **given: Any) -> None:
    """Fit the speech detector to your recordings. The result is for use with --detector.

    For segment, each recording needs an RTTM file of the same name, and the frame error is minimised. For decode, the
    CORPUS needs texts, and the word error rate is.
    """
    from asr.activity.detectors import Detector
    from asr.corpus import read_corpus, read_inputs
    from asr.model import Model
    from asr.training.tuning import tune_for_frames, tune_for_wer

    options.refuse_promise(output, ".npz")
    read = read_inputs([corpus]) if aim == "segment" else read_corpus(corpus)
    batch.require_usable(read)
    beside = [path for each in read.utterances for path in (each.audio, each.audio.with_suffix(".rttm"))]
    options.refuse_input(output, [corpus, given["detector"], *beside, *options.files_in(given["model"])])
    detector = Detector.load(given["detector"])
    if aim == "segment":
        tuned = tune_for_frames(read.utterances, detector, given["miss_weight"])
    else:
        tuned = tune_for_wer(read.utterances, detector, Model.load(given["model"]), given["jobs"])
    tuned.detector.save(output)
    log.info("Saved the detector in %s", output)
    settings = dataclasses.asdict(tuned.detector.for_segments if aim == "segment" else tuned.detector.for_decoding)
    report = {"error_before": tuned.before, "error_after": tuned.after, **settings}
    report = {name: round(float(value), 3) for name, value in report.items()}
    click.echo(
        json.dumps(report) if output_format == "json" else "\n".join(f"{name}\t{x}" for name, x in report.items())
    )
