"""Words and their weighted pronunciations, in any phone set and script."""

from lexicon.entries import Lexicon, Pronunciation
from lexicon.files import read_lexicon, write_lexicon
from lexicon.spelling import spell

__all__ = ["Lexicon", "Pronunciation", "read_lexicon", "spell", "write_lexicon"]
