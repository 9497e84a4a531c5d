"""CTC as a topology, and a model's output as that topology's scores.

A unit is an HMM of two states, its label and then the blank. Both loop, and it may be left from either. A pause is the
same with the separator for its label. So a path through the words' HMMs is a CTC alignment of their spelling.

Between two like labels there must be a blank. A unit that comes before its like has outputs of its own for that:
leaving its label costs dearly, and leaving its blank pays the same back.
"""

import numpy as np

from asr.acoustic.ctc.labels import BLANK, SEPARATOR, WORD_MARK, Labels
from asr.acoustic.topology import Topology
from asr.acoustic.tying import LEAF, POSITIONS, RIGHT, STATES_PER_PHONE, Tying
from asr.acoustic.vocabulary import FILLERS
from lm.jit import kernel, unsigned

FLOOR = np.float32(-30)  # No label is less likely than this, so every text has an alignment.
_DEPOSIT = 85.0  # nearly the most that a float32 weight allows
_NEGLIGIBLE = np.float32(-14)


def ctc_topology(labels: Labels, step: float) -> Topology:
    """Output u is unit u's label, and `units + u` is that label before its like. The two fillers' are blanks:

    `units + SEPARATOR` is a pause's, which takes more separators too, and `units + BLANK` comes between like labels.
    """
    units = len(labels.units)
    spelling = np.arange(len(FILLERS), units)
    roots = STATES_PER_PHONE * units
    column = np.full(roots + 4 * len(spelling), LEAF, np.int32)
    members = np.zeros((len(column), max(units, POSITIONS)), bool)
    target = np.full(len(column), BLANK, np.int32)
    target[STATES_PER_PHONE * SEPARATOR :][:2] = SEPARATOR, units + SEPARATOR
    blank = np.full_like(spelling, BLANK)
    for state, usual in enumerate([spelling, blank]):
        root = STATES_PER_PHONE * spelling + state
        yes = roots + 4 * np.arange(len(spelling)) + 2 * state
        column[root] = RIGHT
        members[root, spelling] = True
        target[root] = yes
        target[yes] = units + usual
        target[yes + 1] = usual
    stay = np.ones(2 * units, np.float32)
    leave = stay.copy()
    leave[units + spelling] = np.exp(-_DEPOSIT)
    leave[units + BLANK] = np.exp(_DEPOSIT)
    return Topology(Tying(column, members, target), (True, True), (True, True), stay, leave, step)


def ctc_scores(labels: Labels, logits: np.ndarray) -> np.ndarray:
    """(steps, outputs) log probabilities for `ctc_topology`, from one utterance's (steps, columns) logits."""
    units = len(labels.units)
    scores = np.full((len(logits), 2 * units), FLOOR)
    bare_mark = units - 1 if labels.units[-1] == WORD_MARK else SEPARATOR
    _fill_scores(np.require(logits, np.float32, ["C", "W"]), labels.unit, bare_mark, scores)
    return scores


@kernel
def _fill_scores(logits: np.ndarray, unit: np.ndarray, bare_mark: int, scores: np.ndarray) -> None:
    """A log softmax. A unit that has several columns gets the best."""
    units = scores.shape[1] // 2
    for t in range(len(logits)):
        row = logits[t]
        out = scores[t]
        top = row[0]
        for column in range(len(row)):
            top = max(top, row[column])
        total = np.float32(0)
        for column in range(len(row)):
            if row[column] - top > _NEGLIGIBLE:
                total += np.exp(row[column] - top)
        top += np.log(total)
        for column in range(len(row)):
            own = unsigned(unit[column])
            out[own] = max(out[own], row[column] - top)
        out[bare_mark] = out[SEPARATOR]
        for own in range(units):
            out[units + own] = out[own]
        out[units + SEPARATOR] = max(out[SEPARATOR], out[BLANK])
        if t == 0:  # The first pause needs no separator.
            out[SEPARATOR] = out[units + SEPARATOR]
