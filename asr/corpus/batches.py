"""Running a job over a corpus, one voice at a time, on all cores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from asr._support.parallel import open_workers
from asr.corpus.records import Utterance
from asr.corpus.voices import group_by_voice
from lm.errors import InputError

Result = TypeVar("Result")
Read = TypeVar("Read")


def map_over_voices(
    job: Callable[[Sequence[Utterance]], Sequence[Result]],
    utterances: Iterable[Utterance],
    *,
    jobs: int | None,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """A result for each utterance, in order."""
    listed = list(utterances)
    groups = sorted(group_by_voice(listed), key=min)
    due = 0
    finished: dict[int, Result] = {}
    with open_workers(jobs, scheduler) as workers:
        voices = workers.map(job, ([listed[i] for i in group] for group in groups))
        for group, results in zip(groups, voices, strict=True):
            finished.update(zip(group, results, strict=True))
            while due in finished:
                yield finished.pop(due)
                due += 1


def read_and_run(
    read: Callable[[Utterance], Read],
    job: Callable[[list[tuple[Utterance, Read]]], Sequence[Result | InputError]],
    voice: Sequence[Utterance],
) -> list[Result | InputError]:
    """An utterance that cannot be read is kept from the job, and has its error as its result."""
    readable = []
    errors = {}
    for number, utterance in enumerate(voice):
        try:
            readable.append((utterance, read(utterance)))
        except InputError as error:
            errors[number] = error
    results = iter(job(readable) if readable else [])
    return [errors[number] if number in errors else next(results) for number in range(len(voice))]
