"""How an aligned word's phones are written: as its dictionary has them, without stress, or in the IPA."""

import functools
import itertools

from asr._support.storage import read_record
from asr.model import BUNDLED, Model
from lexicon import Lexicon
from lexicon.ipa import is_ipa, to_ipa
from lexicon.phones import is_arpabet
from lexicon.stress import StressTable
from lm.errors import InputError

NOTATIONS = "dictionary", "plain", "ipa"
STRESS_FILE = "stress.npz"


class Notation:
    """`own` is the user's dictionary, in the model's phones."""

    def __init__(self, name: str, model: Model, own: Lexicon) -> None:
        if name not in NOTATIONS:
            raise InputError(f"there are no phones called {name!r}; choose among {', '.join(NOTATIONS)}")
        if name == "ipa" and not is_arpabet(model.phones) and not is_ipa(model.phones):
            raise InputError("only a model with ARPAbet's phones can give the IPA; leave the choice of phones out")
        self._is_plain = name == "plain"
        self._own = own
        self._own_is_ipa = is_ipa({phone for ways in itertools.islice(own.values(), 1000) for phone in ways[0].written})
        self._in_ipa = (name == "ipa" or self._own_is_ipa) and is_arpabet(model.phones)
        self._stress = read_record(StressTable, BUNDLED / STRESS_FILE) if model.is_english else None
        self.written = functools.lru_cache(maxsize=1 << 16)(self._written)

    def _written(self, word: str, phones: tuple[str, ...]) -> tuple[str, ...]:
        if self._is_plain:
            return phones
        given = next((way.written for way in self._own.get(word, ()) if way.phones == phones), ())
        if given and self._own_is_ipa:
            return given
        written = given or (self._stress.stressed(word, phones) if self._stress else phones)
        return tuple(map(to_ipa, written)) if self._in_ipa else written
