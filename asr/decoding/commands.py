"""The job of commands: a grammar as the prior, and a decision on whether what was said is one of its sentences."""

import dataclasses
import functools
from typing import Any

import numpy as np

from asr.acoustic.vocabulary import SILENCE, Vocabulary
from asr.activity.detectors import Detector
from asr.decoding.grammar_prior import CUT_OFF, GARBAGE, HESITATION, grammar_prior, meant
from asr.decoding.job import Finished, Job
from asr.features.framing import FRAMES_PER_SECOND
from asr.grammars import example_path
from asr.lattice.graph import Lattice
from asr.model import Model
from asr.results import Transcript, Word
from asr.search.beam import Segment
from asr.search.lattices import lattice_of
from asr.search.settings import SearchSettings
from asr.text.tokens import tokenize
from lm.errors import InputError
from lm.files import PathLike
from lm.grammar import Grammar

GrammarLike = Grammar | PathLike | list[str] | tuple[str, ...] | Any  # Any is for an nltk.CFG.

# The settings and limits were chosen on AN4's dates, with dev-quick as the speech to refuse.
_USUAL = SearchSettings(beam=13.0, most_tokens=800, lm_weight=12.0, lattice_beam=5.0, adapt=False, garbage=5.5)
_GMM_PRESETS = {
    "fast": dataclasses.replace(_USUAL, beam=11.0, most_tokens=300, gaussian_beam=12.0, stride=3),
    "default": dataclasses.replace(_USUAL, gaussian_beam=16.0, stride=2),
    "accurate": dataclasses.replace(_USUAL, beam=18.0, most_tokens=4000, first_beam=14.0, adapt=True),
}
_HYBRID_PRESETS = {
    name: SearchSettings(beam=beam, most_tokens=tokens, lattice_beam=5.0, garbage=0.0)
    for name, beam, tokens in [("fast", 9.0, 200), ("default", 10.0, 300), ("accurate", 14.0, 2000)]
}
_MOST_READINGS = 16  # of one written token
_LEAST_PAUSE = 2.0  # seconds between two commands in a file
_ONSET = 0.6
_MOST_GARBAGE = 35, 0.1  # frames, and a further share of the sentence's own
_MOST_STUMBLING = 100, 1.2
_POSTERIOR_SCALE = 0.4


def grammar_settings(preset: str | SearchSettings, scorer: str | None) -> SearchSettings:
    """The grammar preset of this name, or the user's own settings with garbage allowed."""
    presets = _HYBRID_PRESETS if scorer == "hybrid" else _GMM_PRESETS
    settings = presets[preset] if isinstance(preset, str) else preset
    garbage = presets["default"].garbage if settings.garbage is None else settings.garbage
    return dataclasses.replace(settings, garbage=garbage, scorer=scorer)


def as_grammar(grammar: GrammarLike, model: Model, rule: str | None = None) -> Grammar:
    """From a file, the name of an example, a list of phrases or an nltk.CFG, starting at `rule` if one is named.

    In English, digits offer their spoken forms.
    """

    @functools.cache
    def spoken(written: str) -> list[list[str]]:
        if written in model.vocabulary.index:
            return [[written]]
        ways: list[list[str]] = [[]]
        for token in tokenize(written, english=model.is_english, known=model.vocabulary.index):
            ways = [[*way, *form] for way in ways for form in token.forms][:_MOST_READINGS]
        return ways

    if rule and isinstance(grammar, Grammar | list | tuple):
        raise InputError(f"phrases and compiled grammars have no rule {rule}; name no rule, or give the grammar's file")
    if isinstance(grammar, Grammar):
        return grammar
    if isinstance(grammar, list | tuple):
        return Grammar.from_phrases(grammar, spoken=spoken)
    if hasattr(grammar, "productions"):
        return Grammar.from_cfg(grammar, rule=rule, spoken=spoken)
    return Grammar.load(example_path(grammar), rule=rule, spoken=spoken)


def command_job(grammar: Grammar, model: Model, settings: SearchSettings) -> Job:
    """Its result is a sentence of the grammar with its concepts, or no words at all."""
    prior = grammar_prior(grammar, model, str(settings.scorer))
    numbers = {word: number for number, word in enumerate(grammar.words)}
    result = functools.partial(_match, grammar=grammar, numbers=numbers, vocabulary=prior.vocabulary)
    return Job(prior, result, hidden=frozenset(prior.words[len(grammar.words) :]), reports_no_words=True)


def for_commands(detector: Detector) -> Detector:
    """A grammar refuses noise by itself, and commands are short, so the detector can let more through."""
    onset = min(detector.for_decoding.onset, _ONSET)
    smoothing = dataclasses.replace(detector.for_decoding, onset=onset, least_pause=_LEAST_PAUSE)
    return dataclasses.replace(detector, for_decoding=smoothing)


def _match(finished: Finished, *, grammar: Grammar, numbers: dict[str, int], vocabulary: Vocabulary) -> Transcript:
    search, best, start, latest = finished
    frames = search.topology.frames_per_step
    sounds = [
        (vocabulary.words[vocabulary.word[pronunciation]], Segment(pronunciation, frames * first, frames * end))
        for pronunciation, first, end in best.segments
        if pronunciation != SILENCE
    ]
    own = [(word, segment) for word, segment in sounds if word in numbers]
    places = meant(grammar, [numbers[word] for word, _ in own]) if best.score > -np.inf else None
    if places is None or not _explains(sentence := [own[place] for place in places], sounds):
        return Transcript(())
    lattice = lattice_of(search, vocabulary).with_own_words()

    def seconds(frame: int) -> float:
        return round(min(start + frame / FRAMES_PER_SECOND, latest), 3)

    words = tuple(
        Word(word, seconds(segment.start), seconds(segment.end), confidence)
        for (word, segment), confidence in zip(sentence, _confidences(sentence, lattice), strict=True)
    )
    concepts = grammar.concepts([word for word, _ in sentence])
    return Transcript(words, (lattice.between(start, latest),), search.settings.lattice_beam, concepts)


def _explains(sentence: list[tuple[str, Segment]], sounds: list[tuple[str, Segment]]) -> bool:
    """Whether all that was said beside the sentence is little enough to be a stumble."""

    def frames(words: list[tuple[str, Segment]]) -> int:
        return sum(segment.end - segment.start for _, segment in words)

    own = frames(sentence)
    garbage = frames([sound for sound in sounds if sound[0] == GARBAGE])
    stumbling = frames([sound for sound in sounds if sound[0] != HESITATION]) - own
    fragments = sum(word.endswith(CUT_OFF) for word, _ in sounds)
    most_garbage, most_stumbling = (constant + share * own for constant, share in (_MOST_GARBAGE, _MOST_STUMBLING))
    return garbage <= most_garbage and stumbling <= most_stumbling and fragments <= 1 + len(sentence) // 3


def _confidences(sentence: list[tuple[str, Segment]], lattice: Lattice) -> list[float]:
    """The share of the paths, garbage included, that have each word at its middle."""
    posteriors = lattice.posteriors(_POSTERIOR_SCALE)
    spellings = np.take(lattice.words, lattice.arcs["word"])
    starts, ends = (lattice.times[lattice.arcs[side]] * FRAMES_PER_SECOND for side in ("source", "target"))
    middles = ((word, (segment.start + segment.end) / 2 + 0.25) for word, segment in sentence)
    shares = (posteriors[(spellings == word) & (starts < middle) & (middle < ends)].sum() for word, middle in middles)
    return [round(0.98 * min(float(share), 1), 3) for share in shares]
