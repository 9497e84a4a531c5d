"""Training an English model's scorers."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import asr
from asr._support.parallel import open_workers
from asr.acoustic.g2p import with_guesses
from asr.corpus import Corpus, Utterance, read_corpus
from asr.training.checkpoints import working_folder
from asr.training.neural.train import USUAL_TUNING, Recipe, network_stages
from corpora_scripts.english_lm import english_lm
from lexicon import Lexicon, read_lexicon
from lm.text import words

# With more speech a network is surer of itself, and narrower beams will do.
TUNING = USUAL_TUNING._replace(acoustic_scale=0.95, word_penalty=0.5, beams=np.array([8, 10.2, 14], np.float32))


def build_english_model(
    manifests: Sequence[Path], books: Path, dictionary: Path, output: Path, jobs: int | None
) -> None:
    """A GMM and a language model. `books` is the text that the `books` command writes."""
    corpus, cmudict = Corpus(read_without_repeats(manifests)), read_lexicon(dictionary)
    model = asr.train(corpus, lexicon=cmudict, lm=english_lm(books, cmudict), work_dir=output, jobs=jobs)
    model.save(output, compact=True)


def with_network(
    model: asr.Model,
    speech: Sequence[Utterance],
    dictionary: Lexicon,
    recipe: Recipe,
    work: Path,
    jobs: int | None,
) -> asr.Model:
    """The `model`'s GMM aligns the speech, and its network, if it has one, is where training starts."""
    spoken = {word for each in speech for word in words(each.text or "")}
    listed = Lexicon({word: dictionary[word] for word in sorted(spoken) if word in dictionary})
    vocabulary = with_guesses(model.vocabulary.extended(listed), spoken, model.letter_to_sound, n=1)
    aligning = dataclasses.replace(model, vocabulary=vocabulary)
    with open_workers(jobs) as workers, working_folder(work, speech, vocabulary, "network") as folder:
        *_, (_, trained) = network_stages(aligning, speech, recipe, folder, workers, jobs)
    return dataclasses.replace(model, hybrid=trained.hybrid and dataclasses.replace(trained.hybrid, tuning=TUNING))


def read_without_repeats(manifests: Sequence[Path]) -> list[Utterance]:
    """train-clean-5 is a part of train-clean-100, so their utterances can overlap."""
    return list({each.id: each for path in manifests for each in read_corpus(path).utterances}.values())
