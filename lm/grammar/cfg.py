"""Reading nltk's context-free grammars, with or without probabilities."""

import re
from collections import defaultdict
from typing import Any

from lm.errors import InputError
from lm.grammar.rules import Part, Reference, Rule, Rules, choice, sentence_of, series, token

_QUOTED_OR_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|#.*""")
_NAME = re.compile(r"[\w/][\w/^<>-]*")


def parse_cfg(text: str, origin: str) -> Any:
    """The nltk grammar that a text describes."""
    import nltk

    text = _QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", text)
    weighted = re.search(r"\[[\d.]+\]", _QUOTED_OR_COMMENT.sub("", text))
    try:
        return (nltk.PCFG if weighted else nltk.CFG).fromstring(text + "\n")  # Else a last line with \ is lost.
    except ValueError as error:
        line = re.match(r"Unable to parse line (\d+)", str(error))
        where = f"{origin}:{line[1]}" if line else origin
        reason = str(error).splitlines()[-1].rstrip("!")
        raise InputError(
            f"{where}: {reason}; write rules as `S -> 'word' NAME | 'other'`, without features,"
            " and with probabilities that sum to 1 if there are any"
        ) from None


def read_cfg(cfg: Any, origin: str, rule: str | None, text: str = "") -> Rules:
    """The rules of an nltk grammar. `text` is its source, if there is one, for the line numbers in messages."""
    from nltk.grammar import FeatureGrammar, is_nonterminal

    if isinstance(cfg, FeatureGrammar):
        raise InputError(f"{origin}: a feature grammar; write it as a plain context-free grammar")
    defined = dict.fromkeys(str(production.lhs()) for production in cfg.productions())
    start = rule or str(cfg.start())
    if start not in defined:
        raise InputError(f"{origin}: no rule {start}; choose among {', '.join(defined)}")
    options: dict[str, list[tuple[float, Part]]] = defaultdict(list)
    for production in cfg.productions():
        parts = [
            Reference(str(each)) if is_nonterminal(each) else token(str(each), origin) for each in production.rhs()
        ]
        for part in parts:
            if isinstance(part, Reference) and part.rule not in defined:
                where = _first_use(part.rule, text, origin)
                raise InputError(f"{where}: {part.rule} is not defined; define it, or quote it if it is a word")
        weight = production.prob() if hasattr(production, "prob") else 1.0
        options[str(production.lhs())].append((weight, series(*parts)))
    by_key = {
        name: Rule(name, choice(each), () if name == start else ((name, None),)) for name, each in options.items()
    }
    return Rules(by_key, sentence_of({start: start}))


def _first_use(name: str, text: str, origin: str) -> str:
    """`origin`, with the number of the first line that has `name` outside quotes and comments, if there is one."""
    for number, line in enumerate(_QUOTED_OR_COMMENT.sub(" ", text).split("\n"), 1):
        if name in _NAME.findall(line):
            return f"{origin}:{number}"
    return origin
