"""Letter-to-sound accuracy on a held-out tenth of CMUdict: python benchmarks/letter_to_sound.py CMUDICT

Stress is ignored and any listed variant is right. Exits 1 if over 26% of words or 6.5% of phones are wrong, or if the
file is over 4 MB. Tune with --dev, which holds out a second tenth and leaves the first unused.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from lexicon import LetterToSound, Lexicon, read_lexicon

MOST_WORD_ERROR, MOST_PHONE_ERROR, MOST_BYTES = 26.0, 6.5, 4_000_000


def split(lexicon: Lexicon, dev: bool) -> tuple[Lexicon, list[str]]:
    words = sorted(lexicon)
    random.Random(0).shuffle(words)
    tenth = len(words) // 10
    words = words[tenth:] if dev else words
    return Lexicon({word: lexicon[word] for word in words[tenth:]}), words[:tenth]


def edit_distance(first: Sequence[str], second: Sequence[str]) -> int:
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, start=1):
        above, row = row, [i]
        for j, b in enumerate(second):
            row.append(min(above[j] + (a != b), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def error_rates(lexicon: Lexicon, words: list[str], guesses: Lexicon, n: int) -> tuple[float, float]:
    """Per cent of words and phones wrong, for the closest pair of a variant and one of the `n` best guesses."""
    wrong_words = wrong_phones = phones = 0
    for word in words:
        guessed = [guess.phones for guess in guesses.get(word, ())[:n]] or [()]
        errors, length = min((edit_distance(v.phones, g), len(v.phones)) for v in lexicon[word] for g in guessed)
        wrong_words, wrong_phones, phones = wrong_words + (errors > 0), wrong_phones + errors, phones + length
    return 100 * wrong_words / len(words), 100 * wrong_phones / phones


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cmudict", type=Path)
    parser.add_argument("--dev", action="store_true")
    arguments = parser.parse_args()
    lexicon = read_lexicon(arguments.cmudict)
    training, held_out = split(lexicon, arguments.dev)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        LetterToSound.train(Lexicon({word: training[word] for word in list(training)[:100]})).save(path)
        LetterToSound.load(path).pronounce("warm")  # Compiling is not part of any figure.
        started = time.process_time()
        LetterToSound.train(training).save(path)
        trained, size = time.process_time(), path.stat().st_size
        model = LetterToSound.load(path)
        model.pronounce("ready")
    opened = time.process_time()
    guesses = model.lexicon_for(held_out, n=10, least_probability=0)
    rate = len(held_out) / (time.process_time() - opened)

    print(f"Trained on {len(training):,} words in {trained - started:.1f} CPU s")
    print(f"{size / 1e6:.2f} MB, ready in {opened - trained:.3f} CPU s, {rate:,.0f} words a CPU second")
    print(f"{len(held_out):,} words held out, {len(held_out) - len(guesses)} with no guess")
    rates = {n: error_rates(lexicon, held_out, guesses, n) for n in (1, 2, 5, 10)}
    for n, (words, phones) in rates.items():
        print(f"Best of {n:2}: {words:5.2f}% of words and {phones:.2f}% of phones wrong")
    if rates[1][0] > MOST_WORD_ERROR or rates[1][1] > MOST_PHONE_ERROR or size > MOST_BYTES:
        sys.exit("The model is less accurate or larger than it should be.")


if __name__ == "__main__":
    main()
