"""The form in which a search sees any language model: (state, word) -> (log probability, next state)."""

from typing import NamedTuple

import numpy as np

from lm.jit import kernel

NO_STATE = -1


class Automaton(NamedTuple):
    """A deterministic weighted automaton with back-off, in flat arrays. Weights are natural logarithms.

    State `s` owns arcs `first_arc[s]:first_arc[s + 1]`, sorted by word. A word without an arc there is looked up in
    `backoff_state[s]`, which is always a lower number, at the cost of `backoff_weight[s]`.
    """

    first_arc: np.ndarray  # int32 (states + 1)
    backoff_state: np.ndarray  # int32 (states); NO_STATE where there is nothing to back off to
    backoff_weight: np.ndarray  # float32 (states)
    word: np.ndarray  # int32 (arcs)
    log_prob: np.ndarray  # float32 (arcs)
    next_state: np.ndarray  # int32 (arcs); NO_STATE means "wherever the back-off state goes on this word"
    start: int
    end_word: int  # the word whose probability is that of stopping


@kernel
def find_arc(automaton: Automaton, state: int, word: int) -> int:
    """The arc that `state` itself has for `word`, or -1."""
    low, end = automaton.first_arc[state], automaton.first_arc[state + 1]
    high = end
    while low < high:
        middle = (low + high) >> 1
        if automaton.word[middle] < word:
            low = middle + 1
        else:
            high = middle
    return low if low < end and automaton.word[low] == word else -1


@kernel
def step(automaton: Automaton, state: int, word: int) -> tuple[float, int]:
    """The log probability of `word` in `state` (-inf if it cannot follow) and the state after it."""
    log_prob, found = 0.0, False
    while state != NO_STATE:
        arc = find_arc(automaton, state, word)
        if arc >= 0:
            if not found:
                log_prob, found = log_prob + automaton.log_prob[arc], True
            if automaton.next_state[arc] != NO_STATE:
                return log_prob, automaton.next_state[arc]
        elif not found:
            log_prob += automaton.backoff_weight[state]
        state = automaton.backoff_state[state]
    return (log_prob if found else -np.inf), 0
