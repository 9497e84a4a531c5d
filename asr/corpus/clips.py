"""Lists of clips as the Python API is given them, and what messages call each."""

import contextlib
import numbers
import os
from collections.abc import Iterable, Iterator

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


def require_at_most(hours: float, utterances: Iterable[Utterance], purpose: str) -> None:
    """Refuse too much audio by its files' headers, before the work starts. A pipe or a bad file counts for nothing."""
    seconds = 0.0
    for each in utterances:
        with contextlib.suppress(InputError):
            end = each.end if each.end is not None else duration_of(each.audio) if each.audio.is_file() else 0
            seconds += max(0.0, end - (each.start or 0))
        if seconds > 3600 * hours:
            raise InputError(f"there are over {hours:g} hours {purpose}")
