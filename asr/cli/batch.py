"""What the commands that take many recordings share: a bad one is named, the rest finish, and the exit status is 1."""

import dataclasses
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from asr.cli import options
from lm.errors import InputError
from lm.files import PathLike

if TYPE_CHECKING:
    from asr.corpus import Utterance

log = logging.getLogger(__name__)

Result = TypeVar("Result")


class Batch:
    def __init__(self, inputs: Sequence[str], channel: int | None) -> None:
        from asr.corpus import read_inputs

        corpus = read_inputs(inputs)
        self.utterances = [dataclasses.replace(each, channel=channel or each.channel) for each in corpus.utterances]
        for problem in corpus.problems:
            log.error("%s", problem)
        if not self.utterances:
            raise SystemExit(1)
        self._failed = bool(corpus.problems)
        self._files: list[PathLike] = [*inputs, *(each.audio for each in self.utterances)]
        is_one_file = (
            len(inputs) == len(self.utterances) == 1
            and Path(inputs[0]).absolute() == self.utterances[0].audio.absolute()
        )
        self.named = not is_one_file  # Should each line of text begin with the id?

    def each(self, job: Callable[["Utterance"], Result], jobs: int | None) -> Iterator[Result | InputError]:
        from asr.parallel import open_workers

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
        output: Path | None,
        other_inputs: Iterable[PathLike | None] = (),
    ) -> None:
        """All the results to one place."""
        with options.destination(output, [*self._files, *other_inputs]) as stream:
            for utterance, result in self._successes(results, quiet=stream.isatty()):
                if shown := show(utterance, result):
                    print(shown.removesuffix("\n"), file=stream, flush=True)
        self._exit()

    def write_each(
        self,
        results: Iterable[Result | InputError],
        show: Callable[["Utterance", Result], str],
        output: Path | None,
        suffix: str,
        other_inputs: Iterable[PathLike | None] = (),
    ) -> None:
        """For formats that hold one recording: several go into a folder, each named after its id."""
        import urllib.parse

        if len(self.utterances) == 1 and not (output and output.is_dir()):
            return self.write(results, show, output, other_inputs)
        if output is None or output.is_file():
            raise click.UsageError(f"Each recording gives a {suffix} file of its own; give --output FOLDER.")
        unsafe = {ord(character): urllib.parse.quote(character, safe="") for character in '%/\\:*?"<>|\0\t\r\n'}
        paths = {each.id: output / (each.id.translate(unsafe) + suffix) for each in self.utterances}
        if len({str(path).casefold() for path in paths.values()}) < len(self.utterances):
            raise click.UsageError("Two inputs have the same name, and would share a file; give them one at a time.")
        # Beside its recording, a file of that name is likelier to be somebody's transcript than an earlier result.
        for each in self.utterances:
            options.refuse_input(paths[each.id], [each.audio, each.audio.with_suffix(suffix), *other_inputs])
        for utterance, result in self._successes(results, quiet=False):
            with options.destination(paths[utterance.id], []) as stream:
                stream.write(show(utterance, result))
        return self._exit()

    def _successes(
        self, results: Iterable[Result | InputError], *, quiet: bool
    ) -> Iterator[tuple["Utterance", Result]]:
        from tqdm import tqdm

        progress = tqdm(self.utterances, unit="file", leave=False, disable=quiet or not self.named or None)
        for utterance, result in zip(progress, results, strict=True):
            if isinstance(result, InputError):
                log.error("%s", result)
                self._failed = True
            else:
                yield utterance, result

    def _exit(self) -> None:
        if self._failed:
            raise SystemExit(1)
