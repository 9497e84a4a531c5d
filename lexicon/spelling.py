"""Letters as phones, for a language that has no pronouncing dictionary."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator

from lexicon.entries import Lexicon, Pronunciation
from lm.text import fold

# Unicode counts these as letters or marks, but they only shape the writing.
_SILENT_NAMES = ("JOINER", "TATWEEL", "VARIATION SELECTOR", "FILLER")
_TIE_BARS = "\u0361\u035c"
_TONES = "0123456"  # after a vowel. Elsewhere a digit is a letter, as 7 is for a glottal stop.
_VOWELS = frozenset("aeiouyæøœɐɑɒɔəɘɛɜɤɨɪɯɵʉʊʌʏаеиоуыэюя")


def spell(words: Iterable[str], digraphs: Iterable[str] = (), phones: Collection[str] | None = None) -> Lexicon:
    """Pronounce each of `words` as its letters and marks. Tags such as `[noise]`, and numbers, get no entry.

    Each of the `digraphs`, such as "ch", is one phone, and so are letters under a tie bar. An apostrophe joins the
    consonant before it, and a tone digit the vowel. Given a model's `phones`, what it lacks is spelt more plainly.
    """
    listed = sorted((fold(each) for each in (*digraphs, *(phones or ())) if len(each) > 1), key=len, reverse=True)
    unit = re.compile("|".join([*map(re.escape, listed), f".(?:[{_TIE_BARS}].)*"]))
    entries = {}
    for word in dict.fromkeys(map(fold, words)):
        units = _units(unit.findall("".join(map(_sounding, word))))
        own = tuple(units if phones is None else _within(units, phones))
        if own and any(map(str.isalpha, word)) and word[0] + word[-1] not in ("[]", "<>"):
            entries[word] = [Pronunciation(own)]
    return Lexicon(entries)


def _units(letters: list[str]) -> list[str]:
    units: list[str] = []
    vowel = None  # the latest that has no tone yet
    for letter in letters:
        if letter == "'" and units and not _is_vowel(units[-1]):
            units[-1] += letter
        elif letter in _TONES and vowel is not None:
            units[vowel] += letter
        else:
            vowel = len(units) if _is_vowel(letter) else vowel
            units.append(letter)
    return units


def _is_vowel(unit: str) -> bool:
    return unicodedata.normalize("NFD", unit)[0] in _VOWELS


def _within(units: list[str], phones: Collection[str]) -> Iterator[str]:
    for unit in units:
        if unit in phones:
            yield unit
        elif (plain := unit.rstrip("'0123456789")) in phones:
            yield plain
        else:
            yield from (letter for letter in plain if letter in phones or letter not in _TIE_BARS)


@functools.cache
def _sounding(character: str) -> str:
    name = unicodedata.name(character, "")
    if character in "'0123456789":
        return character
    if unicodedata.category(character)[0] not in "LM" or any(silent in name for silent in _SILENT_NAMES):
        return ""
    if name.startswith("HANGUL SYLLABLE"):
        return unicodedata.normalize("NFD", character)
    if "LIGATURE" in name:
        return "".join(filter(str.isalpha, unicodedata.normalize("NFKC", character)))
    return character
