"""Two searches at work: the beam's tokens, and an example's warp through a recording."""

import numpy as np
from matplotlib.figure import Figure

from asr.corpus.given import Audio
from asr.examples.features import SECONDS_PER_ROW
from asr.examples.index import compare
from asr.features.framing import FRAMES_PER_SECOND
from asr.inspection import LiveTokens
from asr.plot.canvas import RED, TIME, heat_map, picture


def tokens(live: LiveTokens) -> Figure:
    """The live tokens at each frame, and their mean against the beam. `asr.inspection.live_tokens` counts them."""
    counts, start = live
    figure, (left, right) = picture(3.6, 1, 2, sharey=True, width_ratios=(3, 1))
    beams = sorted(counts)
    right.plot(beams, [counts[beam].mean() for beam in beams], color="0.6", linewidth=1)
    for beam in beams:
        (line,) = left.plot(
            start + np.arange(len(counts[beam])) / FRAMES_PER_SECOND, counts[beam], linewidth=1, label=f"Beam {beam:g}"
        )
        right.plot(beam, counts[beam].mean(), "o", color=line.get_color())
    left.set(xlabel=TIME, ylabel="Live tokens", yscale="log", title="At each frame", xmargin=0)
    right.set(xlabel="Beam (nats)", title="Mean", xticks=beams)
    figure.legend(loc="outside lower center", ncols=min(6, len(beams)), frameon=False)
    return figure


def similarity(example: Audio, audio: Audio, sample_rate: int | None = None) -> Figure:
    """How like each frame of a spoken `example` is to each of up to five minutes of `audio`, with the best path."""
    cosines, path, times = compare(example, audio, sample_rate)
    figure, axes = picture(3.2)
    extent = times[0], times[-1] + SECONDS_PER_ROW, 0, len(cosines) * SECONDS_PER_ROW
    heat_map(axes, cosines.T, extent, "Similarity (cosine)", vmin=0, vmax=1)
    along = times[path[:, 1]] + SECONDS_PER_ROW / 2
    axes.plot(along, (path[:, 0] + 0.5) * SECONDS_PER_ROW, color=RED, linewidth=1.5)
    axes.set(xlabel="Time in the recording (s)", ylabel="Time in the example (s)")
    axes.set_title(f"The best path is from {along[0]:.2f} to {along[-1]:.2f} s")
    return figure
