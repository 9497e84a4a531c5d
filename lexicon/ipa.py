"""Between ARPAbet and the International Phonetic Alphabet (IPA)."""

import unicodedata
from collections.abc import Iterable

# Each ARPAbet phone's usual symbol, then English variants as in the Montreal Forced Aligner's dictionaries, and then
# the sounds of other languages for which it is the nearest.
_SYMBOLS = """
    AA ɑ ɒ a ɶ; AE æ; AH ʌ ə ɐ ɘ ɤ; AO ɔ; AW aʊ aw ɑʊ æʊ; AY aɪ aj ɑɪ ai; EH ɛ œ; ER ɝ ɚ ɜ ɜɹ əɹ ø;
    EY eɪ ej e ei; IH ɪ ɨ ᵻ ʏ; IY i; OW oʊ ow əʊ əw o ou; OY ɔɪ ɔj oɪ; UH ʊ ɵ ɯ; UW u ʉ y; B b ɓ; CH tʃ ʧ tɕ ʈʂ;
    D d ɾ ɖ ɗ; DH ð; F f ɸ; G ɡ g ɟ ɣ ɢ ɠ; HH h ç ɦ x χ ħ ʕ; JH dʒ ʤ dʑ ɖʐ; K k c q; L l ɫ ʎ ɭ; M m ɱ; N n ɲ ɳ;
    NG ŋ ɴ; P p; R ɹ r ɻ ʁ ʀ ɽ; S s ts ʦ; SH ʃ ɕ ʂ ɬ; T t ʈ ʔ; TH θ; V v ʋ β; W w ʍ ɥ; Y j ʝ; Z z dz ʣ; ZH ʒ ʑ ʐ"""
_ROWS = [row.split() for row in _SYMBOLS.split(";")]
_USUAL = {row[0]: row[1] for row in _ROWS} | {"AH0": "ə", "ER0": "ɚ"}
_NEAREST = {symbol: row[0] for row in _ROWS for symbol in row[1:]}
STRESS_MARKS = {"1": "ˈ", "2": "ˌ"}


def to_ipa(phone: str) -> str:
    """An ARPAbet phone's symbol, after the mark for any stress digit. Any other phone stays as it is."""
    symbol = _USUAL.get(phone.upper()) or _USUAL.get(phone.upper().rstrip("012"))
    return STRESS_MARKS.get(phone[-1], "") + symbol if symbol else phone


def is_ipa(phones: Iterable[str]) -> bool:
    """Whether a set of phones has any of the IPA's own letters or marks, and no capitals."""
    joined = "".join(phones)
    return joined == joined.lower() and any("\u0250" <= letter <= "\u02ff" or letter in "æðŋθ" for letter in joined)


def nearest_arpabet(symbol: str) -> str | None:
    """Length, stress, tone and other marks do not count."""
    if symbol == "ɾ̃":  # the flap of "winner"
        return "N"
    letters = symbol if symbol[0] == "ç" else unicodedata.normalize("NFD", symbol)
    return _NEAREST.get("".join(each for each in letters if unicodedata.category(each) in ("Ll", "Lo")))
