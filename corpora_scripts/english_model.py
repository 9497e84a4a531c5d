"""The recipe for the bundled English model: LibriSpeech audio, Project Gutenberg books and CMUdict."""

import collections
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import asr
import lm
from asr.corpus import Corpus, Utterance, read_corpus
from lexicon import Lexicon, read_lexicon
from lm.files import open_text

log = logging.getLogger(__name__)

LEAST_OCCURRENCES = 3  # in the books, for a word to be in the vocabulary
LEAST_NGRAM_COUNTS = (1, 3, 5)


def build_english_model(manifests: Sequence[Path], books: Path, dictionary: Path, output: Path) -> None:
    """`books` is the text that the `books` command writes."""
    corpus = Corpus(_without_repeats([read_corpus(manifest) for manifest in manifests]))
    cmudict = read_lexicon(dictionary)
    counts = collections.Counter(word for sentence in _sentences(books) for word in sentence)
    vocabulary = [word for word, count in counts.most_common() if count >= LEAST_OCCURRENCES and word in cmudict]
    log.info("Training the language model on %s words", f"{counts.total():,}")
    language_model = lm.train(_sentences(books), vocabulary=vocabulary, min_counts=LEAST_NGRAM_COUNTS)
    model = asr.train(corpus, lexicon=cmudict, lm=language_model, work_dir=output)
    model.with_lexicon(Lexicon({word: cmudict[word] for word in vocabulary})).save(output, lm_bits=8)


def _without_repeats(corpora: Sequence[Corpus]) -> list[Utterance]:
    """train-clean-5 is a part of train-clean-100, so their utterances can overlap."""
    return list({utterance.id: utterance for corpus in corpora for utterance in corpus.utterances}.values())


def _sentences(books: Path) -> Iterator[list[str]]:
    with open_text(books) as stream:
        yield from map(str.split, stream)
