"""Clean speech with a label for each frame, from a model's alignment with its transcript."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from asr._support.parallel import open_workers
from asr.acoustic.gmm.scorer import GmmScorer
from asr.acoustic.graphs import expand, transcript_graph
from asr.acoustic.viterbi import viterbi
from asr.acoustic.vocabulary import SILENCE
from asr.audio.reading import read_audio
from asr.corpus import Utterance
from asr.degrade import RATE
from asr.features.recordings import Recording
from asr.model import Model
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
    recording = Recording(model.front_end, model.front_end.energies(samples), 0, len(samples) / RATE)
    (scores,) = GmmScorer(model.acoustic).score([recording])
    graph = expand(transcript_graph([words(utterance.text or "")], model.vocabulary), model.vocabulary)
    path, _ = viterbi(graph, scores.emissions(), beams=(100.0, 300.0))
    scaled = samples / max(float(samples.std()), 1e-10)
    return Labelled(scaled.astype(np.float16), path.phone != SILENCE)
