"""Cutting long recordings into utterances, with no model of the language to start from.

A quick model is trained on the corpus's short utterances or, lacking those, on a rough guess at where the sentences
lie. It aligns the long ones; what it is sure of trains a better model, which aligns more.
"""

import dataclasses
import logging
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from asr.alignment.aligner import Aligner
from asr.alignment.results import AlignedText, AlignedWord
from asr.corpus import Corpus, Utterance
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.front_end import FrontEnd
from asr.features.recordings import Recording
from asr.model import Model
from lm.errors import InputError

log = logging.getLogger(__name__)

LONG_WORDS = 150  # about a minute
_ENOUGH_WORDS = 1500  # in short utterances, to need no guess
_ROUNDS_FROM_A_GUESS = 4
_SHORTEST, _LONGEST = 3.0, 20.0  # seconds in a piece: it ends at the first pause after one, and must by the other
_PAUSE = 0.2

# The guess: speaking time is proportional to letters, and pauses mostly come at punctuation.
_VARIANCE_A_SECOND = 0.05
_NO_PUNCTUATION = 3.0
_MOST_WORDS_IN_A_BREATH = 80
_BAND = 300


def cut_long_recordings(
    corpus: Corpus, front_end: FrontEnd, quick_model: Callable[[Sequence[Utterance]], Model], jobs: int | None
) -> list[Utterance]:
    """The corpus's utterances, with the long ones in pieces. Those that cannot be aligned join its problems."""
    short: list[Utterance] = []
    long: list[Utterance] = []
    for utterance in sorted(corpus.utterances, key=lambda utterance: utterance.id):
        (long if _is_long(utterance, front_end) else short).append(utterance)
    if not long:
        return short
    must_guess = sum(map(word_count, short)) < _ENOUGH_WORDS
    pieces = [_guess_pieces(utterance, front_end) if must_guess else [] for utterance in long]
    for _ in range(_ROUNDS_FROM_A_GUESS if must_guess else 1):
        aligner = Aligner(quick_model([*short, *(piece for own in pieces for piece in own)]))
        results = list(aligner.align_all(long, jobs=jobs))
        found = [
            [] if isinstance(result, InputError) else list(pieces_of(each, result))
            for each, result in zip(long, results, strict=True)
        ]
        pieces = [new or old for new, old in zip(found, pieces, strict=True)]
        share = sum(word_count(piece) for own in found for piece in own) / sum(map(word_count, long))
        log.info("Cutting up %d long recordings: %.0f%% of their words are placed", len(long), 100 * share)
    for utterance, result in zip(long, results, strict=True):
        if isinstance(result, InputError):
            log.error("%s", result)
            corpus.problems.append(str(result))
        elif doubts := result.doubts():
            log.warning("%s: %s: %s; the rest is used", utterance.origin, utterance.id, doubts)
    return [*short, *(piece for own in found for piece in own)]


def _is_long(utterance: Utterance, front_end: FrontEnd) -> bool:
    """Many words on short or unreadable audio are a fault, which is named when the features are computed."""
    if word_count(utterance) <= LONG_WORDS:
        return False
    try:
        return Recording.read(utterance, front_end).frames > _LONGEST * FRAMES_PER_SECOND
    except InputError:
        return False


def word_count(utterance: Utterance) -> int:
    return len((utterance.text or "").split())


def _piece(whole: Utterance, start: float, end: float, words: Sequence[str]) -> Utterance:
    return dataclasses.replace(whole, id=f"{whole.id}@{start:.2f}", text=" ".join(words), start=start, end=end)


def pieces_of(whole: Utterance, aligned: AlignedText) -> Iterator[Utterance]:
    """Runs of words that were found, with no other sound among them, and a little of the pause on each side."""
    sounds: list[tuple[float, float, AlignedWord | None]] = [(*span, None) for span in aligned.untranscribed]
    sounds += [
        (word.start, word.end, word) for word in aligned.words if word.start is not None and word.end is not None
    ]
    sounds.sort(key=lambda sound: sound[0])
    run: list[str] = []
    opening = max(aligned.start, sounds[0][0] - _PAUSE)
    for (_, end, word), (following, _, next_word) in zip(sounds, [*sounds[1:], (aligned.end, 0, None)], strict=True):
        run += [word.spoken] if word else []
        pause = following - end
        if not word or not next_word or end - opening > (_SHORTEST if pause >= _PAUSE else _LONGEST):
            if run:
                yield _piece(whole, opening, end + min(pause / 2, _PAUSE), run)
            run = []
            opening = following - min(pause / 2, _PAUSE)


def _guess_pieces(whole: Utterance, front_end: FrontEnd) -> list[Utterance]:
    """Share the words among the stretches between pauses, as sentence aligners do by length (Gale and Church, 1993)."""
    recording = Recording.read(whole, front_end)
    loud = np.flatnonzero(recording.cepstra().speech)
    breaks = np.flatnonzero(np.diff(loud) > _PAUSE * FRAMES_PER_SECOND)
    starts, ends = (
        recording.start + loud[at] / FRAMES_PER_SECOND for at in (np.append(0, breaks + 1), np.append(breaks, -1))
    )
    words = (whole.text or "").split()
    cuts = _share_words(ends - starts + 0.01, words)
    return [
        _piece(whole, max(recording.start, start - _PAUSE / 2), min(recording.end, end + _PAUSE / 2), words[first:last])
        for start, end, first, last in zip(starts.tolist(), ends.tolist(), cuts, cuts[1:], strict=False)
        if last > first
    ]


def _share_words(seconds: np.ndarray, words: Sequence[str]) -> list[int]:
    """The first word of each stretch, and the number of words: the cheapest way, by dynamic programming in a band."""
    due = np.append(0, np.cumsum([1 + sum(map(str.isalnum, word)) for word in words], dtype=float))
    due *= seconds.sum() / due[-1]
    stopping = np.array([0.0] + [_NO_PUNCTUATION * word[-1].isalnum() for word in words])
    costs = np.full(len(due), np.inf)
    taken = np.arange(_MOST_WORDS_IN_A_BREATH)
    choices = []
    costs[0] = 0
    for length, clock in zip(seconds, np.cumsum(seconds), strict=True):
        middle = int(np.searchsorted(due, clock))
        ends = np.arange(max(0, middle - _BAND), min(len(due), middle + _BAND))
        firsts = np.maximum(ends[:, None] - taken, 0)
        ways = costs[firsts] + (due[ends, None] - due[firsts] - length) ** 2 / (2 * _VARIANCE_A_SECOND * (length + 0.3))
        costs[:] = np.inf
        costs[ends] = ways.min(axis=1) + stopping[ends]
        choices.append((ends[0], firsts[np.arange(len(ends)), ways.argmin(axis=1)]))
    cuts = [int(np.flatnonzero(np.isfinite(costs)).max(initial=choices[-1][0]))]
    for lowest, firsts in reversed(choices):
        cuts.append(int(firsts[np.clip(cuts[-1] - lowest, 0, len(firsts) - 1)]))
    return cuts[::-1]
