"""Words, phones, speech and speakers against time."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asr.activity.detectors import Detector
from asr.activity.segments import segments_of, speech_probabilities
from asr.alignment.results import AlignedText
from asr.corpus.given import Audio
from asr.corpus.rttm import Turn
from asr.features.excerpts import Excerpt
from asr.features.framing import FRAMES_PER_SECOND
from asr.plot.canvas import BLUE, GREEN, ORANGE, TIME, WIDTH, inches, picture, plain
from asr.plot.signals import LONGEST_SECONDS, draw_spectrogram, draw_waveform
from asr.results import Transcript
from lm.errors import InputError
from lm.files import PathLike

LONGEST_ALIGNMENT = 30  # seconds
MOST_SPEAKERS = 100
_INCHES_A_SECOND = 2.2  # The shortest phones then have room for a label in one of the rows.
_MARGINS = 1.7  # inches beside the axes
_POINTS = 8

Labelled = tuple[float, float, str]


def alignment(
    audio: Audio,
    result: AlignedText | Transcript,
    sample_rate: int | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
) -> Figure:
    """The words and phones of an alignment, or the words of a transcript, over up to 30 s of spectrogram."""
    heard = Excerpt.read(audio, sample_rate, (start, end), LONGEST_ALIGNMENT)
    tiers = {
        "Words": [
            (word.start, word.end, word.word)
            for word in result.words
            if word.start is not None and word.end is not None
        ]
    }
    if isinstance(result, AlignedText):
        tiers["Words"] += [(*span, "(not in the text)") for span in result.untranscribed]
        tiers["Phones"] = [(phone.start, phone.end, phone.phone) for word in result.words for phone in word.phones]
    width = max(WIDTH, _INCHES_A_SECOND * (heard.end - heard.start))
    ratios = [0.6] * len(tiers) + [2.6]
    figure, (*strips, below) = picture(sum(ratios) + 0.6, len(ratios), width=width, sharex=True, height_ratios=ratios)
    draw_spectrogram(below, heard, window=0.008)
    below.set(xlabel=TIME, xlim=(heard.start, heard.end))
    for axes, (name, tier), colour in zip(strips, tiers.items(), (BLUE, GREEN), strict=False):
        shown = [
            (max(a, heard.start), min(b, heard.end), text) for a, b, text in tier if a < heard.end and b > heard.start
        ]
        _draw_tier(axes, shown, colour, (heard.end - heard.start) / (width - _MARGINS))
        axes.set_ylabel(name, rotation=0, ha="right", va="center")
        if name == "Words":
            below.vlines(
                [time for *times, _ in shown for time in times], *below.get_ylim(), color=colour, linewidth=0.7
            )
    return figure


def speech(
    audio: Audio,
    sample_rate: int | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    detector: Detector | PathLike | None = None,
) -> Figure:
    """The waveform, above a detector's probability of speech and the segments that smoothing makes of it."""
    heard = Excerpt.read(audio, sample_rate, (start, end), LONGEST_SECONDS)
    detector = Detector.load(detector)
    probabilities = speech_probabilities(heard.samples, heard.rate, detector=detector)
    figure, (upper, lower) = picture(4.2, 2, sharex=True)
    draw_waveform(upper, heard)
    bars = [
        (each.start, each.end - each.start) for each in segments_of(probabilities, detector.for_segments, heard.start)
    ]
    lower.broken_barh(bars, (0, 1), color=ORANGE, alpha=0.3, label="Segments")
    times = heard.start + (np.arange(len(probabilities)) + 0.5) / FRAMES_PER_SECOND
    lower.plot(times, probabilities, color=BLUE, linewidth=1, label="Each frame")
    lower.set(xlabel=TIME, ylabel="Probability of speech", ylim=(-0.03, 1.03))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def speakers(turns: Iterable[Turn], *, reference: Iterable[Turn] | None = None) -> Figure:
    """Who spoke when, with a row for each speaker. A `reference` is drawn above the `turns`, for comparison."""
    panels = {"": sorted(turns)} if reference is None else {"Reference": sorted(reference), "Found": sorted(turns)}
    names = [list(dict.fromkeys(turn.speaker for turn in own)) for own in panels.values()]
    if max(map(len, names)) > MOST_SPEAKERS:
        raise InputError(f"there are over {MOST_SPEAKERS} speakers; draw some of the turns")
    rows = [max(1, len(own)) for own in names]
    figure, grid = picture(
        0.6 + 0.35 * sum(rows) + 0.4 * len(rows), len(rows), sharex=True, squeeze=False, height_ratios=rows
    )
    for axes, (title, own), listed in zip(grid[:, 0], panels.items(), names, strict=True):
        for row, name in enumerate(listed):
            bars = [(turn.start, turn.end - turn.start) for turn in own if turn.speaker == name]
            axes.broken_barh(bars, (row - 0.35, 0.7), color="0.45" if title == "Reference" else f"C{row}", linewidth=0)
        axes.set_yticks(range(len(listed)), [plain(name) for name in listed])
        axes.set(ylim=(max(1, len(listed)) - 0.5, -0.5), title=title if own else "Nobody speaks")
    axes.set(xlabel=TIME, xmargin=0.01)
    return figure


def _draw_tier(axes: Axes, tier: Sequence[Labelled], colour: str, seconds_an_inch: float) -> None:
    """Each label takes the first row in which it is clear of the one before."""
    taken: list[float] = []
    for start, end, text in sorted(tier):
        middle = (start + end) / 2
        half = (inches(text, _POINTS) + 0.05) * seconds_an_inch / 2
        row = next((row for row, until in enumerate(taken) if until <= middle - half), len(taken))
        taken[row : row + 1] = [middle + half]
        axes.axvspan(start, end, facecolor=(colour, 0.18), edgecolor="white", linewidth=1.2)
        axes.text(middle, row, plain(text), ha="center", va="center", fontsize=_POINTS, in_layout=False)
    axes.set(yticks=[], ylim=(max(1, len(taken)) - 0.4, -0.6))
    axes.tick_params(bottom=False)
    axes.set_frame_on(False)
