"""New times for captions, which are never worse than the ones that they came with.

A cue and those after it that only repeat it are one *line*. A line keeps its times if they fit its words. Otherwise it
takes its words' times, and where words were not found, its old times move as far as those of the lines around it.
"""

import bisect
import functools
import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from asr.alignment.results import AlignedText, AlignedWord
from asr.corpus.passages import Passage

Span = tuple[float, float]

# Times fit if a line comes up at most so many seconds before its words, stays on for so long after them, and cuts off
# no more than so much of them. These follow subtitlers' custom, and were not tuned.
_LEAD = 0.5
_LINGER = 1.5
_CLIP = 0.15
_NEIGHBOURS = 3  # on each side, that show how far the old times are out
_DOUBTFUL = 0.5  # mean confidence
_SHORTEST_CUE = 0.5  # Seconds, for a cue with no word found,
_USUAL_CUE = 2.0  # and for one that had no times either.


@dataclass
class _Line:
    cues: list[Passage]
    words: list[AlignedWord] = field(default_factory=list)

    @property
    def old(self) -> Span | None:
        start = self.cues[0].start
        end = self.cues[-1].end
        return None if start is None or end is None or end <= start else (start, end)

    @functools.cached_property
    def heard(self) -> Span | None:
        """From the first of its words that was found to the last."""
        times = [time for word in self.words for time in (word.start, word.end) if time is not None]
        return (min(times), max(times)) if times else None

    @property
    def is_sure(self) -> bool:
        whole = bool(self.words) and all(word.start is not None for word in self.words)
        return whole and statistics.fmean(word.confidence for word in self.words) >= _DOUBTFUL


def retimed_spans(aligned: AlignedText) -> list[Span]:
    """The start and end of each passage."""
    lines: list[_Line] = []
    line_of = []
    for passage in aligned.passages:
        if lines and passage.repeated and not passage.spoken:
            lines[-1].cues.append(passage)
        else:
            lines.append(_Line([passage]))
        line_of.append(lines[-1])
    for word in aligned.words:
        line_of[word.passage].words.append(word)
    shifts = _shifts(lines)
    spans = {i: span for i, line in enumerate(lines) if (span := _span(line, shifts[i]))}
    heard = [i for i, line in enumerate(lines) if line.heard]
    for before, after in itertools.pairwise([-1, *heard, len(lines)]):
        earliest = spans[before][0] if before in spans else -math.inf
        latest = spans[after][0] if after in spans else math.inf
        for i in range(before + 1, after):
            if i in spans and spans[i] != lines[i].old and not earliest <= spans[i][0] <= latest:
                del spans[i]  # A line must not be moved past its neighbours.
    placed = [-1, *spans, len(lines)]
    for before, after in itertools.pairwise(placed):
        gap = spans.get(before, (0, aligned.start))[1], spans.get(after, (aligned.end, 0))[0]
        spans.update(enumerate(_share(gap, lines[before + 1 : after]), before + 1))
    for i, (line, following) in enumerate(itertools.pairwise(lines)):
        if line.old and following.old and line.old[1] <= following.old[0]:
            spans[i], spans[i + 1] = _apart(line, spans[i], following, spans[i + 1])
    return [span for i, line in enumerate(lines) for span in _among_cues(line, spans[i])]


def _fits(span: Span, heard: Span) -> bool:
    return -_CLIP <= heard[0] - span[0] <= _LEAD and -_CLIP <= span[1] - heard[1] <= _LINGER


def _shifts(lines: Sequence[_Line]) -> list[float | None]:
    """How far the old times are out around each line, or None if the lines there do not agree on that."""
    known = {
        i: 0.0 if _fits(line.old, line.heard) else line.heard[0] - line.old[0]
        for i, line in enumerate(lines)
        if line.is_sure and line.old and line.heard
    }
    numbers = list(known)
    shifts: list[float | None] = []
    for i in range(len(lines)):
        at = bisect.bisect(numbers, i)
        near = [known[number] for number in numbers[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]]
        usual = statistics.median_low(near or [0.0])  # With no evidence against them, the old times stand.
        shifts.append(usual if 2 * sum(abs(shift - usual) <= _LEAD for shift in near) >= len(near) else None)
    return shifts


def _span(line: _Line, shift: float | None) -> Span | None:
    heard = line.heard
    if line.old and heard and _fits(line.old, heard):
        return line.old
    if line.is_sure or not line.old or shift is None or line.old[0] + shift < 0:
        return heard
    moved = line.old[0] + shift, line.old[1] + shift
    if not heard or heard[1] <= moved[0] or moved[1] <= heard[0]:  # A few doubtful words elsewhere prove nothing.
        return moved
    start = heard[0] if line.words[0].start is not None else min(heard[0], moved[0])
    end = heard[1] if line.words[-1].end is not None else max(heard[1], moved[1])
    return start, end


def _share(gap: Span, lost: Sequence[_Line]) -> list[Span]:
    """Lines that nothing places share the gap between their neighbours."""
    longest = max((line.old[1] - line.old[0] for line in lost if line.old), default=_USUAL_CUE)
    step = max(0.0, gap[1] - gap[0]) / max(1, len(lost))
    length = max(_SHORTEST_CUE, min(step, longest))  # With no room, overlapping is better than flashing by.
    return [(gap[0] + index * step, gap[0] + index * step + length) for index in range(len(lost))]


def _apart(line: _Line, first: Span, following: _Line, second: Span) -> tuple[Span, Span]:
    """Two lines that did not overlap before do not now, unless one would be left with no time. Words have priority."""
    if first[1] <= second[0]:
        return first, second
    edge = max(second[0], line.heard[1] if line.heard else 0)
    if following.heard:
        edge = min(edge, following.heard[0])
    shortest = [0 if each.heard else _SHORTEST_CUE for each in (line, following)]
    if first[0] + shortest[0] < edge < second[1] - shortest[1]:
        return (first[0], edge), (edge, second[1])
    return first, second


def _among_cues(line: _Line, span: Span) -> list[Span]:
    """A line's cues keep their shares of it."""
    if not line.old or len(line.cues) == 1:
        return [span] * len(line.cues)
    times = np.interp([(cue.start or 0, cue.end or 0) for cue in line.cues], line.old, span)
    return [(start, end) for start, end in times.tolist()]
