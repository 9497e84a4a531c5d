"""The kernel of the Viterbi beam search: one step after another, tokens advance, die and beget others.

A token is one triphone HMM with a score for each of its states. To know its right context it has already
chosen the next phone: it sits at that phone's `node` in the prefix tree while it sounds the phone before. If that
node starts a new word, the token also carries the `leaf` of the word that it is finishing.

Tokens are pruned by their `promise`: the score so far, which includes the language model's look-ahead, plus the
acoustic forecast.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.mixtures import larger
from asr.acoustic.topology import ADVANCE, LEAVE, LOOP
from asr.acoustic.tying import WORD_END, WORD_START, Tying, tied_state
from asr.acoustic.vocabulary import SILENCE
from asr.search.forecast import ENTERING, Forecast
from asr.search.lookahead import LookAhead, edges
from asr.search.network import ROOT, WORD_ENDS
from lm.jit import inlined, int32, int64, kernel, unsigned

NO_LINK = NO_LEAF = -1
_F = np.float32
_NEXT_WORD_COST = np.float32(3.5)  # A word end must have this much in hand before the words after it are tried.
_STATE_BITS = 20
_STATE_MASK = (1 << _STATE_BITS) - 1

_PLACE = [("node", "i4"), ("state", "i4"), ("leaf", "i4"), ("phone", "i4")]
_STATES = [(f"{field}{k}", kind) for k in range(3) for field, kind in (("score", "f4"), ("link", "i4"))]
_ARRIVAL = [("arrival", "f4"), ("arrival_link", "i4")]  # the best path that entered in this frame
_PRUNING = [("lookahead", "f4"), ("promise", "f4"), ("pair", "u4")]
TOKEN = np.dtype([("hmm", "i8"), *_PLACE, *_STATES, *_ARRIVAL, *_PRUNING, ("hash", "u4")])
# A token on its way out of its HMM, with its look-ahead given back.
EXIT = np.dtype([*_PLACE, ("score", "f4"), ("link", "i4"), ("promise", "f4")])
# A step in a path's history. Most are a finished word: the place of the token that finished it, the frame after its
# last and the path's score. One with NO_LEAF is a fork, where a path through `rival` lost by `score` to `previous`.
LINK = np.dtype([("score", "f8"), *_PLACE, ("end", "i4"), ("previous", "i4"), ("rival", "i4")], align=True)
PROGRESS = np.dtype(
    [
        *[(count, "i8") for count in ("frame", "tokens", "exits", "links", "link_limit", "table_mask")],
        ("offset", "f8"),  # what has been subtracted from the scores to keep them near zero
        ("floor", "f4"),  # the best promise less the beam
        ("beam", "f4"),
    ]
)


class Workspace(NamedTuple):
    """All that a search reads and writes."""

    lookahead: LookAhead
    forecast: Forecast
    tying: Tying
    hmms: np.ndarray  # int64 (positions, phones, phones, phones): three tied states in one number; 0 until needed
    emissions: np.ndarray  # float32 (outputs, steps): scaled log likelihoods, with the cost of a self-loop
    leave: np.ndarray  # float32 (outputs): what leaving costs more than that self-loop
    moves: np.ndarray  # float32: `Topology.allowed`, as 0 or -inf
    tokens: np.ndarray  # TOKEN
    exits: np.ndarray  # EXIT
    links: np.ndarray  # LINK
    table: np.ndarray  # int32: a hash table of this frame's tokens
    progress: np.ndarray  # PROGRESS (1)
    beam: float
    lattice_beam: float
    most_tokens: int


@kernel
def advance(work: Workspace, first: int, end: int) -> int:
    """Take in columns `first:end` of the emissions while there is room for links. Returns where it stopped."""
    now = work.progress[0]
    for t in range(first, end):
        now.link_limit = now.links + len(work.tokens)
        if now.link_limit + now.tokens > len(work.links):
            return t
        _clear_table(work)
        if now.frame == 0:
            _open_sentence(work)
        _advance_tokens(work, unsigned(t))
        for i in range(now.exits):
            if work.exits[i].promise > now.floor:
                finish_word(work, work.exits[i])
                _leave_hmm(work, unsigned(t), work.exits[i])
        now.frame, now.exits = now.frame + 1, 0
    return end


@inlined
def _open_sentence(work: Workspace) -> None:
    """As if silence had just ended, and any word may follow."""
    now = work.progress[0]
    first, end = edges(work.lookahead, int64(ROOT), int64(work.lookahead.prior.start))
    for i in range(end - first):
        edge, out = work.lookahead.ring[first + i], work.exits[i]
        out.node, out.state, out.leaf, out.phone = edge.node, edge.state, NO_LEAF, SILENCE
        out.score, out.link, out.promise = edge.score - edge.lookahead, NO_LINK, edge.score
    now.exits, now.floor, now.beam = end - first, -work.beam, work.beam


@inlined
def _clear_table(work: Workspace) -> None:
    now, size = work.progress[0], 1 << 12
    while size < 8 * now.tokens and size < len(work.table):
        size *= 2
    for slot in range(size):
        work.table[slot] = -1
    now.table_mask = size - 1


@inlined
def _advance_tokens(work: Workspace, t: int) -> None:
    """The Viterbi step inside each HMM. Drops tokens outside the beam, and notes those that can leave."""
    now, tokens, emissions, future = work.progress[0], work.tokens, work.emissions, work.forecast.future[t]
    old_floor, shift, mask = now.floor, now.floor + now.beam, now.table_mask
    # The cap on tokens is a soft one: the beam narrows while there are too many, and then recovers.
    beam = _F(min(work.beam, max(1.0, now.beam + np.log(work.most_tokens / max(1, now.tokens)))))
    floor, kept = _F(-np.inf), 0
    loop0, loop1, loop2 = work.moves[LOOP, 0], work.moves[LOOP, 1], work.moves[LOOP, 2]
    leave0, leave1, leave2 = work.moves[LEAVE, 0], work.moves[LEAVE, 1], work.moves[LEAVE, 2]
    has_second, has_third = work.moves[ADVANCE, 0] == 0, work.moves[ADVANCE, 1] == 0
    for i in range(now.tokens):
        token = tokens[i]
        if token.promise <= old_floor:
            continue
        score0, score1, score2 = token.score0, token.score1, token.score2
        leaving = larger(larger(score0 + leave0, score1 + leave1), score2 + leave2) - shift
        leaving += work.forecast.entering[t, token.pair % unsigned(work.forecast.model.groups)]
        if leaving > floor:
            note_exit(work, token, shift, leaving)
        first, middle, last = _unpack(token.hmm)
        token.arrival, pair, promise = -np.inf, token.pair, _F(-np.inf)
        if has_third:
            token.link2 = token.link1 if score1 > score2 + loop2 else token.link2
            token.score2 = score2 = larger(score1, score2 + loop2) + (emissions[last, t] - shift)
            promise = score2 + future[2, pair]
        if has_second:
            token.link1 = token.link0 if score0 > score1 + loop1 else token.link1
            token.score1 = score1 = larger(score0, score1 + loop1) + (emissions[middle, t] - shift)
            promise = larger(promise, score1 + future[1, pair])
        token.score0 = score0 = score0 + loop0 + (emissions[first, t] - shift)
        token.promise = larger(promise, score0 + future[0, pair])
        if token.promise > floor:
            floor = larger(floor, token.promise - beam)
            tokens[unsigned(kept)] = token
            slot = unsigned(token.hash & mask)
            while work.table[slot] >= 0:
                slot = unsigned(slot + 1 & mask)
            work.table[slot] = kept
            kept += 1
    now.tokens, now.floor, now.beam, now.offset = kept, floor, beam, now.offset + shift


@inlined
def note_exit(work: Workspace, token: np.record, shift: np.float32, promise: np.float32) -> None:
    """Queue a token for leaving, from the best of the states that it may leave from."""
    now, outputs = work.progress[0], _unpack(token.hmm)
    scores, links = (token.score0, token.score1, token.score2), (token.link0, token.link1, token.link2)
    best, link, leaving, paid = _F(-np.inf), token.link0, _F(0), _F(0)
    for k in range(3):
        paid += work.leave[outputs[k]]  # A path has left each state up to this one once.
        if scores[k] + work.moves[LEAVE, k] > best + leaving - paid:
            best, link, leaving = scores[k], links[k], paid
    out = work.exits[unsigned(now.exits)]
    out.node, out.state, out.leaf, out.phone = token.node, token.state, token.leaf, token.phone
    out.score, out.link, out.promise = best - shift - token.lookahead + leaving, link, promise + leaving
    now.exits += 1


@inlined
def finish_word(work: Workspace, out: np.record) -> None:
    """If an exit ends a word, record that for tracing the path back."""
    if out.leaf != NO_LEAF:
        now = work.progress[0]
        link = work.links[now.links]
        link.score, link.end, link.previous = now.offset + out.score, now.frame, out.link
        link.node, link.state, link.leaf, link.phone = out.node, out.state, out.leaf, out.phone
        out.link = now.links
        now.links += 1


@inlined
def _leave_hmm(work: Workspace, t: int, out: np.record) -> None:
    """Start the chosen phone, once for each likely choice of the phone after it."""
    now, network, ring = work.progress[0], work.lookahead.network, work.lookahead.ring
    position = WORD_START if out.node < network.first_child[ROOT + 1] else 0
    pairs, phone = work.forecast.model, network.phone[unsigned(out.node)]
    hope, future = work.forecast.entering[t, pairs.group[phone]], work.forecast.future[t, ENTERING]
    row = pairs.group[phone] * pairs.groups
    first_child, end_child = edges(work.lookahead, int64(out.node), int64(out.state))
    for i in range(first_child, end_child):
        child = ring[unsigned(i)]
        score = out.score + child.score
        if child.phone != WORD_ENDS:
            if score + future[unsigned(row + pairs.group[unsigned(child.phone)])] > now.floor:
                _enter_hmm(work, t, out, child, position, int32(NO_LEAF), score)
        elif score + hope - _NEXT_WORD_COST > now.floor:
            leaf = network.first_leaf[child.node]
            first, end = edges(work.lookahead, int64(ROOT), int64(child.state))
            for j in range(first, end):
                opening = ring[unsigned(j)]
                onward = score + opening.score + network.log_ending[unsigned(leaf), 1 if j == first else 0]
                if onward + future[unsigned(row + pairs.group[unsigned(opening.phone)])] > now.floor:
                    _enter_hmm(work, t, out, opening, position + WORD_END, leaf, onward)


@inlined
def _enter_hmm(
    work: Workspace, t: int, out: np.record, edge: np.record, position: int, leaf: int, score: np.float32
) -> None:
    """Put a score into the first state of a token, which is made if it does not exist."""
    now, pairs, future = work.progress[0], work.forecast.model, work.forecast.future
    phone = work.lookahead.network.phone[unsigned(out.node)]
    pair = unsigned(pairs.group[unsigned(phone)] * pairs.groups + pairs.group[unsigned(edge.phone)])
    hmm = _hmm(work, (int32(position), out.phone, phone, edge.phone))
    score += work.emissions[_unpack(hmm)[0], t]
    promise = score + future[t, 0, pair]
    if promise <= now.floor:
        return
    now.floor = larger(now.floor, promise - now.beam)
    key = _hash(hmm, edge.node, edge.state, leaf)
    slot = unsigned(key & now.table_mask)
    while work.table[slot] >= 0:
        token = work.tokens[unsigned(work.table[slot])]
        if token.hmm == hmm and token.node == edge.node and token.state == edge.state and token.leaf == leaf:
            _arrive(work, token, score, out.link)
            token.link0 = token.arrival_link if token.arrival >= token.score0 else token.link0
            token.score0, token.promise = larger(score, token.score0), larger(promise, token.promise)
            return
        slot = unsigned(slot + 1 & now.table_mask)
    if now.tokens < min(len(work.tokens), now.table_mask):
        token = work.tokens[unsigned(now.tokens)]
        token.hmm, token.node, token.state, token.leaf, token.phone = hmm, edge.node, edge.state, leaf, phone
        token.lookahead, token.promise, token.pair, token.hash = edge.lookahead, promise, pair, key
        token.score0, token.score1, token.score2 = score, -np.inf, -np.inf
        token.link0, token.link1, token.link2 = out.link, out.link, out.link
        token.arrival, token.arrival_link = score, out.link
        work.table[slot] = now.tokens
        now.tokens += 1


@inlined
def _arrive(work: Workspace, token: np.record, score: np.float32, link: int) -> None:
    """Keep the better of two paths that enter a token together. If they are close, a fork remembers the other."""
    now, margin = work.progress[0], abs(score - token.arrival)
    winner, loser = (link, token.arrival_link) if score > token.arrival else (token.arrival_link, link)
    if margin < work.lattice_beam and winner != loser and now.links < now.link_limit:
        fork = work.links[now.links]
        fork.leaf, fork.end, fork.previous, fork.rival, fork.score = NO_LEAF, now.frame, winner, loser, margin
        winner = int32(now.links)
        now.links += 1
    token.arrival, token.arrival_link = larger(score, token.arrival), winner


@inlined
def _hmm(work: Workspace, context: tuple[int, int, int, int]) -> int:
    if work.hmms[context] == 0:
        hmm = 1
        for k in range(3):
            hmm = hmm << _STATE_BITS | tied_state(work.tying, context, k)
        work.hmms[context] = hmm
    return work.hmms[context]


@inlined
def _unpack(hmm: int) -> tuple[int, int, int]:
    return hmm >> 2 * _STATE_BITS & _STATE_MASK, hmm >> _STATE_BITS & _STATE_MASK, hmm & _STATE_MASK


@inlined
def _hash(hmm: int, node: int, state: int, leaf: int) -> int:
    return unsigned((hmm + node * 0x9E3779B1 + state * 0x85EBCA77 + leaf * 0xC2B2AE3D) * 0x2545F4914F6CDD1D >> 40)
