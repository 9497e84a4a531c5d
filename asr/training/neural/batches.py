"""Random chunks of the training speech, each in a new voice and room, with their phones on the network's clock."""

from typing import NamedTuple

import numpy as np

from asr.acoustic.hybrid.network import MARGIN, STEP, TRUNK_STEP, inputs_of
from asr.acoustic.vocabulary import SILENCE
from asr.features.causal import RunningMean, usual_shape
from asr.features.framing import Splicer
from asr.training.neural.augmentation import Augmenter, mask, warp
from asr.training.neural.examples import Examples
from asr.training.neural.lfmmi import Numerators

STEPS = 128  # in a chunk: 3.84 s
CHUNK_FRAMES = STEPS * STEP
_SLOWEST = 0.7
_FASTEST = 1.6
_TEMPO_KNOTS = 13  # in a chunk, between which its speed varies
_MOST_PHONES = STEPS + 8


class Batch(NamedTuple):
    inputs: np.ndarray  # (chunks, trunk steps, INPUTS)
    numerators: Numerators


class Batches:
    """A batch depends only on its number, so a run that resumes sees what it would have seen."""

    def __init__(
        self,
        examples: Examples,
        diphone: np.ndarray,
        augmenter: Augmenter,
        chunks: int,
        *,
        usual: np.ndarray | None = None,
        new_voices: bool = True,
    ) -> None:
        """`diphone` leads into each of the examples' phones. `usual` is for RunningMean, and by default their own."""
        self._log_energies, self._labels = examples
        self._diphone = diphone
        self._augmenter = augmenter
        self._chunks = chunks
        self._new_voices = new_voices
        sample = self._log_energies[:: 1 + len(self._log_energies) // 20_000]
        self.usual = usual_shape(np.exp(sample, dtype=np.float32) @ warp(augmenter.rate)) if usual is None else usual

    def __call__(self, number: int) -> Batch:
        rng = np.random.default_rng(number)
        inputs = []
        diphones, steps = np.zeros((2, self._chunks, _MOST_PHONES), np.int32)
        counts = np.zeros(self._chunks, np.int32)
        previous = self._chunk(rng)[0]
        for row in range(self._chunks):
            energies, phones, first_steps = self._chunk(rng)
            counts[row] = len(phones)
            diphones[row, : len(phones)] = self._diphone[phones]
            steps[row, : len(phones)] = first_steps
            normalised = RunningMean(self.usual).push(self._augmenter.degraded(energies, previous, rng))
            mask(normalised, rng)
            inputs.append(inputs_of(Splicer(MARGIN, TRUNK_STEP, MARGIN).push(normalised, last=True)[0]))
            previous = energies
        return Batch(np.stack(inputs), Numerators(diphones, steps, counts))

    def _chunk(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Energies, the phones that start in them or just after, and the step at which each does."""
        labels = self._labels
        clock = _clock(rng)
        latest = int(labels.first_frame[-2]) - int(CHUNK_FRAMES * _FASTEST) - 1
        first = rng.integers(max(latest, 1))
        if rng.random() < 0.3:  # as a recogniser first hears it
            first = labels.utterance_start[np.searchsorted(labels.utterance_start, np.int32(first), "right") - 1]
        source = first + clock[:CHUNK_FRAMES].astype(int)
        following, after = np.searchsorted(labels.first_frame, np.array([first, source[-1] + 1], np.int32), "right")
        phones = np.arange(following, after + 1).clip(max=len(labels.phone) - 1)
        frames = np.interp(labels.first_frame[phones] - first, clock, np.arange(len(clock)))
        pause = slice(0)
        if rng.random() < 0.1:
            pause = self._lengthen_a_pause(source, phones, frames, rng)
        energies = np.exp(self._log_energies.take(source, axis=0, mode="clip"), dtype=np.float32)
        energies = energies @ warp(self._augmenter.rate, rng if self._new_voices else None)
        energies[pause] *= rng.random() < 0.75  # Or it is digital silence.
        # However quick the speech, each phone needs a step of its own.
        order = np.arange(len(phones))
        steps = np.maximum.accumulate(np.round(frames / STEP).astype(int) - order) + order
        count = np.searchsorted(steps, STEPS) + 1
        return energies, phones[:count], steps[:count]

    def _lengthen_a_pause(
        self, source: np.ndarray, phones: np.ndarray, frames: np.ndarray, rng: np.random.Generator
    ) -> slice:
        """Put more of the first pause's frames into it, and move what follows. Returns where they are."""
        labels = self._labels
        starts = np.maximum(labels.first_frame[phones - 1], source[0])
        ends = labels.first_frame[phones]
        pauses = np.flatnonzero((labels.phone[phones - 1] == SILENCE) & (ends - starts >= 15))
        if len(pauses) == 0:
            return slice(0)
        start = starts[pauses[0]]
        end = ends[pauses[0]]
        at = int(np.searchsorted(source, (start + end) // 2))
        length = min(int(rng.integers(30, CHUNK_FRAMES + 60)), CHUNK_FRAMES - at)
        source[at + length :] = source[at : CHUNK_FRAMES - length].copy()
        source[at : at + length] = rng.integers(start + 5, end - 5, length)
        frames[pauses[0] :] += length
        return slice(at, at + length)


def _clock(rng: np.random.Generator) -> np.ndarray:
    """Each frame's place in the source, to well past a chunk's end. In talk, some words rush and others drawl."""
    unevenness = 0.25 if rng.random() < 0.35 else 0.0
    knots = rng.normal(0.03, 0.11) + rng.normal(0, unevenness, _TEMPO_KNOTS)
    log_speeds = np.interp(np.arange(2 * CHUNK_FRAMES), np.linspace(0, CHUNK_FRAMES, _TEMPO_KNOTS), knots)
    return np.append(0, np.cumsum(np.exp(log_speeds).clip(_SLOWEST, _FASTEST)))
