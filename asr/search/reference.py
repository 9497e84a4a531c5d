"""Viterbi decoding as in a textbook: no tree, no look-ahead, no pruning. Slow, and the fast search's oracle."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.topology import Topology
from asr.acoustic.tying import WORD_END, WORD_START
from asr.acoustic.vocabulary import FILLERS, SILENCE, Vocabulary
from asr.search.beam import Hypothesis, Segment
from asr.search.settings import SearchSettings
from lm.automaton import Automaton, step
from lm.text import fold


class _State(NamedTuple):
    history: int  # the prior's state once this word is said
    pronunciation: int
    index: int  # type: ignore[assignment]  # which of its phones
    left: int
    right: int
    k: int  # which of the phone's states


class _Path(NamedTuple):
    score: float
    words: tuple[tuple[int, int], ...]  # (pronunciation, first step)


class ReferenceDecoder:
    """For vocabularies of a few words."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        words: Sequence[str],
        prior: Automaton,
        topology: Topology,
        settings: SearchSettings,
    ) -> None:
        self.vocabulary = vocabulary
        self.prior = prior
        self.topology = topology
        self.settings = settings
        self.phones = [phones.tolist() for phones in np.split(vocabulary.phones, vocabulary.first_phone[1:-1])]
        self.entries = [
            (number, pronunciation)
            for number, word in enumerate(words)
            for pronunciation, owner in enumerate(vocabulary.word)
            if vocabulary.words[owner] == fold(word) and owner >= len(FILLERS)
        ]
        self.first_phones = sorted({SILENCE} | {self.phones[pronunciation][0] for _, pronunciation in self.entries})

    def decode(self, log_likelihoods: np.ndarray) -> Hypothesis:
        """The best path through (steps, outputs) scores."""
        arrivals = [
            (state, _Path(weight, ((state.pronunciation, 0),)))
            for phone in self.first_phones
            for state, weight in self._word_starts(self.prior.start, SILENCE, phone)
        ]
        paths: dict[_State, _Path] = {}
        for t, frame in enumerate(log_likelihoods):
            if t > 0:
                arrivals = [arrival for state, path in paths.items() for arrival in self._moves(state, path, t)]
            paths = {}
            for state, path in arrivals:
                score = path.score + float(frame[self._tied(state)]) / self.settings.lm_weight
                if state not in paths or score > paths[state].score:
                    paths[state] = _Path(score, path.words)
        score, words = max((_Path(path.score + self._stopping(state), path.words) for state, path in paths.items()))
        ends = [start for _, start in words[1:]] + [len(log_likelihoods)]
        return Hypothesis([Segment(*word, end) for word, end in zip(words, ends, strict=True)], score)

    def _moves(self, state: _State, path: _Path, t: int) -> Iterator[tuple[_State, _Path]]:
        """Stay, or go on to the next state, the next phone or the next word."""
        stay, leave = self._transitions(state)
        if self.topology.loops[state.k]:
            yield state, _Path(path.score + stay, path.words)
        score = path.score + leave
        phones = self.phones[state.pronunciation]
        if state.k < self.topology.states - 1:
            yield state._replace(k=state.k + 1), _Path(score, path.words)
        if not self.topology.exits[state.k]:
            return
        if state.index < len(phones) - 1:
            for entered in self._phone_starts(state.history, state.pronunciation, state.index + 1, phones[state.index]):
                yield entered, _Path(score, path.words)
        else:
            score += self._ending(state)
            for entered, weight in self._word_starts(state.history, phones[-1], state.right):
                yield entered, _Path(score + weight, (*path.words, (entered.pronunciation, t)))

    def _word_starts(self, history: int, left: int, phone: int) -> Iterator[tuple[_State, float]]:
        """The first states of the words that begin with `phone`, each with its prior."""
        if phone == SILENCE:
            yield from ((state, 0.0) for state in self._phone_starts(history, SILENCE, 0, left))
        for word, pronunciation in self.entries:
            if self.phones[pronunciation][0] == phone:
                weight, after = step(self.prior, history, word)
                weight += math.log(self.vocabulary.probability[pronunciation]) - self.settings.word_penalty
                yield from ((state, weight) for state in self._phone_starts(after, pronunciation, 0, left))

    def _phone_starts(self, history: int, pronunciation: int, index: int, left: int) -> list[_State]:
        """The first states of phone `index` of a pronunciation: one for each right context that it may have."""
        rights = self.phones[pronunciation][index + 1 : index + 2] or self.first_phones
        return [_State(history, pronunciation, index, left, right, 0) for right in rights]

    def _stopping(self, state: _State) -> float:
        """The score of ending the sentence in a state."""
        if state.right != SILENCE or not self.topology.exits[state.k]:
            return -math.inf
        end_of_sentence = step(self.prior, state.history, self.prior.end_word)[0]
        return self._transitions(state)[1] + self._ending(state) + end_of_sentence

    def _ending(self, state: _State) -> float:
        """The log probability of a pause, or of none, after the state's word."""
        return float(self.vocabulary.log_ending[state.pronunciation, int(state.right == SILENCE)])

    def _transitions(self, state: _State) -> tuple[float, float]:
        """The scaled log weights of the state's self-loop and of leaving it."""
        stay = self.topology.stay[self._tied(state)]
        leave = self.topology.leave[self._tied(state)]
        return math.log(stay) / self.settings.lm_weight, math.log(leave) / self.settings.lm_weight

    def _tied(self, state: _State) -> int:
        phones = self.phones[state.pronunciation]
        position = WORD_START * (state.index == 0) + WORD_END * (state.index == len(phones) - 1)
        context = position, state.left, phones[state.index], state.right
        return self.topology.tying.states(np.array([context]))[0, state.k]
