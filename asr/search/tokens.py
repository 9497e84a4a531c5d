"""The kernel of the Viterbi beam search, by token passing (Young, Russell and Thornton, 1989).

At each step, `_advance_tokens` makes the Viterbi update inside every token's HMM and prunes. Then each token that may
leave its HMM records a backpointer if it ends a word, and enters the HMMs that may follow.

A token is one triphone HMM, with a score and a backpointer for each of its states. To know its right context it has
already chosen the next phone: it sits at that phone's `node` in the prefix tree while it sounds the phone before. If
that node starts a new word, the token also carries the `leaf` of the word that it is finishing.

Pruning compares `estimate`s of the whole path's score, as in A* search:

    estimate = score so far + language-model look-ahead + acoustic look-ahead
"""

from typing import NamedTuple

import numpy as np

from asr._support.kernels import larger
from asr.acoustic.topology import ADVANCE, LEAVE, LOOP
from asr.acoustic.tying import WORD_END, WORD_START, Tying, tied_state
from asr.acoustic.vocabulary import SILENCE
from asr.search.acoustic_lookahead import ENTERING, AcousticLookAhead
from asr.search.lm_lookahead import LmLookAhead, edges
from asr.search.prefix_tree import ROOT, WORD_ENDS
from lm.jit import inlined, int32, int64, kernel, record, unsigned

NO_BACKPOINTER = NO_LEAF = -1
_F = np.float32
# The word-end beam is this much narrower than the beam, since the next word has yet to be paid for. Tuned on dev-quick.
_NEXT_WORD_COST = np.float32(3.5)
_STATE_BITS = 20
_STATE_MASK = (1 << _STATE_BITS) - 1

# Where a path is in the search space.
_PLACE = [
    ("node", "i4"),  # of the prefix tree: the next phone
    ("state", "i4"),  # of the prior: the history of words
    ("leaf", "i4"),  # the word that ends with this phone, or NO_LEAF
    ("phone", "i4"),
]
TOKEN = record(
    [
        ("hmm", "i8"),  # its three tied states, packed
        *_PLACE,
        ("score0", "f4"),  # For each state, the Viterbi score and the path's latest backpointer.
        ("back0", "i4"),
        ("score1", "f4"),
        ("back1", "i4"),
        ("score2", "f4"),
        ("back2", "i4"),
        ("arrival", "f4"),  # The same for the best path that entered the HMM at this step.
        ("arrival_back", "i4"),
        ("lookahead", "f4"),  # the language model's, which is part of the scores until the token leaves
        ("estimate", "f4"),
        ("pair", "u4"),  # its phone and the next, as the acoustic look-ahead numbers them
        ("hash", "u4"),
    ]
)
# A token on its way out of its HMM, with its look-ahead taken out of its score.
EXIT = record([*_PLACE, ("score", "f4"), ("back", "i4"), ("estimate", "f4")])
# An entry in the backpointer table. Most record a finished word, with its place and the path's score. One with NO_LEAF
# is a fork, for the lattice: there a path through `loser` was merged into one through `previous`, and lost by `score`.
BACKPOINTER = record(
    [
        ("score", "f8"),  # a word's path's total, or a fork's margin
        *_PLACE,
        ("end", "i4"),  # the step after the word's last
        ("previous", "i4"),
        ("loser", "i4"),
    ],
    align=True,
)
PROGRESS = record(
    [
        ("step", "i8"),
        ("tokens", "i8"),  # How many of each of these three are in use.
        ("exits", "i8"),
        ("backpointers", "i8"),
        ("fork_limit", "i8"),  # No fork is recorded once there are this many backpointers.
        ("table_mask", "i8"),
        ("offset", "f8"),  # what has been subtracted from the scores to keep them near zero
        ("threshold", "f4"),  # for pruning: the best estimate less the beam
        ("beam", "f4"),
    ]
)


class Workspace(NamedTuple):
    """All that a search reads and writes."""

    lm_lookahead: LmLookAhead
    acoustic_lookahead: AcousticLookAhead
    tying: Tying
    hmms: np.ndarray  # int64 (positions, phones or 1, phones, phones): each triphone's packed states; 0 until needed
    emissions: np.ndarray  # float32 (outputs, steps): scaled log likelihoods, with the cost of a self-loop
    leave: np.ndarray  # float32 (outputs): what leaving costs more than that self-loop
    moves: np.ndarray  # float32: `Topology.allowed`, as 0 or -inf
    tokens: np.ndarray  # TOKEN
    exits: np.ndarray  # EXIT
    backpointers: np.ndarray  # BACKPOINTER
    table: np.ndarray  # int32: a hash table of this step's tokens, by which paths in the same place are merged
    progress: np.ndarray  # PROGRESS (1)
    beam: float
    lattice_beam: float
    most_tokens: int


@kernel
def advance(work: Workspace, first: int, end: int) -> int:
    """Search columns `first:end` of the emissions while there is room for backpointers. Returns where it stopped."""
    now = work.progress[0]
    for t in range(first, end):
        now.fork_limit = now.backpointers + len(work.tokens)
        if now.fork_limit + now.tokens > len(work.backpointers):
            return t
        _clear_table(work)
        if now.step == 0:
            _open_sentence(work)
        _advance_tokens(work, unsigned(t))
        for i in range(now.exits):
            if work.exits[i].estimate > now.threshold:
                finish_word(work, work.exits[i])
                _leave_hmm(work, unsigned(t), work.exits[i])
        now.step += 1
        now.exits = 0
    return end


@inlined
def _open_sentence(work: Workspace) -> None:
    """Queue an exit for each first phone, as if silence had just ended."""
    now = work.progress[0]
    first, end = edges(work.lm_lookahead, int64(ROOT), int64(work.lm_lookahead.prior.start))
    for i in range(end - first):
        edge = work.lm_lookahead.ring[first + i]
        out = work.exits[i]
        out.node = edge.node
        out.state = edge.state
        out.leaf = NO_LEAF
        out.phone = SILENCE
        out.score = edge.score - edge.lookahead
        out.back = NO_BACKPOINTER
        out.estimate = edge.score
    now.exits = end - first
    now.threshold = -work.beam
    now.beam = work.beam


@inlined
def _clear_table(work: Workspace) -> None:
    """Only as much of it as the present number of tokens calls for."""
    now = work.progress[0]
    size = 1 << 12
    while size < 8 * now.tokens and size < len(work.table):
        size *= 2
    for slot in range(size):
        work.table[slot] = -1
    now.table_mask = size - 1


@inlined
def _advance_tokens(work: Workspace, t: int) -> None:
    """The Viterbi update inside each HMM: score[k] = max(score[k - 1], score[k]) + emission[k].

    The emissions include the cost of a self-loop, and what leaving costs beyond that is paid in `queue_exit`.
    Tokens outside the beam are dropped, and those that may leave their HMM are queued as exits.
    """
    now = work.progress[0]
    tokens = work.tokens
    emissions = work.emissions
    ahead = work.acoustic_lookahead
    future = ahead.future[t]
    mask = now.table_mask
    old_threshold = now.threshold
    shift = now.threshold + now.beam  # the previous step's best estimate
    # Histogram pruning, softly: the beam narrows while there are too many tokens, and then recovers.
    beam = _F(min(work.beam, max(1.0, now.beam + np.log(work.most_tokens / max(1, now.tokens)))))
    threshold = _F(-np.inf)
    kept = 0
    loop0, loop1, loop2 = work.moves[LOOP, 0], work.moves[LOOP, 1], work.moves[LOOP, 2]
    leave0, leave1, leave2 = work.moves[LEAVE, 0], work.moves[LEAVE, 1], work.moves[LEAVE, 2]
    has_second = work.moves[ADVANCE, 0] == 0
    has_third = work.moves[ADVANCE, 1] == 0
    for i in range(now.tokens):
        token = tokens[i]
        if token.estimate <= old_threshold:
            continue
        score0, score1, score2 = token.score0, token.score1, token.score2
        leaving = larger(larger(score0 + leave0, score1 + leave1), score2 + leave2) - shift
        leaving += ahead.entering[t, token.pair % unsigned(ahead.model.groups)]
        if leaving > threshold:
            queue_exit(work, token, shift, leaving)
        first, middle, last = _unpack(token.hmm)
        token.arrival = -np.inf
        pair = token.pair
        estimate = _F(-np.inf)
        # From the last state to the first, so that each sees its predecessor's old score.
        if has_third:
            token.back2 = token.back1 if score1 > score2 + loop2 else token.back2
            token.score2 = score2 = larger(score1, score2 + loop2) + (emissions[last, t] - shift)
            estimate = score2 + future[2, pair]
        if has_second:
            token.back1 = token.back0 if score0 > score1 + loop1 else token.back1
            token.score1 = score1 = larger(score0, score1 + loop1) + (emissions[middle, t] - shift)
            estimate = larger(estimate, score1 + future[1, pair])
        token.score0 = score0 = score0 + loop0 + (emissions[first, t] - shift)
        token.estimate = larger(estimate, score0 + future[0, pair])
        if token.estimate > threshold:
            threshold = larger(threshold, token.estimate - beam)
            tokens[unsigned(kept)] = token
            slot = unsigned(token.hash & mask)
            while work.table[slot] >= 0:
                slot = unsigned(slot + 1 & mask)
            work.table[slot] = kept
            kept += 1
    now.tokens = kept
    now.threshold = threshold
    now.beam = beam
    now.offset += shift


@inlined
def queue_exit(work: Workspace, token: np.record, shift: np.float32, estimate: np.float32) -> None:
    """Queue a token for leaving its HMM, from the best of the states that it may leave from."""
    now = work.progress[0]
    outputs = _unpack(token.hmm)
    scores = (token.score0, token.score1, token.score2)
    backs = (token.back0, token.back1, token.back2)
    best = _F(-np.inf)
    back = token.back0
    leaving = _F(0)
    paid = _F(0)
    for k in range(3):
        paid += work.leave[outputs[k]]  # A path has left each state up to this one once.
        # The same as comparing the two with what each pays to leave.
        if scores[k] + work.moves[LEAVE, k] > best + leaving - paid:
            best = scores[k]
            back = backs[k]
            leaving = paid
    out = work.exits[unsigned(now.exits)]
    out.node = token.node
    out.state = token.state
    out.leaf = token.leaf
    out.phone = token.phone
    out.score = best - shift - token.lookahead + leaving
    out.back = back
    out.estimate = estimate + leaving
    now.exits += 1


@inlined
def finish_word(work: Workspace, out: np.record) -> None:
    """If an exit ends a word, write a backpointer for that word, which the exit then carries."""
    if out.leaf != NO_LEAF:
        now = work.progress[0]
        entry = work.backpointers[now.backpointers]
        entry.score = now.offset + out.score
        entry.end = now.step
        entry.previous = out.back
        entry.node = out.node
        entry.state = out.state
        entry.leaf = out.leaf
        entry.phone = out.phone
        out.back = now.backpointers
        now.backpointers += 1


@inlined
def _leave_hmm(work: Workspace, t: int, out: np.record) -> None:
    """Start the phone that an exit had chosen, once for each likely choice of the phone after that."""
    now = work.progress[0]
    tree = work.lm_lookahead.tree
    ring = work.lm_lookahead.ring
    ahead = work.acoustic_lookahead
    group = ahead.model.group
    position = WORD_START if out.node < tree.first_child[ROOT + 1] else 0
    phone = tree.phone[unsigned(out.node)]
    best_future = ahead.entering[t, group[phone]]
    future = ahead.future[t, ENTERING]
    row = group[phone] * ahead.model.groups
    first_child, end_child = edges(work.lm_lookahead, int64(out.node), int64(out.state))
    for i in range(first_child, end_child):
        child = ring[unsigned(i)]
        score = out.score + child.score
        if child.phone != WORD_ENDS:
            if score + future[unsigned(row + group[unsigned(child.phone)])] > now.threshold:
                _enter_hmm(work, t, out, child, position, int32(NO_LEAF), score)
        elif score + best_future - _NEXT_WORD_COST > now.threshold:
            # The phone ends a word, so its right context is a pause (the first edge) or the next word's first phone.
            leaf = tree.first_leaf[child.node]
            first, end = edges(work.lm_lookahead, int64(ROOT), int64(child.state))
            for j in range(first, end):
                opening = ring[unsigned(j)]
                onward = score + opening.score + tree.log_ending[unsigned(leaf), 1 if j == first else 0]
                if onward + future[unsigned(row + group[unsigned(opening.phone)])] > now.threshold:
                    _enter_hmm(work, t, out, opening, position + WORD_END, leaf, onward)


@inlined
def _enter_hmm(
    work: Workspace, t: int, out: np.record, edge: np.record, position: int, leaf: int, score: np.float32
) -> None:
    """Put a path into the first state of a token, which is made if it does not exist."""
    now = work.progress[0]
    pairs = work.acoustic_lookahead.model
    phone = work.lm_lookahead.tree.phone[unsigned(out.node)]
    pair = unsigned(pairs.group[unsigned(phone)] * pairs.groups + pairs.group[unsigned(edge.phone)])
    hmm = _hmm(work, (int32(position), out.phone, phone, edge.phone))
    score += work.emissions[_unpack(hmm)[0], t]
    estimate = score + work.acoustic_lookahead.future[t, 0, pair]
    if estimate <= now.threshold:
        return
    now.threshold = larger(now.threshold, estimate - now.beam)
    key = _hash(hmm, edge.node, edge.state, leaf)
    slot = unsigned(key & now.table_mask)
    while work.table[slot] >= 0:
        token = work.tokens[unsigned(work.table[slot])]
        if token.hmm == hmm and token.node == edge.node and token.state == edge.state and token.leaf == leaf:
            _recombine(work, token, score, out.back)
            token.back0 = token.arrival_back if token.arrival >= token.score0 else token.back0
            token.score0 = larger(score, token.score0)
            token.estimate = larger(estimate, token.estimate)
            return
        slot = unsigned(slot + 1 & now.table_mask)
    if now.tokens < min(len(work.tokens), now.table_mask):
        token = work.tokens[unsigned(now.tokens)]
        token.hmm = hmm
        token.node = edge.node
        token.state = edge.state
        token.leaf = leaf
        token.phone = phone
        token.lookahead = edge.lookahead
        token.estimate = estimate
        token.pair = pair
        token.hash = key
        token.score0 = token.arrival = score
        token.score1 = token.score2 = -np.inf
        token.back0 = token.back1 = token.back2 = token.arrival_back = out.back
        work.table[slot] = now.tokens
        now.tokens += 1


@inlined
def _recombine(work: Workspace, token: np.record, score: np.float32, back: int) -> None:
    """Keep the better of two paths that enter a token together. If they are close, a fork remembers the other."""
    now = work.progress[0]
    margin = abs(score - token.arrival)
    winner, loser = (back, token.arrival_back) if score > token.arrival else (token.arrival_back, back)
    if margin < work.lattice_beam and winner != loser and now.backpointers < now.fork_limit:
        fork = work.backpointers[now.backpointers]
        fork.leaf = NO_LEAF
        fork.end = now.step
        fork.previous = winner
        fork.loser = loser
        fork.score = margin
        winner = int32(now.backpointers)
        now.backpointers += 1
    token.arrival = larger(score, token.arrival)
    token.arrival_back = winner


@inlined
def _hmm(work: Workspace, context: tuple[int, int, int, int]) -> int:
    """A triphone's three tied states in one number, from the tying trees the first time."""
    key = (context[0], min(context[1], work.hmms.shape[1] - 1), context[2], context[3])
    if work.hmms[key] == 0:
        hmm = 1
        for k in range(3):
            hmm = hmm << _STATE_BITS | int64(tied_state(work.tying, context, k))
        work.hmms[key] = hmm
    return work.hmms[key]


@inlined
def _unpack(hmm: int) -> tuple[int, int, int]:
    return hmm >> 2 * _STATE_BITS & _STATE_MASK, hmm >> _STATE_BITS & _STATE_MASK, hmm & _STATE_MASK


@inlined
def _hash(hmm: int, node: int, state: int, leaf: int) -> int:
    mixed = int64(hmm) + int64(node) * 0x9E3779B1 + int64(state) * 0x85EBCA77 + int64(leaf) * 0xC2B2AE3D
    return unsigned(mixed * 0x2545F4914F6CDD1D >> 40 & 0xFFFFFF)
