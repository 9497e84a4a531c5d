"""Which vowels of ARPAbet pronunciations are stressed, as a table that is small and quick to open."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lexicon.entries import Lexicon
from lexicon.phones import is_vowel

_MOST_VOWELS = 15  # that fit in a pattern


class StressTable(NamedTuple):
    keys: np.ndarray  # int32, sorted: a checksum of each word with its phones
    patterns: np.ndarray  # int32: its stress digits in base 4, after a leading 1

    @classmethod
    def of(cls, lexicon: Lexicon) -> "StressTable":
        rows = {}
        for word, ways in lexicon.items():
            for way in ways:
                digits = "".join(phone[-1] for phone in way.written if phone[-1] in "012")
                if 0 < len(digits) <= _MOST_VOWELS:
                    rows[_key(word, way.phones)] = int("1" + digits, 4)
        keys, patterns = np.array(sorted(rows.items()), np.int32).reshape(-1, 2).T
        return cls(keys.copy(), patterns.copy())

    def stressed(self, word: str, phones: Sequence[str]) -> tuple[str, ...]:
        """With stress digits, if the table has this pronunciation."""
        key = np.int32(_key(word, phones))
        row = int(np.searchsorted(self.keys, key))
        digits = list(np.base_repr(self.patterns[row], 4)[:0:-1]) if key in self.keys[row : row + 1] else []
        if len(digits) != sum(map(is_vowel, phones)):
            return tuple(phones)
        return tuple(phone + digits.pop() if is_vowel(phone) else phone for phone in phones)


def _key(word: str, phones: Sequence[str]) -> int:
    return zlib.crc32(" ".join([word, *phones]).encode()) - 2**31
