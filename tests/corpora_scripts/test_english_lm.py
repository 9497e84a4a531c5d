from corpora_scripts import english_lm as recipe


def test_vocabulary_and_size(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "BOOK_CHARACTERS", 1)
    monkeypatch.setattr(recipe, "NGRAMS", 15)
    books = tmp_path / "books.txt"
    books.write_text("the old wherry sailed\n" * 4 + "zog " * 50 + "met the robot\n")
    model = recipe.english_lm(books, ["the", "robot", "email", "emailed", "kowalczyk", "a.", "a.s"])
    assert set(model.words[3:]) == {"the", "old", "wherry", "sailed", "robot", "email", "emailed"}
    assert sum(model.sizes) == 15
