"""Running a job over a corpus, one voice at a time, on all cores."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from asr.corpus import Utterance
from asr.corpus.voices import group_by_voice
from asr.features.recordings import Recording
from asr.parallel import open_workers
from lm.errors import InputError

Result = TypeVar("Result")
_Job = Callable[[Sequence[tuple[Utterance, Recording]]], Sequence[Result | InputError]]


def map_over_voices(
    job: _Job[Result], utterances: Iterable[Utterance], rate: int, *, jobs: int | None, scheduler: str | None = None
) -> Iterator[Result | InputError]:
    """A result for each utterance, in order. One that cannot be read is kept from the job, and yields its error."""
    listed = list(utterances)
    groups, due = sorted(group_by_voice(listed), key=min), 0
    finished: dict[int, Result | InputError] = {}
    with open_workers(jobs, scheduler) as workers:
        voices = workers.map(
            functools.partial(_read_and_run, job, rate), ([listed[i] for i in group] for group in groups)
        )
        for group, results in zip(groups, voices, strict=True):
            finished.update(zip(group, results, strict=True))
            while due in finished:
                yield finished.pop(due)
                due += 1


def _read_and_run(job: _Job[Result], rate: int, voice: Sequence[Utterance]) -> list[Result | InputError]:
    readable, errors = [], {}
    for number, utterance in enumerate(voice):
        try:
            readable.append((utterance, Recording.read(utterance, rate)))
        except InputError as error:
            errors[number] = error
    results = iter(job(readable) if readable else [])
    return [errors[number] if number in errors else next(results) for number in range(len(voice))]
