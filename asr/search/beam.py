"""The Viterbi beam search as its callers see it: scores in, words out."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from asr.acoustic.topology import Topology
from asr.acoustic.tying import POSITIONS
from asr.acoustic.vocabulary import SILENCE
from asr.search import tokens
from asr.search.forecast import look_ahead, new_forecast, pair_model
from asr.search.links import WordArcs, word_arcs
from asr.search.lookahead import LookAhead, edges, new_lookahead
from asr.search.network import SILENCE_NODE, WORD_ENDS, Network
from asr.search.settings import SearchSettings
from asr.search.tokens import Workspace, finish_word, note_exit
from lm.automaton import Automaton, step
from lm.jit import inlined, int64, kernel

_BLOCK_SECONDS = 1.6
_HORIZON_SECONDS = 0.32  # the least that the forecast sees ahead
_LINKS_PER_TOKEN = 4  # to begin with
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
        network: Network,
        prior: Automaton,
        topology: Topology,
        settings: SearchSettings,
        cache: LookAhead | None = None,
        block: float = _BLOCK_SECONDS,
    ) -> None:
        """Searches of one thread that have the same network and prior can share a `cache`.

        Steps are searched `block` seconds at a time. A short block answers sooner, but costs more.
        """
        self.network, self.prior, self.topology, self.settings = network, prior, topology, settings
        self._block, self._scale = max(1, round(block / topology.step)), np.float32(1 / settings.lm_weight)
        self._stay, window = np.log(topology.stay), self._block + round(_HORIZON_SECONDS / topology.step)
        capacity, phones = _HEADROOM * settings.most_tokens, int(network.phone.max()) + 1
        uses = np.bincount(network.phone[network.phone >= 0], minlength=phones)
        uses[SILENCE] = len(network.phone)
        self._filled = 0  # columns of emissions that wait to be searched
        self._work = Workspace(
            lookahead=cache or new_lookahead(network, prior),
            forecast=new_forecast(pair_model(topology, uses), window),
            emissions=np.zeros((topology.outputs, window), np.float32),
            tying=topology.tying,
            hmms=np.zeros((POSITIONS, phones, phones, phones), np.int64),
            leave=(np.log(topology.leave) - self._stay) * self._scale,
            moves=np.where(topology.allowed, 0, -np.inf).astype(np.float32),
            tokens=np.empty(capacity, tokens.TOKEN),
            exits=np.empty(capacity + phones, tokens.EXIT),
            links=np.empty(_LINKS_PER_TOKEN * capacity, tokens.LINK),
            table=np.empty(max(1 << 12, 2 << capacity.bit_length()), np.int32),
            progress=np.zeros(1, tokens.PROGRESS),
            beam=float(settings.beam),
            lattice_beam=float(settings.lattice_beam),
            most_tokens=int(settings.most_tokens),
        )

    def decode(self, blocks: Iterable[np.ndarray]) -> Hypothesis:
        """The best path through blocks of (steps, outputs) log likelihoods."""
        self.begin()
        for block in blocks:
            self.advance(block)
        return self.finish()

    def begin(self) -> None:
        self._work.progress[:], self._filled = 0, 0
        if len(self._work.links) > (usual := _LINKS_PER_TOKEN * len(self._work.tokens)):
            self._work = self._work._replace(links=np.empty(usual, tokens.LINK))

    def advance(self, log_likelihoods: np.ndarray) -> None:
        """Take in the next (steps, outputs) block of scores."""
        while len(log_likelihoods):
            free = self._work.emissions[:, self._filled :][:, : len(log_likelihoods)]
            taken, log_likelihoods = log_likelihoods[: free.shape[1]], log_likelihoods[free.shape[1] :]
            np.add(taken.T, self._stay[:, None], out=free)
            free *= self._scale
            self._filled += len(taken)
            if self._filled == self._work.emissions.shape[1]:
                self._search(self._block)

    def finish(self) -> Hypothesis:
        """End the utterance and trace the best path back."""
        self._search(self._filled)
        self._make_room_for_links()
        link, score = _end_sentences(self._work)
        return Hypothesis(self._trace(link), score)

    def guess(self, provisional: np.ndarray) -> list[int]:
        """The pronunciations on the most promising path, if the `provisional` scores came next. Nothing changes.

        The last may be a word that has only begun.
        """
        work, filled = self._work, self._filled
        alive = work.tokens[: work.progress[0]["tokens"]]
        saved = [(part, part.copy()) for part in (alive, work.progress, work.emissions[:, :filled])]
        self.advance(provisional)
        self._search(self._filled)
        link, leaf = _likeliest(self._work)
        pronunciations = [segment.pronunciation for segment in self._trace(link)]
        for part, before in saved:
            part[:] = before
        self._filled = filled
        return pronunciations + ([] if leaf == tokens.NO_LEAF else [int(self.network.pronunciation[leaf])])

    def _trace(self, link: int) -> list[Segment]:
        pronunciations, links, words = self.network.pronunciation, self._work.links[["leaf", "end", "previous"]], []
        while link != tokens.NO_LINK:
            leaf, end, link = links[link].item()
            if leaf != tokens.NO_LEAF:
                words.append((int(pronunciations[leaf]), end))
        ends = [0] + [end for _, end in reversed(words)]
        return [Segment(word, start, end) for (word, end), start in zip(reversed(words), ends, strict=False)]

    def arcs(self) -> WordArcs:
        """The words on all paths within the lattice beam of the best, once an utterance is finished."""
        return word_arcs(
            self._work.links[: self._work.progress[0]["links"]], self.network, self.prior, self.settings.lattice_beam
        )

    def _search(self, frames: int) -> None:
        """Take in the first `frames` of those that wait. The rest only inform the forecast, for now."""
        emissions = self._work.emissions
        look_ahead(self._work.forecast, emissions, self._work.moves, self._filled)
        self._advance_tokens(0, frames)
        emissions[:, : self._filled - frames] = emissions[:, frames : self._filled]
        self._filled -= frames

    def _advance_tokens(self, first: int, end: int) -> None:
        while (first := tokens.advance(self._work, first, end)) < end:
            self._make_room_for_links()

    def _make_room_for_links(self) -> None:
        used, links = self._work.progress[0]["links"], self._work.links
        if used + 2 * len(self._work.tokens) > len(links):
            larger = np.empty(2 * len(links), tokens.LINK)
            larger[:used] = links[:used]
            self._work = self._work._replace(links=larger)


@kernel
def _end_sentences(work: Workspace) -> tuple[int, float]:
    """Finish every word that silence may follow. Returns the link that best ends a sentence, and its score."""
    now, prior = work.progress[0], work.lookahead.prior
    best_link, best, likeliest = tokens.NO_LINK, -np.inf, -np.inf
    for i in range(now.tokens):
        token = work.tokens[i]
        if token.node == SILENCE_NODE:
            note_exit(work, token, np.float32(0), np.float32(0))
            out = work.exits[now.exits - 1]
            if out.score > -np.inf:
                finish_word(work, out)
                score = work.links[now.links - 1].score + step(prior, int64(token.state), prior.end_word)[0]
                if score > best:
                    best_link, best = now.links - 1, score
        if best == -np.inf and max(token.score0, token.score1, token.score2) > likeliest:
            likeliest, best_link = max(token.score0, token.score1, token.score2), _best_link(token)
    return best_link, best


@kernel
def _likeliest(work: Workspace) -> tuple[int, int]:
    """The most promising token's link, and the likeliest leaf for the word that it is in."""
    count = work.progress[0].tokens
    if count == 0:
        return tokens.NO_LINK, tokens.NO_LEAF
    token = work.tokens[0]
    for i in range(count):
        if work.tokens[i].promise > token.promise:
            token = work.tokens[i]
    if token.leaf != tokens.NO_LEAF:
        return _best_link(token), token.leaf
    network, ring, node, state = work.lookahead.network, work.lookahead.ring, int64(token.node), int64(token.state)
    while network.phone[node] != WORD_ENDS:
        best, end = edges(work.lookahead, node, state)
        for i in range(best + 1, end):
            best = i if ring[i].score > ring[best].score else best
        node, state = int64(ring[best].node), int64(ring[best].state)
    return _best_link(token), network.first_leaf[node]


@inlined
def _best_link(token: np.record) -> int:
    if token.score2 >= max(token.score0, token.score1):
        return token.link2
    return token.link1 if token.score1 >= token.score0 else token.link0
