"""What the columns of a CTC model's output mean, by the conventions of wav2vec2, NeMo, torchaudio and their kin.

Labels become *units*, which are the search's phones. Labels that differ only in case or punctuation share a unit, and
those that spell nothing, such as <s> or a comma, count as the blank.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.vocabulary import FILLERS, NOISE, SILENCE
from lm.errors import InputError
from lm.text import fold

LabelList = Sequence[str] | Mapping[str, int]

WORD_MARK = "▁"  # begins the first piece of a word
SEPARATOR = SILENCE  # A pause begins with it.
BLANK = NOISE  # No word has this phone, so its number is free.
_BLANKS = "<blank>", "<blk>", "<b>", "<pad>", "[pad]", "<eps>", "", "ε", "_"  # the surest first
_SEPARATORS = "|", " ", "<space>", WORD_MARK
_WORD_MARKS = WORD_MARK, "Ġ", " "
_CONTINUATION = "##"
_SPECIAL = re.compile(r"<[^<>]+>|\[[^\[\]]+\]")


class Labels(NamedTuple):
    units: tuple[str, ...]  # the FILLERS, and then what each of the others spells
    unit: np.ndarray  # int32 (columns)
    mark: str  # WORD_MARK if the labels are word pieces, and otherwise nothing
    separated: bool  # Must a separator come between words?

    @classmethod
    def of(cls, labels: LabelList, blank: int | str | None = None, separator: int | str | None = None) -> "Labels":
        """See `CtcDecoder`."""
        names = _in_order(labels)
        blank = _usual_blank(names) if blank is None else _column(names, blank, "blank")
        names += [""] * (blank == len(names))
        if separator is None:
            separators = [names.index(each) for each in _SEPARATORS if each in names and each != names[blank]][:1]
        else:
            separators = [_column(names, separator, "separator")]
        if blank in separators or len(names) in separators:
            raise InputError("the separator must be one of the labels, and not the blank; give another")
        texts = _with_word_marks(
            ["" if n == blank or _SPECIAL.fullmatch(name) else name for n, name in enumerate(names)]
        )
        mark = WORD_MARK if any(text.startswith(WORD_MARK) and text != WORD_MARK for text in texts) else ""
        for column in separators:
            texts[column] = WORD_MARK
        spelt = sorted(set(texts) - {"", WORD_MARK}, key=texts.index)
        if not spelt:
            raise InputError("no label spells anything; give the model's letters or word pieces, in order")
        # A word may also begin with the bare mark, so among pieces that is a unit too.
        units = (*FILLERS, *spelt, *[WORD_MARK] * bool(mark and WORD_MARK in texts))
        number = {unit: n for n, unit in enumerate(units)} | {"": BLANK, WORD_MARK: SEPARATOR}
        unit = np.array([number[text] for text in texts], np.int32)
        return cls(units, unit, mark, separated=not mark and WORD_MARK in texts)


def _in_order(labels: LabelList) -> list[str]:
    if isinstance(labels, Mapping):
        if set(map(str, labels.values())) != set(map(str, range(len(labels)))):
            raise InputError("the labels' numbers must run from 0, each once; give the whole vocabulary")
        return sorted(labels, key=lambda label: int(labels[label]))
    if not all(isinstance(label, str) for label in labels):
        raise InputError("labels must be strings; give the model's letters or word pieces, in order")
    return list(labels)


def _usual_blank(names: list[str]) -> int:
    """torchaudio's is a hyphen in the first column. NeMo's has no label, and follows the others."""
    lowered = [name.lower() for name in names]
    found = [lowered.index(each) for each in _BLANKS if each in lowered]
    return found[0] if found else 0 if names[:1] == ["-"] else len(names)


def _column(names: list[str], given: int | str, role: str) -> int:
    if isinstance(given, str) and given in names:
        return names.index(given)
    if isinstance(given, str) or not 0 <= given <= len(names):
        raise InputError(f"the {role} {given!r} is not among the labels; give one of them, or its column from 0")
    return int(given)


def _with_word_marks(names: list[str]) -> list[str]:
    """Folded, without punctuation, and with WORD_MARK for any other way of showing where words begin."""
    if any(name.startswith(_CONTINUATION) and name != _CONTINUATION for name in names):
        names = [name[2:] if name.startswith(_CONTINUATION) else name and WORD_MARK + name for name in names]
    marked = (name.startswith(_WORD_MARKS) and (len(name) > 1 or name in _SEPARATORS) for name in names)
    return [
        WORD_MARK + _letters(name[1:]) if begins else _letters(name) for name, begins in zip(names, marked, strict=True)
    ]


def _letters(name: str) -> str:
    return "".join(each for each in fold(name) if each in "'-" or unicodedata.category(each)[0] in "LMN")
