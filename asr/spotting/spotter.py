"""Keywords by text.

Each keyword joins the model's language as one more word, far likelier than it has any right to be. All the other words
are its filler, and they explain what merely sounds like it much better than a loop of phones can. A hit's score is
the log odds that the lattice gives to the keyword against them.
"""

import dataclasses
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import numpy.typing as npt

from asr.activity.detectors import Detector
from asr.corpus import Utterance
from asr.corpus.given import Audio
from asr.lattice.mbr import Choice
from asr.model import Model
from asr.recognizer import Recognizer
from asr.results import Hit, Partial, Transcript
from asr.spotting.keywords import Keywords, pronounce, span_within, warnings
from asr.streaming import Stream
from lexicon import Lexicon
from lm.errors import InputError
from lm.files import PathLike
from lm.model import NgramModel

log = logging.getLogger(__name__)

DEFAULT_THRESHOLD = 3.0
PROBABILITY = 0.03  # of a keyword of _ENOUGH_PHONES
_ENOUGH_PHONES = 6
_SHORTNESS_COST = 1.2  # Each phone fewer lowers the log probability by this much.
_LATTICE_BEAM = 8.0
_SUREST = 10.0
_WAKE_PAUSE = 0.3


class Spotter:
    """Finds words and phrases, whether or not the model knows them. Threads may share one.

    `keywords` is one, a list, or a mapping from each to its phones, as in "N AY S". `threshold` is the least score of a
    hit, from -10 to 10. The rest is as for `Recognizer`. Keywords that are likely to give trouble are named in the log
    and in `warnings`.
    """

    def __init__(
        self,
        keywords: Keywords,
        model: Model | PathLike | None = None,
        *,
        threshold: float = DEFAULT_THRESHOLD,
        preset: str = "default",
        scorer: str | None = None,
        detector: Detector | PathLike | None = None,
    ) -> None:
        if math.isnan(threshold):
            raise InputError(f"the threshold is not a number; give one such as {DEFAULT_THRESHOLD:g}")
        model = Model.load(model)
        self.threshold = threshold
        pronounced = pronounce(keywords, model)
        self.warnings = list(warnings(pronounced, model))
        for warning in self.warnings:
            log.warning("%s", warning)
        tokens = {f"<keyword-{number}>": keyword for number, keyword in enumerate(pronounced)}
        # A keyword may also be recognised as its ordinary words, with a pause between them perhaps, or inside another.
        self._by_first_word: dict[str | None, list[tuple[str, Sequence[str], tuple[float, float]]]] = {}
        for token, keyword in tokens.items():
            self._by_first_word[token] = [
                (inner.text, (token,), span) for inner in pronounced if (span := span_within(inner, keyword))
            ]
            for words in keyword.forms:
                self._by_first_word.setdefault(words[0], []).append((keyword.text, words, (0.0, 1.0)))
        settings = dataclasses.replace(model.settings(preset, scorer), lattice_beam=_LATTICE_BEAM)
        lexicon = Lexicon({token: keyword.ways for token, keyword in tokens.items()})
        self._recognizer = Recognizer(_expecting(model, lexicon), preset=settings, detector=detector)

    def spot(
        self, audio: Audio, sample_rate: int | None = None, *, channel: int | None = None, jobs: int | None = None
    ) -> list[Hit]:
        """The hits in a file, or in an array with its `sample_rate`, in order of time.

        Channels are mixed unless a `channel` (from 1) is chosen. A long recording takes `jobs` cores, by default all.
        """
        return self._hits(self._recognizer.transcribe(audio, sample_rate, channel=channel, jobs=jobs))

    def spot_all(self, utterances: Iterable[Utterance], *, jobs: int | None = None) -> Iterator[list[Hit] | InputError]:
        """The hits in each of the `utterances`, in order, on `jobs` cores. One that cannot be read yields its error."""
        for result in self._recognizer.transcribe_all(utterances, jobs=jobs):
            yield result if isinstance(result, InputError) else self._hits(result)

    def stream(self, sample_rate: int, *, pause: float = _WAKE_PAUSE) -> "SpottingStream":
        """A stream for live audio at `sample_rate`. A hit comes after the first `pause` seconds without speech."""
        return SpottingStream(self._hits, self._recognizer.stream(sample_rate, pause=pause))

    def _hits(self, transcript: Transcript) -> list[Hit]:
        hits = []
        for slots in transcript.networks:
            found = [
                (keyword, start, end, place[2])
                for number, slot in enumerate(slots)
                for choice in slot
                for keyword, words, span in self._by_first_word.get(choice.word, ())
                if (place := _follow(slots, number, choice, words))
                for start, end in [np.interp(span, (0, 1), place[:2]).tolist()]
            ]
            hits += _merged(found)
        return sorted((hit for hit in hits if hit.score >= self.threshold), key=lambda hit: (hit.start, hit.keyword))


class SpottingStream:
    """Like `Recognizer.stream`, but it gives hits."""

    def __init__(self, hits_in: Callable[[Transcript], list[Hit]], stream: Stream) -> None:
        self._hits_in = hits_in
        self._stream = stream

    def feed(self, chunk: bytes | npt.ArrayLike) -> list[Hit]:
        """The hits that a `chunk` completes. It is 16-bit little-endian mono bytes, or an array of samples."""
        return self._hits(self._stream.feed(chunk))

    def close(self) -> list[Hit]:
        """End the audio, and give the hits in the last of it."""
        return self._hits(self._stream.close())

    def _hits(self, results: list[Partial | Transcript]) -> list[Hit]:
        return [hit for result in results if isinstance(result, Transcript) for hit in self._hits_in(result)]


def _follow(
    slots: list[list[Choice]], number: int, first: Choice, words: Sequence[str]
) -> tuple[float, float, float] | None:
    """The start, end and probability of a run of words, which may pass over slots that are probably empty."""
    probability = first.probability
    end = first.end
    remaining = list(words[1:])
    for slot in slots[number + 1 : number + 3 * len(words)]:
        if not remaining:
            break
        if choice := next((choice for choice in slot if choice.word == remaining[0]), None):
            probability = min(probability, choice.probability)
            end = choice.end
            remaining = remaining[1:]
        else:
            probability = min(probability, sum(choice.probability for choice in slot if choice.word is None))
    return (first.start, end, probability) if probability and not remaining else None


def _merged(found: list[tuple[str, float, float, float]]) -> list[Hit]:
    """One hit for each keyword's overlapping places, at the times of the likeliest."""
    totals: dict[str, list[list[float]]] = {}
    for keyword, start, end, probability in sorted(found, key=lambda place: -place[3]):
        own = totals.setdefault(keyword, [])
        if same := next((each for each in own if min(end, each[1]) - max(start, each[0]) > 0.3 * (end - start)), None):
            same[2] += probability
        else:
            own.append([start, end, probability])
    least = math.exp(-_SUREST)
    return [
        Hit(
            keyword,
            round(start, 3),
            round(end, 3),
            round(math.log(max(min(total, 1), least) / max(1 - total, least)), 2),
        )
        for keyword, own in totals.items()
        for start, end, total in own
    ]


def _expecting(model: Model, keywords: Lexicon) -> Model:
    """The probabilities no longer sum to one, so that a keyword's score does not depend on how many there are."""
    language = model.lm.with_words(keywords, 1e-9)
    unigrams, *higher = language.levels
    shortness = np.maximum(0, [_ENOUGH_PHONES - len(ways[0].phones) for ways in keywords.values()])
    log_prob = np.append(unigrams.log_prob[: -len(keywords)], math.log(PROBABILITY) - _SHORTNESS_COST * shortness)
    language = NgramModel(language.words, (unigrams._replace(log_prob=log_prob.astype(np.float32)), *higher))
    return dataclasses.replace(model, vocabulary=model.vocabulary.extended(keywords), language=language)
