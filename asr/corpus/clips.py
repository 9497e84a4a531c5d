"""Lists of clips as the Python API is given them, and what messages call each."""

import contextlib
import numbers
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from asr.audio.reading import duration_of
from asr.corpus import Corpus, Utterance, read_inputs
from asr.corpus.given import Audio
from lm.errors import InputError
from lm.files import PathLike


def each_of(clips: Iterable[Audio] | Audio) -> Iterator[Audio]:
    """Refuses one clip in place of several, whose letters or samples would each be taken for a clip."""
    if isinstance(clips, str) or not isinstance(clips, Iterable):
        raise InputError(f"{name_of(clips, 0)}: is not a list of clips; put it in one")
    for clip in clips:
        if isinstance(clip, numbers.Number):
            raise InputError("the samples of one clip are not a list of clips; put the array in one")
        yield clip


def utterances_in(source: PathLike | Corpus | Iterable[Utterance]) -> list[Utterance]:
    """Those of a manifest, folder or file must all be usable."""
    if not isinstance(source, str | os.PathLike):
        return list(source.utterances if isinstance(source, Corpus) else source)
    if problems := (read := read_inputs([source])).problems:
        raise InputError(problems[0] + f" (the first of {len(problems)} faults)" * (len(problems) > 1))
    return read.utterances


def name_of(audio: Audio, number: int) -> str:
    """What messages call the audio at this place in a list, counted from 0."""
    if isinstance(audio, Utterance):
        return audio.origin
    return os.fspath(audio) if isinstance(audio, str | os.PathLike) else f"array {number + 1}"


class AudioLimit(NamedTuple):
    """The most audio that a job takes. `purpose` ends the message."""

    hours: float
    purpose: str

    def check(self, seconds: float) -> None:
        if seconds > 3600 * self.hours:
            raise InputError(f"there are over {self.hours:g} hours {self.purpose}")

    def check_headers(self, utterances: Iterable[Utterance]) -> None:
        """Before the work starts. A pipe has no length yet, so the job must also `check` what it reads."""
        seconds = 0.0
        for each in utterances:
            end = each.end
            if end is None and each.audio.is_file():
                with contextlib.suppress(InputError):  # A bad file is named when it is read.
                    end = duration_of(each.audio)
            seconds += max(0.0, (end or 0) - (each.start or 0))
            self.check(seconds)
