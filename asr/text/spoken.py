"""The ways to say one written token by itself. A reading is folded words with spaces between them."""

import itertools
import re
import unicodedata
from collections.abc import Container

from asr.text import numbers
from asr.text.abbreviations import AFTER_NUMBER, ALWAYS, IN_ADDRESSES, SCALES, SYMBOLS, WITH_STOP
from lm.text import fold, words

MAX_FORMS = 8
NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
CURRENCY = f"[{''.join(numbers.CURRENCIES)}]"

_MAX_VARIED_PIECES = 3
_MAX_SPELLED_LETTERS = 6
_SYMBOL = f"[{''.join(SYMBOLS)}]"
_LETTER = r"[^\W\d_]"
_TAG = re.compile(r"</?[^\W\d_][\w-]*>|\[[^\W\d_][\w-]*\]")
_FIRST = re.compile(rf"[^\W_]|{_SYMBOL}|(?<![.-])[-−.](?=\d)")
_LAST = re.compile(rf"[^\W_]|{_SYMBOL}")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))
_ONE_CHARACTER_FRACTION = re.compile("[¼-¾⅐-⅞]")
_ADDRESS = re.compile(r"^(?:https?://|www\.)|\w@[\w-]+\.\w|\w\.(?:com|org|net|edu|gov|io|co\.uk)(?:/|$)")
_INITIALS = re.compile(r"(?:[a-z]\.)+[a-z](?:\.?'s)?")
_PIECE = re.compile(
    rf"""(?x)
      (?P<currency>{CURRENCY}) (?P<price>{NUMBER}) (?:(?P<scale>{"|".join(SCALES)})\b)?
    | (?P<hours>[01]?\d|2[0-4]) : (?P<minutes>[0-5]\d) (?!\d)
    | (?<!/) (?P<above>\d{{1,3}}) / (?P<below>\d{{1,3}}) (?![\d/])
    | (?P<ordinal>\d{{1,3}}(?:,\d{{3}}){{1,9}}|\d+) (?:st|nd|rd|th)\b
    | (?P<plural>\d{{2,4}}) '?s\b
    | (?P<number>{NUMBER}) (?: (?P<sign>{CURRENCY}(?!\d)) | (?P<unit>(?:{"|".join(AFTER_NUMBER)})(?![\w/])|%) )?
    | (?P<minus>^[-−](?=\d))
    | (?P<range>(?<=[\d%])[-–](?={CURRENCY}?\d))
    | (?P<point>(?<=\d)\.(?=\d))
    | (?P<symbol>{_SYMBOL})
    | (?P<word>{_LETTER}+(?:'{_LETTER}+)*)
    """
)


def split_punctuation(token: str) -> tuple[str, str, str]:
    """The punctuation before a token, the token itself, and the punctuation after it."""
    first = _FIRST.search(token)
    last = _LAST.search(token[::-1])
    if not first or not last:
        return token, "", ""
    end = len(token) - last.start()
    while end < len(token) and unicodedata.category(token[end]).startswith("M"):
        end += 1
    return token[: first.start()], token[first.start() : end], token[end:]


def readings(token: str, *, english: bool, known: Container[str]) -> list[str]:
    """Likeliest first. There are none if the token is only punctuation."""
    token = token.translate(_INVISIBLE)
    if tags := _TAG.findall(token):
        token = _TAG.sub("", token)
        if not any(map(str.isalnum, token)):
            return [" ".join(words(tags[0]))] if words(tags[0]) else []
    before, core, after = split_punctuation(fold(token))
    if not core or (len(core) > 1 and set(core) <= set("#=+")):  # A rule or a heading's mark.
        return []
    if english and (expanded := _expansions(core, after, known)):
        return expanded
    plain = words(core)
    if english and (re.search(_SYMBOL, core) or any(map(str.isnumeric, core))):
        parts = _piece_by_piece(core, known) or [" ".join(plain) or core]
    else:
        parts = [" ".join(_unaccented(word, known) if english else word for word in plain) or core]
    return _spellings(before, core, after, parts, known)


def spelled(letters: str, known: Container[str]) -> list[str]:
    """An initialism such as "fbi" or "fbi's", as a word and letter by letter."""
    stem = letters.removesuffix("'s")
    if len(stem) > _MAX_SPELLED_LETTERS:
        return [letters]
    one_by_one = " ".join(stem) + letters[len(stem) :]
    if letters in known:
        return [letters, one_by_one]
    if not re.search("[aeiouy]", stem):
        return [one_by_one]
    return [letters, one_by_one] if len(stem) > 3 else [one_by_one, letters]


def combine(pieces: list[list[str]]) -> list[str]:
    """The likeliest ways to say pieces in a row, and the way that takes the last reading of each."""
    varied = [index for index, piece in enumerate(pieces) if len(piece) > 1][:_MAX_VARIED_PIECES]
    choices = sorted(itertools.product(*(range(len(pieces[index])) for index in varied)), key=sum)
    rows = []
    for choice in choices[: MAX_FORMS - 1]:
        chosen = dict(zip(varied, choice, strict=True))
        rows.append([piece[chosen.get(index, 0)] for index, piece in enumerate(pieces)])
    rows.append([piece[-1] for piece in pieces])  # A telephone number is read digit by digit throughout.
    return list(dict.fromkeys(filter(None, (" ".join(filter(None, row)) for row in rows))))


def _spellings(before: str, core: str, after: str, parts: list[str], known: Container[str]) -> list[str]:
    """Add the lexicon's spellings that keep an apostrophe, hyphen or dot, and drop those that it makes needless."""
    opening = "'" * before.endswith("'")
    closing = "'" * after.startswith("'")
    parts_known = all(word in known for word in parts[0].split())
    if parts_known and core.endswith("s"):
        closing = ""  # The apostrophe of "years'" is silent.
    candidates = [opening + core + closing, opening + core, core + closing, core]
    if "-" in core and core.replace("-", "").isalpha():
        candidates.append(core.replace("-", ""))
    if after.startswith(".") and not parts_known:
        candidates.append(core + ".")
    listed = [spelling for spelling in dict.fromkeys(candidates) if spelling in known]
    if listed:
        return listed + parts if parts_known or any(map(str.isdigit, core)) else listed
    if closing and not opening and not parts_known and core.endswith("in"):
        return [parts[0] + "'", *parts]
    return parts


def _unaccented(word: str, known: Container[str]) -> str:
    if word.isascii() or word in known:
        return word
    bare = "".join(letter for letter in unicodedata.normalize("NFKD", word) if not unicodedata.combining(letter))
    return bare if bare in known else word


def _expansions(core: str, after: str, known: Container[str]) -> list[str]:
    """The readings of an abbreviation or an address, and none for any other token."""
    if core in ALWAYS:
        return ALWAYS[core].split("|")
    if core in WITH_STOP and after.startswith("."):
        return [WITH_STOP[core], core]
    if _INITIALS.fullmatch(core):
        letters = core.replace(".'", "'").replace(".", " ")
        return [letters, *(spelling for spelling in (core + ".", core) if spelling in known)][:2]
    if _ADDRESS.search(core):
        short = re.sub(r"^(https?://)?(www\.)?", "", core)
        ways = dict.fromkeys([re.sub(r"^https?://", "", core), short, core])
        ranked = itertools.zip_longest(*(_address(way, known) for way in ways))
        return [reading for row in ranked for reading in row if reading]
    return []


def _address(address: str, known: Container[str]) -> list[str]:
    pieces = []
    for piece in re.findall(rf"{_LETTER}+|\d+|.", address):
        if piece.isdecimal():
            pieces.append(numbers.bare_number(piece))
        elif piece.isalpha() and piece not in IN_ADDRESSES:
            pieces.append(_letters(piece, known))
        else:
            pieces.append(IN_ADDRESSES.get(piece, SYMBOLS.get(piece, "")).split("|"))
    return combine(pieces)


def _letters(word: str, known: Container[str]) -> list[str]:
    """Letters beside digits or symbols, as in "mp3" and "AT&T", are often spelled."""
    word = _unaccented(word, known)
    if word in ("am", "pm"):
        return [" ".join(word), word]
    return list(dict.fromkeys(spelled(word, known))) if len(word) <= 3 and word.isalpha() else [word]


def _piece_by_piece(core: str, known: Container[str]) -> list[str]:
    if fraction := _ONE_CHARACTER_FRACTION.search(core):
        whole = core[: fraction.start()]
        written = unicodedata.normalize("NFKC", fraction[0]).replace("\N{FRACTION SLASH}", "/")
        core = whole + "&" * whole[-1:].isdecimal() + written + core[fraction.end() :]
    pieces = [_piece(match, known) for match in _PIECE.finditer(core)]
    return pieces[0] if len(pieces) == 1 else combine(pieces)


def _piece(match: re.Match[str], known: Container[str]) -> list[str]:
    if match["scale"]:
        one, many = numbers.CURRENCIES[match["currency"]][:2]
        scale = SCALES[match["scale"]]
        return combine(
            [numbers.quantity(match["price"]), [f"{scale} {many}", scale, f"{scale} {one}", match["scale"][0]]]
        )
    if match["price"] or match["sign"]:
        return numbers.money(match["currency"] or match["sign"], match["price"] or match["number"])
    if match["hours"]:
        return numbers.clock_time(int(match["hours"]), int(match["minutes"]))
    if match["above"]:
        return numbers.fraction(int(match["above"]), int(match["below"]))
    if match["ordinal"]:
        return numbers.ordinal(match["ordinal"])
    if match["plural"]:
        seconds = [f"{numbers.quantity(match['plural'])[0]} seconds"] if len(match["plural"]) < 4 else []
        return [*numbers.plural(match["plural"]), *seconds]
    if match["unit"]:
        return combine([numbers.quantity(match["number"]), unit(match["unit"], match["number"])])
    if match["number"]:
        return numbers.bare_number(match["number"])
    if match["word"]:
        return _letters(match["word"], known)
    links = {"minus": "minus|negative|", "range": "to|", "point": "point|dot"}
    return (SYMBOLS.get(match["symbol"]) or links[str(match.lastgroup)]).split("|")


def unit(short: str, amount: str) -> list[str]:
    """The readings of a unit such as "kg" after an amount."""
    names = (AFTER_NUMBER.get(short) or SYMBOLS[short]).split("|")
    if amount == "1" and len(names) > 1 and (names[0] == names[1] + "s" or names[0] == "feet"):
        names = names[1:]
    return list(dict.fromkeys([*names, " ".join(short)])) if short.isalpha() else names
