"""From a path of phones to the written tokens with their times, and judging how well it fits."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.vocabulary import NOISE, SILENCE, Vocabulary
from asr.alignment.anchors import UNTRANSCRIBED
from asr.alignment.boundaries import refined
from asr.alignment.confidence import phone_confidences, word_confidences
from asr.alignment.notation import Notation
from asr.alignment.results import AlignedPhone, AlignedText, AlignedWord
from asr.corpus.passages import Passage
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.recordings import Recording
from asr.text.tokens import Token

WORST_MISFIT = 70.0  # how far a stretch may fall behind garbage, in log likelihood, before the text is doubted
_LEAST_MATCH = 0.3  # of the text, or else of the speech
_LEAST_SCATTERED = 0.5  # of a text in which
_TELLING_RUN = 4  # so many words in a row were never found
_PAUSE_IN_SPEECH = 1.0  # seconds: untranscribed stretches closer than this are one


class Placed(NamedTuple):
    """A path of SEGMENTs through some of a text's tokens."""

    path: np.ndarray
    tokens: int
    recording: Recording
    vocabulary: Vocabulary
    guessed: frozenset[str]
    scorer: str  # whose path it is


def fits_throughout(path: np.ndarray) -> bool:
    """Whether no stretch of a path explains the audio much worse than garbage does."""
    so_far = np.append(0, np.cumsum(path["fit"]))
    return len(path) > 0 and bool((np.maximum.accumulate(so_far) - so_far).max() < WORST_MISFIT)


def is_wrong_text(aligned: AlignedText) -> bool:
    """Whether most of the text is missing from the audio, and most of the speech from the text."""
    found = [word.end - word.start for word in aligned.words if word.start is not None and word.end is not None]
    speech = sum(found) + sum(end - start for start, end in aligned.untranscribed)
    runs = itertools.groupby(word.start is not None for word in aligned.words)
    # Any long recording has a few stray words that fit.
    scattered = all(len(list(run)) < _TELLING_RUN for is_found, run in runs if is_found)
    least = _LEAST_SCATTERED if scattered else _LEAST_MATCH
    return len(found) < least * len(aligned.words) and sum(found) <= _LEAST_MATCH * speech


def assemble(
    passages: Sequence[Passage],
    tokens: Sequence[Sequence[Token]],
    parts: Sequence[Placed],
    recording: Recording,
    notation: Notation,
) -> AlignedText:
    """`tokens` has a list for each passage. Between them, the `parts` cover all the tokens in order."""
    written = ((number, token) for number, own in enumerate(tokens) for token in own)
    words = [word for part in parts for word in _words(part, list(itertools.islice(written, part.tokens)), notation)]
    untranscribed = sorted(span for part in parts for span in _untranscribed(part))
    start, end = recording.untrimmed or (recording.start, recording.end)
    return AlignedText(tuple(passages), tuple(words), tuple(untranscribed), round(start, 3), round(end, 3))


def _words(part: Placed, written: Sequence[tuple[int, Token]], notation: Notation) -> Iterator[AlignedWord]:
    is_word = part.path["token"] >= 0
    path = part.path[is_word]
    vocabulary = part.vocabulary
    starts, ends = _times(refined(part.path, part.recording.energies)[is_word], part.recording)
    heard = path["word"].tolist()
    names = [vocabulary.phone_names[phone] for phone in path["phone"].tolist()]
    for first, end in itertools.pairwise([*np.flatnonzero(path["word"] >= 0).tolist(), len(path)]):
        names[first:end] = notation.written(vocabulary.words[heard[first]], tuple(names[first:end]))
    phones = list(map(AlignedPhone, names, starts, ends, phone_confidences(path)))
    bounds = np.searchsorted(path["token"], np.arange(len(written) + 1))
    confidences = iter(word_confidences(part.path, part.scorer))
    for (passage, token), (first, end) in zip(written, itertools.pairwise(bounds.tolist()), strict=True):
        if first == end:
            yield AlignedWord(token.text, None, None, 0.0, (), "", False, passage, token.offset)
            continue
        spoken = [vocabulary.words[word] for word in heard[first:end] if word >= 0]
        guessed = vocabulary.words[NOISE] in spoken or not part.guessed.isdisjoint(spoken)
        said = starts[first], ends[end - 1], next(confidences), tuple(phones[first:end]), " ".join(spoken), guessed
        yield AlignedWord(token.text, *said, passage, token.offset)


def _untranscribed(part: Placed) -> Iterator[tuple[float, float]]:
    if UNTRANSCRIBED not in part.path["token"]:
        return
    sounds = refined(part.path, part.recording.energies)[part.path["phone"] != SILENCE]
    rows = zip((sounds["token"] == UNTRANSCRIBED).tolist(), *_times(sounds, part.recording), strict=True)
    for is_untranscribed, members in itertools.groupby(rows, key=lambda row: row[0]):
        if is_untranscribed:
            _, start, end = next(members)
            for _, next_start, next_end in members:
                if next_start - end > _PAUSE_IN_SPEECH:
                    yield start, end
                    start = next_start
                end = next_end
            yield start, end


def _times(path: np.ndarray, recording: Recording) -> tuple[list[float], list[float]]:
    """Frame t covers the hundredth of a second that begins t hundredths after the recording does."""
    starts, ends = (
        np.minimum(recording.start + path[name] / FRAMES_PER_SECOND, recording.end) for name in ("first", "end")
    )
    return starts.round(3).tolist(), ends.round(3).tolist()
