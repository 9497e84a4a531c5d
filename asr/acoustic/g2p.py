"""Pronunciations for words that the lexicon lacks, by grapheme-to-phoneme conversion (G2P, or letter-to-sound)."""

import logging
from collections.abc import Collection, Iterable, Sequence

from asr.acoustic.vocabulary import FILLERS, Vocabulary
from lexicon import Lexicon, spell
from lexicon.letter_to_sound import LetterToSound
from lm.text import END, START, fold

log = logging.getLogger(__name__)


def guess(spellings: Iterable[str], letter_to_sound: LetterToSound | None, phones: Collection[str], n: int) -> Lexicon:
    """Up to `n` pronunciations for each word that can be read. With no `letter_to_sound`, letters are the phones."""
    if letter_to_sound is not None:
        return letter_to_sound.lexicon_for(spellings, n)
    known = set(phones)
    return Lexicon(
        {word: ways for word, ways in spell(spellings, phones=known).items() if known.issuperset(ways[0].phones)}
    )


def with_guesses(
    vocabulary: Vocabulary, spoken: Iterable[str], letter_to_sound: LetterToSound | None, n: int
) -> Vocabulary:
    """The vocabulary with up to `n` pronunciations for each of the spoken words that it lacks."""
    missing = missing_words(sorted(set(spoken)), vocabulary.index)
    return vocabulary.extended(guess(missing, letter_to_sound, vocabulary.phone_names[len(FILLERS) :], n))


def missing_words(lm_words: Iterable[str], known: Collection[str]) -> list[str]:
    """The words of a language model that have no pronunciation: its out-of-vocabulary (OOV) words."""
    markers = (START, END, *FILLERS)
    return [
        folded
        for word in lm_words
        if word not in known and (folded := fold(word)) not in known and folded not in markers
    ]


def report_guesses(missing: Sequence[str], guessed: Collection[str], owner: str) -> None:
    for found, fate in (True, "were guessed"), (False, "cannot be guessed"):
        if listed := [word for word in missing if (word in guessed) == found]:
            examples = ", ".join(listed[:8]) + ", ..." * (len(listed) > 8)
            log.warning(
                "Pronunciations of %d words of %s are not in the lexicon and %s: %s", len(listed), owner, fate, examples
            )
