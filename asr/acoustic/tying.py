"""State tying: which output of a scorer (a tied state, or senone) each state of each triphone uses.

There is a phonetic decision tree for every state of every phone. A phone has three, and a topology with two
states uses the first two. A phone's context is (position in the word, left, phone, right).
"""

from typing import NamedTuple

import numpy as np

from asr._support.arrays import require, within
from lm.jit import kernel, subroutine

STATES_PER_PHONE = 3
POSITION, LEFT, PHONE, RIGHT = range(4)  # the columns of a context
WORD_START, WORD_END = 1, 2  # A position is a sum of these flags.
POSITIONS = 4
LEAF = -1


class Tying(NamedTuple):
    """Node `STATES_PER_PHONE * phone + k` is the root for state k of a phone. A node's "no" child follows its "yes"."""

    column: np.ndarray  # int32 (nodes): the column of the context that the node asks about, or LEAF
    members: np.ndarray  # bool (nodes, values): the values for which the answer is yes
    target: np.ndarray  # int32 (nodes): the "yes" child, or a leaf's tied state

    @classmethod
    def monophones(cls, phones: int) -> "Tying":
        """Trees that ask nothing."""
        roots = phones * STATES_PER_PHONE
        members = np.zeros((roots, max(phones, POSITIONS)), bool)
        return cls(np.full(roots, LEAF, np.int32), members, np.arange(roots, dtype=np.int32))

    def states(self, contexts: np.ndarray) -> np.ndarray:
        """The tied states of many contexts: (contexts, 4) -> (contexts, STATES_PER_PHONE)."""
        states = np.empty((len(contexts), STATES_PER_PHONE), np.int32)
        _fill_states(self, np.ascontiguousarray(contexts, np.int32), states)
        return states

    def roots(self) -> np.ndarray:
        """(tied states): the root of each one's tree, which is its monophone state."""
        root = np.arange(len(self.column))
        for node in np.flatnonzero(self.column != LEAF).tolist():
            root[self.target[node] : self.target[node] + 2] = root[node]
        leaves = np.flatnonzero(self.column == LEAF)
        return root[leaves[np.argsort(self.target[leaves])]]

    def check(self, phones: int, states: int) -> None:
        nodes = len(self.column)
        leaf = self.column == LEAF
        require(nodes >= phones * STATES_PER_PHONE and self.target.shape == (nodes,), "the tying tree lacks nodes")
        require(self.members.shape == (nodes, max(phones, POSITIONS)), "the tying tree is for other phones")
        require(within(self.column, LEAF, 4) and within(self.target[leaf], 0, states), "the tying tree is broken")
        children = self.target[~leaf]
        require(within(children, 0, nodes - 1) and np.all(children > np.flatnonzero(~leaf)), "the tying tree loops")


@subroutine
def tied_state(tying: Tying, context: tuple[int, int, int, int], k: int) -> int:
    """Walk from the root for the phone's k-th state down to a leaf."""
    node = STATES_PER_PHONE * context[PHONE] + k
    while tying.column[node] != LEAF:
        node = tying.target[node] + (0 if tying.members[node, context[tying.column[node]]] else 1)
    return tying.target[node]


@kernel
def _fill_states(tying: Tying, contexts: np.ndarray, states: np.ndarray) -> None:
    for i in range(len(contexts)):
        context = (contexts[i, POSITION], contexts[i, LEFT], contexts[i, PHONE], contexts[i, RIGHT])
        for k in range(STATES_PER_PHONE):
            states[i, k] = tied_state(tying, context, k)
