"""Lists of pairs to compare, and the errors that their scores make."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import numpy.typing as npt

from asr._support.parallel import Workers, open_workers
from asr.corpus import Utterance
from asr.corpus.names import composed, on_disk
from asr.corpus.tables import Row, read_table
from asr.speakers.verification import Profile, Verdict, Verifier, is_profile
from lm.errors import InputError
from lm.files import PathLike

Key = TypeVar("Key")
Result = TypeVar("Result")

_SAME = dict.fromkeys(["1", "1.0", "true", "yes", "y", "same", "target"], True)
_SAME |= dict.fromkeys(["0", "0.0", "false", "no", "n", "different", "nontarget"], False)


class Trial(NamedTuple):
    enrol: Utterance  # Its file may be a profile.
    test: Utterance
    same: bool | None
    phrase: str | None
    origin: str


def read_trials(path: PathLike, known: Iterable[Utterance] = ()) -> list[Trial]:
    """A table with the columns `enrol` and `test`, and perhaps `same` and `phrase`.

    The first two hold paths, absolute or relative to the table, or the ids of `known` utterances.
    """
    try:
        rows = read_table(path, ["enrol", "test"])
    except InputError as error:
        try:
            rows = read_table(path, ["enroll", "test"])
        except InputError:
            raise error from None
    if not rows:
        raise InputError(f"{path}: has no trials; put a pair of recordings on each line under the header")
    by_id = {each.id: each for each in known}
    folder = Path(path).absolute().parent

    @functools.cache
    def clip(cell: str) -> Utterance:
        file = folder / cell if os.path.lexists(folder / cell) else folder / cell.replace("\\", "/")
        return by_id.get(composed(cell)) or Utterance(cell, on_disk(file), origin=str(file))

    return [_trial(row, clip) for row in rows]


def _trial(row: Row, clip: Callable[[str], Utterance]) -> Trial:
    cells = row.cells
    enrol = cells.get("enrol") or cells.get("enroll")
    truth = cells.get("same", "")
    if not enrol or not cells["test"]:
        raise InputError(f"{row.origin}: names fewer than two recordings; fill in enrol and test, or remove the row")
    if "\0" in enrol + cells["test"]:
        raise InputError(f"{row.origin}: a path holds a NUL character; remove it")
    if truth and truth.lower() not in _SAME:
        raise InputError(f"{row.origin}: {truth!r} does not say whether the speakers are the same; write 1 or 0")
    return Trial(clip(enrol), clip(cells["test"]), _SAME.get(truth.lower()), cells.get("phrase") or None, row.origin)


def run_trials(
    trials: Sequence[Trial],
    verifier: Verifier,
    *,
    phrase: str | None = None,
    channel: int | None = None,
    jobs: int | None = None,
) -> list[Verdict | InputError]:
    """A verdict or an error for each trial. A clip is read once, however many trials it is in."""

    def profile(clip: Utterance) -> Profile:
        return verifier.profile(clip.audio if is_profile(clip.audio) else clip, channel=channel)

    def says(asked: tuple[str, Utterance]) -> bool:
        return verifier.says(*asked, channel=channel)

    wanted = [(words, trial.test) if (words := trial.phrase or phrase) else None for trial in trials]
    with open_workers(jobs) as workers:
        profiles = _each_once(profile, (clip for trial in trials for clip in trial[:2]), workers)
        said = _each_once(says, sorted(filter(None, wanted), key=lambda asked: asked[0]), workers)

    def verdict(trial: Trial, asked: tuple[str, Utterance] | None) -> Verdict | InputError:
        enrolled = profiles[trial.enrol]
        heard = profiles[trial.test]
        phrase_said = said[asked] if asked else None
        if isinstance(enrolled, InputError):
            return enrolled
        if isinstance(heard, InputError):
            return heard
        return phrase_said if isinstance(phrase_said, InputError) else verifier.compare([enrolled], heard, phrase_said)

    return list(map(verdict, trials, wanted))


def _each_once(
    job: Callable[[Key], Result], keys: Iterable[Key], workers: Workers
) -> Mapping[Key, Result | InputError]:
    def attempt(key: Key) -> Result | InputError:
        try:
            return job(key)
        except InputError as error:
            return error

    distinct = list(dict.fromkeys(keys))
    return dict(zip(distinct, workers.map(attempt, distinct), strict=True))


class Tradeoff(NamedTuple):
    """The shares of strangers accepted and of true speakers rejected, as the threshold rises."""

    false_accepts: np.ndarray
    false_rejects: np.ndarray

    @classmethod
    def of(cls, scores: npt.ArrayLike, same: npt.ArrayLike) -> "Tradeoff":
        """Both kinds of trial must be there."""
        scores = np.asarray(scores, float)
        same = np.asarray(same, bool)
        thresholds = np.append(np.unique(scores), np.inf)
        rejected = [np.searchsorted(np.sort(own), thresholds) / len(own) for own in (scores[~same], scores[same])]
        return cls(1 - rejected[0], rejected[1])

    @property
    def equal_error_rate(self) -> float:
        return float(np.interp(0, self.false_rejects - self.false_accepts, self.false_rejects))


class Report(NamedTuple):
    tradeoff: Tradeoff
    false_accepts: float  # at the threshold that was used
    false_rejects: float
    trials: int

    def __str__(self) -> str:
        return (
            f"EER {self.tradeoff.equal_error_rate:.2%} over {self.trials} trials;"
            f" at the threshold, {self.false_accepts:.2%} false accepts and {self.false_rejects:.2%} false rejects"
        )


def report(trials: Sequence[Trial], verdicts: Sequence[Verdict | InputError]) -> Report | None:
    """Over the scored trials whose truth is given, if there are both kinds. A wrong phrase loses at any threshold."""
    pairs = [
        (t.same, v) for t, v in zip(trials, verdicts, strict=True) if t.same is not None and isinstance(v, Verdict)
    ]
    same = np.array([truth for truth, _ in pairs], bool)
    accepted = np.array([v.same_speaker for _, v in pairs], bool)
    if same.all() or not same.any():
        return None
    scores = [-np.inf if verdict.phrase_said is False else verdict.score for _, verdict in pairs]
    return Report(Tradeoff.of(scores, same), accepted[~same].mean(), 1 - accepted[same].mean(), len(pairs))
