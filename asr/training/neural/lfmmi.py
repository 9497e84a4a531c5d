"""Lattice-free maximum mutual information (LF-MMI; Povey and others, 2016): log P(the right phones | audio).

The numerator sums over the ways to time the right phones, and the denominator over all phones, weighted by a phone
trigram. The gradient for an output at a step is its occupancy in the first less that in the second.
Both are graphs of diphones.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.hybrid.diphones import PhoneCounts, numbered, outputs_of
from asr.acoustic.vocabulary import SILENCE
from asr.training.neural.examples import Labels
from lm.arrays import offsets
from lm.jit import inlined, kernel, unsigned

TOLERANCE = 2  # steps by which a phone may start before or after the GMM's alignment has it
LEAK = 0.05  # the share of the denominator's paths that may jump to any state, at each step
_F = np.float32
_TOGETHER = 4  # arcs that are summed at once


class Arcs(NamedTuple):
    """A sparse matrix by rows, each padded with zeros to a multiple of _TOGETHER."""

    first: np.ndarray  # int32 (diphones + 1)
    other: np.ndarray  # int32
    probability: np.ndarray  # float32


class Denominator(NamedTuple):
    """It is counted from the training phones with nothing pruned, so it holds every path of every numerator."""

    entry: np.ndarray  # int32 (diphones): the output on entering the right phone
    loop: np.ndarray  # int32 (diphones): the output on staying in the left one
    initial: np.ndarray  # float32 (diphones)
    incoming: Arcs
    outgoing: Arcs


class Numerators(NamedTuple):
    """For each chunk, the phones that start in it and then the next one. The rows are padded."""

    diphone: np.ndarray  # int32 (chunks, phones): what leads into each phone
    step: np.ndarray  # int32 (chunks, phones): where the GMM starts it
    count: np.ndarray  # type: ignore[assignment]  # int32 (chunks)

    def outputs(self, graph: Denominator, steps: int) -> np.ndarray:
        """(steps, chunks): the outputs of the GMM's own timing."""
        columns = []
        for diphone, step, count in zip(*self, strict=True):
            due = np.searchsorted(step[:count], np.arange(steps)).clip(max=count - 1)
            entering = step[due] == np.arange(steps)
            columns.append(np.where(entering, graph.entry[diphone[due]], graph.loop[diphone[due]]))
        return np.stack(columns, axis=1)


def count_phones(labels: Labels) -> PhoneCounts:
    diphones = _diphones(labels)
    rows = np.column_stack([diphones[:-1, :2], diphones[1:, 1], diphones[:-1, 2], diphones[1:, 2]])
    _, first, counts = np.unique(numbered(rows), return_index=True, return_counts=True)
    return PhoneCounts(rows[first].astype(np.int32), counts.astype(np.int32))


def build_denominator(labels: Labels, earlier: PhoneCounts | None = None) -> tuple[Denominator, np.ndarray]:
    """The graph for the labels' phones and any `earlier` ones, and the diphone that leads into each of the former."""
    known = PhoneCounts(*map(np.concatenate, zip(count_phones(labels), *[earlier] * bool(earlier), strict=True)))
    ends = np.concatenate(known.diphones)
    counts = known.counts
    keys, first, numbers = np.unique(numbered(ends), return_index=True, return_inverse=True)
    source, target = np.split(numbers, 2)
    uses = np.bincount(source, counts, len(keys))
    probability = counts / uses[source]
    initial = (uses + 1) / (uses + 1).sum()
    incoming, outgoing = (_arcs(*pair, probability, len(keys)) for pair in [(target, source), (source, target)])
    graph = Denominator(*outputs_of(ends[first], labels.tying), initial.astype(_F), incoming, outgoing)
    return graph, np.searchsorted(keys, numbered(_diphones(labels))).astype(np.int32)


def _diphones(labels: Labels) -> np.ndarray:
    return np.column_stack([np.append(SILENCE, labels.phone[:-1]), labels.phone, labels.starts_word])


def _arcs(row: np.ndarray, other: np.ndarray, probability: np.ndarray, rows: int) -> Arcs:
    padding = np.repeat(np.arange(rows), -np.bincount(row, minlength=rows) % _TOGETHER)
    row = np.append(row, padding)
    zeros = np.zeros(len(padding))
    order = np.argsort(row, kind="stable")
    other = np.append(other, zeros)[order]
    probability = np.append(probability, zeros)[order]
    return Arcs(offsets(np.bincount(row, minlength=rows)), other.astype(np.int32), probability.astype(_F))


class Gradient(NamedTuple):
    of_scores: np.ndarray  # float32 (outputs, steps, chunks)
    objective: float  # summed over the chunks
    likeliest: np.ndarray  # (steps, chunks): the output that the numerator occupies most


def mmi_gradient(graph: Denominator, numerators: Numerators, likelihoods: np.ndarray) -> Gradient:
    """`likelihoods` are the exponentials of the network's scores, float32 (outputs, steps, chunks)."""
    _, steps, chunks = likelihoods.shape
    gradient = np.zeros_like(likelihoods)
    likeliest = np.zeros((steps, chunks), np.int64)
    alphas = np.empty((steps + 1, len(graph.entry), chunks), _F)
    scales = np.empty((steps + 1, chunks), _F)
    work = np.empty((2, len(graph.entry), chunks), _F)
    _denominator_forward(graph, likelihoods, alphas, scales, work[0])
    _denominator_backward(graph, likelihoods, alphas, scales, work, np.empty(chunks, _F), gradient)
    trellis = np.empty((2, steps + 1, numerators.diphone.shape[1] + 1))
    right = sum(_numerator(graph, numerators, c, likelihoods, trellis, gradient, likeliest) for c in range(chunks))
    return Gradient(gradient, right - float(np.log(scales, dtype=float).sum()), likeliest)


@kernel
def _denominator_forward(
    graph: Denominator, likelihoods: np.ndarray, alphas: np.ndarray, scales: np.ndarray, entered: np.ndarray
) -> None:
    """All the chunks advance together, in the innermost loops. Each step's alphas are scaled to sum to 1."""
    diphones, chunks = entered.shape
    for d in range(diphones):
        alphas[0, d, :] = graph.initial[d]
    scales[:] = 0
    scales[0] = 1
    for t in range(likelihoods.shape[1]):
        for d in range(diphones):
            alpha = alphas[t, d]
            entry = likelihoods[graph.entry[d], t]
            out = entered[d]
            for c in range(chunks):
                out[c] = alpha[c] * entry[c]
        total = scales[t + 1]
        for d in range(diphones):
            alpha = alphas[t, d]
            loop = likelihoods[graph.loop[d], t]
            out = alphas[t + 1, d]
            for c in range(chunks):
                out[c] = alpha[c] * loop[c]
            _add_arcs(graph.incoming, d, entered, out)
            for c in range(chunks):
                total[c] += out[c]
        for d in range(diphones):
            out = alphas[t + 1, d]
            leaked = _F(LEAK) * graph.initial[d]
            for c in range(chunks):
                out[c] = out[c] * _F(1 - LEAK) / total[c] + leaked


@kernel
def _denominator_backward(
    graph: Denominator,
    likelihoods: np.ndarray,
    alphas: np.ndarray,
    scales: np.ndarray,
    work: np.ndarray,
    leaked: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Subtract each output's occupancy from the `gradient`."""
    betas = work[0]
    later = work[1]
    diphones, chunks = betas.shape
    betas[:] = 1
    for t in range(likelihoods.shape[1] - 1, -1, -1):
        leaked[:] = 0
        for d in range(diphones):
            beta = betas[d]
            share = _F(LEAK) * graph.initial[d]
            for c in range(chunks):
                leaked[c] += share * beta[c]
        scale = scales[t + 1]
        for d in range(diphones):
            beta = betas[d]
            out = later[d]
            for c in range(chunks):
                out[c] = (_F(1 - LEAK) * beta[c] + leaked[c]) / scale[c]
                beta[c] = 0
        for d in range(diphones):
            alpha = alphas[t, d]
            beta = betas[d]
            staying = later[d]
            _add_arcs(graph.outgoing, d, later, beta)
            likelihood = likelihoods[graph.entry[d], t]
            out = gradient[graph.entry[d], t]
            for c in range(chunks):
                beta[c] *= likelihood[c]
                out[c] -= alpha[c] * beta[c]
            likelihood = likelihoods[graph.loop[d], t]
            out = gradient[graph.loop[d], t]
            for c in range(chunks):
                looping = likelihood[c] * staying[c]
                beta[c] += looping
                out[c] -= alpha[c] * looping


@inlined
def _add_arcs(arcs: Arcs, row: int, values: np.ndarray, out: np.ndarray) -> None:
    for arc in range(unsigned(arcs.first[row]), unsigned(arcs.first[row + 1]), _TOGETHER):
        other = arcs.other[arc:]
        p = arcs.probability[arc:]
        v0, v1 = values[unsigned(other[0])], values[unsigned(other[1])]
        v2, v3 = values[unsigned(other[2])], values[unsigned(other[3])]
        p0, p1, p2, p3 = p[0], p[1], p[2], p[3]
        for c in range(len(out)):
            out[c] += p0 * v0[c] + p1 * v1[c] + p2 * v2[c] + p3 * v3[c]


@kernel
def _numerator(
    graph: Denominator,
    numerators: Numerators,
    chunk: int,
    likelihoods: np.ndarray,
    trellis: np.ndarray,
    gradient: np.ndarray,
    likeliest: np.ndarray,
) -> float:
    """Add one chunk's occupancies to the `gradient`, and return its log likelihood. State i awaits phone i."""
    count = numerators.count[chunk]
    diphone = numerators.diphone[chunk]
    step = numerators.step[chunk]
    steps = likelihoods.shape[1]
    alphas = trellis[0]
    betas = trellis[1]
    log_likelihood = 0.0
    trellis[:] = 0
    for i in range(count):
        alphas[0, i] = graph.initial[diphone[i]] if i == 0 or step[i - 1] < TOLERANCE else 0.0
    for t in range(steps):
        total = 0.0
        for i in range(count):
            if alphas[t, i] > 0:
                staying, entering = _moves(graph, numerators, chunk, likelihoods, t, i)
                alphas[t + 1, i] += alphas[t, i] * staying
                alphas[t + 1, i + 1] += alphas[t, i] * entering
                total += alphas[t, i] * (staying + entering)
        for i in range(count):
            alphas[t + 1, i] /= total
        log_likelihood += np.log(total * (1 - LEAK))
        betas[t, count] = total  # a spare cell
    betas[steps, :count] = 1
    for t in range(steps - 1, -1, -1):
        most = 0.0
        total = betas[t, count]
        for i in range(count):
            if alphas[t, i] > 0:
                staying, entering = _moves(graph, numerators, chunk, likelihoods, t, i)
                staying = staying * betas[t + 1, i] / total
                entering = entering * betas[t + 1, i + 1] / total
                betas[t, i] = staying + entering
                for output, beta in (graph.loop[diphone[i]], staying), (graph.entry[diphone[i]], entering):
                    gradient[output, t, chunk] += alphas[t, i] * beta
                    if alphas[t, i] * beta > most:
                        most = alphas[t, i] * beta
                        likeliest[t, chunk] = output
    return log_likelihood


@inlined
def _moves(
    graph: Denominator, numerators: Numerators, chunk: int, likelihoods: np.ndarray, t: int, i: int
) -> tuple[float, float]:
    """The weights of staying in state i at step t, and of entering its phone. The last phone is never entered."""
    d = numerators.diphone[chunk, i]
    due = numerators.step[chunk, i]
    is_last = i == numerators.count[chunk] - 1
    staying = likelihoods[graph.loop[d], t, chunk] if t < due + TOLERANCE or is_last else 0.0
    if t < due - TOLERANCE or is_last:
        return staying, 0.0
    probability = 1e-9  # only for the very end of the speech, which leads nowhere
    for arc in range(graph.outgoing.first[d], graph.outgoing.first[d + 1]):
        if graph.outgoing.other[arc] == numerators.diphone[chunk, i + 1]:
            probability += graph.outgoing.probability[arc]
    return staying, likelihoods[graph.entry[d], t, chunk] * probability
