"""A transcript's HMM against its audio, with every state at every frame."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr.acoustic.emissions import Emissions
from asr.acoustic.forward_backward import forward_backward
from asr.acoustic.g2p import with_guesses
from asr.acoustic.gmm.scorer import GmmScorer
from asr.acoustic.graphs import PAUSE, TriphoneGraph, expand, transcript_graph
from asr.acoustic.reference import DenseHmm
from asr.acoustic.topology import Topology
from asr.acoustic.trellis import BEAMS
from asr.acoustic.tying import PHONE, STATES_PER_PHONE
from asr.acoustic.viterbi import viterbi
from asr.corpus.given import Audio
from asr.features.excerpts import Excerpt
from asr.model import Model
from lm.errors import InputError
from lm.files import PathLike
from lm.text import words

LONGEST_SECONDS = 20
_LEAST_OCCUPANCY = 1e-9


class State(NamedTuple):
    """What a state stands for. States that differ only in their neighbouring phones are equal, and they sort in order.

    Word `n` of the text has the `place` 2n + 1, and the pauses around the words have the even places.
    """

    place: int
    word: str
    pronunciation: int
    phone_number: int
    phone: str
    k: int


@dataclass(frozen=True, eq=False, repr=False)
class Trellis:
    """An HMM in the matrices of a textbook, and what the recogniser's own kernels make of it.

    `log_likelihoods` and `occupancy` are (frames, states), and `path` has the best path's state at each frame.
    `log_likelihood` is that of all paths together, and `path_log_likelihood` that of the best.
    """

    states: tuple[State, ...]
    log_likelihoods: np.ndarray
    occupancy: np.ndarray
    path: np.ndarray
    log_likelihood: float
    path_log_likelihood: float
    start: float  # the first frame's time
    _graph: TriphoneGraph
    _topology: Topology

    @property
    def initial(self) -> np.ndarray:
        """(states): the weight of starting in each."""
        return self._dense.initial

    @property
    def transitions(self) -> np.ndarray:
        """(from, to). A pronunciation's weight is relative to the word's likeliest, so a row may sum to over 1."""
        return self._dense.transitions

    @property
    def final(self) -> np.ndarray:
        """(states): the weight of stopping in each."""
        return self._dense.final

    @functools.cached_property
    def _dense(self) -> DenseHmm:
        return DenseHmm.of(self._graph, self._topology)

    def __repr__(self) -> str:
        return f"Trellis({len(self.path)} frames, {len(self.states)} states, log likelihood {self.log_likelihood:.1f})"


def trellis(
    audio: Audio, text: str, sample_rate: int | None = None, *, model: Model | PathLike | None = None
) -> Trellis:
    """Run forward-backward and Viterbi over up to 20 s of audio and its words, with the model's unadapted HMMs."""
    model = Model.load(model)
    said = words(text)
    heard = Excerpt.read(audio, sample_rate, (None, None), LONGEST_SECONDS, model.sample_rate)
    (scores,) = GmmScorer(model.acoustic).score([heard.recording(model.front_end)])
    vocabulary = with_guesses(model.vocabulary, said, model.letter_to_sound, n=1)
    if not said:
        raise InputError(f"{heard.name}: its text has no words; give the words that were said")
    if unreadable := [word for word in said if word not in vocabulary.index]:
        raise InputError(f"cannot guess how {unreadable[0]!r} is said; spell it out in letters")
    graph = expand(transcript_graph([said], vocabulary), vocabulary)
    emissions = scores.emissions()
    soft, (total,) = forward_backward(graph, emissions, beams=BEAMS[-1:], least=_LEAST_OCCUPANCY)
    hard, (best,) = viterbi(graph, emissions, BEAMS[-1:])
    if best == -np.inf:
        raise InputError(f"{heard.name}: does not fit its text; check both")
    tied = scores.topology.tying.states(graph.context).ravel()
    occupancy = np.zeros((len(emissions.rows), len(tied)))
    occupancy[soft.frame, soft.state] = soft.weight
    return Trellis(
        states=_describe(graph, said, vocabulary.phone_names),
        log_likelihoods=_table(emissions, tied),
        occupancy=occupancy,
        path=hard.state,
        log_likelihood=float(total),
        path_log_likelihood=float(best),
        start=heard.start,
        _graph=graph,
        _topology=scores.topology,
    )


def _table(emissions: Emissions, tied: np.ndarray) -> np.ndarray:
    """(frames, graph states)"""
    distinct, columns = np.unique(tied, return_inverse=True)
    frames = np.arange(len(emissions.rows))
    return np.column_stack([emissions.along(frames, np.full(len(frames), each)) for each in distinct])[:, columns]


def _describe(graph: TriphoneGraph, said: list[str], phone_names: tuple[str, ...]) -> tuple[State, ...]:
    sources = _sources(graph)
    targets = graph.target
    is_pause = graph.word_arc == PAUSE
    places = np.where(is_pause, 2 * len(said), 2 * graph.word_arc + 1)
    numbers = np.zeros(len(is_pause), int)
    for source, target in zip(sources, targets, strict=True):
        if not is_pause[source] and places[source] == places[target]:
            numbers[target] = numbers[source] + 1
    for _ in range(2):  # A pause is placed by the word after it, which may be one more pause away.
        np.minimum.at(places, sources[is_pause[sources]], places[targets[is_pause[sources]]] // 2 * 2)
    nodes = zip(
        places.tolist(), graph.pronunciation.tolist(), numbers.tolist(), graph.context[:, PHONE].tolist(), strict=True
    )
    return tuple(
        State(place, said[place // 2] if place % 2 else "", pronunciation, number, phone_names[phone], k)
        for place, pronunciation, number, phone in nodes
        for k in range(STATES_PER_PHONE)
    )


def _sources(graph: TriphoneGraph) -> np.ndarray:
    return np.repeat(np.arange(len(graph.context)), np.diff(graph.first_edge))
