"""Whole utterances of like length, each in a new voice and at a new tempo."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.ctc.network import STEP, spectrogram
from asr.acoustic.hybrid.network import BANDS
from asr.features.causal import usual_shape
from asr.training.ctc.examples import Example, fewest_frames
from asr.training.neural.augmentation import mask, warp

BATCH_SIZE = 16  # utterances
_TEMPO_SPREAD = 0.13  # of the log of a duration
_MASKED_FRAMES = 300  # Each stretch of about this length has masks of its own.
_LEAST_MASKED_FRAMES = 40


class Batch(NamedTuple):
    spectrograms: np.ndarray  # (utterances, frames, BANDS), with zeros after the shorter ones
    steps: list[int]
    texts: list[str]


class Draw(NamedTuple):
    """One use of an example."""

    example: Example
    frames: int  # that it is stretched to
    seed: int | None  # for its voice and masks; None leaves it as it is


class Batches:
    """An epoch's batches depend only on its number, so a run that resumes sees what it would have seen."""

    def __init__(self, examples: Sequence[Example], sample_rate: int) -> None:
        self._examples = examples
        self._rate = sample_rate
        self.in_an_epoch = -(-len(examples) // BATCH_SIZE)
        sample = np.concatenate([each.log_energies[::5] for each in examples[:: 1 + len(examples) // 200]])
        self.usual = usual_shape(np.exp(sample, dtype=np.float32) @ warp(sample_rate))

    def epoch(self, number: int) -> list[list[Draw]]:
        """What each of its batches holds."""
        rng = np.random.default_rng(number)
        draws = []
        for example in self._examples:
            frames = round(len(example.log_energies) * np.exp(rng.uniform(-_TEMPO_SPREAD, _TEMPO_SPREAD)))
            draws.append(Draw(example, max(frames, fewest_frames(example.text)), int(rng.integers(2**62))))
        groups = _by_length(draws)
        return [groups[i] for i in rng.permutation(len(groups))]

    def __call__(self, draws: Sequence[Draw]) -> Batch:
        rows = [self._spectrogram(draw) for draw in draws]
        padded = np.zeros((len(rows), max(map(len, rows)), BANDS), np.float32)
        for place, own in zip(padded, rows, strict=True):
            place[: len(own)] = own
        return Batch(padded, [len(own) // STEP for own in rows], [draw.example.text for draw in draws])

    def _spectrogram(self, draw: Draw) -> np.ndarray:
        rng = None if draw.seed is None else np.random.default_rng(draw.seed)
        log_energies = draw.example.log_energies
        source = np.arange(draw.frames) * len(log_energies) // draw.frames
        rows = spectrogram(np.exp(log_energies[source], dtype=np.float32) @ warp(self._rate, rng), self.usual)
        if rng and len(rows) >= _LEAST_MASKED_FRAMES:
            for stretch in np.array_split(rows, max(1, round(len(rows) / _MASKED_FRAMES))):
                mask(stretch, rng)
        return rows


def unchanged(examples: Sequence[Example]) -> list[list[Draw]]:
    """Batches of one, so that no padding is heard, as in decoding."""
    return [[Draw(each, len(each.log_energies), None)] for each in examples]


def _by_length(draws: Sequence[Draw]) -> list[list[Draw]]:
    ordered = sorted(draws, key=lambda draw: draw.frames)
    return [ordered[first : first + BATCH_SIZE] for first in range(0, len(ordered), BATCH_SIZE)]
