"""`asr.train`: from a corpus to a model."""

import contextlib
import dataclasses
import functools
import itertools
import json
import logging
import os
import re
import statistics
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from asr._support.parallel import Workers, open_workers
from asr.acoustic.gmm.model import NoGmm
from asr.acoustic.history import History, Progress, read_history
from asr.acoustic.vocabulary import FILLERS, Vocabulary
from asr.activity.detectors import Detector
from asr.activity.segments import speech_probabilities
from asr.activity.smoothing import speech_frames
from asr.audio.reading import sample_rate_of
from asr.corpus import Corpus, Utterance, read_corpus
from asr.features.front_end import FrontEnd
from asr.model import Model, guess_language
from asr.training import transfer
from asr.training.checkpoints import Checkpoint, working_folder, working_folders
from asr.training.expectation import Fit, Parameters
from asr.training.language import prepare_language
from asr.training.long_recordings import cut_long_recordings
from asr.training.pronunciations import break_ties
from asr.training.recipe import recipe
from asr.training.shards import Shard, Speech, describe, divide, is_usable, prepare
from asr.training.steps import Trainer
from lexicon import Lexicon
from lm.errors import InputError
from lm.files import PathLike
from lm.model import NgramModel
from lm.text import words
from lm.training import train as train_lm

log = logging.getLogger(__name__)

_LEAST_FRAMES_A_WORD = 15  # The detector has heard an utterance if it finds this much speech,
_MOST_SPEECH_SHARE = 0.7  # or takes this share of it for speech.
_DETECTED_SHARE = 0.97  # It suits a corpus if it hears this share of the utterances.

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
    language: str | None = None,
    features: str = "mfcc",
    digraphs: Sequence[str] = (),
    start_from: Model | PathLike | None = None,
    phone_map: Mapping[str, str] | PathLike | None = None,
    hybrid: bool = False,
    ctc: bool = False,
    noise: PathLike | None = None,
    epochs: float | None = None,
    jobs: int | None = None,
    work_dir: PathLike | None = None,
    scheduler: str | None = None,
) -> Model:
    """Train a recogniser on a manifest, a folder of audio with transcripts, a Kaldi data folder, or utterances.

    With no `lexicon`, letters serve as phones. The language model is `lm`, or is trained on the file `text`, or else
    on the transcripts. `features` is "mfcc", "plp" or "lpc". `jobs` is the number of cores, by default all. With a
    `work_dir`, the same call resumes an interrupted run, and its files go when the model is saved. Utterances that
    cannot be used are logged as errors, and added to the `problems` of a `corpus` that is given as a Corpus.
    `scheduler` is the address of a Dask scheduler, whose workers must see the audio and the `work_dir` at the same
    paths.

    `language` is a code such as "en" or "pt-BR". Only English has rules for reading numbers and abbreviations, and by
    default a model is English if its lexicon looks so.

    Each of the `digraphs`, such as "ch", is one letter. With little speech, `start_from` a model, or "english" for the
    bundled one. Its phones are matched with the corpus's by their spelling, or by a `phone_map` from the corpus's to
    its own.

    With `hybrid`, which needs PyTorch, a network is trained last, for as many `epochs` as suit the amount of speech.
    It makes up its own noises, and also uses any recordings in the folder `noise`. With `ctc`, which also needs
    PyTorch, the model is a network of letters alone, with no lexicon and no GMM, and each epoch is a stage.
    """
    stages = training_stages(
        corpus,
        lexicon=lexicon,
        lm=lm,
        text=text,
        language=language,
        features=features,
        digraphs=digraphs,
        start_from=start_from,
        phone_map=phone_map,
        hybrid=hybrid,
        ctc=ctc,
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
    language: str | None = None,
    features: str = "mfcc",
    digraphs: Sequence[str] = (),
    start_from: Model | PathLike | None = None,
    phone_map: Mapping[str, str] | PathLike | None = None,
    hybrid: bool = False,
    ctc: bool = False,
    noise: PathLike | None = None,
    epochs: float | None = None,
    jobs: int | None = None,
    work_dir: PathLike | None = None,
    scheduler: str | None = None,
) -> Iterator[Stage]:
    """`train`, a stage at a time: the flat start, and then the model after each stage. The last is `train`'s."""
    if ctc:
        if any([lexicon is not None, digraphs, start_from, phone_map, hybrid, noise, scheduler, features != "mfcc"]):
            raise InputError("a CTC model takes only an lm or text, a language and epochs; leave the rest out")
        yield from _ctc_stages(corpus, lm, text, language, epochs, jobs, work_dir)
        return
    if scheduler and work_dir is None:
        raise InputError("a cluster needs a work_dir that all its workers can see")
    if not hybrid and (noise is not None or epochs is not None):
        raise InputError("noise and epochs are for the network; ask for a hybrid too, or leave them out")
    network = None
    if hybrid:  # A GMM's training starts sooner without these.
        from asr.training.neural.train import Recipe, hold_out, network_stages, with_better_default

        network = Recipe.checked(noise, epochs)
        from asr.training.neural.fitting import MMI
    corpus = _usable(corpus)
    front_end = FrontEnd.with_deltas(_sample_rate(corpus.utterances), features)
    vocabulary, language_model, letter_to_sound = prepare_language(corpus.utterances, lexicon, lm, text, digraphs)
    seed = None
    if start_from is not None:
        source = Model.load(None if start_from == "english" and not Path("english").is_dir() else start_from)
        mapped = transfer.phone_map(vocabulary.phone_names[len(FILLERS) :], source, phone_map)
        seed = Parameters(transfer.borrowed(source, vocabulary, mapped), vocabulary)
        front_end = source.front_end
        features = f"{front_end.kind} {mapped} {source.summary()}"  # which name the checkpoints
    elif phone_map is not None:
        raise InputError("a phone map is for starting from another model; name that too, or leave the map out")
    code = guess_language(vocabulary) if language is None else _language_code(language)
    spoken = Counter(word for utterance in corpus.utterances for word in words(utterance.text or "", vocabulary.index))
    with open_workers(jobs, scheduler) as workers:

        def quick_model(utterances: Sequence[Utterance]) -> Model:
            """Small triphones, which are enough to align with."""
            if seed:
                return Model(seed.acoustic, vocabulary, language_model, letter_to_sound, language_code=code)
            with working_folder(work_dir, utterances, vocabulary, features) as folder:
                trainer = _trainer(utterances, front_end, vocabulary, workers, folder)[0]
                parameters = trainer.flat_start(front_end, vocabulary)
                stages = recipe(trainer.hours, len(vocabulary.phone_names))
                for step in (*stages["monophones"], *stages["triphones"]):
                    parameters = trainer.run(step, parameters).parameters
            return Model(parameters.acoustic, vocabulary, language_model, letter_to_sound, language_code=code)

        utterances = cut_long_recordings(corpus, front_end, quick_model, jobs)
        if network:
            usable = functools.partial(is_usable, front_end=front_end, vocabulary=vocabulary)
            utterances, held_out = hold_out(utterances, usable)
        with working_folder(work_dir, utterances, vocabulary, features) as folder:
            log.info("Computing features for %d utterances", len(utterances))
            trainer, problems = _trainer(utterances, front_end, vocabulary, workers, folder)
            _report(problems)
            corpus.problems.extend(problems)
            detectable = _is_detectable(utterances)
            for name, parameters, history in _run_stages(trainer, front_end, vocabulary, folder, seed):
                weighted = break_ties(parameters.vocabulary, language_model, spoken)
                model = Model(
                    parameters.acoustic,
                    weighted,
                    language_model,
                    letter_to_sound,
                    detectable=detectable,
                    history=history,
                    language_code=code,
                )
                is_last = not network and name == list(recipe(trainer.hours, len(vocabulary.phone_names)))[-1]
                yield Stage(name, _finished(model, work_dir) if is_last else model)
            if network:
                accepted = {name for shard in trainer.shards for name in shard.read(Speech).names}
                utterances = [each for each in utterances if describe(each) in accepted]
                unbiased = language_model
                if lm is None and text is None:
                    unbiased = train_lm(words(each.text or "", vocabulary.index) for each in utterances)
                for name, with_network in network_stages(model, utterances, network, folder, workers, jobs):
                    model = with_better_default(with_network, held_out, unbiased, jobs)
                    yield Stage(name, _finished(model, work_dir) if name == MMI else model)


def _ctc_stages(
    given: CorpusLike,
    lm: NgramModel | PathLike | None,
    text: PathLike | None,
    language: str | None,
    epochs: float | None,
    jobs: int | None,
    work_dir: PathLike | None,
) -> Iterator[Stage]:
    from asr.training.ctc.train import ctc_stages
    from asr.training.neural.train import Recipe

    Recipe.checked(None, epochs)
    corpus = _usable(given)
    vocabulary, language_model, _ = prepare_language(corpus.utterances, None, lm, text)
    untrained = Model(
        NoGmm(_sample_rate(corpus.utterances)),
        vocabulary,
        language_model,
        detectable=_is_detectable(corpus.utterances),
        language_code=guess_language(vocabulary) if language is None else _language_code(language),
    )
    for name, model, is_last in ctc_stages(corpus, untrained, epochs, jobs, work_dir):
        yield Stage(name, _finished(model, work_dir) if is_last else model)


def _finished(model: Model, work_dir: PathLike | None) -> Model:
    """Only saving the last stage's model makes the checkpoints needless."""
    return dataclasses.replace(model, unsaved_work=working_folders(work_dir))


def _usable(given: CorpusLike) -> Corpus:
    if isinstance(given, str | os.PathLike):
        name = str(given)
        corpus = read_corpus(given)
    else:
        name = "the corpus"
        corpus = given if isinstance(given, Corpus) else Corpus(list(given))
    _report(corpus.problems)
    if not corpus.utterances:
        raise InputError(f"{name}: has no usable utterance; it needs audio with transcripts")
    return corpus


def _language_code(language: str) -> str:
    code = language.strip().lower().replace("_", "-")
    if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{1,8})*", code):
        raise InputError(f"{language!r} is not a language's code; give one such as en, de or pt-BR")
    return code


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
    trainer: Trainer, front_end: FrontEnd, vocabulary: Vocabulary, folder: Path, seed: Parameters | None
) -> Iterator[tuple[str, Parameters, History]]:
    """A run that resumes begins with the stage that it had reached. A `seed` takes the flat start's place."""
    stages = recipe(trainer.hours, len(vocabulary.phone_names), is_seeded=seed is not None)
    steps = [step for own in stages.values() for step in own]
    ends = itertools.accumulate(map(len, stages.values()), initial=0)
    parameters, rows, unaligned = Checkpoint.latest(folder) or (
        seed or trainer.flat_start(front_end, vocabulary),
        "[]",
        (),
    )
    history = read_history(json.loads(rows))
    trainer.fit = Fit(unaligned=unaligned)
    resuming = f", resuming after step {len(history)}" if history else ""
    log.info("Training on %.1f minutes of speech%s", 60 * trainer.hours, resuming)
    for stage, end in zip(["flat start", *stages], ends, strict=True):
        for step in steps[len(history) : end]:
            parameters, news, log_likelihood = trainer.run(step, parameters)
            history += (Progress(stage, len(parameters.acoustic.final_hmms.mixtures.weights), log_likelihood),)
            Checkpoint(parameters, json.dumps(history), trainer.fit.unaligned).save(folder)
            if step.realign:
                news += f", log likelihood {trainer.fit.log_likelihood / trainer.fit.frames:.2f} a frame"
            log.info("Step %2d of %d, %s, %s: %s", len(history), len(steps), stage, step.update, news)
        if end == len(history):
            yield stage, parameters, history
    for name in trainer.fit.unaligned:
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
    detector = Detector.load()
    heard = []
    with_words = sorted((each for each in utterances if words(each.text or "")), key=lambda each: each.id)
    for utterance in with_words[:: 1 + len(with_words) // 60]:
        with contextlib.suppress(InputError):
            speech = speech_frames(speech_probabilities(utterance, detector=detector), detector.for_decoding)
            expected = min(_LEAST_FRAMES_A_WORD * len(words(utterance.text or "")), _MOST_SPEECH_SHARE * len(speech))
            heard.append(int(speech.sum()) >= expected)
    if not (detectable := sum(heard) >= _DETECTED_SHARE * len(heard)):
        log.info("The speech detector misses some of this corpus, so the model will decode without it")
    return detectable


def _report(problems: Iterable[str]) -> None:
    for problem in problems:
        log.error("%s", problem)
