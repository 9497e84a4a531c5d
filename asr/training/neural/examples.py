"""The network's training speech: mel energies on disk, end to end, and the phones that the GMM found in them."""

import functools
import operator
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr._support.parallel import Workers
from asr._support.storage import read_record, write_record
from asr.acoustic.gmm.scorer import GmmScorer
from asr.acoustic.graphs import expand, transcript_graph
from asr.acoustic.hybrid.diphones import ENTRY, LOOP
from asr.acoustic.hybrid.network import BANDS
from asr.acoustic.posteriors import Alignment
from asr.acoustic.tying import (
    LEAF,
    LEFT,
    PHONE,
    POSITION,
    POSITIONS,
    RIGHT,
    STATES_PER_PHONE,
    WORD_END,
    WORD_START,
    Tying,
)
from asr.acoustic.viterbi import viterbi
from asr.acoustic.vocabulary import SILENCE
from asr.corpus import Utterance
from asr.features.framing import FRAMES_PER_SECOND
from asr.features.recordings import Recording
from asr.model import Model
from asr.training.shards import divide
from asr.training.tree import ContextStatistics, tie_states
from lm.arrays import offsets
from lm.errors import InputError
from lm.files import replacing
from lm.text import words

FINE_BANDS = 2 * BANDS + 1  # Each of the network's triangles is a sum of three of these, which can be warped first.
_SEEN_EDGE = {ENTRY: WORD_START, LOOP: WORD_END}  # of its word
_EDGE_FRAMES = 35  # of silence that are kept at each end of an utterance
_OUTPUTS_FOR_AN_HOUR = 380
_OUTPUTS_POWER = 0.33  # of the hours
_LEAST_ENERGY = 1e-12
_PHONE = np.dtype([("phone", "i4"), ("frames", "i4"), ("starts_word", "?"), ("starts_utterance", "?")])


class Labels(NamedTuple):
    """The phones of all the speech, in a row."""

    phone: np.ndarray  # int32
    first_frame: np.ndarray  # int32 (phones + 1)
    starts_word: np.ndarray  # bool
    utterance_start: np.ndarray  # int32 (utterances): frames
    tying: Tying  # of the network's outputs


class Examples(NamedTuple):
    log_energies: np.ndarray  # float16 (frames, FINE_BANDS), on disk. Each utterance has a mean energy of 1.
    labels: Labels

    @property
    def hours(self) -> float:
        return len(self.log_energies) / FRAMES_PER_SECOND / 3600


class Aligned(NamedTuple):
    """One utterance."""

    log_energies: np.ndarray
    phones: np.ndarray  # _PHONE

    @classmethod
    def of(cls, energies: np.ndarray, path: Alignment) -> "Aligned":
        """From energies that end in the FINE_BANDS, and a GMM's best path through them."""
        node, k = np.divmod(path.state, STATES_PER_PHONE)
        first = np.flatnonzero((k == 0) & (np.diff(path.state, prepend=-1) != 0))
        spoken = np.flatnonzero(path.phone != SILENCE)
        low = spoken[0] - _EDGE_FRAMES if len(spoken) else 0
        high = spoken[-1] + 1 + _EDGE_FRAMES if len(spoken) else len(k)
        bounds = np.append(first, len(k)).clip(low, high)
        contexts = path.context[node[first]]
        phones = np.zeros(len(first), _PHONE)
        phones["phone"] = contexts[:, PHONE]
        phones["frames"] = np.diff(bounds)
        phones["starts_word"] = contexts[:, POSITION] & WORD_START
        phones = phones[phones["frames"] > 0]
        phones["starts_utterance"][0] = True
        return cls(stored_energies(energies[bounds[0] : bounds[-1]]), phones)


def stored_energies(energies: np.ndarray) -> np.ndarray:
    """The logs of an utterance's FINE_BANDS, which are its last columns, in 16 bits."""
    fine = energies[:, -FINE_BANDS:]
    return np.log(fine / fine.sum(axis=1).mean() + _LEAST_ENERGY).astype(np.float16)


def prepare_examples(utterances: Sequence[Utterance], model: Model, folder: Path, workers: Workers) -> Examples:
    """Align the speech and write it into `folder`, unless an interrupted run already has.

    If the `model` has a network already, the outputs are that one's.
    """
    energies_path = folder / "energies.bin"
    labels_path = folder / "labels.npz"
    if not labels_path.exists():
        phones = list[np.ndarray]()
        statistics = None
        with energies_path.open("wb") as stream:
            for shard, more in filter(None, workers.map(functools.partial(_align, model=model), divide(utterances))):
                stream.writelines(each.log_energies.tobytes() for each in shard)
                phones += [each.phones for each in shard]
                statistics = more if statistics is None else statistics + more
        if statistics is None:
            raise InputError("no utterance could be aligned with its text; check that transcripts and audio match")
        hours = sum(int(own["frames"].sum()) for own in phones) / FRAMES_PER_SECOND / 3600
        outputs = round(_OUTPUTS_FOR_AN_HOUR * hours**_OUTPUTS_POWER)
        tying = model.hybrid.tying if model.hybrid else _tie(statistics, len(model.vocabulary.phone_names), outputs)
        with replacing(labels_path) as temporary:
            write_record(_labels(phones, tying), temporary)
    return Examples(np.memmap(energies_path, np.float16, "r").reshape(-1, FINE_BANDS), read_record(Labels, labels_path))


def examples_of(speech: Sequence[Aligned], tying: Tying) -> Examples:
    """Held in memory, for a network that has its outputs already."""
    log_energies, phones = zip(*speech, strict=True)
    return Examples(np.concatenate(log_energies), _labels(phones, tying))


def _labels(by_utterance: Sequence[np.ndarray], tying: Tying) -> Labels:
    phones = np.concatenate(by_utterance)
    first_frame = offsets(phones["frames"])
    silent = phones["phone"] == SILENCE
    kept = np.append(True, ~(silent[1:] & silent[:-1]))  # Two silences in a row are one.
    starts = first_frame[:-1][phones["starts_utterance"]]
    return Labels(phones["phone"][kept], first_frame[np.append(kept, True)], phones["starts_word"][kept], starts, tying)


def _tie(statistics: ContextStatistics, phones: int, outputs: int) -> Tying:
    """The GMM's tree building, without the outputs of the third state, which these phones do not have."""
    tying = tie_states(statistics, phones, outputs + phones).tying
    used = tying.column == LEAF
    unused = slice(LOOP + 1, phones * STATES_PER_PHONE, STATES_PER_PHONE)
    used[unused] = False
    tying.target[unused] = 0
    tying.target[used] = np.arange(used.sum())
    return _blind_to_the_other_edge(tying)


def _blind_to_the_other_edge(tying: Tying) -> Tying:
    """The trees saw only half of each position. A search asks with all of it, and must get the same answers."""
    members = tying.members.copy()
    state = np.arange(len(tying.column)) % STATES_PER_PHONE
    for node in np.flatnonzero(tying.column != LEAF).tolist():
        state[tying.target[node] : tying.target[node] + 2] = state[node]
        if tying.column[node] == POSITION:
            members[node, :POSITIONS] = members[node, np.arange(POSITIONS) & _SEEN_EDGE[state[node]]]
    return tying._replace(members=members)


def _align(voices: list[list[Utterance]], *, model: Model) -> tuple[list[Aligned], ContextStatistics] | None:
    """Utterances that cannot be read or aligned are left out. The GMM's training has named them."""
    scorer = GmmScorer(model.acoustic)
    shard = []
    statistics = []
    for voice in voices:
        readable = [(each, recording) for each in voice if (recording := _read(each, model))]
        scored = scorer.score([recording for _, recording in readable])
        for (utterance, recording), scores in zip(readable, scored, strict=True):
            emissions = scores.emissions()
            graph = expand(
                transcript_graph([words(utterance.text or "", model.vocabulary.index)], model.vocabulary),
                model.vocabulary,
            )
            path, _ = viterbi(graph, emissions, beams=(80.0, 300.0))
            if len(path.frame):
                shard.append(Aligned.of(recording.energies, path))
                statistics.append(_statistics(path, emissions.rows))
    return (shard, functools.reduce(operator.add, statistics)) if shard else None


def _read(utterance: Utterance, model: Model) -> Recording | None:
    try:
        recording = Recording.read(utterance, model.front_end, finer=FINE_BANDS)
    except InputError:
        return None
    return recording if recording.frames else None


def _statistics(path: Alignment, frames: np.ndarray) -> ContextStatistics:
    """An entry knows only what came before it, and a loop only what comes next. That keeps the denominator small."""
    node, k = np.divmod(path.state, STATES_PER_PHONE)
    contexts = path.context[node]
    entering = k == 0
    contexts[:, POSITION] &= np.where(entering, _SEEN_EDGE[ENTRY], _SEEN_EDGE[LOOP])
    contexts[entering, RIGHT] = contexts[~entering, LEFT] = SILENCE
    return ContextStatistics.of(path, contexts, np.where(entering, ENTRY, LOOP), frames)
