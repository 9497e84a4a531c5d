"""The network that lets a model of clean speech hear noisy and telephone speech.

For each mel band it says how much of the energy to keep, and how much to fill in. No cleaning restores what noise has
hidden, so it also gives a hint for each frame: a short vector whose product with a tied state's own is a log
likelihood.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from asr.arrays import require
from asr.features.front_end import BANDS
from asr.features.recurrent import Level, NetworkRun, RecurrentNetwork, network_inputs

FILL_OFFSET = -10.0  # An untrained network fills in this little, as a logarithm relative to the level.


@dataclass(frozen=True)
class Cleaner:
    network: RecurrentNetwork
    first_states: np.ndarray  # float32 (tied states of the first pass, hint + 1): each one's vector, and a constant
    final_states: np.ndarray  # the same for the second pass

    def rounded(self) -> "Cleaner":
        """With each matrix on a grid of about a sixteenth of its spread, so that its file compresses to half."""

        def on_grid(part: Any) -> Any:
            if isinstance(part, np.ndarray) and part.ndim == 2:
                step = np.exp2(np.round(np.log2(part.std(axis=0 if part.shape[1] < 300 else 1, keepdims=True) / 16)))
                return np.round(part / step) * step
            return type(part)(*map(on_grid, part)) if hasattr(part, "_fields") else part

        network = RecurrentNetwork(**{name: on_grid(part) for name, part in vars(self.network).items()})
        return Cleaner(network, on_grid(self.first_states), on_grid(self.final_states))

    def check(self, first_states: int, final_states: int) -> None:
        size, shapes = self.network.outputs - 2 * BANDS + 1, (self.first_states.shape, self.final_states.shape)
        require(size > 0 and shapes == ((first_states, size), (final_states, size)), "the cleaner is another model's")


class Cleaning:
    """A cleaner's pass over one stretch of speech."""

    def __init__(self, cleaner: Cleaner) -> None:
        self._run, self._level = NetworkRun(cleaner.network), Level()
        self._waiting = np.zeros((0, BANDS + 1), np.float32)

    def push(self, energies: np.ndarray, *, last: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The cleaned energies, and the hints, of the earliest frames that have not been returned."""
        level = self._level.follow(energies)
        shares, hints = np.split(self._run.push(network_inputs(energies / level), last=last), [2 * BANDS], axis=1)
        kept, filled = np.split(np.exp(np.minimum(shares, 20)), 2, axis=1)
        due, self._waiting = np.split(np.concatenate([self._waiting, np.hstack([energies, level])]), [len(shares)])
        cleaned = kept * due[:, :BANDS] + filled * np.float32(np.exp(FILL_OFFSET)) * due[:, BANDS:]
        return cleaned, np.hstack([hints, np.ones((len(hints), 1), np.float32)])
