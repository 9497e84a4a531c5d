"""The byte-by-byte work of reading and writing ARPA files: numbers and words to and from arrays."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lm.jit import int64, kernel
from lm.trie import MISSING

_TAB, _NEWLINE, _RETURN, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n\r -.0"
_DECIMALS = 7
_NUMBER_BYTES = 24  # room for any number that is written, with its separator
_EXACT_DIGITS = 15  # a float64 holds a whole number of this many digits


class Fields(NamedTuple):
    """Pieces of a text. Field `i` is `data[start[i]:end[i]]`."""

    data: np.ndarray  # uint8, read-only
    start: np.ndarray  # int64 (fields)
    end: np.ndarray  # int64 (fields)

    def take(self, places: np.ndarray) -> "Fields":
        return Fields(self.data, self.start[places], self.end[places])

    def text(self, place: int) -> str:
        return self.data[self.start[place] : self.end[place]].tobytes().decode()


def split(text: str) -> tuple[Fields, np.ndarray]:
    """The fields between ASCII spaces, and for each line and for the end, the number of fields before it."""
    data = np.frombuffer(f"{text}\n".encode(), np.uint8)
    start, end = np.empty((2, len(data) // 2), np.int64)
    first_field = np.empty(len(data) + 1, np.int64)
    lines = _split(Fields(data, start, end), first_field)
    return Fields(data, start[: first_field[lines]], end[: first_field[lines]]), first_field[: lines + 1]


@kernel
def _split(fields: Fields, first_field: np.ndarray) -> int:
    count = lines = start = first_field[0] = 0
    for position in range(len(fields.data)):
        byte = fields.data[position]
        if byte == _SPACE or _TAB <= byte <= _RETURN:
            if position > start:
                fields.start[count], fields.end[count] = start, position
                count += 1
            start = position + 1
            if byte == _NEWLINE:
                lines += 1
                first_field[lines] = count
    return lines


def plain_decimals(fields: Fields) -> np.ndarray:
    """The value of each field that is written like -12.345, and NaN for any other."""
    values = np.empty(len(fields.start))
    _plain_decimals(fields, values)
    return values


@kernel
def _plain_decimals(fields: Fields, values: np.ndarray) -> None:
    for i in range(len(values)):
        is_negative = fields.data[fields.start[i]] == _MINUS
        whole, scale, digits, after_point = 0.0, 1.0, 0, False
        for position in range(fields.start[i] + is_negative, fields.end[i]):
            byte = fields.data[position]
            if _ZERO <= byte <= _ZERO + 9:
                whole, scale, digits = 10 * whole + (byte - _ZERO), 10 * scale if after_point else scale, digits + 1
            elif byte == _POINT and not after_point:
                after_point = True
            else:
                digits = 0
                break
        values[i] = (-whole if is_negative else whole) / scale if 0 < digits <= _EXACT_DIGITS else np.nan


class WordTable:
    """A vocabulary as bytes, with a hash table from spellings to ids."""

    def __init__(self, words: Sequence[str]) -> None:
        self.spellings, _ = split(" ".join(words))
        self._slots = np.full(4 << len(words).bit_length(), MISSING, np.int32)
        _look_up(self.spellings, self._slots, self.spellings, np.empty(len(words), np.int32), True)

    def ids(self, fields: Fields) -> np.ndarray:
        """The id of each field, or MISSING."""
        found = np.empty(len(fields.start), np.int32)
        _look_up(self.spellings, self._slots, fields, found, False)
        return found


@kernel
def _look_up(words: Fields, slots: np.ndarray, fields: Fields, found: np.ndarray, insert: bool) -> None:
    for i in range(len(found)):
        code = 0
        for position in range(fields.start[i], fields.end[i]):
            code = (code ^ int64(fields.data[position])) * 0x2545F4914F6CDD1D
        slot = (code >> 32) & (len(slots) - 1)
        while slots[slot] != MISSING and not _same(words, slots[slot], fields, i):
            slot = (slot + 1) & (len(slots) - 1)
        if insert:
            slots[slot] = i
        found[i] = slots[slot]


@kernel
def _same(left: Fields, i: int, right: Fields, j: int) -> bool:
    size = left.end[i] - left.start[i]
    if size != right.end[j] - right.start[j]:
        return False
    matched = 0
    while matched < size and left.data[left.start[i] + matched] == right.data[right.start[j] + matched]:
        matched += 1
    return matched == size


def format_rows(words: Fields, ngrams: np.ndarray, log_prob: np.ndarray, backoff: np.ndarray) -> str:
    """A line for each row of word ids, with its `backoff` unless that array is empty."""
    spelling_bytes = int((words.end[ngrams] - words.start[ngrams] + 1).sum())
    out = np.empty(spelling_bytes + 2 * _NUMBER_BYTES * len(ngrams), np.uint8)
    return out[: _format_rows(words, ngrams, log_prob, backoff, out)].tobytes().decode()


@kernel
def _format_rows(words: Fields, ngrams: np.ndarray, log_prob: np.ndarray, backoff: np.ndarray, out: np.ndarray) -> int:
    size = 0
    for row in range(len(ngrams)):
        size = _put_number(log_prob[row], out, size)
        for column in range(ngrams.shape[1]):
            word = ngrams[row, column]
            size = _put(_SPACE if column else _TAB, out, size)
            for position in range(words.start[word], words.end[word]):
                out[size] = words.data[position]
                size += 1
        if len(backoff):
            size = _put_number(backoff[row], out, _put(_TAB, out, size))
        size = _put(_NEWLINE, out, size)
    return size


@kernel
def _put(byte: int, out: np.ndarray, size: int) -> int:
    out[size] = byte
    return size + 1


@kernel
def _put_number(value: float, out: np.ndarray, size: int) -> int:
    """Write a decimal without trailing zeros, from its last digit back."""
    digits, decimals = math.floor(abs(value) * 10**_DECIMALS + 0.5), _DECIMALS
    if value < 0 and digits:
        out[size] = _MINUS
        size += 1
    while decimals and digits % 10 == 0:
        digits, decimals = digits // 10, decimals - 1
    width, limit = 1, 10
    while width <= decimals or digits >= limit:
        width, limit = width + 1, limit * 10
    end = size + width + (decimals > 0)
    for position in range(end - 1, size - 1, -1):
        if decimals and position == end - 1 - decimals:
            out[position] = _POINT
        else:
            out[position] = _ZERO + digits % 10
            digits //= 10
    return end
