"""What the commands that take many recordings share: a bad one is named, the rest finish, and the exit status is 1."""

import dataclasses
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from asr.cli import options
from lm.errors import InputError
from lm.files import PathLike, write_text

if TYPE_CHECKING:
    from asr.corpus import Corpus, Utterance

log = logging.getLogger(__name__)

Result = TypeVar("Result")


def with_channel(utterances: Iterable["Utterance"], channel: int | None) -> list["Utterance"]:
    """--channel overrides a manifest's column."""
    return [dataclasses.replace(each, channel=channel or each.channel) for each in utterances]


def report(problems: Iterable[str]) -> None:
    for problem in problems:
        log.error("%s", problem)


def require_usable(*corpora: "Corpus") -> None:
    """For commands that make one thing from all their inputs: name every bad one, and stop."""
    if problems := [problem for corpus in corpora for problem in corpus.problems]:
        report(problems)
        raise SystemExit(1)


class Batch:
    """The recordings in some inputs. If they are `transcribed`, there is one input, and it is a corpus."""

    def __init__(
        self, inputs: Sequence[str], channel: int | None, *, transcribed: bool = False, tiers: Sequence[str] = ()
    ) -> None:
        from asr.corpus import read_corpus, read_inputs

        corpus = read_corpus(*inputs, tiers=tiers) if transcribed else read_inputs(inputs)
        self.utterances = with_channel(corpus.utterances, channel)
        report(corpus.problems)
        if not self.utterances:
            raise SystemExit(1)
        self.failures = len(corpus.problems)
        self._files: list[PathLike] = [*inputs, *(each.audio for each in self.utterances)]
        is_one_file = (
            len(inputs) == len(self.utterances) == 1
            and Path(inputs[0]).absolute() == self.utterances[0].audio.absolute()
        )
        self.named = not is_one_file  # Should each line of text begin with the id?

    def require_distinct_ids(self, output_format: str) -> None:
        """CTM and RTTM write a space as an underscore."""
        written: dict[str, str] = {}
        for each in self.utterances if output_format in ("ctm", "rttm") else []:
            if (other := written.setdefault(re.sub(r"\s", "_", each.id), each.id)) != each.id:
                raise InputError(f"{each.origin}: in {output_format}, its id would be that of {other!r}; rename one")

    def each(self, job: Callable[["Utterance"], Result], jobs: int | None) -> Iterator[Result | InputError]:
        from asr._support.parallel import open_workers

        def attempt(utterance: "Utterance") -> Result | InputError:
            try:
                return job(utterance)
            except InputError as error:
                return error

        with open_workers(jobs) as workers:
            yield from workers.map(attempt, self.utterances)

    def write(
        self,
        results: Iterable[Result | InputError],
        show: Callable[["Utterance", Result], str],
        output: PathLike | None,
        other_inputs: Iterable[PathLike | None] = (),
        header: str | None = None,
    ) -> None:
        """All the results to one place."""
        with options.destination(output, [*self._files, *other_inputs]) as stream:
            before = self.failures
            if header:
                print(header, file=stream)
            for utterance, result in self._reported(results, quiet=stream.isatty()):
                if not isinstance(result, InputError) and (shown := show(utterance, result)):
                    print(shown.removesuffix("\n"), file=stream, flush=True)
            if self.failures - before == len(self.utterances):  # Leave an earlier file as it is, and make no empty one.
                raise SystemExit(1)
        self._exit()

    def folder_for(self, output: str | None, suffix: str) -> Path | None:
        """For formats that hold one recording: the folder for a file each, or None if `write` will do."""
        alone = len(self.utterances) == 1
        if output is None or output == "-" or os.path.isfile(output):  # noqa: PTH113
            if alone:
                return None
            raise click.UsageError(f"Each recording gives a {suffix} file of its own; give --output FOLDER.")
        # A folder or manifest that happens to hold one recording is treated as a larger one would be.
        wants_file = not self.named or bool(Path(output).suffix)
        return None if alone and wants_file and not options.is_folder(output) else Path(output)

    def paths_by_id(self, folder: Path, suffix: str) -> list[Path]:
        """A file for each utterance. Recordings that are known only by one stem keep their folders."""
        import urllib.parse

        from asr.corpus.names import composed, file_names

        unsafe = {ord(character): urllib.parse.quote(character, safe="") for character in '%/\\:*?"<>|\0\t\r\n'}
        of_file = file_names({each.audio for each in self.utterances})
        names = [
            of_file[each.audio]
            if each.id in (composed(each.audio.stem), of_file[each.audio])
            else each.id.translate(unsafe)
            for each in self.utterances
        ]
        paths = [folder / (name + suffix) for name in names]
        if len({str(path).casefold() for path in paths}) < len(paths):
            raise click.UsageError("Two inputs have the same name, and would share a file; give them one at a time.")
        return paths

    def write_each(
        self,
        results: Iterable[Result | InputError],
        show: Callable[["Utterance", list[Result]], str],
        paths: Sequence[Path],
        other_inputs: Sequence[PathLike | None] = (),
    ) -> None:
        """Each utterance's result to its path. Those that share a path are shown together."""
        # Beside its recording, a file of that name is likelier to be somebody's transcript than an earlier result.
        for each, path in zip(self.utterances, paths, strict=True):
            options.refuse_input(path, [each.audio, each.audio.with_suffix(path.suffix), *other_inputs])
        last = {path: number for number, path in enumerate(paths)}
        waiting: dict[Path, list[Result]] = {}
        for number, (utterance, result) in enumerate(self._reported(results, quiet=False)):
            path = paths[number]
            if not isinstance(result, InputError):
                waiting.setdefault(path, []).append(result)
            if number == last[path] and path in waiting:
                with write_text(path) as stream:
                    stream.write(show(utterance, waiting.pop(path)))
        self._exit()

    def _reported(
        self, results: Iterable[Result | InputError], *, quiet: bool
    ) -> Iterator[tuple["Utterance", Result | InputError]]:
        from tqdm import tqdm

        progress = tqdm(self.utterances, unit="file", leave=False, disable=quiet or not self.named or None)
        for utterance, result in zip(progress, results, strict=True):
            if isinstance(result, InputError):
                log.error("%s", result)
                self.failures += 1
            yield utterance, result

    def _exit(self) -> None:
        if self.failures:
            raise SystemExit(1)
