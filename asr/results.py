"""What recognition returns."""

import functools
import itertools
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import ClassVar

from asr.lattice.graph import Lattice
from asr.lattice.mbr import Choice, confusion_network
from asr.lattice.paths import Alternative, n_best


@dataclass(frozen=True, slots=True)
class Word:
    """Times are in seconds on the original audio. `confidence` is the probability that the word is right."""

    word: str
    start: float
    end: float
    confidence: float
    speaker: str | None = field(default=None, kw_only=True)  # known only if the turns were

    def as_json(self) -> dict[str, object]:
        """The fields that have values."""
        return {name: value for name, value in asdict(self).items() if value is not None}


def by_speaker(words: Iterable[Word]) -> list[list[Word]]:
    """The runs of words between changes of speaker."""
    return [list(run) for _, run in itertools.groupby(words, key=lambda word: word.speaker)]


@dataclass(frozen=True)
class Transcript:
    """The words with the fewest expected errors (MBR), and the alternatives that they were chosen from."""

    words: tuple[Word, ...]
    pieces: tuple[Lattice, ...] = field(default=(), repr=False, compare=False)  # a lattice for each stretch of speech
    lattice_beam: float = field(default=math.inf, repr=False, compare=False)
    concepts: dict[str, str] | None = None  # With a grammar, None means that the speech does not match it.
    # The confusion network of each piece, where choosing the words has built them.
    networks: tuple[list[list[Choice]], ...] = field(default=(), repr=False, compare=False, kw_only=True)
    final: ClassVar[bool] = True

    @classmethod
    def joined(cls, parts: "list[Transcript]") -> "Transcript":
        """Consecutive parts of one recording."""
        matches = [part.concepts for part in parts if part.concepts is not None]
        return cls(
            words=tuple(word for part in parts for word in part.words),
            pieces=tuple(piece for part in parts for piece in part.pieces),
            lattice_beam=min((part.lattice_beam for part in parts), default=math.inf),
            concepts={name: value for match in matches for name, value in match.items()} if matches else None,
            networks=tuple(network for part in parts for network in part.networks),
        )

    @property
    def text(self) -> str:
        """The words, with spaces between them."""
        return " ".join(word.word for word in self.words)

    @functools.cached_property
    def lattice(self) -> Lattice:
        """The alternatives that the search kept."""
        return Lattice.chain(self.pieces)

    @functools.cached_property
    def confusion_network(self) -> list[list[Choice]]:
        """For each slot in time, its words and their probabilities."""
        built = len(self.networks) == len(self.pieces)
        networks = self.networks if built else [confusion_network(piece, self.lattice_beam) for piece in self.pieces]
        return [slot for network in networks for slot in network]

    def alternatives(self, n: int) -> list[Alternative]:
        """The `n` likeliest whole transcripts. The first may differ from `text`, which is chosen word by word."""
        return n_best(self.lattice, n)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Partial:
    """A stream's best guess at an utterance that is still going on. Later ones may change its words."""

    text: str
    final: ClassVar[bool] = False

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Hit:
    """Where a keyword may have been said, in seconds on the original audio. A higher score is surer."""

    keyword: str
    start: float
    end: float
    score: float
