"""Gradients of the hybrid's network in plain numpy, so that `asr adapt` needs no PyTorch.

Each layer returns its outputs and a function that takes their gradient back to its inputs. On the way, that function
adds the gradients of the layer's own weights to a list.
"""

from collections.abc import Callable

import numpy as np

from asr.acoustic.hybrid.dense import Dense
from asr.acoustic.hybrid.network import EPSILON, AcousticNetwork, Block

Gradients = list[tuple[np.ndarray, np.ndarray]]  # (weights, their gradient)
Backward = Callable[[np.ndarray, Gradients], np.ndarray]
_F = np.float32


def differentiate(network: AcousticNetwork, inputs: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], Gradients]]:
    """(chunks, trunk steps, INPUTS) -> (chunks, steps, outputs) scores, and what takes their gradient back."""
    tape: list[Backward] = []

    def run(result: tuple[np.ndarray, Backward]) -> np.ndarray:
        tape.append(result[1])
        return result[0]

    hidden = run(_dense(network.entry, inputs))
    for block in network.trunk:
        hidden = run(_block(block, hidden))
    hidden = run(_split(run(_dense(network.split, run(_layer_norm(hidden))))))
    for block in network.top:
        hidden = run(_block(block, hidden))
    scores = run(_dense(network.exit, run(_layer_norm(hidden))))

    def backward(gradient: np.ndarray) -> Gradients:
        gradients: Gradients = []
        for step in reversed(tape):
            gradient = step(gradient, gradients)
        return gradients

    return scores, backward


def _linear(weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, Backward]:
    flat = rows.reshape(-1, rows.shape[-1])

    def backward(gradient: np.ndarray, gradients: Gradients) -> np.ndarray:
        gradient = gradient.reshape(len(flat), -1)
        gradients.append((weights, flat.T @ gradient))
        return (gradient @ weights.T).reshape(rows.shape)

    return (flat @ weights).reshape(*rows.shape[:-1], -1), backward


def _dense(layer: Dense, rows: np.ndarray) -> tuple[np.ndarray, Backward]:
    """The bias stays as it is."""
    outputs, backward = _linear(layer.weights, rows)
    return outputs + layer.bias, backward


def _layer_norm(rows: np.ndarray) -> tuple[np.ndarray, Backward]:
    scale = 1 / np.sqrt(rows.var(axis=-1, keepdims=True) + _F(EPSILON))
    outputs = (rows - rows.mean(axis=-1, keepdims=True)) * scale

    def backward(gradient: np.ndarray, _: Gradients) -> np.ndarray:
        along = (gradient * outputs).mean(axis=-1, keepdims=True)
        return scale * (gradient - gradient.mean(axis=-1, keepdims=True) - outputs * along)

    return outputs, backward


def _split(rows: np.ndarray) -> tuple[np.ndarray, Backward]:
    return rows.reshape(len(rows), 2 * rows.shape[1], -1), lambda gradient, _: gradient.reshape(rows.shape)


def _block(block: Block, rows: np.ndarray) -> tuple[np.ndarray, Backward]:
    behind = len(block.taps) - 1 - block.ahead
    mixed, through_norm = _layer_norm(rows + _convolved(rows, block.taps, block.ahead))
    hidden, through_expand = _dense(block.expand, mixed)
    gate = np.clip(hidden * _F(1 / 6) + _F(0.5), 0, 1)
    change, through_contract = _linear(block.contract, hidden * gate)

    def backward(gradient: np.ndarray, gradients: Gradients) -> np.ndarray:
        slope = gate + (np.abs(hidden) < 3) * hidden * _F(1 / 6)
        of_mixed = through_norm(through_expand(through_contract(gradient, gradients) * slope, gradients), gradients)
        return gradient + of_mixed + _convolved(of_mixed, block.taps[::-1], behind)

    return rows + change, backward


def _convolved(rows: np.ndarray, taps: np.ndarray, ahead: int) -> np.ndarray:
    padded = np.pad(rows, ((0, 0), (len(taps) - 1 - ahead, ahead), (0, 0)))
    return sum((tap * padded[:, k : k + rows.shape[1]] for k, tap in enumerate(taps)), np.zeros_like(rows))
