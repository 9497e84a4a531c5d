"""`asr verify`: is this the enrolled speaker, or which of them is it?"""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli import batch, options, speakers
from asr.cli.plot import check_picture, save_picture
from lm.errors import InputError

if TYPE_CHECKING:
    from asr.corpus import Utterance
    from asr.speakers.verification import Verdict, Verifier

log = logging.getLogger(__name__)


@click.command(epilog=options.INPUT_HELP)
@click.argument("arguments", metavar="[ENROLLED... INPUT...]", nargs=-1)
@click.option("--trials", metavar="TSV", help="Score pairs: the columns enrol, test, and optionally same and phrase.")
@click.option("--corpus", metavar="MANIFEST", help="Look up ids in --trials here.")
@click.option("--det", type=click.Path(dir_okay=False, path_type=Path), help="Draw the trials' DET curve here.")
@click.option("--phrase", metavar="PHRASE", help="Accept only if this was said.")
@options.number("--threshold", "SCORE", float, "The least score that is accepted.  [default: the speaker model's]")
@options.output_format("text", "json")
@options.output
@speakers.speaker_model
@options.model
@options.channel
@options.jobs
def verify(arguments: tuple[str, ...], **given: Any) -> None:
    """Compare voices. ENROLLED is a clip, one or more profiles, or a folder of profiles.

    The score is a log likelihood ratio. A recording of the voice will pass, so this is no lock on its own.
    """
    if (len(arguments) > 0) if given["trials"] else (len(arguments) < 2):
        raise click.UsageError("Give ENROLLED and a clip to test, or else --trials.")
    if not given["trials"] and (given["det"] or given["corpus"]):
        raise click.UsageError("--det and --corpus need --trials.")
    if given["det"] and given["output"] and given["det"].resolve() == given["output"].resolve():
        raise click.UsageError("--det and --output must be different files.")
    if given["det"]:
        check_picture(given["det"], "--det")

    from asr.speakers.verification import Verifier

    recognizer = None
    if given["model"]:
        from asr.recognizer import Recognizer

        recognizer = Recognizer(given["model"])
    verifier = Verifier(given["speaker_model"], threshold=given["threshold"], recognizer=recognizer)
    if given["phrase"] is not None:
        verifier.listener(given["phrase"])  # A phrase that cannot be used is reported once, before any audio is read.
    models = [given["speaker_model"], *options.files_in(given["model"])]
    _trials(verifier, given, models) if given["trials"] else _clips(arguments, verifier, given, models)


def _clips(arguments: tuple[str, ...], verifier: "Verifier", given: dict[str, Any], models: list[Any]) -> None:
    from asr.corpus import Utterance
    from asr.formats.transcripts import line_prefix
    from asr.speakers.verification import is_profile

    first = Path(arguments[0])
    count = 1
    while count < len(arguments) - 1 and is_profile(first) and is_profile(arguments[count]):
        count += 1
    if first.is_dir():
        files = sorted(path for path in first.iterdir() if not path.name.startswith(".") and is_profile(path))
        if not files:
            raise InputError(f"{first}: holds no profiles; make some with `asr enroll`")
    else:
        files = list(map(Path, arguments[:count]))
    if stray := next(filter(is_profile, arguments[count:]), None):
        raise click.UsageError(f"{stray} is a profile; give the profiles first, and then a clip to test.")
    clip = Utterance(first.stem, first, origin=str(first), channel=given["channel"])
    profiles = [verifier.profile(path if is_profile(path) else clip) for path in files]
    work = batch.Batch(arguments[count:], given["channel"])
    naming = first.is_dir() or count > 1

    def show(utterance: "Utterance", verdict: "Verdict") -> str:
        if given["output_format"] == "json":
            return json.dumps({"id": utterance.id} | _fields(verdict, naming), ensure_ascii=False)
        return line_prefix(utterance.id) * work.named + _line(verdict, naming)

    verdicts = work.each(lambda each: verifier.verify(profiles, each, phrase=given["phrase"]), given["jobs"])
    work.write(verdicts, show, given["output"], [*files, *models])


def _trials(verifier: "Verifier", given: dict[str, Any], models: list[Any]) -> None:
    from asr.corpus import read_inputs
    from asr.formats.transcripts import line_prefix
    from asr.speakers.trials import read_trials, report, run_trials

    known = read_inputs([given["corpus"]] if given["corpus"] else [])
    batch.report(known.problems)
    trials = read_trials(given["trials"], known.utterances)
    inputs = [given["trials"], given["corpus"], *models, *{clip.audio for trial in trials for clip in trial[:2]}]
    if given["det"]:
        options.refuse_input(given["det"], inputs)
        if not {True, False} <= {trial.same for trial in trials}:
            raise InputError(f"{given['trials']}: --det needs the truth; add a column `same` with both 1 and 0 in it")
    with options.destination(given["output"], inputs) as stream:
        verdicts = run_trials(trials, verifier, **{name: given[name] for name in ("phrase", "channel", "jobs")})
        for number, (trial, verdict) in enumerate(zip(trials, verdicts, strict=True), 1):
            if given["output_format"] == "json":
                names = {"id": str(number), "enrol": trial.enrol.id, "test": trial.test.id}
                print(json.dumps(names | _fields(verdict, False), ensure_ascii=False), file=stream)
            else:
                print(line_prefix(trial.enrol.id) + line_prefix(trial.test.id) + _line(verdict, False), file=stream)
    errors = dict.fromkeys(str(verdict) for verdict in verdicts if isinstance(verdict, InputError))
    batch.report(errors)
    if summary := report(trials, verdicts):
        log.info("%s", summary)
        if given["det"]:
            from asr.plot.errors import tradeoff

            save_picture(tradeoff(summary), given["det"])
    if errors or known.problems:
        raise SystemExit(1)


def _fields(verdict: "Verdict | InputError", naming: bool) -> dict[str, object]:
    if isinstance(verdict, InputError):
        return {"score": None, "same_speaker": None, "error": str(verdict)}
    fields: dict[str, object] = {"score": round(verdict.score, 3), "same_speaker": verdict.same_speaker}
    if naming:
        fields["speaker"] = verdict.speaker
    if verdict.phrase_said is not None:
        fields["phrase_said"] = verdict.phrase_said
    return fields


def _line(verdict: "Verdict | InputError", naming: bool) -> str:
    if isinstance(verdict, InputError):
        return "\tfailed"
    if verdict.phrase_said is False:
        decision = "wrong phrase"
    elif naming:
        decision = " ".join((verdict.speaker or "unnamed").split()) if verdict.same_speaker else "unknown"
    else:
        decision = "same speaker" if verdict.same_speaker else "different speaker"
    return f"{verdict.score:.2f}\t{decision}"
