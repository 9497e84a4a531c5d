import itertools
import math
import random

import pytest

from lm.errors import InputError
from lm.grammar import Grammar

LONGEST = 5
SENTENCES = [each for length in range(LONGEST + 1) for each in itertools.product("abc", repeat=length)]


def probability(grammar, sentence):
    state, total = 0, 0.0
    for word in sentence.split():
        state, step = grammar.arcs[state][grammar.words.index(word)]
        total += step
    return math.exp(total + grammar.final[state])


def check_shape(grammar):
    order = [0]
    for arcs, final in zip(grammar.arcs, grammar.final, strict=True):
        assert math.exp(final) + sum(math.exp(step) for _, step in arcs.values()) == pytest.approx(1)
        order += [state for state, _ in arcs.values()]
    assert list(dict.fromkeys(order)) == list(range(len(grammar.arcs)))
    alive = {state for state, final in enumerate(grammar.final) if final > -math.inf}
    while len(alive) < len(grammar.arcs):
        more = {state for state, arcs in enumerate(grammar.arcs) if any(to in alive for to, _ in arcs.values())}
        assert more - alive
        alive |= more


def joined(left, right):
    return {x + y for x in left for y in right if len(x + y) <= LONGEST}


def random_part(rng, depth):
    """JSGF text, and a function from the rules' languages to its own."""
    kind = rng.choice("wwwwrrnv" if depth == 0 else "sssccco+t")
    if kind in "wnv":
        word = rng.choice("abc")
        text, language = {"w": (word, {(word,)}), "n": ("<NULL>", {()}), "v": ("<VOID>", set())}[kind]
        return text, lambda rules: language
    if kind == "r":
        index = rng.randrange(2)
        return f"<r{index}>", lambda rules: rules[index]
    (x, first), (y, second) = (random_part(rng, rng.randrange(depth)) for _ in range(2))

    def repeated(rules):
        once = found = first(rules)
        for _ in range(LONGEST):
            found = found | joined(found, once)
        return found

    return {
        "s": (f"({x} {y})", lambda rules: joined(first(rules), second(rules))),
        "c": (f"(/3/ {x} | /1/ {y})", lambda rules: first(rules) | second(rules)),
        "o": (f"[{x}]", lambda rules: first(rules) | {()}),
        "+": (f"({x})+", repeated),
        "t": (f"({x}) {{t}}", first),
    }[kind]


def test_random_jsgf_has_the_enumerated_language(caplog):
    exact = 0
    for seed in range(200):
        rng = random.Random(seed)
        parts = [random_part(rng, 3) for _ in range(2)]
        languages = [set(), set()]
        while (grown := [language(languages) for _, language in parts]) != languages:
            languages = grown
        caplog.clear()
        grammar = Grammar.from_text(f"public <s> = <r0> | c; <r0> = {parts[0][0]}; <r1> = {parts[1][0]};")
        check_shape(grammar)
        accepted = {each for each in SENTENCES if grammar.accepts(each)}
        assert accepted <= languages[0] | {("c",)}, seed
        assert all(grammar.concepts(each) is not None for each in sorted(accepted)[:10])
        if "unrolled" not in caplog.text:
            exact += 1
            assert accepted == languages[0] | {("c",)}, seed
    assert exact > 120


def test_random_cfgs_agree_with_nltks_parser(caplog):
    import nltk

    for seed in range(12):
        rng = random.Random(seed)
        symbols = ["'a'", "'b'", "'a'", "'b'", "S", "A"]
        sides = [" ".join(rng.choices(symbols, k=rng.randint(2, 3))) for _ in range(3)]
        cfg = nltk.CFG.fromstring(f"S -> {sides[0]} | {sides[1]} | 'a'\nA -> {sides[2]} | 'b'")
        grammar, parser = Grammar.from_cfg(cfg), nltk.ChartParser(cfg)
        for sentence in (each for each in SENTENCES if 0 < len(each) < 5 and "c" not in each):
            assert grammar.accepts(sentence) == any(True for _ in parser.parse(sentence)), (seed, sentence)


@pytest.mark.parametrize(
    ("text", "sentence", "expected"),
    [
        ("public <s> = /3/ a b | /1/ a c | /0/ d;", "a b", 0.75),
        ("public <s> = /1/ a [b] | /3/ a b;", "a b", 0.875),
        ("public <s> = /1/ <s> a | /3/ b;", "b a a", 0.75 / 16),
        ("S -> 'a' S [0.2] | 'b' [0.8]  # a comment", "a a b", 0.032),
        ("a\na b\nA b!\nc", "a b", 1 / 3),
    ],
)
def test_probabilities(text, sentence, expected):
    assert probability(Grammar.from_text(text), sentence) == pytest.approx(expected)


def test_an_ambiguous_weighted_loop_stays_small():
    grammar = Grammar.from_text("public <s> = (/9/ a | /1/ b)* c | (/1/ a | /7/ b)* d;")
    check_shape(grammar)
    assert len(grammar.arcs) < 20
    assert grammar.accepts("a " * 50 + "d")


@pytest.mark.parametrize(
    ("text", "sentence", "expected"),
    [
        ('public <s> = (a b {y}) {x} c {z="1"; w} [d] {v};', "a b c", {"x": "a b", "y": "b", "z": "1", "w": "c"}),
        ("public <s> = (a | b) {x} [<s>];", "a b a", {"x": "a", "x_2": "b", "x_3": "a"}),
        ("public <s> = <t> c; <t> = (a [<t>]) {x};", "a a a a a a c", {"x": "a a a a a a"}),
        ("public <s> = /1/ a {x} | /2/ a {y};", "a", {"y": "a"}),
        ("public <s> = go <t>; <t> = a | b;", "go b", {"t": "b"}),
        ("public <s> = a; public <t> = b;", "b", {"t": "b"}),
        ("S -> 'to' T\nT -> C\nC -> 'New York'", "to new york", {"T": "New York", "C": "New York"}),
        ('public <s> = a {x="1;2"; y};', "a", {"x": "1;2", "y": "a"}),
        ("/* A comment */ public <s> = a {x};", "a", {"x": "a"}),
        ("public <s> = <grammar>;\n<grammar> = a;", "a", {"grammar": "a"}),
        ("S -> 'a'\nS -> 'b' \\", "b", {}),
        (" # <s> = b;\na", "a", {}),
        ("a b", "a b", {}),
        ("a b", "a", None),
    ],
)
def test_concepts(text, sentence, expected):
    assert Grammar.from_text(text).concepts(sentence.split()) == expected


def test_centre_recursion_is_unrolled_to_the_stated_depth(caplog):
    grammar = Grammar.from_text("public <s> = a <s> b | c;")
    assert [grammar.accepts("a " * n + "c" + " b" * n) for n in range(5)] == [True] * 4 + [False]
    assert "<s> is unrolled to depth 3" in caplog.text


def test_wide_recursion_is_unrolled_less_deeply(caplog, monkeypatch):
    monkeypatch.setattr("lm.grammar.network.MAX_STEPS", 5000)  # Reached before any rule is at the full depth.
    grammar = Grammar.from_text("public <s> = a" + "".join(f" | b{n} <s> c <s> d" for n in range(8)) + ";")
    assert grammar.accepts("b7 a c a d") and "<s> is unrolled to depth 1" in caplog.text


def test_a_saved_list_is_a_prefix_tree_of_its_readings(tmp_path):
    (tmp_path / "list").write_bytes("\ufeff# Mine\r\n1. Room 21\r\n\r\n2. Hall 21\r\n".encode())
    ways = {"21": [["twenty", "one"], ["two", "one"]]}
    grammar = Grammar.load(tmp_path / "list", spoken=lambda token: ways.get(token, [[token]]))
    check_shape(grammar)
    assert len(grammar.arcs) == 11
    assert probability(grammar, "hall two one") == pytest.approx(0.25)


def test_imports_and_encodings(tmp_path):
    (tmp_path / "a.gram").write_text("import <x.b.*>; public <s> = go <p> | <b.p> now; public <end> = stop;")
    (tmp_path / "b.jsgf").write_bytes("#JSGF V1.0 ISO8859-1;\npublic <p> = café [<a.end>];".encode("latin-1"))
    assert Grammar.load(tmp_path / "a.gram").concepts("café stop now")["p"] == "café stop"
    assert not Grammar.load(tmp_path / "a.gram", rule="end").accepts("go café")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#JSGF V1.0;\npublic <s> = <t>;", ":2: <t> is not defined"),
        ("public <s> = a\n<t> = b;", ":2: .*`;`"),
        ("public <s> = (a;", "`\\)`"),
        ("public <s> = a {x;", "unmatched"),
        ("public <s> = /-1/ a;", "no weight"),
        ("<s> = a;", "no public rule"),
        ("public <s> = a <s>;", "no sentence"),
        ("import <gone.*>;\npublic <s> = a;", ":1: grammar gone not found"),
        ("S -> 'a'\nS -> b", ":2: b is not defined"),
        ("# b\nS -> 'a b c' | b-c\nb-c -> b", ":3: b is not defined"),
        ("S -> 'a'\nS 'b'", ":2: "),
        ("stop\n\x1b[32mgo\x1b[0m", ":2: holds terminal colour codes"),
        ("stop\nturn (on | off) the light", r":2: an entry cannot hold `\|`"),
        ("S → 'a' | 'b'", "JSGF or a CFG"),
        ("public <my rule> = a;", "unmatched `<`"),
        ('<grammar root="a">\n<rule id="a">go</rule></grammar>', "not JSGF"),
        ("FSG_BEGIN x", "not JSGF"),
        ("\n", "no phrases"),
        pytest.param("public <s> = " + "(" * 5000, "nested too deeply", id="brackets"),
    ],
)
def test_refusals(tmp_path, text, message):
    (tmp_path / "g").write_text(text)
    with pytest.raises(InputError, match=message):
        Grammar.load(tmp_path / "g")


def test_blow_ups_are_refused(monkeypatch):
    monkeypatch.setattr("lm.grammar.network.MAX_STEPS", 5000)
    monkeypatch.setattr("lm.grammar.deterministic.MAX_STEPS", 5000)
    doubling = "".join(f"public <r{n}> = <r{n + 1}> <r{n + 1}>;" for n in range(40)) + "<r40> = a;"
    for text in (doubling, "public <s> = (a | b)* a" + " (a | b)" * 40 + ";"):
        with pytest.raises(InputError, match="too large"):
            Grammar.from_text(text)


def test_pocketsphinx_grammars(data):
    sentences = {
        "cards": "eight of spades four of clubs seven of hearts",
        "goforward": "go backward two meters",
        "polite": "please thank you kindly",
        "public": "import",
        "right_recursion_53": "one hundred meter equal to how many mile",
        "test": "stop and start and " * 5 + "stop",
    }
    for path in (paths := list((data / "formats/pocketsphinx").glob("*.gram"))):
        grammar = Grammar.load(path)
        check_shape(grammar)
        assert grammar.accepts(sentences[path.stem])
    assert len(paths) == len(sentences)
