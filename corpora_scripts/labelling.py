"""Model labels for clips that have no text: the teacher's words, where our own recogniser heard much the same."""

import dataclasses
import functools
import importlib.util
import itertools
import logging
import re
from collections.abc import Callable, Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

import asr
from asr.audio.reading import read_audio
from asr.corpus import Utterance
from asr.degrade import RATE
from corpora_scripts.modern_text import spoken_words
from lm.errors import InputError

log = logging.getLogger(__name__)

# Whisper's cost is the same for every window of 3,000 frames. People read slowly, so it is given frames further apart
# than the 160 samples that it learnt on.
HOP, WINDOW_FRAMES = 184, 3000
WINDOW_SECONDS = WINDOW_FRAMES * HOP / RATE
LEAST_AGREEMENT = 0.65  # as a share of the letters. On Common Voice's dev set the labels then have 7% errors.
_MARGIN = 0.2  # seconds on each side of the words that we heard, in what the teacher hears
_WINDOWS_AT_ONCE = 16
_SENTENCE_END_LETTERS = 8  # Clips are mostly whole sentences, so a full stop may be this much further from a joint.
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!\b[MDS][rst]\.)\s+(?=[A-Z])")

Transcriber = Callable[[Sequence[np.ndarray]], list[str]]


def require_teacher() -> None:
    if not importlib.util.find_spec("transformers"):
        raise InputError("labelling needs transformers; install nicebeach with its `labelling` extra")


@functools.cache
def load_teacher() -> Transcriber:
    from corpora_scripts.teacher import Teacher

    return Teacher(HOP, WINDOW_FRAMES).transcribe


def label(
    clips: Sequence[Utterance],
    recognizer: asr.Recognizer,
    teacher: Transcriber,
    window_seconds: float,
) -> list[Utterance]:
    """The clips on which the two agree, with the teacher's words. It hears as many at once as fit in its window."""
    heard = [
        dataclasses.replace(clip, text=result.text, start=max(0, first.start - _MARGIN), end=last.end + _MARGIN)
        for clip, result in zip(clips, recognizer.transcribe_all(clips, jobs=1), strict=True)
        if isinstance(result, asr.Transcript) and result.words
        for first, last in [(result.words[0], result.words[-1])]
    ]
    windows, whole = _packed(heard, window_seconds), {clip.id: clip for clip in clips}
    labelled = []
    for first in range(0, len(windows), _WINDOWS_AT_ONCE):
        batch = windows[first : first + _WINDOWS_AT_ONCE]
        for window, written in zip(batch, teacher([_joined(window) for window in batch]), strict=True):
            for clip, text in zip(window, share_out(written, [clip.text or "" for clip in window]), strict=True):
                if (agreement := Levenshtein.normalized_similarity(text, clip.text or "")) >= LEAST_AGREEMENT:
                    columns = {**clip.columns, "agreement": f"{agreement:.2f}"}
                    labelled.append(dataclasses.replace(whole[clip.id], text=text, columns=columns))
    log.info("The recognisers agree on %d of %d clips", len(labelled), len(clips))
    return labelled


def share_out(written: str, heard: Sequence[str]) -> list[str]:
    """The spoken words of what was `written` for several clips together, divided as is what was `heard` in each."""
    sentences = [spoken_words(sentence) for sentence in _SENTENCE_END.split(written)]
    words = list(itertools.chain.from_iterable(sentences))
    starts = np.cumsum([0, *(len(word) + 1 for word in words)])
    ours, theirs = " ".join(heard), " ".join(words)
    blocks = Levenshtein.opcodes(ours, theirs)
    joints = np.cumsum([len(text) + 1 for text in heard[:-1]])
    places = np.interp(joints, [0, *(each.src_end for each in blocks)], [0, *(each.dest_end for each in blocks)])
    handicaps = np.full(len(starts), _SENTENCE_END_LETTERS)
    handicaps[np.cumsum([0, *map(len, sentences)])] = 0
    cuts = [0, *(int((np.abs(starts - place) + handicaps).argmin()) for place in places), len(words)]
    return [" ".join(words[first:end]) for first, end in itertools.pairwise(cuts)]


def _packed(clips: Sequence[Utterance], seconds: float) -> list[list[Utterance]]:
    """First fit, in order. A clip that is longer than a window is left out."""
    windows: list[list[Utterance]] = [[] for _ in clips]
    room = np.full(len(clips), seconds)
    for clip in clips:
        length = (clip.end or 0) - (clip.start or 0)
        if length <= seconds:
            first = int((room >= length).argmax())
            windows[first].append(clip)
            room[first] -= length
    return list(filter(None, windows))


def _joined(clips: Sequence[Utterance]) -> np.ndarray:
    """All equally loud, since the teacher ignores what is far quieter than the loudest."""
    parts = (read_audio(clip.audio, RATE, start=clip.start, end=clip.end) for clip in clips)
    return np.concatenate([0.05 * samples / (samples.std() + 1e-9) for samples in parts])
