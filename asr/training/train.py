"""`asr.train`: from a corpus to a model."""

import contextlib
import functools
import logging
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from asr.acoustic.vocabulary import Vocabulary
from asr.activity.detectors import Detector
from asr.activity.segments import speech_probabilities
from asr.activity.smoothing import speech_frames
from asr.audio import sample_rate_of
from asr.corpus import Corpus, Utterance, read_corpus
from asr.features.front_end import FrontEnd
from asr.model import Model
from asr.parallel import Workers, open_workers
from asr.training.checkpoints import Checkpoint, working_folder
from asr.training.expectation import Learnt
from asr.training.language import prepare_language
from asr.training.long_recordings import cut_long_recordings
from asr.training.pronunciations import break_ties
from asr.training.shards import Shard, divide, prepare
from asr.training.stages import Trainer
from lexicon import Lexicon
from lm.errors import InputError
from lm.files import PathLike
from lm.model import NgramModel
from lm.text import words

log = logging.getLogger(__name__)


def train(
    corpus: PathLike | Corpus,
    *,
    lexicon: Lexicon | PathLike | None = None,
    lm: NgramModel | PathLike | None = None,
    text: PathLike | None = None,
    jobs: int | None = None,
    work_dir: PathLike | None = None,
    scheduler: str | None = None,
) -> Model:
    """Train a recogniser on a manifest, a folder of audio with transcripts, or a Kaldi data folder.

    With no `lexicon`, letters serve as phones. The language model is `lm`, or is trained on the file `text`, or else
    on the transcripts. With a `work_dir`, the same call resumes an interrupted run. Utterances that cannot be used
    are logged as warnings, and added to the `problems` of a `corpus` that is given as a Corpus. `scheduler` is the
    address of a Dask scheduler, whose workers must see the audio and the `work_dir` at the same paths.
    """
    if scheduler and work_dir is None:
        raise InputError("a cluster needs a work_dir that all its workers can see")
    name = "the corpus" if isinstance(corpus, Corpus) else corpus
    corpus = corpus if isinstance(corpus, Corpus) else read_corpus(corpus)
    _warn(corpus.problems)
    if not corpus.utterances:
        raise InputError(f"{name}: has no usable utterance; it needs audio with transcripts")
    vocabulary, language_model, letter_to_sound = prepare_language(corpus.utterances, lexicon, lm, text)
    front_end = FrontEnd.with_deltas(_sample_rate(corpus.utterances))
    with open_workers(jobs, scheduler) as workers:

        def quick_model(utterances: Sequence[Utterance]) -> Model:
            with working_folder(work_dir, utterances, vocabulary, tidy=False) as folder:
                trainer = _trainer(utterances, front_end, vocabulary, workers, folder)[0]
                learnt = trainer.flat_start(front_end, vocabulary)
                for step in trainer.first_steps(len(vocabulary.phone_names)):
                    learnt = step.run(learnt, step.over)
            return Model(learnt.acoustic, vocabulary, language_model, letter_to_sound)

        utterances = cut_long_recordings(corpus, front_end.sample_rate, quick_model, jobs)
        with working_folder(work_dir, utterances, vocabulary) as folder:
            log.info("Computing features for %d utterances", len(utterances))
            trainer, problems = _trainer(utterances, front_end, vocabulary, workers, folder)
            _warn(problems)
            corpus.problems.extend(problems)
            learnt = _run_steps(trainer, front_end, vocabulary, folder)
    spoken = Counter(word for utterance in corpus.utterances for word in words(utterance.text or ""))
    vocabulary = break_ties(learnt.vocabulary, language_model, spoken)
    return Model(learnt.acoustic, vocabulary, language_model, letter_to_sound, detectable=_is_detectable(utterances))


def _trainer(
    utterances: Sequence[Utterance], front_end: FrontEnd, vocabulary: Vocabulary, workers: Workers, folder: Path
) -> tuple[Trainer, list[str]]:
    """A trainer for the usable utterances, and why the others are not."""
    jobs = [(Shard(folder / f"shard-{number}"), voices) for number, voices in enumerate(divide(utterances))]
    results = list(workers.map(functools.partial(prepare, front_end=front_end, vocabulary=vocabulary), jobs))
    problems = [problem for _, own in results for problem in own]
    shards = [shard for (shard, _), (frames, _) in zip(jobs, results, strict=True) if frames]
    if not shards:
        _warn(problems)
        raise InputError("none of the corpus's utterances can be used; see the reasons above")
    return Trainer(shards, sum(frames for frames, _ in results), workers), problems


def _run_steps(trainer: Trainer, front_end: FrontEnd, vocabulary: Vocabulary, folder: Path) -> Learnt:
    steps = list(trainer.steps(len(vocabulary.phone_names)))
    done, learnt, unaligned = Checkpoint.latest(folder) or (0, trainer.flat_start(front_end, vocabulary), ())
    trainer.unaligned = tuple(filter(None, unaligned))
    log.info("Training on %.1f minutes of speech%s", 60 * trainer.hours, f", resuming after step {done}" * (done > 0))
    for number, step in enumerate(steps[done:], done + 1):
        trainer.news = []
        learnt = step.run(learnt, step.over)
        Checkpoint(number, learnt, trainer.unaligned).save(folder)
        log.info("Step %2d of %d, %s", number, len(steps), ", ".join([step.name, *trainer.news]).replace(",", ":", 1))
    _warn(f"{name}: could not be aligned and was left out; check its text" for name in trainer.unaligned)
    return learnt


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


def _warn(problems: Iterable[str]) -> None:
    for problem in problems:
        log.warning("%s", problem)
