"""`asr.train`: from a corpus to a model."""

import contextlib
import functools
import json
import logging
import os
import statistics
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from asr.acoustic.vocabulary import Vocabulary
from asr.activity.detectors import Detector
from asr.activity.segments import speech_probabilities
from asr.activity.smoothing import speech_frames
from asr.audio import sample_rate_of
from asr.corpus import Corpus, Utterance, read_corpus
from asr.features.front_end import FrontEnd
from asr.history import History, Progress, read_history
from asr.model import Model
from asr.parallel import Workers, open_workers
from asr.training.checkpoints import Checkpoint, working_folder
from asr.training.expectation import Learnt
from asr.training.language import prepare_language
from asr.training.long_recordings import cut_long_recordings
from asr.training.pronunciations import break_ties
from asr.training.shards import Shard, Speech, describe, divide, is_usable, prepare
from asr.training.stages import Trainer
from lexicon import Lexicon
from lm.errors import InputError
from lm.files import PathLike
from lm.model import NgramModel
from lm.text import words
from lm.training import train as train_lm

log = logging.getLogger(__name__)

CorpusLike = PathLike | Corpus | Iterable[Utterance]


class Stage(NamedTuple):
    """A model as it stood when a stage of training ended."""

    name: str
    model: Model


def train(
    corpus: CorpusLike,
    *,
    lexicon: Lexicon | PathLike | None = None,
    lm: NgramModel | PathLike | None = None,
    text: PathLike | None = None,
    features: str = "mfcc",
    hybrid: bool = False,
    noise: PathLike | None = None,
    epochs: float | None = None,
    jobs: int | None = None,
    work_dir: PathLike | None = None,
    scheduler: str | None = None,
) -> Model:
    """Train a recogniser on a manifest, a folder of audio with transcripts, a Kaldi data folder, or utterances.

    With no `lexicon`, letters serve as phones. The language model is `lm`, or is trained on the file `text`, or else
    on the transcripts. `features` is "mfcc", "plp" or "lpc". `jobs` is the number of cores, by default all. With a
    `work_dir`, the same call resumes an interrupted run. Utterances that cannot be used are logged as errors, and
    added to the `problems` of a `corpus` that is given as a Corpus. `scheduler` is the address of a Dask scheduler,
    whose workers must see the audio and the `work_dir` at the same paths.

    With `hybrid`, which needs PyTorch, a network is trained last, for as many `epochs` as suit the amount of speech.
    It makes up its own noises, and also uses any recordings in the folder `noise`.
    """
    stages = training_stages(
        corpus,
        lexicon=lexicon,
        lm=lm,
        text=text,
        features=features,
        hybrid=hybrid,
        noise=noise,
        epochs=epochs,
        jobs=jobs,
        work_dir=work_dir,
        scheduler=scheduler,
    )
    return deque(stages, maxlen=1)[0].model


def training_stages(
    corpus: CorpusLike,
    *,
    lexicon: Lexicon | PathLike | None = None,
    lm: NgramModel | PathLike | None = None,
    text: PathLike | None = None,
    features: str = "mfcc",
    hybrid: bool = False,
    noise: PathLike | None = None,
    epochs: float | None = None,
    jobs: int | None = None,
    work_dir: PathLike | None = None,
    scheduler: str | None = None,
) -> Iterator[Stage]:
    """`train`, a stage at a time: the flat start, and then the model after each stage. The last is `train`'s."""
    if scheduler and work_dir is None:
        raise InputError("a cluster needs a work_dir that all its workers can see")
    if not hybrid and (noise is not None or epochs is not None):
        raise InputError("noise and epochs are for the network; ask for a hybrid too, or leave them out")
    recipe = None
    if hybrid:  # A GMM's training starts sooner without these.
        from asr.training.neural.train import Recipe, hold_out, network_stages, with_better_default

        recipe = Recipe.checked(noise, epochs)
    corpus = _usable(corpus)
    front_end = FrontEnd.with_deltas(_sample_rate(corpus.utterances), features)
    vocabulary, language_model, letter_to_sound = prepare_language(corpus.utterances, lexicon, lm, text)
    spoken = Counter(word for utterance in corpus.utterances for word in words(utterance.text or ""))
    with open_workers(jobs, scheduler) as workers:

        def quick_model(utterances: Sequence[Utterance]) -> Model:
            """Small triphones, which are enough to align with."""
            with working_folder(work_dir, utterances, vocabulary, features, tidy=False) as folder:
                trainer = _trainer(utterances, front_end, vocabulary, workers, folder)[0]
                learnt, stages = trainer.flat_start(front_end, vocabulary), trainer.stages(len(vocabulary.phone_names))
                for step in (*stages["monophones"], *stages["triphones"]):
                    learnt = step.run(learnt, step.over)
            return Model(learnt.acoustic, vocabulary, language_model, letter_to_sound)

        utterances = cut_long_recordings(corpus, front_end, quick_model, jobs)
        if recipe:
            usable = functools.partial(is_usable, front_end=front_end, vocabulary=vocabulary)
            utterances, held_out = hold_out(utterances, usable)
        with working_folder(work_dir, utterances, vocabulary, features) as folder:
            log.info("Computing features for %d utterances", len(utterances))
            trainer, problems = _trainer(utterances, front_end, vocabulary, workers, folder)
            _report(problems)
            corpus.problems.extend(problems)
            detectable = _is_detectable(utterances)
            for name, learnt, history in _run_stages(trainer, front_end, vocabulary, folder):
                weighted = break_ties(learnt.vocabulary, language_model, spoken)
                model = Model(learnt.acoustic, weighted, language_model, letter_to_sound, None, detectable, history)
                yield Stage(name, model)
            if recipe:
                accepted = {name for shard in trainer.shards for name in shard.read(Speech).names}
                utterances = [each for each in utterances if describe(each) in accepted]
                unbiased = language_model
                if lm is None and text is None:
                    unbiased = train_lm(words(each.text or "") for each in utterances)
                for name, with_network in network_stages(model, utterances, recipe, folder, workers, jobs):
                    yield Stage(name, with_better_default(with_network, held_out, unbiased, jobs))


def _usable(given: CorpusLike) -> Corpus:
    if isinstance(given, str | os.PathLike):
        name, corpus = str(given), read_corpus(given)
    else:
        name, corpus = "the corpus", given if isinstance(given, Corpus) else Corpus(list(given))
    _report(corpus.problems)
    if not corpus.utterances:
        raise InputError(f"{name}: has no usable utterance; it needs audio with transcripts")
    return corpus


def _trainer(
    utterances: Sequence[Utterance], front_end: FrontEnd, vocabulary: Vocabulary, workers: Workers, folder: Path
) -> tuple[Trainer, list[str]]:
    """A trainer for the usable utterances, and why the others are not."""
    jobs = [(Shard(folder / f"shard-{number}"), voices) for number, voices in enumerate(divide(utterances))]
    results = list(workers.map(functools.partial(prepare, front_end=front_end, vocabulary=vocabulary), jobs))
    problems = [problem for _, own in results for problem in own]
    shards = [shard for (shard, _), (frames, _) in zip(jobs, results, strict=True) if frames]
    if not shards:
        _report(problems)
        raise InputError("none of the corpus's utterances can be used; see the reasons above")
    return Trainer(shards, sum(frames for frames, _ in results), workers), problems


def _run_stages(
    trainer: Trainer, front_end: FrontEnd, vocabulary: Vocabulary, folder: Path
) -> Iterator[tuple[str, Learnt, History]]:
    """A run that resumes begins with the stage that it had reached."""
    steps = [(stage, step) for stage, own in trainer.stages(len(vocabulary.phone_names)).items() for step in own]
    ends = {stage: number for number, (stage, _) in enumerate([("flat start", None), *steps])}
    learnt, rows, unaligned = Checkpoint.latest(folder) or (trainer.flat_start(front_end, vocabulary), "[]", ())
    history, trainer.unaligned = read_history(json.loads(rows)), tuple(filter(None, unaligned))
    log.info(
        "Training on %.1f minutes of speech%s",
        60 * trainer.hours,
        f", resuming after step {len(history)}" * bool(history),
    )
    for stage, end in ends.items():
        for _, step in steps[len(history) : end]:
            trainer.news, trainer.log_likelihood = [], None
            learnt = step.run(learnt, step.over)
            gaussians = len(learnt.acoustic.final_hmms.mixtures.weights)
            history += (Progress(stage, gaussians, trainer.log_likelihood),)
            Checkpoint(learnt, json.dumps(history), trainer.unaligned).save(folder)
            log.info("Step %2d of %d, %s: %s", len(history), len(steps), step.name, ", ".join(trainer.news) or "done")
        if end == len(history):
            yield stage, learnt, history
    for name in trainer.unaligned:
        log.warning("%s: could not be aligned and was left out; check its text", name)


def _sample_rate(utterances: Sequence[Utterance]) -> int:
    """8 kHz for telephone speech, so that the model does not learn an empty upper band, and otherwise 16."""
    rates = []
    for audio in sorted({utterance.audio for utterance in utterances})[:: 1 + len(utterances) // 50]:
        with contextlib.suppress(InputError):  # The file is named when its features are computed.
            rates.append(sample_rate_of(audio))
    return 8000 if rates and statistics.median(rates) < 16000 else 16000


def _is_detectable(utterances: Sequence[Utterance]) -> bool:
    """Whether the speech detector hears this corpus.

    It would silence a model of song, whistles or a strange channel.
    """
    detector, heard = Detector.load(), []
    with_words = sorted((each for each in utterances if words(each.text or "")), key=lambda each: each.id)
    for utterance in with_words[:: 1 + len(with_words) // 60]:
        with contextlib.suppress(InputError):
            speech = speech_frames(speech_probabilities(utterance, detector=detector), detector.for_decoding)
            heard.append(int(speech.sum()) >= min(15 * len(words(utterance.text or "")), 0.7 * len(speech)))
    if not (detectable := sum(heard) >= 0.97 * len(heard)):
        log.info("The speech detector misses some of this corpus, so the model will decode without it")
    return detectable


def _report(problems: Iterable[str]) -> None:
    for problem in problems:
        log.error("%s", problem)
