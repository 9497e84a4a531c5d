"""A lattice as a graph of words, with the best path along the middle and its rivals in lanes above and below."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asr.features.excerpts import checked
from asr.lattice.determinise import determinise, minimise
from asr.lattice.graph import NO_WORD, Lattice
from asr.plot.canvas import BLUE, WIDTH, inches, picture, plain
from asr.results import Transcript
from lm.errors import InputError

MOST_WORDS = 150  # on the best path
MOST_RIVALS = 20
_LEAST_POSTERIOR = 0.005
_POINTS = 8
_BEND = 0.14  # inches that an arc takes to change lanes
_ROW, _OVERLAP = WIDTH - 1.4, 0.6  # inches of the graph in a row of the picture, and repeated on each side
_ENDS = _OVERLAP - 0.1  # more in the first and last rows, which have nothing to repeat
_LANE = 0.3  # inches


def lattice(
    result: Transcript | Lattice, *, rivals: int = 5, start: float | None = None, end: float | None = None
) -> Figure:
    """The likeliest word sequences, each once, with the posterior probability of each doubtful word.

    At most `rivals` paths are drawn beside the best at any time. `start` and `end` choose among the stretches of
    speech in a transcript.
    """
    if not 0 <= rivals <= MOST_RIVALS:
        raise InputError(f"a picture has room for 0 to {MOST_RIVALS} rivals, not {rivals}")
    first, last = checked((start, end))
    pieces = result.pieces if isinstance(result, Transcript) else [result]
    whole = Lattice.chain([piece for piece in pieces if piece.times[0] < last and piece.times[-1] > first])
    if (words := np.count_nonzero(whole.best_path()["word"]) if len(whole.arcs) else 0) > MOST_WORDS:
        raise InputError(f"the lattice is over {MOST_WORDS} words long; choose a start and an end")
    if not words:
        figure, axes = picture(0.6)
        axes.set_axis_off()
        figure.suptitle("No words")
        return figure
    layout = _Layout(minimise(determinise(whole)), rivals)
    rows = [layout.arcs_between(left - _OVERLAP, left + _ROW + _OVERLAP) for left in layout.lefts]
    heights = [_LANE * (np.ptp(layout.lanes_of(arcs)) + 1.2) for arcs in rows]
    figure, grid = picture(sum(heights) + 0.35 * len(rows) + 0.3, len(rows), squeeze=False, height_ratios=heights)
    for number, (axes, arcs) in enumerate(zip(grid[:, 0], rows, strict=True)):
        layout.draw(axes, arcs, number)
    axes.set_xlabel("Time at which each word ends (s), stretched to fit the words")
    return figure


class _Layout:
    """x is in inches, and y in lanes."""

    def __init__(self, graph: Lattice, rivals: int) -> None:
        self.source = graph.arcs["source"]
        self.target = graph.arcs["target"]
        self.posteriors = graph.posteriors()
        self.labels = [
            "" if word == NO_WORD else graph.words[word] + (f" {share:.2f}" if share < 0.995 else "")
            for word, share in zip(graph.arcs["word"], self.posteriors, strict=True)
        ]
        self.times = graph.times.astype(float)
        for source, target in zip(self.source, self.target, strict=True):
            self.times[target] = max(self.times[target], self.times[source] + 1e-6)
        detours = list(self._detours(graph.slack(), rivals))
        self.shown = np.concatenate(detours)
        self.x = self._stretch()
        self.lane = np.zeros(len(self.source), int)
        self.node_lane = {0: 0, len(graph.times) - 1: 0}
        self._share_lanes(detours)
        self.lefts = _ENDS + _ROW * np.arange(max(1, math.ceil((self.x[-1] - 2 * _ENDS) / _ROW)))  # of the rows

    def _detours(self, slack: np.ndarray, rivals: int) -> Iterator[list[int]]:
        """The best path's arcs, and then, best first, runs of arcs that leave what is drawn and come back to it."""
        order = np.argsort(slack.round(6), kind="stable").tolist()
        arriving, leaving = ({node[arc]: arc for arc in reversed(order)} for node in (self.target, self.source))
        nodes = {0, len(self.times) - 1}
        arcs = set[int]()
        moments = np.argsort(np.argsort(self.times))
        crowd = np.zeros(len(self.times), int)  # the detours that pass from each node's moment to the next
        for arc in order:
            if arc in arcs or self.posteriors[arc] < _LEAST_POSTERIOR and arcs:
                continue
            detour = [arc]
            while self.source[detour[0]] not in nodes:
                detour.insert(0, arriving[self.source[detour[0]]])
            while self.target[detour[-1]] not in nodes:
                detour.append(leaving[self.target[detour[-1]]])
            if (passed := crowd[moments[self.source[detour[0]]] : moments[self.target[detour[-1]]]]).max() <= rivals:
                passed += 1
                nodes.update(self.target[detour])
                arcs.update(detour)
                yield detour

    def _stretch(self) -> np.ndarray:
        """An x for each node that keeps the order of the times, and leaves every word its room."""
        x = np.zeros(len(self.times))
        latest = 0.0
        for node in np.argsort(self.times):
            arriving = self.shown[self.target[self.shown] == node]
            needs = (x[self.source[arc]] + inches(self.labels[arc], _POINTS) + 2 * _BEND for arc in arriving)
            x[node] = latest = max([latest, *needs])
        return x

    def _share_lanes(self, detours: list[list[int]]) -> None:
        """Each takes the nearest lane that is free."""
        taken: list[tuple[int, float, float]] = []
        for detour in detours:
            ends = [self.source[detour[0]], self.target[detour[-1]]]
            (left, right) = self.x[ends]
            near = np.mean([self.node_lane[node] for node in ends])
            busy = {lane for lane, first, last in taken if first < right and last > left}
            lane = min(set(range(-len(busy), len(busy) + 1)) - busy, key=lambda lane: (abs(lane - near), -lane))
            self.lane[detour] = lane
            self.node_lane |= dict.fromkeys(self.target[detour[:-1]].tolist(), lane)
            taken.append((lane, left, right))

    def arcs_between(self, left: float, right: float) -> np.ndarray:
        return self.shown[(self.x[self.source[self.shown]] < right) & (self.x[self.target[self.shown]] > left)]

    def lanes_of(self, arcs: np.ndarray) -> list[int]:
        return [*self.lane[arcs], *(self.node_lane[node] for node in (*self.source[arcs], *self.target[arcs]))]

    def draw(self, axes: Axes, arcs: np.ndarray, row: int) -> None:
        """One row of the picture. A word is written in the row that holds its middle."""
        left = self.lefts[row]
        ease = (1 - np.cos(np.linspace(0, math.pi, 10))) / 2
        for arc in arcs:
            (x0, y0), (x1, y1) = ((self.x[node], self.node_lane[node]) for node in (self.source[arc], self.target[arc]))
            lane = int(self.lane[arc])
            colour = BLUE if self.lane[arc] == 0 else "0.45"
            xs = np.concatenate([np.linspace(x0, x0 + _BEND, 10), np.linspace(x1 - _BEND, x1, 10)])
            ys = np.concatenate([y0 + (lane - y0) * ease, lane + (y1 - lane) * ease])
            axes.plot(xs, ys, color=colour, linewidth=0.5 + 1.8 * self.posteriors[arc])
            axes.plot([x0, x1], [y0, y1], "o", color="black", markersize=3, zorder=4)
            if self.labels[arc] and np.searchsorted(self.lefts[1:], (x0 + x1) / 2) == row:
                box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
                axes.text(
                    (x0 + x1) / 2,
                    lane,
                    plain(self.labels[arc]),
                    ha="center",
                    va="center",
                    fontsize=_POINTS,
                    bbox=box,
                    in_layout=False,
                )
        ticks: list[int] = []
        for node in sorted((node for node, lane in self.node_lane.items() if lane == 0), key=lambda node: self.x[node]):
            ticks += [node] if not ticks or self.x[node] - self.x[ticks[-1]] > 0.5 else []
        axes.set_xticks(self.x[ticks], [f"{time:.2f}" for time in self.times[ticks]], fontsize=_POINTS)
        lanes = self.lanes_of(arcs)
        axes.set(xlim=(left - _OVERLAP, left + _ROW + _OVERLAP), ylim=(min(lanes) - 0.6, max(lanes) + 0.6), yticks=[])
        axes.spines[["left", "right", "top"]].set_visible(False)
