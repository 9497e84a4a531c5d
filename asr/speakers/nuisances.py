"""The directions in which codecs, hiss and rooms move every voice's embedding alike.

Two strangers who were both moved along them would seem alike, so scoring leaves them out: nuisance attribute
projection. Training the embedders on such clips does less, since their LDA only shrinks these directions.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from asr import degrade
from asr._support.parallel import Workers
from asr.speakers.embedding import Extractor
from asr.speakers.features import speech_in

_DIMENSIONS_EACH = 50  # of the embedding, for each direction that it can spare
_MP3_RATES = (16000, 40), (16000, 32), (16000, 24), (16000, 16), (22050, 32), (22050, 24), (44100, 32)  # Hz, kbit/s
_HISSES = [(dullness, decibels) for dullness in (-0.9, 0, 0.9, 0.99) for decibels in (10, 30)]


def find_nuisances(extractor: Extractor, clips: Sequence[np.ndarray], workers: Workers) -> np.ndarray:
    """Orthonormal rows: the main directions among the mean moves that each kind of damage gives the `clips`."""
    moves = sum(workers.map(functools.partial(_moves, extractor=extractor), enumerate(clips)))
    directions = np.linalg.svd(moves, full_matrices=False).Vh
    return directions[: directions.shape[1] // _DIMENSIONS_EACH]


def _moves(numbered: tuple[int, np.ndarray], extractor: Extractor) -> np.ndarray:
    """(kinds of damage, embedding). Damage that leaves no speech moves nothing."""
    number, clip = numbered
    whole = extractor.embed(speech_in([clip]).rows)
    damaged = (speech_in([damage(clip)]).rows for damage in _damages(np.random.default_rng(number)))
    return np.array([(extractor.embed(rows) if len(rows) else whole) - whole for rows in damaged])


def _damages(rng: np.random.Generator) -> list[Callable[[np.ndarray], np.ndarray]]:
    bind = functools.partial
    return [
        *(bind(degrade.through_mp3, rate=rate, kilobits=kilobits) for rate, kilobits in _MP3_RATES),
        *(bind(degrade.stored, format="OGG", rate=rate, compression_level=1) for rate in (16000, 22050)),
        *(bind(degrade.stored, format="OGG", subtype="OPUS", compression_level=level) for level in (0.98, 1)),
        *(bind(degrade.stored, format="WAV", subtype=subtype) for subtype in ("IMA_ADPCM", "PCM_U8")),
        *(bind(degrade.stored, format="WAV", rate=rate) for rate in (14000, 44100)),
        *(bind(degrade.with_hiss, rng=rng, dullness=dullness, decibels=decibels) for dullness, decibels in _HISSES),
        bind(degrade.reverberated, rng=rng, least_direct=0.0),
    ]
