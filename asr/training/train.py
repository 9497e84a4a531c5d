"""`asr.train`: from a corpus to a model."""

import contextlib
import logging
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

from asr.acoustic.model import AcousticModel
from asr.acoustic.vocabulary import Vocabulary
from asr.audio import sample_rate_of
from asr.corpus import Corpus, Utterance, read_corpus
from asr.features.front_end import FrontEnd
from asr.model import Model
from asr.parallel import Workers
from asr.training.checkpoints import Checkpoint, working_folder
from asr.training.language import prepare_language
from asr.training.shards import Shard, divide, prepare
from asr.training.stages import Trainer
from lexicon import Lexicon
from lm.errors import InputError
from lm.files import PathLike
from lm.model import NgramModel

log = logging.getLogger(__name__)


def train(
    corpus: PathLike | Corpus,
    *,
    lexicon: Lexicon | PathLike | None = None,
    lm: NgramModel | PathLike | None = None,
    text: PathLike | None = None,
    jobs: int | None = None,
    work_dir: PathLike | None = None,
) -> Model:
    """Train a recogniser on a manifest, a folder of audio with transcripts, or a Kaldi data folder.

    With no `lexicon`, letters serve as phones. The language model is `lm`, or is trained on the file `text`, or else
    on the transcripts. With a `work_dir`, the same call resumes an interrupted run. Utterances that cannot be used
    are logged as warnings, and added to the `problems` of a `corpus` that is given as a Corpus.
    """
    name = "the corpus" if isinstance(corpus, Corpus) else corpus
    corpus = corpus if isinstance(corpus, Corpus) else read_corpus(corpus)
    _warn(corpus.problems)
    if not corpus.utterances:
        raise InputError(f"{name}: has no usable utterance; it needs audio with transcripts")
    vocabulary, language_model = prepare_language(corpus.utterances, lexicon, lm, text)
    front_end = FrontEnd.with_deltas(_sample_rate(corpus.utterances))
    with Workers(jobs) as workers, working_folder(work_dir, corpus.utterances, vocabulary) as folder:
        shards = _prepare_shards(corpus, front_end, vocabulary, workers, folder)
        if not shards:
            raise InputError(f"{name}: none of its utterances can be used; see the reasons above")
        acoustic = _run_steps(Trainer(shards, vocabulary, workers), front_end, folder)
    return Model(acoustic, vocabulary, language_model)


def _prepare_shards(
    corpus: Corpus, front_end: FrontEnd, vocabulary: Vocabulary, workers: Workers, folder: Path
) -> list[Shard]:
    log.info("Computing features for %d utterances", len(corpus.utterances))
    jobs = ((group, folder / f"shard-{number}.npz") for number, group in enumerate(divide(corpus.utterances)))
    shards = list(workers.map(lambda job: prepare(*job, front_end, vocabulary), jobs))
    for shard in shards:
        _warn(shard.problems)
        corpus.problems.extend(shard.problems)
    return [shard for shard in shards if shard.frames]


def _run_steps(trainer: Trainer, front_end: FrontEnd, folder: Path) -> AcousticModel:
    steps = list(trainer.steps())
    done, model = Checkpoint.latest(folder) or (0, trainer.flat_start(front_end))
    log.info("Training on %.1f minutes of speech%s", 60 * trainer.hours, f", resuming after step {done}" * (done > 0))
    for number, step in enumerate(steps[done:], done + 1):
        model = step.run(model)
        if number < len(steps):
            Checkpoint(number, model).save(folder)
        log.info(
            "Step %2d of %d, %-11s log likelihood %.2f a frame; now %d states, %d Gaussians",
            *(number, len(steps), step.name + ":", trainer.log_likelihood),
            *(model.hmms.mixtures.states, len(model.hmms.mixtures.weights)),
        )
    _warn(f"{name}: could not be aligned and was left out; check its text" for name in trainer.unaligned)
    return model


def _sample_rate(utterances: Sequence[Utterance]) -> int:
    """8 kHz for telephone speech, so that the model does not learn an empty upper band, and otherwise 16."""
    rates = []
    for audio in sorted({utterance.audio for utterance in utterances})[:: 1 + len(utterances) // 50]:
        with contextlib.suppress(InputError):  # The file is named when its features are computed.
            rates.append(sample_rate_of(audio))
    return 8000 if rates and statistics.median(rates) < 16000 else 16000


def _warn(problems: Iterable[str]) -> None:
    for problem in problems:
        log.warning("%s", problem)
