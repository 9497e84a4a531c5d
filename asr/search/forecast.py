"""Acoustic look-ahead: how well the coming frames suit each phone and its successor.

A backward Viterbi pass over a loose model, in which any phone may follow any other and each pair of phones may use
whichever of its tied states scores best, gives a hopeful estimate of every token's future. The search prunes on
past plus future, so most wrong phones are never started. The estimate never enters a path's score.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.mixtures import larger
from asr.acoustic.topology import ADVANCE, LEAVE, LOOP, Topology
from asr.acoustic.tying import LEAF, RIGHT, STATES_PER_PHONE
from lm.arrays import offsets
from lm.jit import inlined, kernel, unsigned

ENTERING = STATES_PER_PHONE  # the row for a token that is about to take in the frame; row k is for one that has
_PHONE_PENALTY = np.float32(1.5)  # stands in for the language model's cost of a phone
_MOST_GROUPS = 48
_F = np.float32


class PairModel(NamedTuple):
    """Pair number `group[phone] * groups + group[next phone]` can use one set of tied states for each of its states."""

    group: np.ndarray  # int32 (phones): only where there are very many phones do the rarest share a group
    groups: int
    state_set: np.ndarray  # int32 (states of a phone, pairs)
    first_member: np.ndarray  # int32 (sets + 1)
    members: np.ndarray  # int32: tied states


class Forecast(NamedTuple):
    """The estimates for a window of frames, with the memory for making them."""

    model: PairModel
    future: np.ndarray  # float32 (frames, STATES_PER_PHONE + 1, pairs)
    entering: np.ndarray  # float32 (frames, groups): the best future of a phone about to start, whatever follows it
    set_scores: np.ndarray  # float32 (sets, frames)
    ahead: np.ndarray  # float32 (STATES_PER_PHONE + 1, pairs): score plus future at the next frame


def pair_model(topology: Topology, uses: np.ndarray) -> PairModel:
    """`uses` says how common each phone is."""
    tying, states = topology.tying, topology.states
    phones, groups = len(uses), min(len(uses), _MOST_GROUPS)
    group = np.minimum(np.argsort(np.argsort(-uses, kind="stable")), groups - 1)
    sets: list[set[int]] = [set() for _ in range(states * groups * groups)]
    roots = (phone * STATES_PER_PHONE + k for phone in range(phones) for k in range(states))
    waiting = [(root, root, np.ones(phones, bool)) for root in roots]
    while waiting:
        root, node, rights = waiting.pop()
        target = int(tying.target[node])
        if tying.column[node] == LEAF:
            phone, k = divmod(root, STATES_PER_PHONE)
            for index in ((k * groups + group[phone]) * groups + group[rights]).tolist():
                sets[index].add(target)
        elif tying.column[node] == RIGHT:
            yes = tying.members[node, :phones]
            waiting += [(root, target, rights & yes), (root, target + 1, rights & ~yes)]
        else:
            waiting += [(root, target, rights), (root, target + 1, rights)]
    numbers: dict[frozenset[int], int] = {}
    state_set = np.array([numbers.setdefault(frozenset(each), len(numbers)) for each in sets], np.int32)
    members = np.array([state for each in numbers for state in each], np.int32)
    first_member = offsets([len(each) for each in numbers])
    return PairModel(group.astype(np.int32), groups, state_set.reshape(states, -1), first_member, members)


def new_forecast(model: PairModel, frames: int) -> Forecast:
    rows = STATES_PER_PHONE + 1, model.groups**2
    shapes = (frames, *rows), (frames, model.groups), (len(model.first_member) - 1, frames), rows
    return Forecast(model, *(np.empty(shape, _F) for shape in shapes))


@kernel
def look_ahead(forecast: Forecast, emissions: np.ndarray, moves: np.ndarray, frames: int) -> None:
    """Fill in the forecast for the first `frames` columns of `emissions`. Those and `moves` are the Workspace's."""
    _score_sets(forecast, emissions, frames)
    ahead, groups = forecast.ahead, forecast.model.groups
    ahead[:] = 0
    top = _F(0)
    for t in range(frames - 1, -1, -1):
        for k in range(len(forecast.model.state_set)):
            staying, advancing, leaving, future = ahead[k], ahead[k + 1], ahead[ENTERING], forecast.future[t, k]
            loop, advance, leave = moves[LOOP, k], moves[ADVANCE, k], moves[LEAVE, k]
            for pair in range(len(future)):
                moving = larger(advancing[pair] + advance, leaving[pair] + leave)
                future[pair] = larger(staying[pair] + loop, moving) - top
            state_set = forecast.model.state_set[k]
            for pair in range(len(future)):
                staying[pair] = future[pair] + forecast.set_scores[unsigned(state_set[pair]), t]
        top = _F(-np.inf)
        for phone in range(groups):
            best = _F(-np.inf)
            for pair in range(unsigned(phone * groups), unsigned((phone + 1) * groups)):
                forecast.future[t, ENTERING, pair] = ahead[0, pair]
                best = larger(best, ahead[0, pair])
            forecast.entering[t, phone], top = best, larger(top, best)
        for phone in range(groups):
            onward = ahead[STATES_PER_PHONE, phone * groups :]
            for following in range(groups):
                onward[following] = forecast.entering[t, following] - _PHONE_PENALTY


@inlined
def _score_sets(forecast: Forecast, emissions: np.ndarray, frames: int) -> None:
    model = forecast.model
    for number in range(len(forecast.set_scores)):
        best = forecast.set_scores[number]
        best[:] = -np.inf
        for member in range(model.first_member[number], model.first_member[number + 1]):
            scores = emissions[model.members[member]]
            for t in range(frames):
                best[t] = larger(best[t], scores[t])
