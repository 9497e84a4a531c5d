"""The recipe for the bundled speech detectors. It needs PyTorch."""

import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from scipy.ndimage import binary_closing

from asr.activity.detectors import DEFAULT, KINDS, Detector
from asr.activity.smoothing import Smoothing
from asr.alignment.aligner import Aligner
from asr.audio.reading import read_audio
from asr.corpus import Utterance, read_corpus
from asr.corpus.clips import utterances_in
from asr.degrade import RATE, Noises, reverberated
from asr.features.framing import FRAMES_PER_SECOND
from asr.model import Model
from asr.training.detectors.labels import label
from asr.training.detectors.scenes import stage_scenes
from asr.training.tuning import tune_for_frames, tune_for_wer

NOISES, SCENES, DETECTOR_STEPS, TUNING_TALKS = 1000, 6000, 3000, 60
MOST_UTTERANCES = 6000  # Their samples are held in memory.
FIRST_GUESS = Smoothing(onset=0.9, offset=0.3, least_pause=0.8, least_speech=0.15, padding=0.25)
MISS_WEIGHT = 3.0  # Lost speech is worse than a little extra noise.
_SHORTEST_PAUSE = 50  # frames: people who mark turns count a shorter one as speech


def build_detectors(speech: Sequence[Utterance], tuning: Path, noise: Path, model: Model, output: Path) -> None:
    """The `model` labels the speech. The detectors go into `output`."""
    from asr.training.detectors.train import train_detector

    noises = Noises([read_audio(each.audio, RATE) for each in utterances_in(noise)], np.random.default_rng(0), NOISES)
    scenes = stage_scenes(label(speech[:: 1 + len(speech) // MOST_UTTERANCES], model), noises, SCENES)
    with tempfile.TemporaryDirectory() as folder:
        talks = stage_talks(read_corpus(tuning).utterances, model, noises, Path(folder))
        for kind in sorted(KINDS, key=DEFAULT.__ne__):  # the default first
            tuned(kind, train_detector(kind, scenes, DETECTOR_STEPS), talks, model).save(output / f"{kind}.npz")


def tuned(kind: str, detector: Detector, talks: Sequence[Utterance], model: Model) -> Detector:
    """Tuning for decoding is slow, so only the default and the baseline have it."""
    detector = dataclasses.replace(tune_for_frames(talks, detector, MISS_WEIGHT).detector, for_decoding=FIRST_GUESS)
    return tune_for_wer(talks[::3], detector, model).detector if kind in (DEFAULT, "gmm") else detector


def stage_talks(utterances: Sequence[Utterance], model: Model, noises: Noises, folder: Path) -> list[Utterance]:
    """A few sentences and a lone word between noisy pauses. Each talk has its text and a model-labelled RTTM file."""
    rng, aligner, talks = np.random.default_rng(0), Aligner(model), []
    for number in range(TUNING_TALKS):
        chosen = [utterances[i] for i in rng.integers(len(utterances), size=3)]
        chosen.insert(rng.integers(3), _one_word(utterances[int(rng.integers(len(utterances)))], aligner, rng))
        if len(labelled := label(chosen, model, jobs=1)) < len(chosen):
            continue  # The text would have words that the audio lacks.
        samples, spoken = [], []
        for said in labelled:
            pause, frames = int(rng.integers(30, 800)), len(said.speech)
            samples += [np.resize(said.samples, frames * RATE // FRAMES_PER_SECOND).astype(np.float32)]
            samples += [noises.draw(pause * RATE // FRAMES_PER_SECOND, rng) * np.float32(10 ** rng.uniform(-2, 0))]
            spoken += [said.speech | binary_closing(said.speech, np.ones(_SHORTEST_PAUSE)), np.zeros(pause, bool)]
        audio = reverberated(np.concatenate(samples), rng) if number % 4 == 0 else np.concatenate(samples)
        audio = audio + noises.draw(len(audio), rng) * 10 ** (-rng.uniform(0, 35) / 20)
        path = folder / f"{number}.flac"
        soundfile.write(path, 0.9 * audio / np.abs(audio).max(), RATE)
        edges = np.flatnonzero(np.diff(np.concatenate([[0], *spoken]))).reshape(-1, 2) / FRAMES_PER_SECOND
        lines = [f"SPEAKER {number} 1 {start:.2f} {end - start:.2f}\n" for start, end in edges]
        path.with_suffix(".rttm").write_text("".join(lines), encoding="utf-8")
        talks.append(Utterance(str(number), path, " ".join(each.text or "" for each in chosen)))
    return talks


def _one_word(utterance: Utterance, aligner: Aligner, rng: np.random.Generator) -> Utterance:
    aligned = aligner.align(utterance.audio, utterance.text or "").words
    word = max((aligned[i] for i in rng.integers(len(aligned), size=3)), key=lambda word: len(word.phones))
    return dataclasses.replace(utterance, text=word.word, start=word.start, end=word.end)
