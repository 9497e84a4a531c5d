"""Which words are taken for which, and which voices."""

from collections import Counter

import numpy as np
import numpy.typing as npt
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from asr.plot.canvas import heat_map, picture, plain
from asr.scoring import Report
from asr.speakers import trials
from lm.errors import InputError

MOST_WORDS = 60
_OTHER = "(another)"
_NOTHING = "(nothing)"


def confusions(report: Report, *, words: int = 15) -> Figure:
    """A confusion matrix of the `words` that take part in the most errors.

    The rest are counted together as "(another)", and only where they are wrong.
    """
    if not 1 <= words <= MOST_WORDS:
        raise InputError(f"a confusion matrix shows from 1 to {MOST_WORDS} words, not {words}")
    pairs = Counter(pair for each in report.utterances for pair in each.pairs)
    errors = Counter[str]()
    for pair, count in pairs.items():
        for word in filter(None, pair):
            errors[word] += count * (pair.edit != "C")
    labels = sorted(word for word, _ in errors.most_common(words)) + [_OTHER] * (len(errors) > words) + [_NOTHING]
    number = {label: i for i, label in enumerate(labels)}
    counts = np.zeros((len(labels), len(labels)), int)
    for pair, count in pairs.items():
        said, heard = (number.get(word or _NOTHING, -2) for word in pair)
        if pair.edit != "C" or pair.reference in number:
            counts[said, heard] += count
    side = 1.9 + 0.3 * len(labels)
    shades = PowerNorm(0.5, 0, max(1, counts.max()))
    figure, axes = picture(side, width=side + 0.9)
    extent = -0.5, len(labels) - 0.5, len(labels) - 0.5, -0.5
    bar = heat_map(axes, counts.T, extent, "Count", cmap="Blues", norm=shades, origin="upper")
    bar.locator = MaxNLocator(integer=True)
    for (said, heard), count in np.ndenumerate(counts):
        if count:
            axes.text(
                heard,
                said,
                count,
                ha="center",
                va="center",
                fontsize=8 if count < 1000 else 6,
                color="white" if shades(count) > 0.6 else "black",
            )
    axes.set_xticks(range(len(labels)), map(plain, labels), rotation=90)
    axes.set_yticks(range(len(labels)), map(plain, labels))
    axes.set(xlabel="Recognised", ylabel="Said", title=f"Word error rate {report.wer:.1f}%")
    return figure


def tradeoff(report: trials.Report) -> Figure:
    """The detection error trade-off (DET) curve. On its axes, normally distributed scores give a straight line."""
    from scipy.special import ndtri

    def deviates(shares: npt.ArrayLike) -> np.ndarray:
        return ndtri(np.clip(shares, 1e-6, 1 - 1e-6))

    (figure, axes) = picture(5, width=5)
    equal = report.tradeoff.equal_error_rate
    ticks = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 40, 60])
    low, high = deviates(ticks[[0, -1]] / 100)
    axes.plot(*deviates(report.tradeoff))
    for shares, marker, label in (
        ((equal, equal), "o", f"Equal error rate, {equal:.2%}"),
        (report[1:3], "s", f"The threshold: {report.false_accepts:.2%} and {report.false_rejects:.2%}"),
    ):
        axes.plot(*deviates(shares).clip(low, high), marker, label=label, clip_on=False)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_ticks(deviates(ticks / 100), [f"{tick:g}" for tick in ticks])
    axes.set(xlim=(low, high), ylim=(low, high), xlabel="False accepts (%)", ylabel="False rejects (%)")
    axes.set_title(f"Detection error trade-off, {report.trials:,} trials")
    axes.grid(alpha=0.3)
    axes.legend(loc="upper right")
    return figure
