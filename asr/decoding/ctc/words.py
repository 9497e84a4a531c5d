"""The words on a CTC search's best path, with their times and confidences."""

from typing import NamedTuple

import numpy as np

from asr.acoustic.ctc.labels import BLANK, WORD_MARK
from asr.acoustic.ctc.spellings import Spellings
from asr.acoustic.vocabulary import FILLERS, SILENCE
from asr.results import Word
from asr.search.beam import Segment
from lm.jit import kernel

# For the `predictors`. `benchmarks/ctc.py` fits them on wav2vec2's scores, and measures them on other speech.
CONFIDENCE_WEIGHTS = np.array([2.65, -0.89, -2.03, -2.77])
_LEAST_DOUBT = 1e-3
_FIRST_LETTER = len(FILLERS)


class Greedy(NamedTuple):
    """Each step's likeliest unit."""

    unit: np.ndarray  # int32 (steps)
    log_prob: np.ndarray  # float32 (steps)
    lead: np.ndarray  # float32 (steps): over the next likeliest

    @classmethod
    def of(cls, scores: np.ndarray) -> "Greedy":
        """From (steps, outputs) `ctc_scores`."""
        greedy = cls(np.empty(len(scores), np.int32), *np.empty((2, len(scores)), np.float32))
        _find_likeliest(scores, greedy)
        return greedy

    def text(self, spellings: Spellings) -> str:
        """With repeats merged, and then the blanks dropped."""
        units = self.unit[(np.diff(self.unit, prepend=BLANK) != 0) & (self.unit != BLANK)].tolist()
        names = [" " if unit == SILENCE else spellings.phone_names[unit] for unit in units]
        return " ".join("".join(names).replace(WORD_MARK, " ").split())


class Spelt(NamedTuple):
    """A word on the best path."""

    text: str
    first: int  # steps
    end: int  # after its last label, and before the blanks that follow
    doubt: float  # minus the log probability of the greedy path over its steps
    changed: bool  # Does the greedy path spell something else there?
    unknown: bool  # Is it spelt out, by a prior that has whole words too?


def spelt_words(segments: list[Segment], greedy: Greedy, spellings: Spellings) -> list[Spelt]:
    """A run of fragments is one word."""
    if not segments:
        return []
    path = np.array(segments, np.int32)
    found = np.zeros((len(path), 3))
    _compare(path, greedy, spellings.first_phone, spellings.phones, found)
    texts = spellings.texts
    first_fragment = spellings.first_fragment
    first_ending = spellings.first_ending
    words: list[Spelt] = []
    is_open = False
    for word, first, (end, doubt, changed) in zip(
        spellings.word[path[:, 0]].tolist(), path[:, 1].tolist(), found.tolist(), strict=True
    ):
        if word == SILENCE:
            continue
        text = texts[word]
        if is_open:
            before = words.pop()
            text = before.text + text
            first = before.first
            doubt += before.doubt
            changed += before.changed
        words.append(Spelt(text, first, int(end), doubt, changed > 0, word >= first_fragment > _FIRST_LETTER))
        is_open = first_fragment <= word < first_ending
    return [word for word in words if word.text]


def predictors(words: list[Spelt]) -> np.ndarray:
    """(words, 4): a constant, the log of the doubt, and whether the word is changed, and unknown."""
    rows = np.array([(1, word.doubt, word.changed, word.unknown) for word in words], float).reshape(-1, 4)
    rows[:, 1] = np.log(rows[:, 1] + _LEAST_DOUBT)
    return rows


def timed_words(words: list[Spelt], times: np.ndarray) -> tuple[Word, ...]:
    """`times` has the start of each step, and then the end."""
    confidences = (1 / (1 + np.exp(-predictors(words) @ CONFIDENCE_WEIGHTS))).round(3).tolist()
    seconds = times.round(3).tolist()
    return tuple(
        Word(word.text, seconds[word.first], seconds[word.end], confidence)
        for word, confidence in zip(words, confidences, strict=True)
    )


@kernel
def _find_likeliest(scores: np.ndarray, greedy: Greedy) -> None:
    for t in range(len(scores)):
        row = scores[t]
        best = BLANK  # It wins a tie with the first step's separator, which stands for it too.
        second = np.float32(-np.inf)
        for unit in range(len(row) // 2):
            if row[unit] > row[best]:
                second = row[best]
                best = unit
            elif unit != best and row[unit] > second:
                second = row[unit]
        greedy.unit[t] = best
        greedy.log_prob[t] = row[best]
        greedy.lead[t] = row[best] - second


@kernel
def _compare(path: np.ndarray, greedy: Greedy, first_phone: np.ndarray, phones: np.ndarray, found: np.ndarray) -> None:
    """For each segment of the `path`, find the `end`, `doubt` and `changed` of a Spelt."""
    for i in range(len(path)):
        at = first_phone[path[i, 0]]
        last = first_phone[path[i, 0] + 1]
        found[i, 0] = min(path[i, 1] + last - at, path[i, 2])
        previous = BLANK
        for t in range(path[i, 1], path[i, 2]):
            unit = greedy.unit[t]
            found[i, 1] -= greedy.log_prob[t]
            if unit >= _FIRST_LETTER:
                found[i, 0] = max(found[i, 0], t + 1)
                if unit != previous:
                    at = at + 1 if at < last and phones[at] == unit else last + 1
            previous = unit
        found[i, 2] = at != last
