"""Written words as the letters that a letter-to-sound model knows."""

import re
import unicodedata
from collections.abc import Collection, Container

from lm.text import fold

_JOINERS = frozenset("'-‐‑._ \u00ad\u200c\u200d")
_TAG = re.compile(r"<.*>|\[.*\]|\{.*\}|\+\+.*\+\+")
_HANGUL_SYLLABLES = re.compile("[가-힣]+")
# Unicode takes none of these apart.
_PLAIN_FORMS = {"æ": "ae", "œ": "oe", "ß": "ss", "þ": "th", "ð": "th", "ı": "i", "ς": "σ", "‐": "-", "‑": "-"}
_LEAST_SHARE_WITH_SYMBOLS = 0.2


def letters_of(word: str) -> str:
    """A word folded, with Hangul split into jamo. Empty for a tag such as [noise] or a word with no letters."""
    if _TAG.fullmatch(word) or not any(map(str.isalpha, word)):
        return ""
    return _HANGUL_SYLLABLES.sub(lambda match: unicodedata.normalize("NFD", match[0]), fold(word))


def telling_spellings(words: Collection[str]) -> dict[str, str]:
    """The letters of the words that are worth learning from.

    "3d" and "at&t" say nothing about other digits and symbols, unless the lexicon often spells with them, as for tones.
    """
    spellings = {word: letters for word in words if (letters := letters_of(word))}
    symbols = {c for c in set("".join(spellings.values())) - _JOINERS if unicodedata.category(c)[0] not in "LM"}
    plain = {word: letters for word, letters in spellings.items() if symbols.isdisjoint(letters)}
    return spellings if len(spellings) - len(plain) >= _LEAST_SHARE_WITH_SYMBOLS * len(spellings) else plain


def in_alphabet(word: str, alphabet: Container[str]) -> str:
    """A word's letters, each replaced by a plainer form if `alphabet` lacks it. Empty if one has no such form."""
    try:
        return "".join([c if c in alphabet else _plainer(c, alphabet) for c in letters_of(word)])
    except KeyError:
        return ""


def _plainer(letter: str, alphabet: Container[str]) -> str:
    if letter in alphabet:
        return letter
    parts = unicodedata.normalize("NFKD", letter).lower()
    base, has_addition, _ = unicodedata.name(letter, "").partition(" WITH ")
    if letter in _PLAIN_FORMS:
        plain = _PLAIN_FORMS[letter]
    elif letter in _JOINERS or unicodedata.combining(letter):
        plain = ""
    elif not letter.isalpha():
        raise KeyError(letter)
    elif parts != letter:  # One accent at a time, since the alphabet may have the letter with the others.
        plain = unicodedata.normalize("NFC", parts[:-1]) + parts[-1]
    elif has_addition:  # A stroke or a hook, as in "ø".
        plain = unicodedata.lookup(base)
    else:
        raise KeyError(letter)
    return "".join(_plainer(part, alphabet) for part in plain)
