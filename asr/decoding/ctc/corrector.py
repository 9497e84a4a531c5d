"""A spelling corrector, which mends greedy decoding one word at a time."""

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from lm.model import NgramModel
from lm.text import fold

_MOST_EDITS = 2


class Corrector:
    """It knows the words of a language model, and how likely each is alone."""

    def __init__(self, lm: NgramModel) -> None:
        likeliest_first = np.argsort(-lm.automaton.log_prob[: len(lm.words)], kind="stable").tolist()
        self._words = [fold(lm.words[n]) for n in likeliest_first if not lm.words[n].startswith(("<", "["))]
        self._known = set(self._words)

    def __call__(self, word: str) -> str:
        """The likeliest of the known words that are fewest edits away, or the `word` itself if none is within two."""
        if word in self._known:
            return word
        nearest = process.extractOne(word, self._words, scorer=Levenshtein.distance, score_cutoff=_MOST_EDITS)
        return nearest[0] if nearest else word
