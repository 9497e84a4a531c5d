"""The recipe for the bundled English model: LibriSpeech audio, Project Gutenberg books and CMUdict."""

import dataclasses
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import asr
from asr.corpus import Corpus, Utterance, read_corpus
from asr.parallel import open_workers
from asr.training.checkpoints import working_folder
from asr.training.neural.train import USUAL_TUNING, Recipe, network_stages
from asr.words import with_guesses
from corpora_scripts.english_lm import english_lm
from corpora_scripts.mixed_lm import mixed_lm
from lexicon import read_lexicon
from lm.text import words

EPOCHS = 28
# With more speech a network is surer of itself, and narrower beams will do.
TUNING = USUAL_TUNING._replace(acoustic_scale=0.85, word_penalty=0.3, beams=np.array([7.5, 9.5, 13], np.float32))


def build_english_model(
    manifests: Sequence[Path], books: Path, texts: Sequence[Path], dictionary: Path, output: Path, jobs: int | None
) -> None:
    """`books` is the text that the `books` command writes, and the `texts`, if any, are from `modern-text`."""
    corpus, cmudict = Corpus(read_without_repeats(manifests)), read_lexicon(dictionary)
    language = english_lm(books, cmudict)
    if texts:
        read_aloud = [words(each.text or "") for each in corpus.utterances]
        random.Random(0).shuffle(read_aloud)
        language = mixed_lm(language, read_aloud, texts, cmudict)
    model = asr.train(corpus, lexicon=cmudict, lm=language, work_dir=output, jobs=jobs)
    model.save(output, compact=True)


def add_network(manifests: Sequence[Path], noise: Path, english: Path, jobs: int | None) -> None:
    """The network may learn from more speech than the GMM, which only aligns it."""
    recipe, model, speech = Recipe.checked(noise, EPOCHS), asr.Model.load(english), read_without_repeats(manifests)
    spoken = (word for each in speech for word in words(each.text or ""))
    aligning = dataclasses.replace(model, vocabulary=with_guesses(model.vocabulary, spoken, model.letter_to_sound, n=3))
    with open_workers(jobs) as workers, working_folder(english, speech, aligning.vocabulary, "network") as folder:
        *_, (_, trained) = network_stages(aligning, speech, recipe, folder, workers, jobs)
        hybrid = trained.hybrid and dataclasses.replace(trained.hybrid, tuning=TUNING)
        dataclasses.replace(model, hybrid=hybrid).save(english, compact=True)


def read_without_repeats(manifests: Sequence[Path]) -> list[Utterance]:
    """train-clean-5 is a part of train-clean-100, so their utterances can overlap."""
    return list({each.id: each for path in manifests for each in read_corpus(path).utterances}.values())
