"""The record of how a model's training went."""

from typing import Any, NamedTuple


class Progress(NamedTuple):
    """One step of training."""

    stage: str
    gaussians: int  # after the step
    log_likelihood: float | None  # of a frame in its states before a round of Baum-Welch; None for other steps


History = tuple[Progress, ...]


def read_history(rows: Any) -> History:
    """From the lists that JSON makes of it. Anything else gives no history, which decoding does not need."""
    try:
        return tuple(Progress(str(stage), int(size), fit if fit is None else float(fit)) for stage, size, fit in rows)
    except (TypeError, ValueError, OverflowError):
        return ()
