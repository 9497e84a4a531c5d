"""Transcribing a conversation whose turns are known, so that each speaker is normalised and adapted to alone."""

import bisect
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

from asr._support.parallel import Workers
from asr.corpus.rttm import Turn
from asr.decoding.transcriber import Piece, Transcriber
from asr.features.framing import FRAMES_PER_SECOND
from asr.results import Transcript

_SHORTEST_PIECE = 20  # frames


def transcribe_turns(
    transcriber: Transcriber,
    pieces: Iterable[Piece],
    turns: Sequence[Turn],
    workers: Workers,
    progress: Callable[[float], object],
) -> Transcript:
    """Each word has its speaker. Speech that lies in no turn goes to the nearest."""
    speakers: list[str | None] = []

    def numbered() -> Iterator[Piece]:
        """Each piece is a source of its own, so that its words can be told from the others'."""
        for piece in _cut(pieces, _one_at_a_time(turns)):
            speakers.append(piece.speaker)
            yield piece._replace(source=len(speakers) - 1)

    parts = []
    for source, part in transcriber.transcribe(numbered(), workers, progress).items():
        words = tuple(dataclasses.replace(word, speaker=speakers[source]) for word in part.words)
        parts.append(dataclasses.replace(part, words=words))
    return Transcript.joined(parts)


def _one_at_a_time(turns: Sequence[Turn]) -> list[Turn]:
    """In order and without overlaps: whoever cuts in has the floor, and then the other has it back."""
    flat: list[Turn] = []
    for turn in sorted(turns, key=lambda turn: (turn.start, -turn.end, turn.speaker)):
        first = bisect.bisect(flat, turn.start, key=lambda each: each.end)
        before = [each._replace(end=turn.start) for each in flat[first:] if each.start < turn.start]
        after = [each._replace(start=max(each.start, turn.end)) for each in flat[first:] if each.end > turn.end]
        flat[first:] = [*before, turn, *after]
    return flat


def _cut(whole: Iterable[Piece], turns: Sequence[Turn]) -> Iterator[Piece]:
    """Pieces with one speaker each."""
    pairs = [(before, after) for before, after in itertools.pairwise(turns) if before.speaker != after.speaker]
    changes = [(min(before.end, after.start) + after.start) / 2 for before, after in pairs]
    speakers = [turns[0].speaker, *(after.speaker for _, after in pairs)]
    for piece in whole:
        start = piece.recording.start
        cuts = [0]
        for time in changes[bisect.bisect(changes, start) :]:
            if (frame := round((time - start) * FRAMES_PER_SECOND)) > piece.frames - _SHORTEST_PIECE:
                break
            cuts += [frame] if frame - cuts[-1] >= _SHORTEST_PIECE else []
        for first, end in itertools.pairwise([*cuts, piece.frames]):
            speaker = speakers[bisect.bisect(changes, start + (first + end) / 2 / FRAMES_PER_SECOND)]
            yield piece.part(first, end)._replace(speaker=speaker)
