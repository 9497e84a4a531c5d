"""What the speaker model hears: mel energies, and more cepstra than words need, on the mel scale and on a linear one.

The mel scale resolves the low formants. The linear one resolves the top of the spectrum, which says more about the
throat than about the words.
"""

import contextlib
import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.activity.detection import Detection
from asr.activity.detectors import RATE, Detector
from asr.audio.reading import joined
from asr.corpus import Utterance
from asr.corpus.given import Audio, sample_blocks
from asr.features import front_end, mfcc
from asr.features.framing import FRAMES_PER_SECOND, Analyser, Splicer
from asr.speakers.network import BANDS, HEARD

STRIDE = 2  # frames to a row; their neighbours would add little
ROWS_PER_SECOND = FRAMES_PER_SECOND // STRIDE
MEL, LINEAR = slice(0, 43), slice(43, 92)  # a row's columns: for each scale, the cepstra from c1 and then the deltas
COLUMNS = LINEAR.stop

_CEPSTRA = (24, 30)
_DELTAS = 20
_TELEPHONE_BANDS = slice(3, 26)  # of the linear ones
_EMPTY = 1e-3  # of their mean energy
_WIDE, _NARROW = 56, 32  # linear bands, of 125 Hz each
_QUIETEST = 7  # One row in so many is taken to hold only noise.
_HARMLESS, _LOUD = -32.0, -12.0  # dB, of the noise against the speech
_DIGITAL_SILENCE = 1e-10  # of the loudest frame's energy
_MARGIN = 15  # frames around speech that are kept, for their breaths and echoes
_FLOOR = np.float32(1e-7)  # of a frame's own energy, so that no feature depends on the gain
_BLOCK = 384  # frames: few enough for the processor's cache


class Speech(NamedTuple):
    rows: np.ndarray  # float16 (rows, COLUMNS)
    frames: np.ndarray  # the number of each row's frame
    log_energies: np.ndarray  # float16 (STRIDE * rows, HEARD): of each row's frames, for the network
    probabilities: np.ndarray  # of speech, for every frame of the recording
    narrowness: float  # 0 for a bandwidth of 7 kHz or more, and 1 for a telephone's
    noisiness: float  # 0 for a harmless noise, and 1 for one that is 12 dB below the speech

    @property
    def seconds(self) -> float:
        """Without the margins."""
        return float((self.probabilities > 0.5).sum() / FRAMES_PER_SECOND)


def read_speech(
    audio: Audio, sample_rate: int | None = None, channel: int | None = None, detector: Detector | None = None
) -> Speech:
    with contextlib.closing(sample_blocks(audio, RATE, sample_rate, channel)) as blocks:
        return speech_in(blocks, detector)


def repeatable(audio: Audio, sample_rate: int | None, channel: int | None = None) -> tuple[Audio, int | None]:
    """Audio that can be read twice. Of what comes from a pipe, the mix or the one `channel` is kept in memory."""
    path = audio.audio if isinstance(audio, Utterance) else audio
    if isinstance(path, str | os.PathLike) and (os.fspath(path) == "-" or not Path(path).is_file()):
        return joined(sample_blocks(audio, RATE, channel=channel)), RATE
    return audio, sample_rate


def speech_in(blocks: Iterable[np.ndarray], detector: Detector | None = None) -> Speech:
    """From blocks of samples at RATE. One spectrum serves both the detector and the features."""
    filterbanks = _filterbanks()
    analyser = Analyser(RATE, lambda windows: mfcc.power_spectrum(windows) @ filterbanks, _BLOCK)
    spectrum = np.zeros(BANDS)
    logs = []
    neighbours = Splicer(2, STRIDE, 1)
    rows = []
    found = []
    floors = []
    for block in Detection(Detector.load(detector), analyser).scan(blocks):
        found.append(block.probabilities)
        energies = block.energies[:, front_end.BANDS :]
        floor = _FLOOR / 2 * energies.sum(axis=1, keepdims=True) + np.float32(1e-30)
        floors.append(floor[:, 0])
        own = np.log(energies + floor)
        logs.append(own[:, :HEARD].astype(np.float16))
        spectrum += energies[:, BANDS:].sum(axis=0)
        cepstra = own @ _cosine_transforms()
        rows.append((neighbours.push(cepstra, last=block.last)[0] @ _with_deltas()).astype(np.float16))
    probabilities = np.concatenate(found)
    every_row = np.concatenate(rows)
    rows.clear()
    loudness = np.concatenate(floors)
    silent = loudness < _DIGITAL_SILENCE * loudness.max(initial=0)  # It is the same for everyone, and would match.
    kept = np.flatnonzero((_near(probabilities > 0.5, _MARGIN) & ~_near(silent, 3))[::STRIDE])
    frames = STRIDE * kept
    log_energies = np.concatenate(logs).take((frames[:, None] + np.arange(STRIDE)).ravel(), axis=0, mode="clip")
    if not len(kept):
        return Speech(every_row[kept], frames, log_energies, np.zeros_like(probabilities), 0, 0)
    return Speech(
        every_row[kept], frames, log_energies, probabilities, _narrowness(spectrum), _noisiness(loudness[frames])
    )


def _narrowness(spectrum: np.ndarray) -> float:
    top = np.flatnonzero(spectrum >= _EMPTY * spectrum[_TELEPHONE_BANDS].mean())[-1]
    return float(np.interp(top, [_NARROW, _WIDE], [1, 0]))


def _noisiness(powers: np.ndarray) -> float:
    quiet = np.sort(powers)[: 1 + len(powers) // _QUIETEST]
    return float(np.clip((10 * np.log10(quiet.mean() / powers.mean()) - _HARMLESS) / (_LOUD - _HARMLESS), 0, 1.5))


def _near(marked: np.ndarray, frames: int) -> np.ndarray:
    before = np.cumsum(np.pad(marked, (frames + 1, frames)))
    return before[2 * frames + 1 :] > before[: len(marked)]


@functools.cache
def _filterbanks() -> np.ndarray:
    """(bins, bands): the detector's bands, the mel ones, and then the linear ones."""
    mel = mfcc.mel_filterbank(RATE, BANDS)
    edges, width = np.linspace(mfcc.LOWEST_HZ, RATE / 2, BANDS + 2, retstep=True)
    linear = np.maximum(0, 1 - np.abs(np.linspace(0, RATE / 2, len(mel))[:, None] - edges[1:-1]) / width)
    return np.hstack([mfcc.mel_filterbank(RATE, front_end.BANDS), mel, linear], dtype=np.float32)


@functools.cache
def _cosine_transforms() -> np.ndarray:
    """From both scales' log energies to their cepstra."""
    mel, linear = (mfcc.cosine_transform(BANDS, count) for count in _CEPSTRA)
    return np.block([[mel, np.zeros_like(linear)], [np.zeros_like(mel), linear]])


@functools.cache
def _with_deltas() -> np.ndarray:
    """From five frames of both scales' cepstra to a row."""
    middle = np.eye(5)[:, 2:3]
    slope = np.arange(-2, 3)[:, None] / 10
    scales = np.hsplit(np.eye(sum(_CEPSTRA)), _CEPSTRA[:1])
    parts = [part for own in scales for part in (np.kron(middle, own[:, 1:]), np.kron(slope, own[:, :_DELTAS]))]
    return np.hstack(parts, dtype=np.float32)
