"""Reading the JSpeech Grammar Format, with the files that a grammar imports."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lm.errors import InputError
from lm.files import open_text
from lm.grammar import rules
from lm.grammar.rules import Part, Reference, Rule, Rules, Tag

SUFFIXES = (".jsgf", ".gram")
MAX_CHARACTERS = 10_000_000

_ENCODING = re.compile(rb"\s*#JSGF[ \t]+\S+[ \t]+([\w-]+)", re.IGNORECASE)
_SYMBOL = re.compile(
    r"""(?P<skip> \s+ | //[^\n]* | /\*.*?\*/ | \#(?i:JSGF)[^;\n]*;? )
      | (?P<weight> /[^/*\n]+/ )
      | (?P<rule> <[^<>\s]+> )
      | (?P<tag> \{ (?:\\.|[^\\}])*+ \} )
      | (?P<quoted> " (?:\\.|[^\\"\n])*+ " )
      | (?P<mark> [;=|*+()\[\]] )
      | (?P<token> [^\s;=|*+()\[\]<>{}"/]+ )
      | (?P<stray> . )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(.)")
_ASSIGNMENT = re.compile(r'(?:"[^"]*"|[^;])+')
_CLOSING = {"(": ")", "[": "]"}


class _Symbol(NamedTuple):
    kind: str  # A group of _SYMBOL, or the mark itself.
    text: str
    line: int


@dataclass
class _File:
    """One grammar. Its references hold keys of the form `file#name as written`, until they are resolved."""

    origin: str
    folder: Path | None
    name: str = ""
    bodies: dict[str, Part] = field(default_factory=dict)
    public: list[str] = field(default_factory=list)
    imports: dict[str, int] = field(default_factory=dict)  # Names, with their lines.
    references: dict[str, dict[str, int]] = field(default_factory=dict)  # The same, for each rule.
    has_tags: bool = False

    def key(self, name: str) -> str:
        return f"{self.origin}#{name}"


def read_text(path: Path) -> str:
    """A grammar file's text: UTF-8, or else the encoding that its JSGF header names."""
    try:
        with open_text(path) as stream:
            text = stream.read(MAX_CHARACTERS + 1)
    except InputError as error:
        try:
            with path.open("rb") as raw:
                data = raw.read(MAX_CHARACTERS + 1)
            if not (header := _ENCODING.match(data)):
                raise error
            text = data.decode(header[1].decode()).replace("\r\n", "\n").replace("\r", "\n")
        except (OSError, LookupError, UnicodeError):
            raise error from None
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path}: over {MAX_CHARACTERS:,} characters; for so much text, train a language model")
    return text


def read_jsgf(text: str, origin: str, folder: Path | None, rule: str | None, lists: Iterable[str] = ()) -> Rules:
    """The rules that the public rules, or `rule`, lead to. Imports are sought in `folder`.

    The rules that `lists` will fill need no definition.
    """
    main = _Parser(text, _File(origin, folder)).file()
    for name in lists:
        main.bodies.setdefault(name.strip("<>"), rules.VOID)
        main.references.setdefault(name.strip("<>"), {})
    starts = [rule.strip("<>").removeprefix(f"{main.name}.")] if rule else main.public
    if not starts:
        raise InputError(f"{origin}: no public rule; write `public` before the rule for a whole sentence")
    if starts[0] not in main.bodies:
        raise InputError(f"{origin}: no rule <{starts[0]}>; choose among {', '.join(main.public or main.bodies)}")
    library = _Library(main)
    reached: dict[str, tuple[_File, str]] = {}
    aliases: dict[str, Rule] = {}
    waiting = [(main, name) for name in starts]
    for file, name in waiting:
        if file.key(name) in reached:
            continue
        reached[file.key(name)] = file, name
        for written, line in file.references[name].items():
            home, target = library.resolve(file, written, line)
            waiting.append((home, target))
            if home.key(target) != file.key(written):
                aliases[file.key(written)] = Rule(f"<{written}>", Reference(home.key(target)))
    tagged = any(file.has_tags for file, _ in reached.values())
    only_start = main.key(starts[0]) if len(starts) == 1 else None
    by_key = {
        key: Rule(f"<{name}>", file.bodies[name], () if tagged or key == only_start else ((name, None),))
        for key, (file, name) in reached.items()
    }
    return Rules(by_key | aliases, rules.sentence_of({main.key(name): name for name in starts}))


class _Library:
    """Finds the rule that a name means, and reads each imported file once."""

    def __init__(self, main: _File) -> None:
        self._files = {Path(main.origin).resolve(): main} if main.folder else {}
        self._imported: dict[tuple[str, str], _File] = {}
        for name, line in main.imports.items():
            self._qualified(main, name, line)

    def resolve(self, file: _File, name: str, line: int) -> tuple[_File, str]:
        if name in file.bodies:
            return file, name
        grammar, _, rule = name.rpartition(".")
        if grammar and f".{file.name}".endswith(f".{grammar}") and rule in file.bodies:
            return file, rule
        homes = {}
        for imported, import_line in file.imports.items():
            source, _, wanted = imported.rpartition(".")
            if wanted in (rule, "*") and (not grammar or f".{source}".endswith(f".{grammar}")):
                home = self._qualified(file, imported, import_line)
                if rule in home.public:
                    homes[home.origin] = home
        if len(homes) > 1:
            raise InputError(f"{file.origin}:{line}: <{name}> is in {' and '.join(homes)}; write <grammar.{rule}>")
        if homes:
            return homes.popitem()[1], rule
        if name == "TEXT":
            file.bodies[name] = rules.FREE_TEXT
            file.references[name] = {}
            return file, name
        if grammar and rule != "*":
            return self._qualified(file, name, line), rule
        raise InputError(f"{file.origin}:{line}: <{name}> is not defined; define or import it, or check its spelling")

    def _qualified(self, file: _File, name: str, line: int) -> _File:
        """The file that holds `grammar.rule`."""
        where = f"{file.origin}:{line}"
        grammar, _, rule = name.rpartition(".")
        if not re.fullmatch(r"[\w$-]+(\.[\w$-]+)*", grammar):
            raise InputError(f"{where}: <{name}> names no grammar; write <grammar.rule> or <grammar.*>")
        if (file.origin, grammar) not in self._imported:
            self._imported[file.origin, grammar] = self._read(file.folder, grammar, where)
        home = self._imported[file.origin, grammar]
        if rule != "*" and rule not in home.public:
            raise InputError(f"{where}: {home.origin} has no public rule <{rule}>; define it there as public")
        return home

    def _read(self, folder: Path | None, grammar: str, where: str) -> _File:
        if folder is None:
            raise InputError(f"{where}: text cannot import {grammar}; save both in one folder and load the file")
        stems = (grammar.replace(".", "/"), grammar, grammar.rpartition(".")[2])
        for path in (folder / (stem + suffix) for stem in stems for suffix in SUFFIXES):
            if path.is_file():
                if path.resolve() not in self._files:
                    self._files[path.resolve()] = _Parser(read_text(path), _File(str(path), path.parent)).file()
                return self._files[path.resolve()]
        raise InputError(f"{where}: grammar {grammar} not found; put {stems[2]}.gram or {stems[2]}.jsgf in {folder}")


class _Parser:
    """Recursive descent, with one symbol of look-ahead."""

    def __init__(self, text: str, file: _File) -> None:
        self._file = file
        self._symbols = self._scan(text)
        self._next = next(self._symbols)
        self._references: dict[str, int] = {}

    def file(self) -> _File:
        while self._next.kind != "end":
            if self._skip("token", "grammar"):
                self._file.name = self._take("token", "the grammar's name").text
            elif self._skip("token", "import"):
                name = self._take("rule", "<grammar.rule>")
                self._file.imports[name.text[1:-1]] = name.line
            elif self._next.kind != ";":
                self._rule()
            self._take(";", "`;` to end the statement")
        return self._file

    def _rule(self) -> None:
        public = self._skip("token", "public")
        symbol = self._take("rule", "a rule, as in `public <name> = words;`")
        name = symbol.text[1:-1]
        if name in self._file.bodies or name in ("NULL", "VOID"):
            raise self._error(symbol.line, f"<{name}> is already defined; rename it, or join the two with `|`")
        self._take("=", "`=` after the rule's name")
        self._references = self._file.references[name] = {}
        self._file.bodies[name] = self._choice()
        if public:
            self._file.public.append(name)

    def _choice(self) -> Part:
        options = [(self._weight(), self._series())]
        while self._skip("|"):
            options.append((self._weight(), self._series()))
        return rules.choice(options)

    def _weight(self) -> float:
        if self._next.kind != "weight":
            return 1.0
        symbol = self._advance()
        try:
            weight = float(symbol.text[1:-1].strip().rstrip("fF"))
        except ValueError:
            weight = math.nan
        if not 0 <= weight < math.inf:
            raise self._error(symbol.line, f"{symbol.text} is no weight; write a number from 0 up, such as /2.5/")
        return weight

    def _series(self) -> Part:
        parts = [self._item()]
        while self._next.kind in ("token", "quoted", "rule", "(", "["):
            parts.append(self._item())
        return rules.series(*parts)

    def _item(self) -> Part:
        part = self._atom()
        while self._next.kind in ("*", "+", "tag"):
            symbol = self._advance()
            if symbol.kind != "tag":
                part = rules.Repeat(part) if symbol.kind == "+" else rules.optional(rules.Repeat(part))
            elif tags := _tags(_ESCAPE.sub(r"\1", symbol.text[1:-1])):
                part, self._file.has_tags = rules.Tagged(part, tags), True
        return part

    def _atom(self) -> Part:
        kind, text, line = self._next
        if kind in _CLOSING:
            self._advance()
            part = self._choice()
            self._take(_CLOSING[kind], f"`{_CLOSING[kind]}` to close the `{kind}` of line {line}")
            return part if kind == "(" else rules.optional(part)
        if self._skip("quoted"):
            return rules.Token(_ESCAPE.sub(r"\1", text[1:-1]))
        if not self._skip("rule"):
            written = self._take("token", "a word, a <rule> or a group (<NULL> stands for nothing)").text
            return rules.token(written, f"{self._file.origin}:{line}")
        if text in ("<NULL>", "<VOID>"):
            return rules.NULL if text == "<NULL>" else rules.VOID
        self._references.setdefault(text[1:-1], line)
        return Reference(self._file.key(text[1:-1]))

    def _advance(self) -> _Symbol:
        symbol, self._next = self._next, next(self._symbols)
        return symbol

    def _skip(self, kind: str, keyword: str | None = None) -> bool:
        found = self._next.kind == kind and keyword in (None, self._next.text.lower())
        if found:
            self._advance()
        return found

    def _take(self, kind: str, wanted: str) -> _Symbol:
        if self._next.kind == kind:
            return self._advance()
        if self._next.kind == "=" and kind == ";":
            wanted = "`;` to end the rule before this one"
        found = "the end of the file" if self._next.kind == "end" else repr(self._next.text[:40])
        raise self._error(self._next.line, f"found {found}; write {wanted}")

    def _scan(self, text: str) -> Iterator[_Symbol]:
        line = last_line = 1
        for match in _SYMBOL.finditer(text):
            kind = match.lastgroup or ""
            if kind == "stray":
                raise self._error(line, f"unmatched `{match[0]}`; add its partner, or put the word in double quotes")
            if kind != "skip":
                last_line = line
                yield _Symbol(match[0] if kind == "mark" else kind, match[0], line)
            line += match[0].count("\n")
        yield _Symbol("end", "", last_line)

    def _error(self, line: int, message: str) -> InputError:
        return InputError(f"{self._file.origin}:{line}: {message}")


def _tags(text: str) -> tuple[Tag, ...]:
    """The concepts of `name`, `name=value`, or several with `;` between them."""
    pieces = (piece.partition("=") for piece in _ASSIGNMENT.findall(text))
    return tuple(
        (name.strip(), value.strip().strip("\"'") if equals else None) for name, equals, value in pieces if name.strip()
    )
