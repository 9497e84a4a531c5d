"""What recognition returns."""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import ClassVar, Literal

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
class Hit:
    """Where a keyword may have been said, in seconds on the original audio. A higher score is surer."""

    keyword: str
    start: float
    end: float
    score: float


@dataclass(frozen=True)
class Command:
    """Something that was said to a grammar, from `start` to `end` seconds. If it was rejected, it has no `words`."""

    words: tuple[Word, ...]  # the grammar's sentence, without any stumbles
    rule: str | None  # the public rule that it matches
    concepts: dict[str, str | int] | None  # None if it was rejected
    probability: float  # that the grammar's nearest sentence is what was meant. Below one half, it is rejected.
    heard: str  # what it sounds like with no grammar
    start: float
    end: float
    level: float = field(default=0.0, repr=False, compare=False)  # the voice's, in decibels on no fixed scale
    lattice: Lattice | None = field(default=None, repr=False, compare=False)  # of the grammar's sentences

    @property
    def text(self) -> str:
        """The words, with spaces between them."""
        return " ".join(word.word for word in self.words)

    def as_json(self) -> dict[str, object]:
        """The fields that a program needs."""
        own = ("text", "rule", "concepts") if self.words else ()
        return {name: getattr(self, name) for name in (*own, "probability", "heard", "start", "end")}


@dataclass(frozen=True)
class Transcript:
    """The words with the fewest expected errors (MBR), and the alternatives that they were chosen from.

    With a grammar, the words are those of all the `commands`, and `concepts`, `rule` and `probability` are the last's.
    """

    words: tuple[Word, ...]
    pieces: Sequence[Lattice] = field(default=(), repr=False, compare=False)  # a lattice for each stretch of speech
    lattice_beam: float = field(default=math.inf, repr=False, compare=False)
    concepts: dict[str, str | int] | None = None  # With a grammar, None means that the speech does not match it.
    # The confusion network of each piece, where choosing the words has built them.
    networks: tuple[list[list[Choice]], ...] = field(default=(), repr=False, compare=False, kw_only=True)
    commands: tuple[Command, ...] = field(default=(), repr=False, kw_only=True)  # that match the grammar
    rejections: tuple[Command, ...] = field(default=(), repr=False, kw_only=True)  # the speech that does not
    hits: tuple[Hit, ...] = field(default=(), repr=False, kw_only=True)  # of the wake words
    final: ClassVar[Literal[True]] = True

    @classmethod
    def of_commands(cls, said: Iterable[Command], hits: Iterable[Hit] = ()) -> "Transcript":
        """From commands and rejections, in order of time."""
        said = list(said)
        commands = tuple(each for each in said if each.words)
        return cls(
            words=tuple(word for each in commands for word in each.words),
            pieces=tuple(dict.fromkeys(each.lattice for each in commands if each.lattice)),
            concepts=commands[-1].concepts if commands else None,
            commands=commands,
            rejections=tuple(each for each in said if not each.words),
            hits=tuple(hits),
        )

    @classmethod
    def joined(cls, parts: "list[Transcript]") -> "Transcript":
        """Consecutive parts of one recording."""
        matches = [part.concepts for part in parts if part.concepts is not None]
        return cls(
            words=tuple(word for part in parts for word in part.words),
            pieces=tuple(piece for part in parts for piece in part.pieces),
            lattice_beam=min((part.lattice_beam for part in parts), default=math.inf),
            concepts=matches[-1] if matches else None,
            networks=tuple(network for part in parts for network in part.networks),
            commands=tuple(each for part in parts for each in part.commands),
            rejections=tuple(each for part in parts for each in part.rejections),
            hits=tuple(each for part in parts for each in part.hits),
        )

    @property
    def said(self) -> list[Command]:
        """The commands and the rejections together, in order of time."""
        return sorted(self.commands + self.rejections, key=lambda each: each.start)

    @property
    def rule(self) -> str | None:
        """The public rule of the grammar that was matched."""
        return self.commands[-1].rule if self.commands else None

    @property
    def probability(self) -> float:
        """That the command is right or, with no match, the highest that any speech had."""
        if self.commands:
            return self.commands[-1].probability
        return max((each.probability for each in self.rejections), default=0.0)

    @property
    def heard(self) -> str:
        """What the speech sounds like with no grammar, whether it matched or not."""
        return " ".join(each.heard for each in self.said) or self.text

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
    hits: tuple[Hit, ...] = field(default=(), repr=False)  # of wake words, which have just been heard
    final: ClassVar[Literal[False]] = False

    def __str__(self) -> str:
        return self.text
