"""The kernel of the Viterbi beam search: one frame after another, tokens advance, die and beget others.

A token is one triphone HMM with a score for each of its three states. To know its right context it has already
chosen the next phone: it sits at that phone's `node` in the prefix tree while it sounds the phone before. If that
node starts a new word, the token also carries the `leaf` of the word that it is finishing.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.tying import WORD_END, WORD_START, Tying, tied_state
from asr.acoustic.vocabulary import SILENCE
from asr.search.lookahead import LookAhead, edges
from asr.search.network import ROOT, WORD_ENDS
from lm.jit import kernel

NO_LINK = NO_LEAF = -1
_F = np.float32
_STATE_BITS = 20
_STATE_MASK = (1 << _STATE_BITS) - 1

_IDENTITY = [("node", "i4"), ("state", "i4"), ("leaf", "i4"), ("phone", "i4"), ("lookahead", "f4")]
_STATES = [(f"{field}{k}", kind) for k in range(3) for field, kind in (("score", "f4"), ("link", "i4"))]
TOKEN = np.dtype([("hmm", "i8"), *_IDENTITY, *_STATES], align=True)
# A token on its way out of its HMM, with its look-ahead given back.
EXIT = np.dtype([*_IDENTITY[:-1], ("score", "f4"), ("link", "i4")], align=True)
# A finished word. `end` is the frame after its last; `node` and `state` are those of the token that finished it.
LINK = np.dtype(
    [("score", "f8"), ("leaf", "i4"), ("end", "i4"), ("previous", "i4"), ("node", "i4"), ("state", "i4")], align=True
)
PROGRESS = np.dtype(
    [
        *[(count, "i8") for count in ("frame", "tokens", "exits", "links", "table_mask", "tokens_seen")],
        ("offset", "f8"),  # what has been subtracted from the scores to keep the best near zero
        ("best", "f4"),
        ("beam", "f4"),
    ],
    align=True,
)


class Workspace(NamedTuple):
    """All that a search reads and writes."""

    lookahead: LookAhead
    tying: Tying
    hmms: np.ndarray  # int64 (positions, phones, phones, phones): three tied states in one number; 0 until needed
    leave: np.ndarray  # float32 (tied states): log(leaving / staying), since emissions include the cost of staying
    tokens: np.ndarray  # TOKEN
    exits: np.ndarray  # EXIT
    links: np.ndarray  # LINK
    table: np.ndarray  # int32: a hash table of this frame's tokens
    progress: np.ndarray  # PROGRESS (1)
    beam: float
    most_tokens: int


@kernel
def begin(work: Workspace) -> None:
    """Stand before the first frame, as if silence had just ended and any word may follow."""
    now = work.progress[0]
    now.frame, now.tokens, now.exits, now.links, now.tokens_seen = 0, 0, 0, 0, 0
    now.offset, now.best, now.beam = 0, 0, work.beam
    for i in range(*edges(work.lookahead, np.int64(ROOT), np.int64(work.lookahead.prior.start))):
        edge, out = work.lookahead.ring[i], work.exits[now.exits]
        out.node, out.state, out.leaf, out.phone = edge.node, edge.state, NO_LEAF, SILENCE
        out.score, out.link = edge.score - edge.lookahead, NO_LINK
        now.exits += 1


@kernel
def advance(work: Workspace, emissions: np.ndarray) -> int:
    """Consume rows of (frames, tied states) scores while there is room for links. Returns how many."""
    now = work.progress[0]
    for t in range(len(emissions)):
        if now.links + now.tokens > len(work.links):
            return t
        _clear_table(work)
        shift = now.best
        now.offset += shift
        _advance_tokens(work, emissions[t], shift)
        for i in range(now.exits):
            _leave_hmm(work, emissions[t], work.exits[i])
        now.frame, now.exits, now.tokens_seen = now.frame + 1, 0, now.tokens_seen + now.tokens
        # The cap on tokens is a soft one: the beam narrows while there are too many, and then recovers.
        now.beam = min(work.beam, max(1.0, now.beam + np.log(work.most_tokens / max(1, now.tokens))))
    return len(emissions)


@kernel
def _clear_table(work: Workspace) -> None:
    now, size = work.progress[0], 1 << 12
    while size < 8 * (now.tokens + 32 * now.exits) and size < len(work.table):
        size *= 2
    work.table[:size] = -1
    now.table_mask = size - 1


@kernel
def _advance_tokens(work: Workspace, emission: np.ndarray, shift: np.float32) -> None:
    """The Viterbi step inside each HMM. Drops tokens outside the beam, and notes those that can leave."""
    now, tokens = work.progress[0], work.tokens
    beam, floor = now.beam, shift - now.beam
    best, kept = _F(-np.inf), 0
    for i in range(now.tokens):
        token = tokens[i]
        score0, score1, score2 = token.score0, token.score1, token.score2
        if max(score0, score1, score2) <= floor:
            continue
        if score2 > floor:
            note_exit(work, token, shift)
        first, middle, last = _unpack(token.hmm)
        token.link2 = token.link1 if score1 > score2 else token.link2
        token.link1 = token.link0 if score0 > score1 else token.link1
        token.score2 = max(score1, score2) + (emission[last] - shift)
        token.score1 = max(score0, score1) + (emission[middle] - shift)
        token.score0 = score0 + (emission[first] - shift)
        score = max(token.score0, token.score1, token.score2)
        if score > best - beam:
            best = max(best, score)
            tokens[kept] = token
            slot = _slot(token.hmm, token.node, token.state, token.leaf) & now.table_mask
            while work.table[slot] >= 0:
                slot = (slot + 1) & now.table_mask
            work.table[slot] = kept
            kept += 1
    now.tokens, now.best = kept, best


@kernel
def note_exit(work: Workspace, token: np.record, shift: np.float32) -> None:
    """Queue a token's last state for leaving, and record the word if it finishes one."""
    now = work.progress[0]
    first, middle, last = _unpack(token.hmm)
    out = work.exits[now.exits]
    out.node, out.state, out.leaf, out.phone = token.node, token.state, token.leaf, token.phone
    out.score = token.score2 - shift - token.lookahead + work.leave[first] + work.leave[middle] + work.leave[last]
    out.link = token.link2
    now.exits += 1
    if token.leaf != NO_LEAF:
        link = work.links[now.links]
        link.score, link.leaf, link.end, link.previous = now.offset + out.score, token.leaf, now.frame, token.link2
        link.node, link.state = token.node, token.state
        out.link = now.links
        now.links += 1


@kernel
def _leave_hmm(work: Workspace, emission: np.ndarray, out: np.record) -> None:
    """Start the chosen phone, once for each likely choice of the phone after it."""
    now, network, ring = work.progress[0], work.lookahead.network, work.lookahead.ring
    position = WORD_START if out.node < network.first_child[ROOT + 1] else 0
    ceiling = emission[len(emission) - 1]
    for i in range(*edges(work.lookahead, np.int64(out.node), np.int64(out.state))):
        child = ring[i]
        score = out.score + child.score
        if score + ceiling <= now.best - now.beam:
            break
        if network.phone[child.node] != WORD_ENDS:
            _enter_hmm(work, emission, out, child, position, np.int64(NO_LEAF), score)
            continue
        leaf = np.int64(network.first_leaf[child.node])
        first, end = edges(work.lookahead, np.int64(ROOT), np.int64(child.state))
        for j in range(first, end):
            onward = score + ring[j].score + network.log_ending[leaf, 1 if j == first else 0]
            if onward + ceiling > now.best - now.beam:
                _enter_hmm(work, emission, out, ring[j], position + WORD_END, leaf, onward)
            elif j > first:
                break


@kernel
def _enter_hmm(
    work: Workspace, emission: np.ndarray, out: np.record, edge: np.record, position: int, leaf: int, score: np.float32
) -> None:
    """Put a score into the first state of a token, which is made if it does not exist."""
    now, phones = work.progress[0], work.lookahead.network.phone
    phone = phones[out.node]
    hmm = _hmm(work, (np.int32(position), out.phone, phone, phones[edge.node]))
    score += emission[_unpack(hmm)[0]]
    if score <= now.best - now.beam:
        return
    now.best = max(now.best, score)
    slot = _slot(hmm, edge.node, edge.state, np.int32(leaf)) & now.table_mask
    while work.table[slot] >= 0:
        token = work.tokens[work.table[slot]]
        if token.hmm == hmm and token.node == edge.node and token.state == edge.state and token.leaf == leaf:
            if score > token.score0:
                token.score0, token.link0 = score, out.link
            return
        slot = (slot + 1) & now.table_mask
    if now.tokens < min(len(work.tokens), now.table_mask):
        token = work.tokens[now.tokens]
        token.hmm, token.node, token.state, token.leaf = hmm, edge.node, edge.state, leaf
        token.phone, token.lookahead = phone, edge.lookahead
        token.score0, token.score1, token.score2 = score, -np.inf, -np.inf
        token.link0, token.link1, token.link2 = out.link, out.link, out.link
        work.table[slot] = now.tokens
        now.tokens += 1


@kernel
def _hmm(work: Workspace, context: tuple[int, int, int, int]) -> int:
    if work.hmms[context] == 0:
        hmm = 1
        for k in range(3):
            hmm = hmm << _STATE_BITS | tied_state(work.tying, context, k)
        work.hmms[context] = hmm
    return work.hmms[context]


@kernel
def _unpack(hmm: int) -> tuple[int, int, int]:
    return hmm >> 2 * _STATE_BITS & _STATE_MASK, hmm >> _STATE_BITS & _STATE_MASK, hmm & _STATE_MASK


@kernel
def _slot(hmm: int, node: int, state: int, leaf: int) -> int:
    return (hmm + node * 0x9E3779B1 + state * 0x85EBCA77 + leaf * 0xC2B2AE3D) * 0x2545F4914F6CDD1D >> 40
