"""`asr train --ctc`: from transcribed speech to a model whose only scorer is a network of letters."""

import dataclasses
import logging
from collections.abc import Iterator

from asr._support.parallel import open_workers
from asr.corpus import Corpus
from asr.model import Model
from asr.training.checkpoints import working_folder
from asr.training.ctc.examples import prepare_examples
from asr.training.neural.train import hold_out
from lm.errors import InputError
from lm.files import PathLike
from lm.fingerprints import fingerprint

log = logging.getLogger(__name__)


def ctc_stages(
    corpus: Corpus, untrained: Model, epochs: float | None, jobs: int | None, work_dir: PathLike | None
) -> Iterator[tuple[str, Model, bool]]:
    """After each epoch: its name, the `untrained` model with the network so far, and whether it is the last."""
    from asr.training.ctc.fitting import Fitter, Plan

    program = f"ctc {epochs} {fingerprint('asr.training.ctc.fitting')}"  # so that a changed one starts afresh
    with (
        open_workers(jobs) as workers,
        working_folder(work_dir, corpus.utterances, untrained.vocabulary, program) as folder,
    ):
        log.info("Computing features for %d utterances", len(corpus.utterances))
        examples, problems = prepare_examples(corpus.utterances, untrained.front_end, folder / "energies.bin", workers)
        for problem in problems:
            log.error("%s", problem)
        corpus.problems.extend(problems)
        if not examples:
            raise InputError("none of the corpus's utterances can be used; see the reasons above")
        aside = {each.id for each in hold_out([each.utterance for each in examples], lambda _: True)[1]}
        held_out = [each for each in examples if each.utterance.id in aside]
        examples = [each for each in examples if each.utterance.id not in aside]
        log.info("Training on %d utterances, with %d held out for validation", len(examples), len(held_out))
        plan = Plan.for_speech(examples, epochs)
        fitter = Fitter(examples, held_out, untrained.sample_rate, plan, folder / "checkpoint.pt", workers)
        for ctc in fitter.run():
            yield f"epoch {len(ctc.losses)}", dataclasses.replace(untrained, ctc=ctc), len(ctc.losses) == fitter.epochs
