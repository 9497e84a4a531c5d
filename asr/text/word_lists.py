"""Lists of new words, with or without their phones."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from lexicon import Lexicon, Pronunciation
from lm.errors import InputError
from lm.files import PathLike, open_text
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
    """A line holds words or a name, or one word followed by its phones."""
    entries: dict[str, list[Pronunciation]] = {}
    known = {phone.lower().rstrip("012") for phone in phones}
    with open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            first, *rest = line.partition("#")[0].replace(",", " ").replace(";", " ").replace('"', " ").split() or [""]
            # Most, not all, so that a slip in one phone is refused and does not become a row of new words.
            if len(rest) > 1 and 2 * sum(part.lower().rstrip("012") in known for part in rest) > len(rest):
                entries.setdefault(first.partition("(")[0], []).append(
                    Pronunciation(tuple(rest), origin=f"{path}:{number}")
                )
            else:
                entries |= {word: entries.get(word, []) for word in words(" ".join([first, *rest]))}
    if not entries:
        raise InputError(f"{path}: holds no words; write one on each line")
    return entries
