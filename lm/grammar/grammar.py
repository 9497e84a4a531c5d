"""A compiled grammar, from whichever form it was written in."""

import functools
import logging
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lm.errors import InputError
from lm.files import PathLike
from lm.grammar import jsgf
from lm.grammar.cfg import parse_cfg, read_cfg
from lm.grammar.deterministic import Determiniser, WordAutomaton
from lm.grammar.network import START, Network, TooLargeError
from lm.grammar.phrases import compile_phrases
from lm.grammar.rules import ANY_WORD, RULE, Lists, Rules, Spoken, Value
from lm.lists import parse_list
from lm.text import fold
from lm.text import words as split_words

log = logging.getLogger(__name__)

DEPTH = 3  # How often a rule may lie inside itself, where recursion is unrolled.

_JSGF = re.compile(r"^[ \t]*+(#JSGF|(?!//)[^#\n]*<[^<>\n]+>\s*=)", re.MULTILINE | re.IGNORECASE)
_CFG = re.compile(r"^[ \t]*[\w/][^\s>]*[ \t]*->", re.MULTILINE)
_OTHER = re.compile(r"^[ \t]*(FSG_BEGIN|#ABNF|<\?xml|\\data\\|<[^<>\s]+>[ \t]*::=)|</grammar>|\x00", re.MULTILINE)


class Meaning(NamedTuple):
    """What a sentence says. `rule` is the public rule that it matches; a list of phrases has none."""

    rule: str | None
    concepts: dict[str, Value]


class Grammar:
    """The sentences that may be said, with their concepts. Make one with `load` or a `from_` method.

    It is a deterministic word automaton with no dead ends, its states numbered breadth first from the start, 0.
    A word's id is its index in `words`. `arcs[state][word id]` is the next state and the natural logarithm of the
    arc's probability, and `final[state]` is that of stopping. `pronunciations` has the phones that a list of phrases
    gave for any word, each with its file and line.
    """

    def __init__(self, automaton: WordAutomaton, network: Network | None = None, origin: str = "phrases") -> None:
        self.words: tuple[str, ...] = automaton.words
        self.arcs: list[dict[int, tuple[int, float]]] = automaton.arcs
        self.final: list[float] = automaton.final
        self._ids = {word: index for index, word in enumerate(self.words)}
        self._network = network
        self._origin = origin
        self.pronunciations: dict[str, list[tuple[tuple[str, ...], str]]] = {}

    @classmethod
    def load(
        cls, path: PathLike, *, rule: str | None = None, lists: Lists | None = None, spoken: Spoken | None = None
    ) -> "Grammar":
        """Read the file at `path`: JSGF, an nltk grammar or a list of phrases.

        `rule` names the rule to start from, in place of the public rules or the start symbol. `spoken` is a function
        from a written token to the ways to say it, such as "21" to `[["twenty", "one"], ["two", "one"]]`. By default
        there is one way, the token's `lm.text.words`. For `lists`, see `with_lists`; JSGF need not define their rules.
        """
        return cls._read(jsgf.read_text(Path(path)), Path(path), rule, lists or {}, spoken)

    @classmethod
    def from_text(
        cls, text: str, *, rule: str | None = None, lists: Lists | None = None, spoken: Spoken | None = None
    ) -> "Grammar":
        """As `load`, from the grammar's `text`, which cannot import other grammars."""
        return cls._read(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")), None, rule, lists or {}, spoken)

    @classmethod
    def from_phrases(cls, phrases: Iterable[str], *, spoken: Spoken | None = None) -> "Grammar":
        """Accept just these `phrases`, all equally likely. For `spoken`, see `load`."""
        phrases = phrases.splitlines() if isinstance(phrases, str) else phrases
        return cls(compile_phrases(enumerate(phrases, 1), "phrases", _readings(spoken)))

    @classmethod
    def from_cfg(
        cls, cfg: Any, *, rule: str | None = None, lists: Lists | None = None, spoken: Spoken | None = None
    ) -> "Grammar":
        """Compile `cfg`, an `nltk.CFG` or `nltk.PCFG`. For the rest, see `load`."""
        return cls._compile(read_cfg(cfg, "grammar", rule), "grammar", lists or {}, spoken)

    def with_lists(self, lists: Lists, *, spoken: Spoken | None = None) -> "Grammar":
        """The grammar with a list in place of each rule that `lists` names: of phrases, or of phrases to values."""
        if self._network is None:
            raise InputError(f"{self._origin}: a list of phrases has no rules to fill; write JSGF or a CFG")
        return self._compile(self._network.rules, self._origin, lists, spoken)

    def accepts(self, words: Sequence[str] | str) -> bool:
        """Whether `words`, a list or a string in any letter case, are a whole sentence of the grammar."""
        if ANY_WORD in self._ids:
            return self.meaning(words) is not None
        state = 0
        for word in _folded(words):
            arc = self.arcs[state].get(self._ids.get(word, -1))
            if arc is None:
                return False
            state = arc[0]
        return self.final[state] > -math.inf

    def concepts(self, words: Sequence[str] | str) -> dict[str, Value] | None:
        """Each concept's value by name in the likeliest parse of `words`, or None if `accepts` refuses them."""
        meaning = self.meaning(words)
        return meaning.concepts if meaning else None

    def meaning(self, words: Sequence[str] | str) -> Meaning | None:
        """The `concepts` of `words`, together with their rule."""
        if self._network is None:
            return Meaning(None, {}) if self.accepts(words) else None
        concepts = self._network.concepts(_folded(words))
        return None if concepts is None else Meaning(str(concepts.pop(RULE)), concepts)

    @classmethod
    def _read(cls, text: str, path: Path | None, rule: str | None, lists: Lists, spoken: Spoken | None) -> "Grammar":
        origin, suffix = (str(path), path.suffix.lower()) if path else ("grammar", "")
        if _OTHER.search(text):
            raise InputError(f"{origin}: not JSGF, an nltk grammar or a list of phrases; convert it to one, in UTF-8")
        if (escape := text.find("\x1b")) >= 0:
            line = text.count("\n", 0, escape) + 1
            raise InputError(f"{origin}:{line}: holds terminal colour codes; save it as plain text")
        if suffix in jsgf.SUFFIXES or _JSGF.search(text):
            try:
                return cls._compile(
                    jsgf.read_jsgf(text, origin, path.parent if path else None, rule, lists), origin, lists, spoken
                )
            except RecursionError:
                raise InputError(f"{origin}: brackets nested too deeply; move the inner ones into rules") from None
        if suffix in (".cfg", ".pcfg", ".fcfg") or _CFG.search(text):
            return cls._compile(read_cfg(parse_cfg(text, origin), origin, rule, text), origin, lists, spoken)
        if name := rule or next(iter(lists), None):
            raise InputError(f"{origin}: a list of phrases has no rule {name}; name no rule")
        entries = parse_list(text, origin)
        grammar = cls(compile_phrases(((entry.line, entry.text) for entry in entries), origin, _readings(spoken)))
        for written, phones, line in (entry for entry in entries if entry.phones):
            if len(word := split_words(written)) != 1 or word[0] not in grammar.words:
                raise InputError(f"{origin}:{line}: phones can be given only for one word, spelt in letters")
            grammar.pronunciations.setdefault(word[0], []).append((phones, f"{origin}:{line}"))
        return grammar

    @classmethod
    def _compile(cls, rules: Rules, origin: str, lists: Lists, spoken: Spoken | None) -> "Grammar":
        rules = rules.with_lists(lists, origin)
        readings = _readings(spoken)
        for depth in range(DEPTH, 0, -1):
            network = Network(rules, depth)
            try:
                network.build(readings)
                if not network.edges[START]:
                    raise InputError(f"{origin}: no sentence fits; look for <VOID>, or recursion with no way out")
                automaton = Determiniser(network.edges).run()
            except TooLargeError:
                if network.nested:
                    continue
                break
            if not automaton.words:
                raise InputError(f"{origin}: the only sentence is the empty one; add words to the rules")
            if network.unrolled:
                log.warning("%s: recursion in %s is unrolled to depth %d", origin, ", ".join(network.unrolled), depth)
            return cls(automaton, network, origin)
        remedy = f"rewrite the recursion in {', '.join(network.nested)} as a repeat" if network.nested else None
        raise InputError(f"{origin}: too large as an automaton; {remedy or 'simplify it, or choose one of its rules'}")


def _folded(words: Sequence[str] | str) -> list[str]:
    return split_words(words) if isinstance(words, str) else [fold(word) for word in words]


def _readings(spoken: Spoken | None) -> Spoken:
    """`spoken`, asked once a token, with its answers folded and distinct. A token with no reading is silent."""

    @functools.cache
    def readings(token: str) -> list[list[str]]:
        if spoken is None:
            return [split_words(token)]
        return [list(each) for each in dict.fromkeys(tuple(map(fold, each)) for each in spoken(token))] or [[]]

    return readings


def is_grammar_text(text: str) -> bool:
    """Whether a string is a grammar itself, and not the name of a file."""
    return "\n" in text or bool(_JSGF.search(text) or _CFG.search(text))
