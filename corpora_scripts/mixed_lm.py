"""The English model's language: the books' model, mixed with one for each kind of modern text."""

import collections
import itertools
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import lm
from corpora_scripts.english_lm import BOOK_CHARACTERS, LEAST_NGRAM_COUNTS, NGRAMS, ORDER
from lm.errors import InputError
from lm.files import open_text

log = logging.getLogger(__name__)

HELD_OUT_WORDS = 30_000  # from the start of each text
BOOKS_COUNT_FOR = 3  # kinds, when the weights are fitted: they are all the formal and narrative speech that there is
LEAST_RUNS, LEAST_RUNS_IF_UNKNOWN = 3, 25  # of the text that a new word must be in, with a pronunciation and without

_SAYABLE = re.compile(r"(?=.*[aeiouy])[a-z']{4,}")  # Shorter unknown words are mostly initials, which guessing garbles.


def mixed_lm(
    books: lm.NgramModel, read_aloud: Sequence[Sequence[str]], texts: Sequence[Path], known_words: Collection[str]
) -> lm.NgramModel:
    """The weights make held-out text of every kind likeliest. For the books, that is the sentences `read_aloud`."""
    vocabulary = {*books.words, *_new_words(texts, known_words)}
    log.info("Training %d language models with %s words", len(texts), f"{len(vocabulary):,}")
    models, held_out = [books], list(_first_words(iter(read_aloud), BOOKS_COUNT_FOR * HELD_OUT_WORDS))
    for path in texts:
        with open_text(path) as stream:
            sentences = map(str.split, stream)
            held_out += _first_words(sentences, HELD_OUT_WORDS)
            if not (first := list(itertools.islice(sentences, 1))):
                raise InputError(f"{path}: has under {HELD_OUT_WORDS:,} words; join it to another text")
            rest = itertools.chain(first, sentences)
            models.append(lm.train(rest, order=ORDER, vocabulary=vocabulary, min_counts=LEAST_NGRAM_COUNTS))
    weights = lm.fit_weights(models, held_out)
    names = ["books", *(path.name for path in texts)]
    log.info("Weights: %s", ", ".join(f"{name} {weight:.2f}" for name, weight in zip(names, weights, strict=True)))
    return lm.prune(lm.mix(models, weights), ngrams=NGRAMS)


def _first_words(sentences: Iterator[Sequence[str]], count: int) -> Iterator[Sequence[str]]:
    while count > 0 and (sentence := next(sentences, None)) is not None:
        count -= len(sentence)
        yield sentence


def _new_words(texts: Sequence[Path], known_words: Collection[str]) -> Iterator[str]:
    """Counting runs of text, not uses, keeps out the names that fill one article."""
    runs: collections.Counter[str] = collections.Counter()
    for path in texts:
        with open_text(path) as stream:
            while lines := stream.readlines(BOOK_CHARACTERS):
                runs.update(set(" ".join(lines).split()))
    for word, count in runs.items():
        if count >= LEAST_RUNS if word in known_words else count >= LEAST_RUNS_IF_UNKNOWN and _SAYABLE.fullmatch(word):
            yield word
