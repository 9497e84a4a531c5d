"""Reading Praat's TextGrids, by the manual's "TextGrid file formats".

The long and short forms hold the same values in the same order: numbers, strings and flags that stand free. All else,
such as `xmin =` or `item [1]:`, is comment.
"""

import contextlib
import logging
import math
import re

from asr.corpus.tiers import Interval, RawTier
from lm.errors import InputError
from lm.files import PathLike

log = logging.getLogger(__name__)

_TOKEN = re.compile(r'\s*+(?:!.*|"(?P<string>(?:[^"]++|"")*+)"(?!\S)|(?P<value>[-+\d<"]\S*)|\S+)')


def parse_textgrid(text: str, path: PathLike) -> list[RawTier]:
    """Every tier, as Praat reads it."""
    if not re.match(r'\s*(File type *= *)?"(ooTextFile|Praat chronological)', text):
        raise InputError(f"{path}: not a readable TextGrid; save it from Praat as a text file")
    values = _Values(text, path)
    is_chronological = values.string().startswith("Praat chronological")
    if not is_chronological and (kind := values.string()).split()[:1] != ["TextGrid"]:
        raise InputError(f"{path}: is a Praat {kind}; give a TextGrid")
    values.span()
    tiers = []
    for _ in range(values.count() if is_chronological or values.flag() else 0):
        if (kind := values.string()) not in ("IntervalTier", "TextTier"):
            raise values.error("IntervalTier or TextTier")
        tiers.append(tier := RawTier(values.string(), kind == "TextTier", []))
        values.span()
        for _ in range(0 if is_chronological else values.count()):
            tier.intervals.append(values.interval(tier))
    while is_chronological and values.remain():
        if not 1 <= (number := values.count()) <= len(tiers):
            raise values.error("a tier's number")
        tiers[number - 1].intervals.append(values.interval(tiers[number - 1]))
    if values.remain():
        log.warning("%s:%d: more follows than the TextGrid declares, and is left out as in Praat", path, values.line)
    return [tier._replace(intervals=sorted(tier.intervals, key=lambda each: each.start)) for tier in tiers]


class _Values:
    def __init__(self, text: str, path: PathLike) -> None:
        self._text = text
        self._path = path
        self._tokens = (token for token in _TOKEN.finditer(text.rstrip()) if token.lastgroup)
        self._next = next(self._tokens, None)
        self._position = 0

    @property
    def line(self) -> int:
        return 1 + self._text.count("\n", 0, self._position)

    def remain(self) -> bool:
        return self._next is not None

    def error(self, wanted: str) -> InputError:
        return InputError(f"{self._path}:{self.line}: expected {wanted}; correct the TextGrid, or save it from Praat")

    def string(self) -> str:
        return self._take("string", "a text in double quotes, with any quote inside it doubled").replace('""', '"')

    def flag(self) -> bool:
        if (flag := self._take("value", "<exists>")) not in ("<exists>", "<absent>"):
            raise self.error("<exists>")
        return flag == "<exists>"

    def number(self) -> float:
        numerator, _, denominator = self._take("value", "a number").partition("/")
        with contextlib.suppress(ValueError, ZeroDivisionError):
            if math.isfinite(number := float(numerator) / float(denominator or 1)):
                return number
        raise self.error("a number with a decimal point")

    def count(self) -> int:
        if (number := self.number()) < 0 or not number.is_integer():
            raise self.error("a count")
        return int(number)

    def span(self) -> tuple[float, float]:
        start = self.number()
        if (end := self.number()) < start:
            raise self.error("an end after the start")
        return start, end

    def interval(self, tier: RawTier) -> Interval:
        start, end = (self.number(),) * 2 if tier.has_points else self.span()
        return Interval(start, end, self.string())

    def _take(self, group: str, wanted: str) -> str:
        if (token := self._next) is None:
            raise InputError(f"{self._path}: is cut off, since it declares more than it holds; copy or save it again")
        self._position = token.start(str(token.lastgroup))
        self._next = next(self._tokens, None)
        if token[group] is None:
            raise self.error(wanted)
        return token[group]
