"""Clean speech with a label for each frame, from a model's alignment with its transcript."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from asr.acoustic.forward_backward import forward_backward
from asr.acoustic.graphs import expand, transcript_graph
from asr.acoustic.mixtures import with_squares
from asr.acoustic.vocabulary import SILENCE
from asr.audio import read_audio
from asr.corpus import Utterance
from asr.degrade import RATE
from asr.features.front_end import subtract_means
from asr.model import Model
from asr.parallel import open_workers
from lm.text import words


class Labelled(NamedTuple):
    samples: np.ndarray  # float16, with a mean power of 1
    speech: np.ndarray  # bool (frames)


def label(utterances: Sequence[Utterance], model: Model, jobs: int | None = None) -> list[Labelled]:
    """Utterances that cannot be aligned are left out."""
    with open_workers(jobs) as workers:
        return [each for each in workers.map(partial(_label, model=model), utterances) if len(each.speech)]


def _label(utterance: Utterance, model: Model) -> Labelled:
    samples = read_audio(utterance.audio, RATE, channel=utterance.channel, start=utterance.start, end=utterance.end)
    front_end, hmms = model.front_end, model.acoustic.hmms
    frames = with_squares(front_end.features(subtract_means([front_end.cepstra(samples)])[0]))
    graph = expand(transcript_graph([words(utterance.text or "")], model.vocabulary), model.vocabulary)
    path = forward_backward(graph, hmms, frames, np.array([0, len(frames)]), beams=(100.0, 300.0), viterbi=True)[0]
    scaled = samples / max(float(samples.std()), 1e-10)
    return Labelled(scaled.astype(np.float16), path.phone != SILENCE)
