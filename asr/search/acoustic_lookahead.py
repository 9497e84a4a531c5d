"""Acoustic look-ahead: how well the coming steps suit each phone and its successor.

A backward Viterbi pass runs over a relaxed model, in which any phone may follow any other and each pair of phones may
use whichever of its outputs scores best. That gives an optimistic estimate of every token's future score, like the
heuristic of A* search. A phone's first step is judged with the phone before it, and the rest with the phone after,
which for the hybrid is nearly exact. The search prunes on past plus future, so most wrong phones are never started.
The estimate never enters a path's score.
"""

import functools
from typing import NamedTuple

import numpy as np

from asr._support.kernels import larger
from asr.acoustic.topology import ADVANCE, LEAVE, LOOP, Topology
from asr.acoustic.tying import LEAF, LEFT, RIGHT, STATES_PER_PHONE, Tying
from lm.arrays import offsets
from lm.jit import inlined, kernel, unsigned

# The row of futures for a token that is about to take in the step. Row k is for one that has, in state k.
ENTERING = STATES_PER_PHONE
_PHONE_PENALTY = np.float32(2.3)  # stands in for the language model's cost of a phone; tuned on dev-quick
_MOST_GROUPS = 48
_F = np.float32


class PairModel(NamedTuple):
    """Pair number `group[phone] * groups + group[next phone]` can use one set of outputs for each of its states."""

    group: np.ndarray  # int32 (phones): only where there are very many phones do the rarest share a group
    groups: int
    state_set: np.ndarray  # int32 (states of a phone, pairs)
    arrival_set: np.ndarray  # int32 (pairs): the set for the first state of the second phone, after the first
    first_member: np.ndarray  # int32 (sets + 1)
    members: np.ndarray  # int32: outputs


class AcousticLookAhead(NamedTuple):
    """The estimates for a window of steps, with the memory for making them."""

    model: PairModel
    future: np.ndarray  # float32 (steps, STATES_PER_PHONE + 1, pairs)
    entering: np.ndarray  # float32 (steps, groups): the best future of a phone about to start, whatever follows it
    set_scores: np.ndarray  # float32 (sets, steps)
    entered: np.ndarray  # float32 (groups): the best future of a phone that has just taken in its first step
    ahead: np.ndarray  # float32 (STATES_PER_PHONE + 1, pairs): score plus future at the next step


def pair_model(topology: Topology, uses: np.ndarray) -> PairModel:
    """The relaxed model of a topology. `uses` is (phones), and says how common each is."""
    group = np.arange(len(uses))
    if len(uses) > _MOST_GROUPS:
        group = np.minimum(np.argsort(np.argsort(-uses, kind="stable")), _MOST_GROUPS - 1)
    return _pair_model(topology, tuple(group.tolist()))


@functools.lru_cache(maxsize=8)
def _pair_model(topology: Topology, group_of_phone: tuple[int, ...]) -> PairModel:
    """Kept, since an aligner makes a new search for each text."""
    tying = topology.tying
    states = topology.states
    group = np.array(group_of_phone)
    groups = max(group_of_phone) + 1
    roots = np.arange(len(group)) * STATES_PER_PHONE
    # A row of sets for each state, given the phone after, and one for the first state, given the phone before.
    sets = [each for k in range(states) for each in _output_sets(tying, roots + k, RIGHT, group).ravel()]
    sets += _output_sets(tying, roots, LEFT, group).T.ravel().tolist()
    numbers: dict[frozenset[int], int] = {}
    rows = np.array([numbers.setdefault(each, len(numbers)) for each in sets], np.int32).reshape(states + 1, -1)
    members = np.array([output for each in numbers for output in each], np.int32)
    first_member = offsets([len(each) for each in numbers])
    return PairModel(group.astype(np.int32), groups, rows[:-1], rows[-1], first_member, members)


def _output_sets(tying: Tying, roots: np.ndarray, side: int, group: np.ndarray) -> np.ndarray:
    """(groups, groups) sets: what one state of a phone may use, given only its neighbour on one `side`."""
    sets = np.full((group.max() + 1,) * 2, frozenset())
    waiting = [(phone, root, np.ones(len(roots), bool)) for phone, root in enumerate(roots.tolist())]
    while waiting:
        phone, node, neighbours = waiting.pop()
        target = int(tying.target[node])
        if tying.column[node] == LEAF:
            sets[group[phone], np.unique(group[neighbours])] |= frozenset([target])
        elif tying.column[node] == side:
            yes = tying.members[node, : len(roots)]
            waiting += [(phone, target, neighbours & yes), (phone, target + 1, neighbours & ~yes)]
        else:
            waiting += [(phone, target, neighbours), (phone, target + 1, neighbours)]
    return sets


def new_acoustic_lookahead(model: PairModel, steps: int) -> AcousticLookAhead:
    """With room for a window of so many `steps`."""
    rows = STATES_PER_PHONE + 1, model.groups**2
    return AcousticLookAhead(
        model=model,
        future=np.empty((steps, *rows), _F),
        entering=np.empty((steps, model.groups), _F),
        set_scores=np.empty((len(model.first_member) - 1, steps), _F),
        entered=np.empty(model.groups, _F),
        ahead=np.empty(rows, _F),
    )


@kernel
def look_ahead(look: AcousticLookAhead, emissions: np.ndarray, moves: np.ndarray, steps: int) -> None:
    """Fill in the futures for the first `steps` columns of `emissions`. Those and `moves` are the Workspace's."""
    _score_sets(look, emissions, steps)
    ahead = look.ahead
    groups = look.model.groups
    ahead[:] = 0
    top = _F(0)  # the best future at the next step, which is subtracted to keep them all near zero
    for t in range(steps - 1, -1, -1):
        # The future of each state of each pair: stay, advance or leave.
        for k in range(len(look.model.state_set)):
            staying = ahead[k]
            advancing = ahead[k + 1]
            leaving = ahead[ENTERING]
            future = look.future[t, k]
            loop = moves[LOOP, k]
            advance = moves[ADVANCE, k]
            leave = moves[LEAVE, k]
            for pair in range(len(future)):
                moving = larger(advancing[pair] + advance, leaving[pair] + leave)
                future[pair] = larger(staying[pair] + loop, moving) - top
            state_set = look.model.state_set[k]
            for pair in range(len(future)):
                staying[pair] = future[pair] + look.set_scores[unsigned(state_set[pair]), t]
        # The best future of each phone, over all that may follow it.
        top = _F(-np.inf)
        for phone in range(groups):
            best = entered = _F(-np.inf)
            for pair in range(unsigned(phone * groups), unsigned((phone + 1) * groups)):
                look.future[t, ENTERING, pair] = ahead[0, pair]
                best = larger(best, ahead[0, pair])
                entered = larger(entered, look.future[t, 0, pair])
            look.entering[t, phone] = best
            look.entered[phone] = entered
            top = larger(top, best)
        # The future of leaving each phone for each other, at the step before.
        for phone in range(groups):
            onward = ahead[ENTERING, phone * groups :]
            arrival_set = look.model.arrival_set[phone * groups :]
            for following in range(groups):
                arriving = look.set_scores[unsigned(arrival_set[following]), t]
                onward[following] = look.entered[following] + arriving - _PHONE_PENALTY


@inlined
def _score_sets(look: AcousticLookAhead, emissions: np.ndarray, steps: int) -> None:
    """Each set of outputs gets the score of its best member, at each step."""
    model = look.model
    for number in range(len(look.set_scores)):
        best = look.set_scores[number]
        best[:] = -np.inf
        for member in range(model.first_member[number], model.first_member[number + 1]):
            scores = emissions[model.members[member]]
            for t in range(steps):
                best[t] = larger(best[t], scores[t])
