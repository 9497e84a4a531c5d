"""The speech that a CTC network learns from: mel energies on disk, each utterance with its letters."""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr._support.parallel import Workers
from asr.acoustic.ctc.network import STEP
from asr.corpus import Utterance
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.front_end import FrontEnd
from asr.features.recordings import Recording
from asr.training.neural.examples import FINE_BANDS, stored_energies
from asr.training.shards import describe
from lm.errors import InputError
from lm.text import words

_LONGEST_SECONDS = 60


class Example(NamedTuple):
    utterance: Utterance
    log_energies: np.ndarray  # float16 (frames, FINE_BANDS)
    text: str


def spelling(utterance: Utterance) -> str:
    """What the network is to write. Tags such as [noise] are not spelt."""
    return " ".join(word for word in words(utterance.text or "") if word[0] + word[-1] not in ("[]", "<>"))


def fewest_frames(text: str) -> int:
    """Each letter needs a step, and a double letter needs one more for the blank inside it."""
    return STEP * (len(text) + sum(first == second for first, second in itertools.pairwise(text)))


def prepare_examples(
    utterances: Sequence[Utterance], front_end: FrontEnd, path: Path, workers: Workers
) -> tuple[list[Example], list[str]]:
    """The usable utterances in order of id, with their energies in a file at `path`, and why the others are not."""
    ordered = sorted(utterances, key=lambda each: each.id)
    results = workers.map(functools.partial(_read, front_end=front_end), ordered)
    usable = []
    problems = []
    bounds = [0]
    with path.open("wb") as stream:
        for utterance, result in zip(ordered, results, strict=True):
            if isinstance(result, InputError):
                problems.append(f"{describe(utterance)}: {result}")
            else:
                stream.write(result.tobytes())
                usable.append(utterance)
                bounds.append(bounds[-1] + len(result))
    if not usable:
        return [], problems
    parts = np.split(np.memmap(path, np.float16, "r").reshape(-1, FINE_BANDS), bounds[1:-1])
    return [Example(each, part, spelling(each)) for each, part in zip(usable, parts, strict=True)], problems


def _read(utterance: Utterance, *, front_end: FrontEnd) -> np.ndarray | InputError:
    try:
        recording = Recording.read(utterance, front_end, finer=FINE_BANDS)
    except InputError as error:
        return error
    text = spelling(utterance)
    seconds = recording.frames / FRAMES_PER_SECOND
    if recording.frames < STEP:
        return InputError("the audio is empty or silent; check the file")
    if seconds > _LONGEST_SECONDS:
        return InputError(f"longer than {_LONGEST_SECONDS} s, which is too long for CTC; cut it into sentences")
    if fewest_frames(text) > recording.frames:
        return InputError(f"the text is too long for its audio ({len(text)} letters in {seconds} s); correct it")
    return stored_energies(recording.energies)
