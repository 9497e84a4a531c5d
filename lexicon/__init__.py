"""Words and their weighted pronunciations, in any phone set and script."""

from typing import TYPE_CHECKING, Any

from lexicon.entries import Lexicon, Pronunciation
from lexicon.files import read_lexicon, write_lexicon
from lexicon.spelling import spell

if TYPE_CHECKING:
    from lexicon.letter_to_sound import LetterToSound

__all__ = ["LetterToSound", "Lexicon", "Pronunciation", "read_lexicon", "spell", "write_lexicon"]


def __getattr__(name: str) -> Any:
    if name != "LetterToSound":
        raise AttributeError(f"module 'lexicon' has no attribute {name!r}")
    from lexicon.letter_to_sound import LetterToSound  # Only on first use, since it needs numba.

    return LetterToSound
