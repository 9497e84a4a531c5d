"""Telling the speaker from quieter speech, such as a television's, by loudness alone. Levels are in decibels."""

import itertools
from collections.abc import Sequence

import numpy as np

from asr.acoustic.topology import Topology
from asr.decoding.paths import Stretch, with_whole_pauses, words_of

_SYLLABLE = 9  # frames over which loudness is averaged
_VOICE_FRAMES = 20  # A voice's level is the least of its loudest so many, which a click cannot raise.
# From the levels of first and last words in Common Voice, AN4 and train-clean-5, and of other speech 15 dB down.
QUIETER = 8.0  # Nearly all of the background is this far below the speaker, but so is one in eight of those words.
_CLEARLY = 10.0  # The speaker is seldom this quiet
_LONG_ENOUGH = 50  # for so many frames,
_FAINT = 15.0  # or this quiet at all.
_GAP = 70  # Frames between loud words, which make a pause in which others may be heard.


def loudness(power: np.ndarray) -> np.ndarray:
    """The level of each frame, over about a syllable."""
    return 10 * np.log10(np.convolve(np.pad(power, _SYLLABLE // 2), np.ones(_SYLLABLE), "valid") + 1e-30)


def voice_level(levels: np.ndarray) -> float:
    """That of the loudest voice in some frames."""
    return float(np.sort(levels)[-min(_VOICE_FRAMES, (len(levels) + 1) // 2)])


def has_stopped(levels: np.ndarray, frames: int) -> bool:
    """Whether the loudest voice has been silent for the last so many frames."""
    return len(levels) > frames and levels[-frames:].max() < voice_level(levels) - QUIETER


def background_words(path: Sequence[Stretch], levels: np.ndarray, frames_per_step: int) -> list[Stretch]:
    """The words that are not the speaker's: quiet ones before and after the loud ones, or in a long gap between them.

    The speaker's own first or last word may be as quiet. So unless a word is faint, there must be enough such speech
    to show that someone else is talking.
    """
    words = words_of(path)
    firsts, ends = frames_per_step * np.array([(each.first, each.end) for each in words]).T
    own = [levels[min(first, len(levels) - 1) : end] for first, end in zip(firsts, ends, strict=True)]
    below = voice_level(np.concatenate(own)) - np.array([each.max() for each in own])

    def apart(least: float) -> np.ndarray:
        """Which words are so much quieter, and not within the speaker's sentence."""
        is_loud = below < least
        before = np.maximum.accumulate(np.where(is_loud, ends, -np.inf))
        after = np.minimum.accumulate(np.where(is_loud, firsts, np.inf)[::-1])[::-1]
        return ~is_loud & (after - before >= _GAP)

    someone_talks = (ends - firsts)[apart(_CLEARLY)].sum() >= _LONG_ENOUGH
    return list(itertools.compress(words, apart(QUIETER if someone_talks else _FAINT)))


def as_pauses(
    path: list[Stretch],
    words: Sequence[Stretch],
    scores: np.ndarray,
    garbage: np.ndarray,
    topology: Topology,
    lm_weight: float,
) -> list[Stretch]:
    """The path with pauses for some of its words. In `scores`, silence then takes any speech during those pauses.

    `garbage` is (steps), on a path's scale.
    """
    taken = garbage.copy()
    for each in words:
        taken[each.first : each.end] = (each.acoustic + each.lm) / (each.end - each.first)
    silence = topology.silence_outputs
    paused = with_whole_pauses(each._replace(word=None, lm=0.0) if each in words else each for each in path)
    for place, (word, first, end, *_) in enumerate(paused):
        if word is None and any(first <= each.first < end for each in words):
            scores[first:end, silence] = lm_weight * taken[first:end, None] - np.log(topology.stay[silence])
            paused[place] = Stretch(None, first, end, float(taken[first:end].sum()), 0.0)
    return paused
