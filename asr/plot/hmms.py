"""The acoustic model: its alignments, its training and its tying trees."""

import itertools
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from asr.acoustic.tying import LEAF, LEFT, POSITION, POSITIONS, RIGHT, STATES_PER_PHONE, Tying
from asr.features.framing import FRAMES_PER_SECOND
from asr.inspection import State, Trellis
from asr.model import Model
from asr.plot.canvas import BLUE, GREEN, RED, TIME, heat_map, picture, plain
from lm.errors import InputError
from lm.files import PathLike

_LEAST_SHOWN = 0.05  # occupancy, for a pause or a pronunciation that is off the best path
_MOST_DEPTH = 8
_ASKED = {POSITION: "Place", LEFT: "Left", RIGHT: "Right"}
_PLACES = ("middle", "start", "end", "whole")


def occupancy(trellis: Trellis, *, title: str = "") -> Figure:
    """The probability of each state at each frame by forward-backward, beside the one path that Viterbi finds.

    `asr.inspection.trellis` makes the trellis. Pauses and pronunciations that are hardly used are left out.
    """
    rows = sorted(set(trellis.states))
    row_of = np.array(list(map({state: row for row, state in enumerate(rows)}.get, trellis.states)))
    shares = np.zeros((len(trellis.path), len(rows)))
    np.add.at(shares.T, row_of, trellis.occupancy.T)
    used = {rows[row][:3] for row in {*row_of[trellis.path], *np.flatnonzero(shares.max(axis=0) >= _LEAST_SHOWN)}}
    shown = np.flatnonzero([state[:3] in used for state in rows])
    edges = trellis.start + np.arange(len(shares) + 1) / FRAMES_PER_SECOND
    figure, (left, right) = picture(max(3.2, 1.2 + 0.05 * len(shown)), 1, 2, sharex=True, sharey=True)
    heat_map(
        left, shares[:, shown], (edges[0], edges[-1], -0.5, len(shown) - 0.5), "Probability", norm=PowerNorm(0.5, 0, 1)
    )
    right.stairs(np.searchsorted(shown, row_of[trellis.path]), edges, baseline=None, color=RED)
    _label_states(left, right, [rows[row] for row in shown])
    left.set(xlabel=TIME, ylabel="Phones, of three states each", title="Forward-backward")
    right.set(xlabel=TIME, title="Viterbi")
    figure.suptitle(plain(title), visible=bool(title), in_layout=bool(title))
    return figure


def training(model: Model | PathLike) -> Figure:
    """The log likelihood and the number of Gaussians through a model's training.

    The likelihood is of a frame in its states. Compare it within a stage: the features change between them. For a
    CTC model, the picture has the training and validation loss of each epoch.
    """
    loaded = Model.load(model)
    if loaded.ctc:
        return _ctc_losses(loaded.ctc.losses)
    history = loaded.history
    if not history:
        name = "the model" if isinstance(model, Model) else model
        raise InputError(f"{name}: has no record of its training; give a model that this version of `asr train` made")
    figure, (upper, lower) = picture(5.4, 2, sharex=True)
    for stage, members in itertools.groupby(enumerate(history, 1), key=lambda step: step[1].stage):
        steps = list(members)
        (line,) = lower.plot(
            [number for number, _ in steps], [step.gaussians for _, step in steps], "o-", ms=4, label=plain(stage)
        )
        measured = np.reshape(
            [(n, step.log_likelihood) for n, step in steps if step.log_likelihood is not None], (-1, 2)
        )
        upper.plot(*measured.T, "o-", ms=4, color=line.get_color())
    upper.set(ylabel="Log likelihood\n(nats a frame)")
    lower.set(xlabel="Training step", ylabel="Gaussians", yscale="log")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _ctc_losses(losses: np.ndarray) -> Figure:
    figure, axes = picture(3.6)
    epochs = 1 + np.arange(len(losses))
    axes.plot(epochs, losses[:, 0], "o-", ms=3, color=BLUE, label="Training, with changed voices and masks")
    if losses[:, 1].any():
        axes.plot(epochs, losses[:, 1], "o-", ms=3, color=RED, label="Validation")
    axes.set(xlabel="Epoch", ylabel="CTC loss (nats a letter)", ylim=(0, None))
    axes.locator_params("x", integer=True)
    axes.legend(frameon=False)
    return figure


def tree(phone: str, *, state: int = 2, depth: int = 4, model: Model | PathLike | None = None) -> Figure:
    """The first `depth` questions of the tree that ties a phone's first, second or third `state`."""
    model = Model.load(model)
    names = model.vocabulary.phone_names
    tying = model.acoustic.final_hmms.tying
    matches = [name for name in names if name == phone] or [name for name in names if name.lower() == phone.lower()]
    if not matches:
        raise InputError(f"the model has no phone {phone!r}; choose among {' '.join(model.phones)}")
    if not (1 <= state <= STATES_PER_PHONE and 1 <= depth <= _MOST_DEPTH):
        raise InputError(f"the state must be from 1 to {STATES_PER_PHONE}, and the depth from 1 to {_MOST_DEPTH}")
    figure, axes = picture(1)
    drawing = _TreeDrawing(axes, tying, names, depth)
    anything = np.ones(tying.members.shape[1], bool)
    possible = {LEFT: anything, RIGHT: anything, POSITION: np.arange(len(anything)) < POSITIONS}
    drawing.draw(STATES_PER_PHONE * names.index(matches[0]) + state - 1, 0, possible)
    axes.set(
        xlim=(-0.5, drawing.deepest + 0.5),
        ylim=(drawing.leaves - 0.4, -0.6),
        title=plain(f"State {state} of {matches[0]}"),
    )
    axes.set_axis_off()
    figure.set_size_inches(max(3, 2.1 * (drawing.deepest + 1)), 0.8 + 0.45 * drawing.leaves)
    return figure


class _TreeDrawing:
    """The root is on the left, and each leaf has a row."""

    def __init__(self, axes: Axes, tying: Tying, names: tuple[str, ...], depth: int) -> None:
        self.axes = axes
        self.tying = tying
        self.names = names
        self.depth = depth
        self.leaves = self.deepest = 0

    def draw(self, node: int, level: int, possible: dict[int, np.ndarray]) -> float:
        """Draw a node, at which each part of the context can still have the `possible` values. Returns its row."""
        column = int(self.tying.column[node])
        child = int(self.tying.target[node])
        if column == LEAF or level == self.depth:
            self.leaves = self.leaves + 1
            self.deepest = max(self.deepest, level)
            text = f"Tied state {child}" if column == LEAF else f"{self._states_below(node)} tied states"
            return self._box(level, self.leaves - 1, text, "#e2f3ed" if column == LEAF else "white")
        sides = [
            (possible[column] & self.tying.members[node], child),
            (possible[column] & ~self.tying.members[node], child + 1),
        ]
        sides.sort(key=lambda side: side[0].sum())  # The shorter list makes the question.
        rows = [self.draw(below, level + 1, possible | {column: values}) for values, below in sides]
        middle = sum(rows) / 2
        self.axes.plot([level, level + 0.45], [middle, middle], color=BLUE, linewidth=1)
        for row, answer, colour in zip(rows, ("yes", "no"), (GREEN, RED), strict=True):
            self.axes.plot([level + 0.45, level + 0.45, level + 1], [middle, row, row], color=colour, linewidth=1)
            self.axes.text(level + 0.46, row - 0.04, answer, color=colour, fontsize=7, va="bottom")
        listed = [(_PLACES if column == POSITION else self.names)[value] for value in np.flatnonzero(sides[0][0])]
        question = textwrap.fill(
            f"{_ASKED.get(column, 'Phone')} in {{{' '.join(listed)}}}?", 21, max_lines=5, placeholder=" ...}?"
        )
        return self._box(level, middle, question, "#e1eef6")

    def _box(self, level: int, row: float, text: str, colour: str) -> float:
        box = {"boxstyle": "round", "facecolor": colour, "edgecolor": BLUE, "linewidth": 0.6}
        self.axes.text(level, row, plain(text), ha="center", va="center", fontsize=8, bbox=box)
        return row

    def _states_below(self, node: int) -> int:
        child = self.tying.target[node]
        return 1 if self.tying.column[node] == LEAF else self._states_below(child) + self._states_below(child + 1)


def _label_states(left: Axes, right: Axes, states: list[State]) -> None:
    middles = range(STATES_PER_PHONE // 2, len(states), STATES_PER_PHONE)
    left.set_yticks(middles, [plain(states[row].phone) for row in middles], fontsize=8)
    spans = [[row for row, _ in rows] for _, rows in itertools.groupby(enumerate(states), key=lambda pair: pair[1][:3])]
    for axes, rows in itertools.product((left, right), spans[1:]):
        axes.axhline(rows[0] - 0.5, color="0.8", linewidth=0.5)
    worded = [rows for rows in spans if states[rows[0]].word]
    right.secondary_yaxis("right").set_yticks(
        [np.mean(rows) for rows in worded], [plain(states[rows[0]].word) for rows in worded], fontsize=9
    )
