"""A speaker model with a network of its own, from thousands of voices. It needs PyTorch."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from asr._support.parallel import Workers
from asr.acoustic.hybrid.dense import Dense
from asr.corpus import Utterance
from asr.degrade import RATE
from asr.features.framing import FRAMES_PER_SECOND
from asr.speakers.calibrating import Fold, calibrate
from asr.speakers.embedding import fused, without
from asr.speakers.examples import Example, audible, clips_of, grouped_by_speaker
from asr.speakers.features import STRIDE, speech_in
from asr.speakers.model import SpeakerModel
from asr.speakers.network import VoiceNetwork
from asr.speakers.training import COHORT, discriminants, dvectors_of, voices_and_sessions
from asr.training.voices.batches import Batches, voices_of

log = logging.getLogger(__name__)

_BATCH = 128
_SECONDS_A_SPEAKER = 120


def train_network(
    utterances: Sequence[Utterance], noise: Sequence[Utterance], updates: int, checkpoint: Path, workers: Workers
) -> VoiceNetwork:
    from asr.training.voices.fitting import fit_network

    voices = [voice for own in workers.map(_voices, enumerate(grouped_by_speaker(utterances))) for voice in own]
    log.info("Training on %d voices", len(voices))
    return fit_network(Batches(voices, audible(noise), _BATCH), updates, checkpoint, workers)


def _voices(speaker: tuple[int, list[Utterance]]) -> list[np.ndarray]:
    number, own = speaker
    clips = []
    for _, clip in clips_of(own, _SECONDS_A_SPEAKER, np.random.default_rng(number)):
        hop = RATE // FRAMES_PER_SECOND
        if len(kept := (hop * speech_in([clip]).frames[:, None] + np.arange(STRIDE * hop)).ravel()):
            clips.append(clip.take(kept, mode="clip"))
    return voices_of((number, clips)) if clips else []


def with_network(
    model: SpeakerModel,
    network: VoiceNetwork,
    examples: Sequence[Example],
    held_out: Sequence[Sequence[Example]],
    workers: Workers,
) -> SpeakerModel:
    """The `model`'s extractor stays, and so its profiles stay valid. Each of the `held_out` is of one corpus."""

    def supervectors_of(own: Sequence[Example]) -> np.ndarray:
        embeddings = workers.map(model.extractor.embed, [each.speech.rows for each in own])
        return without(model.nuisances, np.array(list(embeddings)))

    dvectors = np.array(list(workers.map(network.embed, [each.speech.log_energies for each in examples])))
    mean = dvectors.mean(axis=0)
    directions = discriminants(dvectors - mean, *voices_and_sessions(examples))
    last = Dense(network.exit.weights @ directions, (network.exit.bias - mean) @ directions)
    network = dataclasses.replace(network, exit=last)
    rng = np.random.default_rng(0)
    chosen = [examples[i] for i in rng.permutation(len(examples))[:COHORT]]
    cohort = fused(supervectors_of(chosen), dvectors_of(chosen, network, workers))
    folds = []
    for own in held_out:
        shuffled = [own[i] for i in rng.permutation(len(own))]
        folds.append(Fold(shuffled, supervectors_of(shuffled), dvectors_of(shuffled, network, workers), cohort))
    calibration, threshold = calibrate(folds)
    return dataclasses.replace(model, network=network, cohort=cohort, calibration=calibration, threshold=threshold)
