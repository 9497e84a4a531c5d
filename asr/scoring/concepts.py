"""Concept accuracy: the share of the references' concept values that were recognised."""

import json
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass

from asr.scoring.report import name_some
from asr.scoring.transcripts import Transcripts
from lm.errors import InputError
from lm.grammar import HESITATIONS, Grammar
from lm.text import fold, words

log = logging.getLogger(__name__)

Concepts = Mapping[str, str | int] | None  # None: the grammar did not match.


@dataclass(frozen=True)
class ConceptScore:
    """Of `total` values in the references, `correct` were recognised under the same name."""

    correct: int
    total: int

    @property
    def accuracy(self) -> float | None:
        """Per cent, or None if there was nothing to recognise."""
        return 100 * self.correct / self.total if self.total else None


def score_concepts(references: Mapping[str, Concepts], hypotheses: Mapping[str, Concepts]) -> ConceptScore:
    """Score concepts by id. Concepts that only the hypothesis has do not count."""
    correct = total = 0
    for name, said in references.items():
        wanted = _comparable(said)
        total += len(wanted)
        correct += len(wanted & _comparable(hypotheses.get(name)))
    return ConceptScore(correct, total)


def find_both(
    said: Transcripts, heard: Transcripts, grammar: Grammar | None
) -> tuple[dict[str, Concepts], dict[str, Concepts]] | None:
    """The concepts of the references and of the hypotheses, or None if a side has no source for them."""
    if grammar is None and not said.column("concepts"):
        return None
    if grammar is None and not heard.column("concepts"):
        log.warning("The hypotheses have no concepts; to score them, pass --grammar.")
        return None
    references = _find(said, grammar)
    if grammar and (outside := [name for name, concepts in references.items() if concepts is None]):
        log.warning("Outside the grammar, so their concepts are not scored: %s", name_some(outside))
    return references, _find(heard, grammar)


def _find(transcripts: Transcripts, grammar: Grammar | None) -> dict[str, Concepts]:
    cells = transcripts.column("concepts")
    found = {}
    for name, text in transcripts.texts.items():
        if cell := cells.get(name, "").strip():
            found[name] = _parse(cell, transcripts.origins.get(name, name))
        else:
            found[name] = (
                grammar.concepts([word for word in words(text) if not _is_stumble(word, grammar)]) if grammar else None
            )
    return found


def _is_stumble(word: str, grammar: Grammar) -> bool:
    return word in HESITATIONS and word not in grammar.words


def _parse(cell: str, origin: str) -> Concepts:
    """A JSON object, null, or `name=value; name=value`."""
    error = InputError(f"{origin}: cannot read the concepts; write `name=value; name=value` or a flat JSON object")
    if cell == "null":
        return None
    if cell.startswith("{"):
        try:
            pairs = json.loads(cell).items()
        except (ValueError, RecursionError):
            raise error from None
        if any(isinstance(value, dict | list) for _, value in pairs):
            raise error
        return {name: str(value) for name, value in pairs if value is not None}
    pieces = [piece.split("=") for piece in re.split(r";|,(?=[^,;=]*=)", cell) if piece.strip()]
    concepts = {piece[0].strip(): piece[1].strip() for piece in pieces if len(piece) == 2}
    if len(concepts) < len(pieces):
        raise error
    return concepts


def _comparable(concepts: Concepts) -> set[tuple[str, ...]]:
    """Names with values, without case or punctuation. A minus sign counts, as does a value that is all symbols."""
    values = {name: str(value) for name, value in (concepts or {}).items()}
    return {
        (fold(name), "-" * bool(re.match(r"-\.?\d", value)), *(words(value) or [value]))
        for name, value in values.items()
        if value
    }
