import pytest
from click.testing import CliRunner

from corpora_scripts.__main__ import main
from corpora_scripts.books import book_sentences, find_books, write_sentences
from lm.errors import InputError

BOOK = """The Project Gutenberg EBook of Rain

You may copy it freely.

*** START OF THIS PROJECT GUTENBERG EBOOK RAIN, VOLUME I (OF
3) ***

Produced by a volunteer

Transcriber's Note:

Spelling was left as it was.

So were the hyphens.




CHAPTER XIV.

It was raining, and Mr.
Hale stayed in.[1]  Was it _cold_?

[Illustration: A wet street.

Page one.]

Apples      ten
Pears       two

Rain, 12, 45, 98-101

Je ne sais pas ce que vous dites.

He wrote λόγος on the wall. It dried.

End of the Project Gutenberg EBook of Rain

*** END OF THIS PROJECT GUTENBERG EBOOK RAIN ***

This licence is long.
"""


def read(tmp_path, text, **options):
    path = tmp_path / "book.txt"
    path.write_text(text, **{"encoding": "utf-8", **options})
    return [" ".join(sentence) for sentence in book_sentences(path)]


@pytest.mark.parametrize("options", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_only_the_english_prose_is_kept(tmp_path, options):
    expected = ["chapter fourteen", "it was raining and mister hale stayed in", "was it cold", "it dried"]
    assert read(tmp_path, BOOK, **options) == expected


@pytest.mark.parametrize(
    ("printed", "spoken"),
    [
        ("Mrs. Gray met Dr. Lee at St. Paul's", "missus gray met doctor lee at saint paul's"),
        ("MR. GRAY of Baker St. came", "mister gray of baker street came"),
        ("to-day--a café, naïve Cæsar", "to day a cafe naive caesar"),
        ("‘’Tis the boys’ o’clock’", "tis the boys o'clock"),
        ("in 1851", "in eighteen fifty one"),
        ("215 men", "two hundred fifteen men"),
        ("1,851 men", "one thousand eight hundred fifty one men"),
        ("on the 23rd", "on the twenty third"),
        ("for $5.50", "for five dollars fifty cents"),
        ("for £1", "for one pound"),
        ("by 2.5%", "by two point five per cent"),
        ("at No. 7", "at number seven"),
        ("Henry VIII. was king", "henry the eighth was king"),
        ("of the Book I read, Charles I think", "of the book i read charles i think"),
        ("pens & ink, etc. and more", "pens and ink et cetera and more"),
    ],
)
def test_text_is_written_as_it_is_spoken(tmp_path, printed, spoken):
    assert read(tmp_path, f"And so we were told that {printed}.") == [f"and so we were told that {spoken}"]


@pytest.fixture
def shelf(tmp_path):
    folder = tmp_path / "shelf"
    (folder / "Doe, J").mkdir(parents=True)
    (folder / "Doe, J" / "Rain\rVolume 2.txt").write_text("It rained.")
    (folder / "Sun.txt").write_text("The sun shone. We sat.")
    (folder / "Wind.txt").write_text("The wind blew.")
    (folder / "._Sun.txt").write_bytes(b"\0\5\xff")
    return folder


def test_the_command_writes_the_listed_books_in_order(shelf, tmp_path):
    listing, output = tmp_path / "list.txt", tmp_path / "out.txt"
    listing.write_bytes(b"Sun.txt\r\n\nDoe, J/Rain\rVolume 2.txt\n")
    result = CliRunner().invoke(main, ["books", str(shelf), "--list", str(listing), "--output", str(output)])
    assert result.exit_code == 0
    assert output.read_text() == "the sun shone\nwe sat\nit rained\n"


def test_a_listed_book_must_exist(shelf, tmp_path):
    (tmp_path / "list.txt").write_text("Snow.txt\n")
    with pytest.raises(InputError, match="Snow.txt"):
        find_books(shelf, tmp_path / "list.txt")


def test_no_input_is_overwritten(shelf, tmp_path):
    with pytest.raises(InputError, match="one of the books"):
        write_sentences(find_books(shelf), shelf / "Sun.txt")
    listing = tmp_path / "list.txt"
    listing.write_text("Sun.txt\n")
    assert CliRunner().invoke(main, ["books", str(shelf), "--list", str(listing), "--output", str(listing)]).exit_code
    assert listing.read_text() == "Sun.txt\n"


def test_a_failure_leaves_the_earlier_output(shelf, tmp_path):
    output = tmp_path / "out.txt"
    assert write_sentences(find_books(shelf), output) == 10
    before = output.read_text()
    (shelf / "Wind.txt").write_bytes(b"caf\xe9")
    with pytest.raises(InputError, match="Wind.txt"):
        write_sentences(find_books(shelf), output)
    assert output.read_text() == before
