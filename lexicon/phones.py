"""What is known about phone sets: ARPAbet, its stress digits, and the names that silence and noise go by."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

from lexicon.ipa import is_ipa, nearest_arpabet

_VOWELS = "AA AE AH AO AW AX AXR AY EH ER EY IH IX IY OW OY UH UW UX"
_CONSONANTS = "B CH D DH DX EL EM EN F G HH JH K L M N NG NX P Q R S SH T TH V W WH Y Z ZH"
_STRESSED = frozenset(vowel + digit for vowel in _VOWELS.split() for digit in "012")
_ARPABET = _STRESSED.union(_VOWELS.split(), _CONSONANTS.split())


def is_filler(phone: str) -> bool:
    """Whether a phone stands for silence or noise in Kaldi, MFA or Sphinx."""
    return phone.strip("<>").lower() in ("sil", "spn", "nsn") or (len(phone) > 2 and phone[0] == phone[-1] == "+")


def is_arpabet(phones: Iterable[str]) -> bool:
    """Whether running phones are ARPAbet, apart from a few slips or additions."""
    counts = Counter(phones)
    return sum(count for phone, count in counts.items() if phone.upper() in _ARPABET) >= 0.95 * counts.total()


def is_vowel(phone: str) -> bool:
    """In ARPAbet."""
    return without_stress(phone).upper() + "1" in _STRESSED


def without_stress(phone: str) -> str:
    return phone[:-1] if phone.upper() in _STRESSED else phone


def match_phones(phones: Iterable[str], phone_set: Collection[str]) -> dict[str, str]:
    """Map each phone to its spelling in `phone_set`, leaving out those that have none."""
    phones = list(phones)
    if is_ipa(phones) and is_arpabet(phone_set):
        own = match_phones(filter(None, map(nearest_arpabet, phones)), phone_set)
        return {phone: own[near] for phone in phones if (near := nearest_arpabet(phone)) in own}
    speech = "".join(phone for phone in phone_set if not is_filler(phone))
    # In a set that mixes cases, such as X-SAMPA, "S" and "s" are different sounds.
    ignore_case = speech in (speech.lower(), speech.upper())

    def key(phone: str) -> str:
        return unicodedata.normalize("NFC", phone.lower() if ignore_case else phone)

    by_key = {key(phone): phone for phone in phone_set}
    matches = {}
    for phone in phones:
        unstressed = phone[:-1] if phone.endswith(("0", "1", "2")) else phone
        if match := phone if phone in phone_set else by_key.get(key(phone)) or by_key.get(key(unstressed)):
            matches[phone] = match
    return matches
