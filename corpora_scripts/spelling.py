"""Printed English rewritten as it is read aloud, by the conventions of LibriSpeech's transcripts."""

import re
import unicodedata

from asr.text.abbreviations import TITLES
from asr.text.numbers import MAX_DIGITS, ROMAN, number_words, roman_value

_ABBREVIATIONS = {"etc": "et cetera", "&c": "et cetera", "jr": "junior", "esq": "esquire", "viz": "namely"}
_CURRENCIES = {"$": "dollars", "£": "pounds", "€": "euros"}
_PLAIN = {
    "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "ß": "ss", "ø": "o", "Ø": "O", "’": "'", "‘": "'", "“": '"', "”": '"',
    "—": "--", "–": "-", "_": "",
}  # fmt: skip

_ACCENT = re.compile("[\u0300-\u036f]")
_TITLE = re.compile(r"(?:[MDS](?i:r|rs|t|essrs|me|lle)\b\.?|[CGLPRHV](?i:apt|ol|en|ieut|ov|rof|ev|on)\.)(?![\w'])")
_ABBREVIATION = re.compile(r"(etc|&c|Jr|Esq|viz)\b(?:\.(?!\s+\W?[A-Z]))?")
# "The book I read" holds no numeral, so after a word in lower case a lone I stays.
_DIVISION = re.compile(
    r"(CHAPTER|Chapter|BOOK|Book|PART|Part|VOLUME|Volume|volume|ACT|Act|SCENE|Scene|CANTO|Canto|LETTER|Letter|chapter)"
    rf" +(?!I [a-z]|I'){ROMAN}"
)
_MONARCH = re.compile(rf"(Henry|Edward|George|Charles|Louis|James|William|Richard|Philip|Napoleon) (?!I\b){ROMAN}\.?")
_NUMBER = re.compile(r"([$£]?)(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.(\d+))?((?:st|nd|rd|th|d)\b|%)?")
_DIGIT = re.compile(r"\d")
_MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
_LARGE_SUM = re.compile(r"([$£€])(\d[\d,.]*) ((?:m|b|tr)illion|thousand)")
_OKAY = re.compile(r"\b[Oo][Kk]\b")
_WORLD_WAR = re.compile(r"World War (II?)\b")
_TIME = re.compile(r"\b(\d{1,2}):(\d\d)\b")
_DECADE = re.compile(r"\b(1\d\d0|20\d0|[2-9]0)'?s\b")
_RECENT_YEAR = re.compile(r"(?<![\d,.$£])20[1-9]\d\b(?![,.]\d)")
_BEFORE_UNIT = re.compile(r"(?<=\d)(?!(?:st|nd|rd|th)\b)(?=[A-Za-z])")
_MONTH_AND_DAY = re.compile(rf"\b({_MONTH}) (\d{{1,2}})\b(?![,.:]?\d)")


def plain_letters(text: str) -> str:
    """Remove accents, ligatures and italic marks. Other scripts stay as they are."""
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFD", text))
    for printed, plain in _PLAIN.items():
        text = text.replace(printed, plain)
    return text


def spell_out(text: str) -> str:
    """Write abbreviations, numbers and numerals as words, and keep the punctuation that ends sentences."""
    text = _TITLE.sub(_title, text)
    text = _ABBREVIATION.sub(_abbreviation, text).replace("&", " and ")
    text = _DIVISION.sub(lambda match: f"{match[1]} {number_words(roman_value(match[2]), 'cardinal')}", text)
    text = _MONARCH.sub(_monarch, text)
    if _DIGIT.search(text):
        text = _NUMBER.sub(_number, re.sub(r"\bNo\. ?(?=\d)", "Number ", text))
    return text


def modernise(text: str) -> str:
    """Before `spell_out`: what today's speakers say differently from the readers of old books."""
    text = with_okay(text.replace("e.g.", "for example").replace("i.e.", "that is"))
    text = _WORLD_WAR.sub(lambda war: f"World War {number_words(len(war[1]), 'cardinal')}", text)
    if not _DIGIT.search(text):
        return text
    text = _LARGE_SUM.sub(lambda match: f"{match[2]} {match[3]} {_CURRENCIES[match[1]]}", text.replace("%", " percent"))
    text = _TIME.sub(_time, text)
    text = _DECADE.sub(lambda decade: re.sub("y$", "ie", number_words(int(decade[1]), "year")) + "s", text)
    text = _RECENT_YEAR.sub(lambda year: number_words(int(year[0]), "year"), text)
    return _BEFORE_UNIT.sub(" ", _MONTH_AND_DAY.sub(r"\1 \2th", text))


def with_okay(text: str) -> str:
    """One spelling for a common word, so that its counts are not split."""
    return _OKAY.sub("okay", text)


def _time(match: re.Match[str]) -> str:
    hours, minutes = match.groups()
    return hours if minutes == "00" else f"{hours} {minutes.replace('0', 'oh ') if minutes < '10' else minutes}"


def _starts_word(match: re.Match[str]) -> bool:
    """Checked here because a pattern that begins with a word boundary is several times slower to search for."""
    return not match.string[max(match.start() - 1, 0) : match.start()].isalnum()


def _title(match: re.Match[str]) -> str:
    spoken = TITLES.get(match[0].rstrip(".").lower())
    if not spoken or not _starts_word(match):
        return match[0]
    if spoken == "saint" and not match.string[match.end() : match.end() + 2].strip().isupper():
        return "street"
    return spoken.capitalize()


def _abbreviation(match: re.Match[str]) -> str:
    return _ABBREVIATIONS[match[1].lower()] if _starts_word(match) else match[0]


def _monarch(match: re.Match[str]) -> str:
    # Old books put a stop after the numeral even in the middle of a sentence.
    ends_sentence = match[0].endswith(".") and match.string[match.end() : match.end() + 2].isupper()
    return f"{match[1]} the {number_words(roman_value(match[2]), 'ordinal')}{'.' if ends_sentence else ''}"


def _number(match: re.Match[str]) -> str:
    currency, digits, decimals, suffix = match.groups()
    if len(digits) > MAX_DIGITS:
        return match[0]
    value = int(digits.replace(",", ""))
    if suffix and suffix != "%":
        return f" {number_words(value, 'ordinal')}"
    is_year = len(digits) == 4 and 1000 < value < 2000 and not (currency or decimals or suffix)
    spoken = [number_words(value, "year" if is_year else "cardinal")]
    cents = decimals if currency == "$" and len(decimals or "") == 2 else ""
    if decimals and not cents:
        spoken += ["point", *(number_words(int(digit), "cardinal") for digit in decimals)]
    if currency:
        spoken.append({"$": "dollar", "£": "pound"}[currency] + ("" if value == 1 else "s"))
    if cents and int(cents):
        spoken += [number_words(int(cents), "cardinal"), "cent" if int(cents) == 1 else "cents"]
    if suffix:
        spoken.append("per cent")
    return " " + " ".join(spoken)
