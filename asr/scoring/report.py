"""Word, character and sentence error rates over a set of utterances."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from rapidfuzz.distance import Levenshtein

from asr.scoring.edits import Pair, align_words
from lm.errors import InputError
from lm.text import words

log = logging.getLogger(__name__)

MAX_WORDS = 100_000  # In one transcript: about ten hours.
_IDS_SHOWN = 20


@dataclass(frozen=True)
class UtteranceScore:
    """One utterance's alignment, as `pairs` of (reference, hypothesis) words with None for no word.

    `characters` is the length of its reference, and `character_errors` the edit distance between its two texts.
    """

    id: str
    pairs: tuple[Pair, ...]
    characters: int
    character_errors: int

    @property
    def correct(self) -> bool:
        """Whether it has no word error."""
        return all(pair.reference == pair.hypothesis for pair in self.pairs)


@dataclass(frozen=True)
class Report:
    """Scores of utterances, and their totals. Rates are per cent; errors against an empty reference are divided by 1.

    `missing` are the references that had no hypothesis, and `unknown` the hypotheses that had no reference.
    """

    utterances: tuple[UtteranceScore, ...]
    missing: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()

    @cached_property
    def _edits(self) -> Counter[str]:
        return Counter(pair.edit for utterance in self.utterances for pair in utterance.pairs)

    @property
    def substitutions(self) -> int:
        """The number of reference words that were heard as other words."""
        return self._edits["S"]

    @property
    def insertions(self) -> int:
        """The number of words that were heard where none was said."""
        return self._edits["I"]

    @property
    def deletions(self) -> int:
        """The number of reference words that were missed."""
        return self._edits["D"]

    @property
    def words(self) -> int:
        """The number of words in the references."""
        return self._edits.total() - self.insertions

    @property
    def wer(self) -> float:
        """Word error rate: substitutions, insertions and deletions for each 100 words of the references."""
        return _per_cent(self.substitutions + self.insertions + self.deletions, self.words)

    @property
    def cer(self) -> float:
        """Character error rate. The space between two words is a character."""
        errors = sum(utterance.character_errors for utterance in self.utterances)
        return _per_cent(errors, sum(utterance.characters for utterance in self.utterances))

    @property
    def ser(self) -> float:
        """Sentence error rate: the share of utterances with any error."""
        return _per_cent(sum(not utterance.correct for utterance in self.utterances), len(self.utterances))

    def confusions(self, limit: int | None = None) -> list[tuple[Pair, int]]:
        """The `limit` commonest errors, or all, as ((reference, hypothesis), count). None stands for no word."""
        errors = Counter(pair for utterance in self.utterances for pair in utterance.pairs if pair.edit != "C")
        return errors.most_common(limit)

    def by(self, groups: Mapping[str, str]) -> dict[str, "Report"]:
        """A report for each group, where `groups` maps an id to its group. Ids without one fall in the group ""."""
        members = defaultdict(list)
        for utterance in self.utterances:
            members[groups.get(utterance.id, "")].append(utterance)
        missing = set(self.missing)
        return {
            group: Report(tuple(scores), tuple(each.id for each in scores if each.id in missing))
            for group, scores in sorted(members.items())
        }

    def __repr__(self) -> str:
        return f"Report({len(self.utterances)} utterances, {self.words} words, WER {self.wer:.1f}%)"


def score(references: Mapping[str, str], hypotheses: Mapping[str, str]) -> Report:
    """Score what was heard (`hypotheses`) against what was said (`references`). Both map an id to a text.

    Case and punctuation are ignored. The words of a reference with no hypothesis are deletions.
    """
    missing = tuple(name for name in references if name not in hypotheses)
    unknown = tuple(name for name in hypotheses if name not in references)
    if len(missing) == len(references):
        raise InputError(
            f"no ids in common between the references ({name_some(missing, 3)}) "
            f"and the hypotheses ({name_some(unknown, 3)}); give each utterance the same id in both"
        )
    scores = tuple(_score_one(name, text, hypotheses.get(name, "")) for name, text in references.items())
    if missing:
        log.warning("No hypothesis, so counted as deletions: %s", name_some(missing))
    if unknown:
        log.warning("No reference, so not scored: %s", name_some(unknown))
    return Report(scores, missing, unknown)


def name_some(ids: Sequence[str], limit: int = _IDS_SHOWN) -> str:
    """The first ids of a list that may be long, for a message."""
    rest = f" and {len(ids) - limit} more" if len(ids) > limit else ""
    return (", ".join(ids[:limit]) or "none") + rest


def _score_one(name: str, reference: str, hypothesis: str) -> UtteranceScore:
    said = words(reference)
    heard = words(hypothesis)
    if max(len(said), len(heard)) > MAX_WORDS:
        raise InputError(f"{name}: more than {MAX_WORDS:,} words in one transcript; split it into parts with ids")
    said_text = " ".join(said)
    heard_text = " ".join(heard)
    pairs = tuple(align_words(said, heard))
    # The letters of the wrong words bound the distance, which saves most of the work for a long transcript.
    most = sum(1 + max(len(word or "") for word in pair) for pair in pairs if pair.reference != pair.hypothesis)
    return UtteranceScore(name, pairs, len(said_text), Levenshtein.distance(said_text, heard_text, score_cutoff=most))


def _per_cent(errors: int, total: int) -> float:
    return 100 * errors / max(total, 1)
