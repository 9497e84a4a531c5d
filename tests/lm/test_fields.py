import numpy as np
import pytest

from lm.fields import WordTable, format_rows, plain_decimals, split

pytestmark = pytest.mark.kernels


def test_split_agrees_with_bytes():
    text = "".join(np.random.default_rng(0).choice(list("ab\u00a0é \t\n\v\f\r\x1c"), 2000))
    fields, first_field = split(text)
    assert [fields.text(i).encode() for i in range(len(fields.start))] == text.encode().split()
    assert np.diff(first_field).tolist() == [len(line.encode().split()) for line in text.split("\n")]


def test_only_plain_decimals_are_read():
    plain, other = "0 -99 -.5 3. -1.2345678 007", "- . -. 1e-5 1.2.3 --1 1- +1 1,5 0.1234567890123456789"
    np.testing.assert_allclose(plain_decimals(split(plain)[0]), list(map(float, plain.split())), rtol=1e-15)
    assert np.isnan(plain_decimals(split(other)[0])).all()


def test_word_table():
    words = [f"w{number}" for number in range(0, 3000, 2)]
    found = WordTable(words).ids(split(" ".join(f"w{number}" for number in range(3000)))[0])
    assert found.tolist() == [-1 if number % 2 else number // 2 for number in range(3000)]


def test_rows_are_written_to_seven_decimals():
    values = np.array([0, -1e-9, -1e-7, -0.05, -0.99999999, -10, -99, 12.3456789])
    text = format_rows(split("a é")[0], np.tile(np.int32([1, 0]), (len(values), 1)), values, values)
    numbers = ["0", "0", "-0.0000001", "-0.05", "-1", "-10", "-99", "12.3456789"]
    assert text == "".join(f"{number}\té a\t{number}\n" for number in numbers)
