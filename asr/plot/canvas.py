"""What all the pictures share. pyplot is not used, so no window opens and no figure is kept."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure

WIDTH = 9.0  # inches
TIME = "Time (s)"
FREQUENCY = "Frequency (kHz)"
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"  # Colour-blind readers can tell these apart.
_BAR = 0.13  # inches: a colour bar's width
_CHARACTER_WIDTH = 0.62  # of the font's size


class Picture(Figure):
    """A figure that Jupyter shows even if pyplot has not been imported."""

    def _repr_png_(self) -> bytes:
        return png(self)


def png(figure: Figure) -> bytes:
    figure.savefig(stream := io.BytesIO(), format="png")
    return stream.getvalue()


def picture(height: float, *shape: int, width: float = WIDTH, **options: Any) -> tuple[Picture, Any]:
    figure = Picture(figsize=(width, height), dpi=100, layout="constrained")
    grid = figure.subplots(*shape, **options)
    for axes in figure.axes:
        axes.ticklabel_format(useOffset=False)  # 200.001 s, and not 0.001 with "+2e2" in a corner
    return figure, grid


def heat_map(axes: Axes, rows: np.ndarray, extent: Sequence[float], unit: str, **options: Any) -> Colorbar:
    """(frames, values) with the frames along the bottom, and a colour bar. Darker is more, as on paper."""
    options = {"cmap": "gray_r", "origin": "lower", "aspect": "auto", "interpolation": "nearest"} | options
    image = axes.imshow(rows.T, extent=(extent[0], extent[1], extent[2], extent[3]), **options)
    return axes.figure.colorbar(image, ax=axes, label=unit, pad=0.01, aspect=axes.bbox.height / axes.figure.dpi / _BAR)


def plain(text: str) -> str:
    """So that a user's text between dollar signs is not set as mathematics."""
    return text.replace("$", r"\$")


def inches(text: str, points: float) -> float:
    """About how wide a text is."""
    return len(text) * points * _CHARACTER_WIDTH / 72


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, 1e-20))
