"""Starting a new language from another's model, whose phones align the new speech far better than a flat start does."""

import logging
import os
import re
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np

from asr._support.arrays import spans
from asr.acoustic.gmm.hmms import Hmms
from asr.acoustic.gmm.mixtures import Mixtures
from asr.acoustic.gmm.model import AcousticModel
from asr.acoustic.tying import LEAF, POSITION, POSITIONS, STATES_PER_PHONE, Tying
from asr.acoustic.vocabulary import FILLERS, NOISE, Vocabulary
from asr.model import Model
from lexicon.ipa import is_ipa, nearest_arpabet
from lexicon.phones import is_arpabet, match_phones
from lm.arrays import offsets
from lm.errors import InputError
from lm.files import PathLike, open_text

log = logging.getLogger(__name__)

# What letters usually stand for, in the IPA, where that is not their own value there.
_LETTERS = """
    ' ʔ; 7 ʔ; c k; ch tʃ; č tʃ; tx tʃ; sh ʃ; š ʃ; zh ʒ; ž ʒ; ng ŋ; ny ɲ; ñ ɲ; th θ; dh ð; kh x; gh ɣ; y j; e ɛ;
    ç s; а a; б b; в v; г g; д d; е ɛ; ж ʒ; з z; и i; й j; к k; л l; м m; н n; о o; п p; р r; с s; т t; у u;
    ф f; х x; ц ts; ч tʃ; ш ʃ; щ ʃ; ы ɨ; э ɛ; ю u; я a; і i; α a; β v; γ ɣ; δ ð; ε ɛ; ζ z; η i; ι i; κ k; λ l;
    μ m; ν n; ξ s; ο o; π p; ρ r; σ s; ς s; τ t; υ i; φ f; χ x; ψ s; ω o"""
_SOUNDS = dict(row.split() for row in _LETTERS.split(";"))


def phone_map(phones: Sequence[str], source: Model, table: Mapping[str, str] | PathLike | None) -> dict[str, str]:
    """The `source`'s phone for each of `phones` that the table or its spelling gives one to."""
    found = match_phones(phones, source.phones) if is_arpabet(phones) or not is_arpabet(source.phones) else {}
    if is_arpabet(source.phones):
        in_ipa = is_ipa(phones) and "y" not in phones
        found = {phone: near for phone in phones if (near := _nearest(phone, in_ipa)) in source.phones} | found
    given = (
        _read_table(table)
        if isinstance(table, str | os.PathLike)
        else {k: (v, "the phone map") for k, v in (table or {}).items()}
    )
    for phone, (wanted, origin) in given.items():
        own = match_phones([phone], phones).get(phone)
        if not (theirs := match_phones([wanted], source.phones).get(wanted)):
            raise InputError(f"{origin}: the model has no phone {wanted!r}; use one of {' '.join(source.phones)}")
        if own:
            found[own] = theirs
        else:
            log.warning("%s: the corpus has no phone or letter %r", origin, phone)
    if 2 * len(found) < len(phones):
        lacking = " ".join([phone for phone in phones if phone not in found][:10])
        raise InputError(f"most phones or letters, such as {lacking}, have no like in the model; give a phone map")
    log.info("Phones start as: %s", ", ".join(f"{phone} {found.get(phone, 'any sound')}" for phone in phones))
    return found


def borrowed(source: Model, vocabulary: Vocabulary, mapped: Mapping[str, str]) -> AcousticModel:
    """The source's speaker-independent HMMs for other phones. One that is not `mapped` starts as noise."""
    names = source.vocabulary.phone_names
    like = np.array(
        [
            names.index(phone if phone in FILLERS else mapped.get(phone, names[NOISE]))
            for phone in vocabulary.phone_names
        ]
    )
    hmms = source.acoustic.hmms
    column, members, target = hmms.tying
    # Each phone gets its own copy of the trees, and of the states at their leaves.
    nodes = (STATES_PER_PHONE * like[:, None] + np.arange(STATES_PER_PHONE)).ravel().tolist()
    states: list[int] = []
    targets = []
    for node in nodes:
        grown = states if column[node] == LEAF else nodes
        targets.append(len(grown))
        grown += [target[node]] if column[node] == LEAF else [target[node], target[node] + 1]
    asked = np.zeros((len(column), max(len(like), POSITIONS)), bool)
    asked[:, : len(like)] = members[:, like]
    asked[column == POSITION, :POSITIONS] = members[column == POSITION, :POSITIONS]
    tying = Tying(column[nodes], asked[nodes], np.array(targets, np.int32))
    old = hmms.mixtures
    rows = spans(old.first[states], old.first[1:][states])[1]
    mixtures = Mixtures(offsets(np.diff(old.first)[states]), old.weights[rows], old.means[rows], old.variances[rows])
    return AcousticModel(source.front_end, Hmms(tying, hmms.stay[states], mixtures))


def _nearest(phone: str, in_ipa: bool) -> str | None:
    """A digraph that means nothing in particular goes by its first letter."""
    plain = phone.lower().rstrip("'0123456") or phone
    forms = plain, plain[0], unicodedata.normalize("NFD", plain)[0]
    return next(filter(None, (nearest_arpabet(form if in_ipa else _SOUNDS.get(form, form)) for form in forms)), None)


def _read_table(path: PathLike) -> dict[str, tuple[str, str]]:
    """For each of the corpus's phones, the model's and the line that says so."""
    table: dict[str, tuple[str, str]] = {}
    with open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            cells = re.findall(r'[^\s,;="]+', line.partition("#")[0])
            if cells and len(cells) != 2:
                raise InputError(
                    f"{path}:{number}: expected a phone or letter of the corpus, and then one of the model's"
                )
            if cells and (table or not all(len(cell) > 3 for cell in cells)):  # Long words at the top are a header.
                table[unicodedata.normalize("NFC", cells[0])] = cells[1], f"{path}:{number}"
    return table
