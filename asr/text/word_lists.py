"""Lists of new words, with or without their phones."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from lexicon import Lexicon, Pronunciation
from lm.errors import InputError
from lm.files import PathLike, open_text
from lm.lists import parse_list
from lm.text import words

# Spellings, or a mapping from spelling to phones (as in "N AY S") where a guess would be wrong.
WordList = str | Iterable[str] | Mapping[str, str | Sequence[Pronunciation]]


def split_word_list(given: WordList) -> tuple[list[str], Lexicon]:
    """All the words, and the pronunciations that came with some of them."""
    if not isinstance(given, Mapping):
        return list(dict.fromkeys(words(given if isinstance(given, str) else " ".join(given)))), Lexicon({})
    ways = {
        word: [Pronunciation(tuple(phones.split()))] if isinstance(phones, str) else phones
        for word, phones in given.items()
        if phones
    }
    lexicon = Lexicon(ways)
    return list(dict.fromkeys([*lexicon, *words(" ".join(word for word in given if word not in ways))])), lexicon


def read_word_list(path: PathLike, phones: Collection[str]) -> dict[str, list[Pronunciation]]:
    """An entry holds words or a name, or one word with its phones."""
    entries: dict[str, list[Pronunciation]] = {}
    with open_text(path) as stream:
        listed = parse_list(stream.read(), str(path), phones, of="words")
    for text, given, line in listed:
        if given and len(text.split()) > 1:
            raise InputError(f"{path}:{line}: phones can be given only for one word; give each word its own line")
        if given:
            entries.setdefault(text, []).append(Pronunciation(given, origin=f"{path}:{line}"))
        else:
            entries |= {word: entries.get(word, []) for word in words(text)}
    if not entries:
        raise InputError(f"{path}: holds no words; write one on each line")
    return entries
