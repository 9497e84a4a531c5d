"""Dictionary files in the layouts of CMUdict, Sphinx, Kaldi and the Montreal Forced Aligner (MFA).

All have one entry a line: a word, perhaps numbers, then phones. Since "1" and "#" can be phones too, what they mean
is decided from the whole file.
"""

import csv
import re
from collections.abc import Callable
from itertools import chain

from lexicon.entries import Lexicon, Pronunciation
from lexicon.phones import is_arpabet, is_filler, without_stress
from lm.errors import InputError
from lm.files import PathLike, open_text, write_text
from lm.kinds import HEAD_LINES, Kind, kind_of, wrong_kind

_Line = tuple[int, str, tuple[str, ...]]  # Its number, its word and the fields after the word.

_NUMBER = re.compile(r"-?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_VARIANT_MARK = re.compile(r"(?<=.)\(\d+\)$")
_FILLER_WORD = re.compile(r"<.+>|\[.+\]|\{.+\}|\+\+.+\+\+|!sil", re.IGNORECASE)
_RESERVED_WORDS = frozenset(["<s>", "</s>", "<unk>", "<UNK>", "<eps>", "<sil>"])
_OTHER_KINDS = Kind.JSON, Kind.MARKUP, Kind.DOCUMENT, Kind.TEXTGRID, Kind.LANGUAGE_MODEL
_NOT_A_PHONE = re.compile(r"-?\d*[.,]\d+([eE][-+]?\d+)?|\(.*|.*\)|.*,|/.*|.+/|\[.+\]")
_COLUMN_TITLES = frozenset(["pronunciation", "pronunciations", "phones", "phonemes", "transcription"])


def read_lexicon(path: PathLike) -> Lexicon:
    """Read the dictionary at `path`, in the layout of CMUdict, Sphinx, Kaldi or the Montreal Forced Aligner.

    Its silence and noise entries are left out, and so are its stress digits if it is in ARPAbet.
    """
    with open_text(path) as stream:
        text = stream.read()
    if (kind := kind_of(text.split("\n", 2 * HEAD_LINES), "")) in _OTHER_KINDS:
        raise wrong_kind(path, kind, "a dictionary with a word and its phones on each line")
    lines = _split_lines(text, path)
    if "#" in text:
        lines = _without_comments(lines)
    lines, probabilities = _take_probabilities(lines, path)
    lines = _only_phones([line for line in lines if not _is_filler_entry(line[1], line[2])], path)
    plain = _plain_phones(lines).__getitem__

    entries: dict[str, tuple[Pronunciation, ...]] = {}
    name = str(path)
    for number, word, phones in lines:
        if not phones:
            raise InputError(f"{path}:{number}: {word!r} has no phones; write them after it, separated by spaces")
        if word[-1] == ")":
            word = _VARIANT_MARK.sub("", word)
        own = tuple(map(plain, phones))
        pronunciation = Pronunciation(
            own, probabilities.get(number, 1.0), f"{name}:{number}", phones if phones != own else ()
        )
        entries[word] = (*entries.get(word, ()), pronunciation)
    if not entries:
        raise InputError(f"{path}: holds no pronunciations; write a word and its phones on each line")
    return Lexicon(entries)


def write_lexicon(lexicon: Lexicon, path: PathLike) -> None:
    """Write `lexicon` to `path`, sorted: on each line a word, its probability if any need one, and its phones."""
    variants = [(word, variant) for word in sorted(lexicon) for variant in lexicon[word]]
    weighted = any(variant.probability != 1 or _NUMBER.fullmatch(variant.phones[0]) for _, variant in variants)
    with write_text(path) as stream:
        for word, variant in variants:
            probability = f"{float(variant.probability)}\t" if weighted else ""
            stream.write(f"{word}\t{probability}{' '.join(variant.phones)}\n")


def _split_lines(text: str, path: PathLike) -> list[_Line]:
    texts = text.split("\n")
    sample = [line for line in texts[:1000] if line.strip() and not line.startswith(("#", ";;"))]

    def usual(pattern: str) -> bool:
        return sum(bool(re.match(pattern, line)) for line in sample) > len(sample) / 2

    for separator, pattern in ((",", r"[^\s,]+,"), (";", r"[^\s;]+;"), ("\t", r'(".+"|\S+)\t".+"\s*$')):
        if usual(pattern):  # Saved from a spreadsheet.
            texts = ["\t".join(next(csv.reader([line[:100_000]], delimiter=separator), [])) for line in texts]
            sample = [line for line in texts[:1000] if line.strip()]
            break
    if usual(r"[^\s=]+ *= *\S"):  # WORD=PHONES, as in a list of new words
        texts = [re.sub(r"^([^\s=]+) *=", r"\1 ", line) for line in texts]
    word_ends_at_tab = usual(r"\S+ *\t")

    lines: list[_Line] = []
    for number, line in enumerate(texts, 1):
        fields = line.split()
        if not fields or fields[0].startswith(";;"):
            continue
        word, rest = fields[0], fields[1:]
        if word_ends_at_tab and word[0] != "#":
            head, _, tail = line.strip().partition("\t")
            if " " in head and tail and not tail.lstrip().startswith("#"):
                word, rest = " ".join(head.split()), tail.split()
            if tail.count("\t") and (columns := _columns(tail, f"{path}:{number}")):
                rest = columns
        if lines or not (word.lower() in ("word", "words") and rest and rest[-1].lower() in _COLUMN_TITLES):
            lines.append((number, word, tuple(rest)))
    return lines


def _columns(cells: str, origin: str) -> list[str] | None:
    """Where tabs part some cells and spaces part the phones, a number in a cell of its own is a figure."""
    *figures, phones = [cell.strip() for cell in re.split(r"\s#", cells)[0].split("\t") if cell.strip()] or [""]
    if not figures or " " not in "".join([*figures, phones]):
        return None
    numbers = " ".join(figures).split()
    if not all(map(_NUMBER.fullmatch, numbers)):
        raise InputError(f"{origin}: has a column that is neither a probability nor the phones; remove it")
    return [*(f"{each}.0" if each.isdecimal() else each for each in numbers), *phones.split()]


def _without_comments(lines: list[_Line]) -> list[_Line]:
    """A "#" starts a comment unless phones follow it, as in CMUdict's entry for "#HASH-MARK"."""
    marks = {field for field in set(chain.from_iterable(line[2] for line in lines)) if field[0] == "#"}
    bare, tails = [], []
    for number, word, fields in lines:
        if not marks.isdisjoint(fields):
            cut = next(i for i, field in enumerate(fields) if field in marks)
            if word[0] != "#":
                tails.append(fields[cut:])
            fields = fields[:cut]
        bare.append((number, word, fields))
    running = list(chain.from_iterable(fields for _, word, fields in bare if word[0] != "#"))
    phones = {*running, "#"}
    if sum(map(phones.issuperset, tails)) > len(tails) / 2 and not is_arpabet(running):
        bare = lines  # "#" is a phone here.

    def is_entry(word: str, fields: tuple[str, ...]) -> bool:
        known = [field in phones for field in fields if not _NUMBER.fullmatch(field)]
        return bool(known) and all(known) and not word.startswith("##")

    return [line for line in bare if line[1][0] != "#" or is_entry(line[1], line[2])]


def _take_probabilities(lines: list[_Line], path: PathLike) -> tuple[list[_Line], dict[int, float]]:
    """Remove the probability, and the three silence figures that may follow it. Return probabilities by line."""
    firsts = {fields[0] for _, _, fields in lines if fields}
    numbers = set(filter(_NUMBER.fullmatch, firsts))
    seconds = {fields[1] for _, _, fields in lines if len(fields) > 4 and fields[0] in numbers}
    if all(map(str.isdecimal, [*numbers, *filter(_NUMBER.fullmatch, seconds)])):
        # Whole numbers are phones, unless a 1 stands before ARPAbet or in a full column before other phones.
        rest = [field for _, _, fields in lines for field in fields[1:]] if "1" in numbers or numbers == firsts else []
        if all(map(str.isdecimal, rest)) or not (numbers == firsts or is_arpabet(rest)):
            return lines, {}

    def has_figures(fields: tuple[str, ...]) -> bool:
        return len(fields) > 4 and all(map(_NUMBER.fullmatch, fields[1:4]))

    silence_columns = any(has_figures(f) and not "".join(f[1:4]).isdecimal() for _, _, f in lines)
    bare, probabilities = [], {}
    for number, word, fields in lines:
        if fields and fields[0] in numbers and (numbers == firsts or fields[0] == "1" or not fields[0].isdecimal()):
            probabilities[number] = float(fields[0].replace(",", "."))
            if not 0 < probabilities[number] <= 1:
                raise InputError(
                    f"{path}:{number}: {word!r} has the probability {fields[0]}; give one above 0, up to 1"
                )
            fields = fields[4 if silence_columns and has_figures(fields) else 1 :]
        bare.append((number, word, fields))
    return bare, probabilities


def _only_phones(lines: list[_Line], path: PathLike) -> list[_Line]:
    """Take out what other layouts put beside the phones, and refuse what would otherwise pass for one."""
    sample = [line for line in lines[:: 1 + len(lines) // 1000] if line[2]]

    def usual(test: Callable[[str, tuple[str, ...]], object]) -> bool:
        return sum(bool(test(word, phones)) for _, word, phones in sample) > len(sample) / 2

    if usual(lambda word, phones: len(word) > 2 and len(phones) > 1 and phones[0] == word):  # Kaldi's align_lexicon
        lines = [(number, word, phones[1:] if phones[:1] == (word,) else phones) for number, word, phones in lines]
    elif usual(lambda _, phones: len(phones) > 1 and re.fullmatch(r"\[.*\]", phones[0])):  # HTK's output symbols
        lines = [(number, word, phones[phones[0][0] == "[" :] if phones else ()) for number, word, phones in lines]
    elif usual(lambda _, phones: phones[0][0] + phones[-1][-1] in ("//", "[]")):  # as phoneticians write them
        lines = [(number, word, tuple(" ".join(phones).strip("/[]").split())) for number, word, phones in lines]
    sample = [line for line in lines[:: 1 + len(lines) // 1000] if line[2]]
    if usual(lambda word, phones: len(phones) == 1 and len(phones[0]) > 3 and phones[0].lower() != word.lower()):
        number, word, (run, *_) = next(line for line in sample if len(line[2]) == 1 and len(line[2][0]) > 3)
        raise InputError(f"{path}:{number}: {word!r} has the one phone {run!r}; put spaces between the phones")
    if strays := set(filter(_NOT_A_PHONE.fullmatch, set(chain.from_iterable(line[2] for line in lines)))):
        number, word, phones = next(line for line in lines if not strays.isdisjoint(line[2]))
        stray = next(phone for phone in phones if phone in strays)
        raise InputError(f"{path}:{number}: {stray!r} is not a phone; give {word!r} one pronunciation a line, unmarked")
    return lines


def _is_filler_entry(word: str, phones: tuple[str, ...]) -> bool:
    return word in _RESERVED_WORDS or (
        len(phones) == 1 and (is_filler(phones[0]) or bool(_FILLER_WORD.fullmatch(word)))
    )


def _plain_phones(lines: list[_Line]) -> dict[str, str]:
    """Map each phone to the one string that all entries share for it, which in ARPAbet has no stress digit."""
    phones = set(chain.from_iterable(line[2] for line in lines))
    plain = {phone: without_stress(phone) for phone in phones}
    if phones != set(plain.values()) and not is_arpabet(chain.from_iterable(line[2] for line in lines)):
        return {phone: phone for phone in phones}
    return plain
