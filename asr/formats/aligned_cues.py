"""The cues of an aligned text: its own captions with new times, or cues cut from running text."""

import dataclasses
import itertools
import re
from collections.abc import Sequence

from asr.alignment.results import AlignedText, AlignedWord
from asr.formats.cues import Cue, Limits, TimedWord, cut_cues, ends_sentence
from asr.formats.retiming import retimed_spans

_LONGEST_SLIP = 3  # More words than this in a row that were not found are taken to be unspoken.
_OPENING = re.compile(r"\n|\s(?=[«“‘(\[¿¡])")


def aligned_cues(aligned: AlignedText, limits: Limits | None = None) -> list[Cue]:
    passages = aligned.passages
    if len(passages) == 1 and passages[0].start is None:
        cues = cut_cues(_timed_words(passages[0].text, aligned.words), limits)
        return [dataclasses.replace(cue, speaker=passages[0].speaker) for cue in cues]
    retimed = zip(passages, retimed_spans(aligned), strict=True)
    cues = [Cue(passage.text, *span, passage.speaker) for passage, span in retimed if passage.text.strip()]
    return sorted(cues, key=lambda cue: cue.start)


def _timed_words(text: str, words: Sequence[AlignedWord]) -> list[TimedWord]:
    """The words with the punctuation between them. One that was not found takes no time, beside a neighbour."""
    slices = _slices(text, words)
    timed: list[TimedWord] = []
    missing: list[str] = []

    def add(piece: str, start: float, end: float) -> None:
        timed.append(TimedWord(" ".join(piece.split()), start, end, piece[-1].isspace()))

    def place_missing(next_start: float | None) -> None:
        if len(missing) > _LONGEST_SLIP and timed:
            timed[-1] = timed[-1]._replace(space_after=True)
        for piece in missing if len(missing) <= _LONGEST_SLIP else []:
            if timed and (next_start is None or not ends_sentence(timed[-1].text)):
                add(piece, timed[-1].end, timed[-1].end)
            elif next_start is not None:
                add(piece, next_start, next_start)
        missing.clear()

    for word, piece in zip(words, slices, strict=True):
        if word.start is None or word.end is None:
            missing.append(piece)
        else:
            place_missing(word.start)
            add(piece, word.start, word.end)
    place_missing(None)
    return timed


def _slices(text: str, words: Sequence[AlignedWord]) -> list[str]:
    """Share out all of the text. Loose punctuation goes with the word before, unless it opens a line or a quote."""
    cuts = [0]
    for word, following in itertools.pairwise(words):
        opening = _OPENING.search(text, word.offset + len(word.word), following.offset)
        cuts.append(opening.end() if opening else following.offset)
    return [text[start:end] for start, end in itertools.pairwise([*cuts, len(text)])] if words else []
