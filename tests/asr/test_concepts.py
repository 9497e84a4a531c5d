import json
import random

import pytest
from click.testing import CliRunner
from num2words import num2words

from asr.cli.score import score
from asr.grammars import example_path
from lm.grammar import Grammar
from lm.text import words


@pytest.fixture(scope="module")
def dates():
    return Grammar.load(example_path("dates"))


def test_travel():
    concepts = Grammar.load(example_path("travel")).concepts("From Boston to Baltimore on September twenty-ninth")
    assert concepts == {"source": "boston", "target": "baltimore", "date": "september twenty ninth"}


def test_dates_and_numbers_as_num2words_says_them(dates):
    rng = random.Random(0)
    for _ in range(150):
        day = " ".join(words(num2words(rng.randint(1, 31), to=rng.choice(["ordinal", "cardinal"]))))
        year = " ".join(words(num2words(rng.randint(1890, 2040), to="year")))
        for text in (f"march {day} {year}", f"{day} of march {year}"):
            assert dates.concepts(text) == {"month": "march", "day": day, "year": year}
        assert dates.concepts(f"may {day}") == {"month": "may", "day": day}
        number = " ".join(words(num2words(rng.randrange(10 ** rng.randint(1, 9)))))
        assert dates.concepts(number) == {"number": number}
    assert dates.concepts("may ninth sixty two")["year"] == "sixty two"
    assert dates.concepts("may nineteen twenty eight") == {"month": "may", "year": "nineteen twenty eight"}


def test_an4_dates(dates, data):
    texts = [line.split("\t")[-1] for line in (data / "an4/train.tsv").read_text().splitlines()]
    months = {word for word in dates.words if "month" in (dates.concepts([word, "first"]) or {})}
    spoken = [text for text in texts if months.intersection(words(text))]
    assert len(spoken) > 25
    assert all(dates.concepts(text).keys() == {"month", "day", "year"} for text in spoken)


def run(tmp_path, reference, records, *options):
    (tmp_path / "said.tsv").write_text(reference)
    (tmp_path / "heard.jsonl").write_text("\n".join(map(json.dumps, records)))
    return CliRunner().invoke(score, [str(tmp_path / "said.tsv"), str(tmp_path / "heard.jsonl"), *options])


def test_concepts_from_a_grammar(tmp_path, caplog):
    said = "id\ttext\na\tfrom boston to denver\nb\tto miami\nc\tto paris\nd\thello\n"
    heard = [{"id": "a", "text": "from boston to dallas"}, {"id": "b", "text": "to miami", "concepts": None}]
    record = json.loads(run(tmp_path, said, heard, "--grammar", "travel", "--format", "json").stdout)
    assert (record["concept_accuracy"], record["concepts"], record["concepts_correct"]) == (25, 4, 1)
    assert "concepts are not scored: d" in caplog.text
    assert "concept" not in run(tmp_path, said, heard).stdout.lower()


@pytest.mark.parametrize("cell", ["To=New-York; n=-1", "to=new york, n=-1", '{"to": "new york", "n": -1}'])
def test_concepts_from_a_column(tmp_path, cell):
    heard = [{"id": "a", "text": "x", "concepts": {"to": "new york", "n": "1", "extra": "x"}}]
    assert "Concept accuracy 50.00%" in run(tmp_path, f"id\ttext\tconcepts\na\tx\t{cell}\n", heard).stdout


def test_an_unreadable_cell_is_named(tmp_path):
    result = run(tmp_path, "id\ttext\tconcepts\na\tx\tboston\n", [{"id": "a", "text": "x", "concepts": {}}])
    assert "said.tsv:2: cannot read the concepts" in str(result.exception)
