"""Options and checks that several commands share."""

import contextlib
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import click

from lm.files import PathLike, write_text
from lm.kinds import suffix_of

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

INPUT_HELP = "An INPUT is an audio file, a folder, a manifest, or - for standard input."
ONE_FILE_EACH = {"srt": ".srt", "vtt": ".vtt", "textgrid": ".TextGrid"}  # These formats hold a single recording.
_FORMAT_OF_SUFFIX = {".jsonl": "json", ".ndjson": "json"}
_FORMAT_OF_SUFFIX |= {f".{name}": name for name in ("json", "csv", "tsv", "ctm", "rttm", "slf", "eaf", *ONE_FILE_EACH)}
# Other programs would trust these names too.
_OTHER_SUFFIXES = """.arpa .npz .bin .binary .dmp .fst .xml .html .htm .trs .ttml .dfxp .ass .ssa .sbv .lrc .stm
    .trn .yaml .yml .xls .xlsx .ods .doc .docx .odt .rtf .pdf .png .svg .parquet .zip""".split()  # noqa: SIM905

inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
model = click.option("--model", metavar="DIR", help="A model's folder.  [default: the bundled English model]")
jobs = click.option("--jobs", "-j", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]")
channel = click.option(
    "--channel", type=click.IntRange(min=1), metavar="N", help="Use one channel, from 1.  [default: a mix]"
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
# Both are eager, so that --format can follow them.
output = click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    is_eager=True,
    help="Write the results to a file.",
)
output_or_folder = click.option(
    "--output",
    "-o",
    metavar="PATH",
    is_eager=True,
    help="Write the results to a file, or the captions or TextGrids of several recordings to a folder.",
)
preset = click.option(
    "--preset",
    type=click.Choice(["fast", "default", "accurate"], case_sensitive=False),
    default="default",
    help="Trade errors for speed: fast searches more narrowly, and accurate more widely.",
)
features = click.option(
    "--features",
    type=click.Choice(["mfcc", "plp", "lpc"], case_sensitive=False),
    default="mfcc",
    show_default=True,
    help="The kind of cepstra.",
)
detector = click.option(
    "--detector", metavar="NAME", help="The speech detector: gmm, mlp, lstm, cg-lstm, none, or a file from `asr tune`."
)


def scorer(default: str | None = None) -> Decorator:
    return click.option(
        "--scorer",
        type=click.Choice(["gmm", "hybrid"], case_sensitive=False),
        default=default,
        help=f"The mixtures or the network.  [default: {default or 'the more accurate'}]",
    )


def output_format(*formats: str, tabbed: bool = True) -> Decorator:
    """--format, which by default follows the name of --output, and is otherwise the first of `formats`.

    Text that is `tabbed` will do for a name that ends in .tsv.
    """

    def choose(context: click.Context, _: click.Parameter, given: str | None) -> str:
        path = context.params.get("output")
        suffix = suffix_of(path) if isinstance(path, str | Path) and not is_folder(path) else ""
        promised = _FORMAT_OF_SUFFIX.get(suffix, suffix[1:] if suffix in _OTHER_SUFFIXES else None)
        promised = "text" if promised == "tsv" and tabbed else promised
        if given == "text" or not promised:  # Asking for text outright overrules any name.
            return given or formats[0]
        if promised not in formats:
            raise click.UsageError(f"{path}: this command gives no {promised}; name the file for {', '.join(formats)}")
        if given not in (None, promised):
            raise click.UsageError(f"{path}: the name promises {promised}, not {given}; change it or --format")
        return promised

    return click.option(
        "--format",
        "output_format",
        type=click.Choice(formats, case_sensitive=False),
        callback=choose,
        help=f"[default: as --output's name suggests, or {formats[0]}]",
    )


def number(flag: str, metavar: str, kind: Any, help: str, default: float | None = None) -> Decorator:
    """An option that takes a number. click would let "nan" through, even into a range."""

    def check(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
        if value is not None and math.isnan(value):
            raise click.BadParameter("nan is not a number.")
        return value

    return click.option(flag, metavar=metavar, type=kind, callback=check, default=default, show_default=True, help=help)


def caption_limits(command: Callable[..., None]) -> Callable[..., None]:
    line_length = number("--line-length", "N", click.IntRange(1, 200), "The most characters in a caption's line.", 42)
    lines = number("--lines", "N", click.IntRange(1, 10), "The most lines in a caption.", 2)
    duration = number("--duration", "SECONDS", click.FloatRange(0.1, 60), "The longest that a caption lasts.", 7.0)
    return line_length(lines(duration(command)))


def refuse_promise(output: PathLike, *own: str) -> None:
    """Refuse a name that promises another format than that of the suffixes `own`."""
    if (suffix := suffix_of(output)) not in own and (suffix in _FORMAT_OF_SUFFIX or suffix in _OTHER_SUFFIXES):
        raise click.UsageError(f"{output}: this command gives no {suffix[1:]}; end the name in {' or '.join(own)}")


def files_in(folder: PathLike | None) -> list[Path]:
    return list(Path(folder).glob("*")) if folder else []


def is_folder(output: PathLike) -> bool:
    """Whether it is a folder, or is written as one."""
    return os.fspath(output).endswith(("/", os.sep)) or os.path.isdir(output)  # noqa: PTH112


def refuse_input(output: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Refuse to replace one of the `inputs`, a transcript in a folder among them, or any recording."""
    # Unlike pathlib, os.path does not raise for a name that is too long or forbidden.
    if not os.path.isfile(output):  # noqa: PTH113
        return

    from asr.audio.files import AUDIO_SUFFIXES
    from asr.corpus.reading import text_files

    for given in filter(None, inputs):
        for path in text_files(Path(given)) if is_folder(given) else [given]:
            if os.path.exists(path) and Path(output).samefile(path):  # noqa: PTH110
                raise click.UsageError(f"{output} is also an input; choose another --output")
    if Path(output).suffix.lower() in AUDIO_SUFFIXES:  # As after `--output *.wav`, where a name was left out.
        raise click.UsageError(f"{output} is a recording; choose another --output")


@contextlib.contextmanager
def destination(output: PathLike | None, inputs: Iterable[PathLike | None]) -> Iterator[IO[str]]:
    """Standard output, or a file that appears only when it is whole and that is none of the `inputs`."""
    if output is None or str(output) == "-":
        yield sys.stdout
        return
    if is_folder(output):
        raise click.UsageError(f"{output} is a folder; give --output a file's name")
    refuse_input(output, inputs)
    with write_text(output) as stream:
        yield stream


def print_lines(lines: Sequence[str], output: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    with destination(output, inputs) as stream:
        stream.writelines(f"{line}\n" for line in lines)
