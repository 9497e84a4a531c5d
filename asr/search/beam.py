"""The Viterbi beam search as its callers see it: scores in, words out. The per-step work is in `tokens.py`."""

import contextlib
import copy
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from asr.acoustic.topology import Topology
from asr.acoustic.tying import LEFT, POSITIONS
from asr.acoustic.vocabulary import SILENCE
from asr.search import tokens
from asr.search.acoustic_lookahead import look_ahead, new_acoustic_lookahead, pair_model
from asr.search.lm_lookahead import LmLookAhead, edges, new_lm_lookahead
from asr.search.prefix_tree import SILENCE_NODE, WORD_ENDS, PrefixTree
from asr.search.settings import SearchSettings
from asr.search.tokens import NO_BACKPOINTER, NO_LEAF, Workspace, finish_word, queue_exit
from asr.search.word_arcs import WordArcs, word_arcs
from lm.automaton import Automaton, step
from lm.jit import inlined, int64, kernel

_BLOCK_SECONDS = 1.6
_HORIZON_SECONDS = 0.32  # the least that the acoustic look-ahead sees; tuned on dev-quick
_BACKPOINTERS_PER_TOKEN = 4  # to begin with
_HEADROOM = 8  # how far the number of tokens may overshoot its cap before the beam has narrowed


class Segment(NamedTuple):
    """A word or a pause, from step `start` up to step `end`."""

    pronunciation: int
    start: int
    end: int


class Hypothesis(NamedTuple):
    segments: list[Segment]
    score: float  # -inf if no path got to the end of a sentence; the segments are then the likeliest so far


class BeamSearch:
    """A search that can be used for one utterance after another, by one thread at a time."""

    def __init__(
        self,
        tree: PrefixTree,
        prior: Automaton,
        topology: Topology,
        settings: SearchSettings,
        cache: LmLookAhead | None = None,
        block: float = _BLOCK_SECONDS,
    ) -> None:
        """`prior` is the language model. Searches of one thread with the same tree and prior can share a `cache`.

        Steps are searched `block` seconds at a time. A short block answers sooner, but costs more.
        """
        self.tree = tree
        self.prior = prior
        self.topology = topology
        self.settings = settings
        self._block = max(1, round(block / topology.step))
        self._acoustic_scale = np.float32(1 / settings.lm_weight)
        self._log_stay = np.log(topology.stay)
        self._filled = 0  # columns of emissions that wait to be searched
        window = self._block + round(_HORIZON_SECONDS / topology.step)
        capacity = _HEADROOM * settings.most_tokens
        phones = int(tree.phone.max()) + 1
        uses = np.bincount(tree.phone[tree.phone >= 0], minlength=phones)
        uses[SILENCE] = len(tree.phone)
        lefts = phones if LEFT in topology.tying.column else 1  # A thousand word pieces have no room for triphones.
        self._work = Workspace(
            lm_lookahead=cache or new_lm_lookahead(tree, prior),
            acoustic_lookahead=new_acoustic_lookahead(pair_model(topology, uses), window),
            emissions=np.zeros((topology.outputs, window), np.float32),
            tying=topology.tying,
            hmms=np.zeros((POSITIONS, lefts, phones, phones), np.int64),
            leave=(np.log(topology.leave) - self._log_stay) * self._acoustic_scale,
            moves=np.where(topology.allowed, 0, -np.inf).astype(np.float32),
            tokens=np.empty(capacity, tokens.TOKEN),
            exits=np.empty(capacity + phones, tokens.EXIT),
            backpointers=np.empty(_BACKPOINTERS_PER_TOKEN * capacity, tokens.BACKPOINTER),
            table=np.empty(max(1 << 12, 2 << capacity.bit_length()), np.int32),
            progress=np.zeros(1, tokens.PROGRESS),
            beam=float(settings.beam),
            lattice_beam=float(settings.lattice_beam),
            most_tokens=int(settings.most_tokens),
        )

    def with_prior(self, prior: Automaton) -> "BeamSearch":
        """One with another prior over the same words. It borrows this one's memory, so use only one at a time."""
        other = copy.copy(self)
        other.prior = prior
        other._work = self._work._replace(lm_lookahead=new_lm_lookahead(self.tree, prior))
        return other

    def snapshot(self) -> "BeamSearch":
        """A copy of a finished search, good only for its `arcs`, which later utterances leave alone."""
        other = copy.copy(self)
        progress = self._work.progress.copy()
        table = self._work.backpointers[: progress[0]["backpointers"]].copy()
        other._work = self._work._replace(progress=progress, backpointers=table)
        return other

    def decode(self, blocks: Iterable[np.ndarray]) -> Hypothesis:
        """The best path through blocks of (steps, outputs) log likelihoods."""
        self.begin()
        for block in blocks:
            self.advance(block)
        return self.finish()

    def begin(self) -> None:
        """Forget the latest utterance."""
        self._work.progress[:] = 0
        self._filled = 0
        usual = _BACKPOINTERS_PER_TOKEN * len(self._work.tokens)
        if len(self._work.backpointers) > usual:
            self._work = self._work._replace(backpointers=np.empty(usual, tokens.BACKPOINTER))

    def advance(self, log_likelihoods: np.ndarray) -> None:
        """Take in the next (steps, outputs) scores. They are searched whenever a window of them is full."""
        while len(log_likelihoods):
            free = self._work.emissions[:, self._filled : self._filled + len(log_likelihoods)]
            taken = free.shape[1]
            np.add(log_likelihoods[:taken].T, self._log_stay[:, None], out=free)
            free *= self._acoustic_scale
            log_likelihoods = log_likelihoods[taken:]
            self._filled += taken
            if self._filled == self._work.emissions.shape[1]:
                self._search(self._block)

    def progress(self) -> tuple[int, float]:
        """How many steps have been searched, and about what the best path has scored in them."""
        now = self._work.progress[0]
        return int(now["step"]), float(now["offset"])

    def finish(self) -> Hypothesis:
        """End the utterance and trace the best path back."""
        self._search(self._filled)
        self._make_room_for_backpointers()
        back, score = _end_sentences(self._work)
        return Hypothesis(self._trace_back(back), score)

    @contextlib.contextmanager
    def peeking(self, provisional: np.ndarray) -> Iterator[None]:
        """Search all that waits, as if the `provisional` scores came next. Afterwards, all is put back as it was."""
        work = self._work
        filled = self._filled
        alive = work.tokens[: work.progress[0]["tokens"]]
        saved = [(part, part.copy()) for part in (alive, work.progress, work.emissions[:, :filled])]
        self.advance(provisional)
        self._search(self._filled)
        yield
        for part, before in saved:
            part[:] = before
        self._filled = filled

    def guess(self) -> list[int]:
        """A partial result: the pronunciations on the best path so far. The last may be a word that has only begun."""
        back, leaf = _best_so_far(self._work)
        pronunciations = [segment.pronunciation for segment in self._trace_back(back)]
        return pronunciations + ([] if leaf == NO_LEAF else [int(self.tree.pronunciation[leaf])])

    def arcs(self) -> WordArcs:
        """The words on all paths within the lattice beam of the best, once an utterance is finished."""
        table = self._work.backpointers[: self._work.progress[0]["backpointers"]]
        return word_arcs(table, self.tree, self.prior, self.settings.lattice_beam)

    def _trace_back(self, back: int) -> list[Segment]:
        """Follow the backpointers from `back` to the start, taking the winner at each fork."""
        table = self._work.backpointers
        words = np.empty((int(self._work.progress[0]["step"]) + 1, 3), np.int32)
        first = _follow_back(table, self.tree.pronunciation, back, words)
        return list(map(Segment._make, words[first:].tolist()))

    def _search(self, steps: int) -> None:
        """Search the first `steps` of those that wait. The rest only inform the acoustic look-ahead, for now."""
        emissions = self._work.emissions
        look_ahead(self._work.acoustic_lookahead, emissions, self._work.moves, self._filled)
        self._run_kernel(0, steps)
        emissions[:, : self._filled - steps] = emissions[:, steps : self._filled]
        self._filled -= steps

    def _run_kernel(self, first: int, end: int) -> None:
        while (first := tokens.advance(self._work, first, end)) < end:
            self._make_room_for_backpointers()

    def _make_room_for_backpointers(self) -> None:
        used = self._work.progress[0]["backpointers"]
        table = self._work.backpointers
        if used + 2 * len(self._work.tokens) > len(table):
            larger = np.empty(2 * len(table), tokens.BACKPOINTER)
            larger[:used] = table[:used]
            self._work = self._work._replace(backpointers=larger)


@kernel
def _follow_back(table: np.ndarray, pronunciations: np.ndarray, back: int, words: np.ndarray) -> int:
    """Fill the last rows of `words` with the fields of Segments, and return the first of those."""
    first = len(words)
    while back != NO_BACKPOINTER:
        pointer = table[back]
        if pointer.leaf != NO_LEAF:
            if first < len(words):
                words[first, 1] = pointer.end
            first -= 1
            words[first, 0] = pronunciations[pointer.leaf]
            words[first, 1] = 0
            words[first, 2] = pointer.end
        back = pointer.previous
    return first


@kernel
def _end_sentences(work: Workspace) -> tuple[int, float]:
    """Finish every word that silence may follow. Returns the backpointer that best ends a sentence, and its score.

    If none does, it falls back on that of the best state of any token, with a score of -inf.
    """
    now = work.progress[0]
    prior = work.lm_lookahead.prior
    back = NO_BACKPOINTER
    best = best_unfinished = -np.inf
    for i in range(now.tokens):
        token = work.tokens[i]
        if token.node == SILENCE_NODE:
            queue_exit(work, token, np.float32(0), np.float32(0))
            out = work.exits[now.exits - 1]
            if out.score > -np.inf:
                finish_word(work, out)
                latest = now.backpointers - 1
                score = work.backpointers[latest].score + step(prior, int64(token.state), prior.end_word)[0]
                if score > best:
                    back = latest
                    best = score
        unfinished = max(token.score0, token.score1, token.score2)
        if best == -np.inf and unfinished > best_unfinished:
            back = _best_backpointer(token)
            best_unfinished = unfinished
    return back, best


@kernel
def _best_so_far(work: Workspace) -> tuple[int, int]:
    """The best token's backpointer, and the likeliest leaf for the word that it is in."""
    count = work.progress[0].tokens
    if count == 0:
        return NO_BACKPOINTER, NO_LEAF
    token = work.tokens[0]
    for i in range(count):
        if work.tokens[i].estimate > token.estimate:
            token = work.tokens[i]
    if token.leaf != NO_LEAF:
        return _best_backpointer(token), token.leaf
    tree = work.lm_lookahead.tree
    ring = work.lm_lookahead.ring
    node = int64(token.node)
    state = int64(token.state)
    while tree.phone[node] != WORD_ENDS:
        best, end = edges(work.lm_lookahead, node, state)
        for i in range(best + 1, end):
            best = i if ring[i].score > ring[best].score else best
        node = int64(ring[best].node)
        state = int64(ring[best].state)
    return _best_backpointer(token), tree.first_leaf[node]


@inlined
def _best_backpointer(token: np.record) -> int:
    """That of the token's best state."""
    if token.score2 >= max(token.score0, token.score1):
        return token.back2
    return token.back1 if token.score1 >= token.score0 else token.back0
