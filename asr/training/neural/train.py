"""The last stages of `asr train --hybrid`: from a finished GMM to a model that also has a network."""

import dataclasses
import hashlib
import importlib
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr._support.parallel import Workers, open_workers
from asr.acoustic.hybrid.model import Hybrid, Tuning
from asr.audio.reading import read_audio
from asr.corpus import Utterance
from asr.corpus.clips import utterances_in
from asr.decoding.confidence import GMM_WEIGHTS
from asr.degrade import RATE
from asr.model import Model
from asr.recognizer import Recognizer
from asr.scoring import score
from asr.training.neural.augmentation import Augmenter
from asr.training.neural.examples import prepare_examples
from asr.training.neural.lfmmi import count_phones
from lm.errors import InputError
from lm.files import PathLike
from lm.fingerprints import fingerprint
from lm.model import NgramModel
from lm.text import words

log = logging.getLogger(__name__)

# Chosen on LibriSpeech's dev-clean, with networks of five hours.
USUAL_TUNING = Tuning(
    acoustic_scale=0.8,
    word_penalty=0.5,
    beams=np.array([8, 11, 14], np.float32),
    confidence=GMM_WEIGHTS.astype(np.float32),  # These measure as well as weights fitted to a network.
)
_HELD_OUT_ONE_IN = 20
_HELD_OUT_WORDS = 1500
# The held-out voices were in training, which flatters the GMM: on new ones its errors rise by this much more.
_KNOWN_VOICES = 1.1


class Recipe(NamedTuple):
    """What a user may choose about a network's training."""

    noises: Sequence[np.ndarray]
    epochs: float | None
    rooms: Sequence[np.ndarray] = ()  # impulse responses

    @classmethod
    def checked(cls, noise: PathLike | None, epochs: float | None) -> "Recipe":
        """All that can go wrong does so now, and not after the GMM's training."""
        try:
            importlib.import_module("torch")
        except ImportError:
            raise InputError("training a network needs PyTorch; install nicebeach with its `networks` extra") from None
        if epochs is not None and not 0 < epochs <= 10_000:
            raise InputError(f"epochs must be more than 0 and at most 10,000, not {epochs}")
        recordings = [read_audio(each.audio, RATE) for each in utterances_in(Path(noise))] if noise else []
        if noise and not any(recording.any() for recording in recordings):
            raise InputError(f"{noise}: holds no sound; give recordings of noise or music, or leave it out")
        return cls([recording for recording in recordings if recording.any()], epochs)

    def digest(self) -> str:
        digest = hashlib.sha256(repr(self.epochs).encode())
        for recording in [*self.noises, *self.rooms]:
            digest.update(recording.tobytes())
        return digest.hexdigest()[:16]


def hold_out(
    utterances: Sequence[Utterance], is_usable: Callable[[Utterance], bool]
) -> tuple[list[Utterance], list[Utterance]]:
    """Those to train on, and a few that are kept from both scorers, to find which is the more accurate."""
    spoken = sum(len(words(each.text or "")) for each in utterances)
    one_in = max(_HELD_OUT_ONE_IN, spoken // _HELD_OUT_WORDS)
    # Ids often count through a list of prompts, so a regular choice might always take the same prompt.
    shuffled = sorted(utterances, key=lambda each: hashlib.sha256(each.id.encode()).digest())
    held_out = list(filter(is_usable, shuffled[: len(utterances) // one_in]))  # Training names any that are not.
    ids = {each.id for each in held_out}
    return [each for each in utterances if each.id not in ids], held_out


def network_stages(
    model: Model, utterances: Sequence[Utterance], recipe: Recipe, folder: Path, workers: Workers, jobs: int | None
) -> Iterator[tuple[str, Model]]:
    """The model after each stage. If it has a network already, training starts from that.

    The `workers` align the speech, and the network trains on `jobs` cores here.
    """
    from asr.training.neural.fitting import Fitter, Plan

    log.info("Aligning the speech for the network")
    folder = folder / fingerprint("asr.training.neural.fitting")  # so that a changed program starts afresh
    folder.mkdir(exist_ok=True)
    examples = prepare_examples(utterances, model, folder, workers)
    plan = Plan.for_speech(examples.hours, recipe.epochs, model.hybrid.network if model.hybrid else None)
    phone_counts = count_phones(examples.labels)
    augmenter = Augmenter(model.sample_rate, recipe.noises, min(400, 8 + plan.updates // 10), recipe.rooms)
    with open_workers(jobs) as threads:
        for name, network in Fitter(examples, augmenter, plan, folder / f"{recipe.digest()}.pt", threads).stages():
            hybrid = Hybrid(network, examples.labels.tying, USUAL_TUNING, phone_counts)
            yield name, dataclasses.replace(model, hybrid=hybrid)


def with_better_default(model: Model, held_out: Sequence[Utterance], lm: NgramModel, jobs: int | None) -> Model:
    """The default is the scorer that should err less on new voices. The `lm` has not seen the `held_out` texts."""
    alone = [dataclasses.replace(each, speaker=None) for each in held_out]
    said = {each.id: each.text or "" for each in alone}
    rates = {}
    if not any(map(words, said.values())):
        log.info("There is too little speech to compare the scorers, so the GMM is the default")
        return dataclasses.replace(model, prefers_gmm=True)
    for scorer in "gmm", "hybrid":
        results = Recognizer(dataclasses.replace(model, language=lm), scorer=scorer).transcribe_all(alone, jobs=jobs)
        rates[scorer] = score(said, {key: str(result) for key, result in zip(said, results, strict=True)}).wer
    better = "hybrid" if rates["hybrid"] < _KNOWN_VOICES * rates["gmm"] else "gmm"
    news = len(alone), rates["gmm"], rates["hybrid"], better
    log.info("WER on %d held-out utterances: gmm %.1f%%, hybrid %.1f%%. The default scorer is %s", *news)
    return dataclasses.replace(model, prefers_gmm=better == "gmm")
