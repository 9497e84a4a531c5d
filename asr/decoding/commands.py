"""The job of commands: dictation says what was heard, and a second search of its scores finds the nearest sentence.

`background` first takes out the speech that is not the speaker's, and `rivals` then weighs one path against the other.
"""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.vocabulary import Vocabulary
from asr.activity.detectors import Detector
from asr.decoding import rivals
from asr.decoding.background import as_pauses, background_words, loudness, voice_level
from asr.decoding.decoder import Decoders
from asr.decoding.grammar_prior import GARBAGE, common_words, grammar_prior, sentences_meant, with_intrusions
from asr.decoding.hits import LATTICE_BEAM, HitFinder
from asr.decoding.job import Finished, Job, Prior
from asr.decoding.paths import Stretch, best_path, words_of
from asr.lattice.graph import Lattice
from asr.lattice.paths import n_best
from asr.model import Model
from asr.results import Command, Hit, Transcript, Word
from asr.search.beam import BeamSearch
from asr.search.lattices import lattice_of
from asr.search.settings import SearchSettings
from lm.grammar import Grammar

_GARBAGE_COST = {"hybrid": 0.0, "gmm": 5.5}  # a frame; tuned on AN4's dates
_WIDER = 5.0  # A grammar has few paths, so its beam can be this much wider than dictation's.
_MOST_TOKENS = {"hybrid": 300, "gmm": 800}
_LATTICE_BEAM = 5.0
_PATH_BEAM = 0.01  # Of dictation's lattice, only the best path is needed.
_HOPELESS = 30.0  # A sentence this far behind dictation could never be accepted,
_BLOCK_SECONDS = 0.6  # which is looked into so often.
_ALTERNATIVES = 8
_SENTENCE_PAUSE = 0.7  # Speech beyond a pause of so many seconds need not be part of a command,
_LEAST_PAUSE = 2.0  # and in a file, none beyond this is.
_ONSET = 0.6


def command_settings(settings: SearchSettings, preset: str | SearchSettings, wake: HitFinder | None) -> SearchSettings:
    """Dictation's, when it serves a grammar."""
    garbage = _GARBAGE_COST[str(settings.scorer)] if settings.garbage is None else settings.garbage
    tokens = settings.most_tokens // 2 if isinstance(preset, str) else settings.most_tokens
    adapt = settings.adapt and preset != "default"  # A command is too short to learn much from.
    return dataclasses.replace(
        settings, garbage=garbage, adapt=adapt, most_tokens=tokens, lattice_beam=LATTICE_BEAM if wake else _PATH_BEAM
    )


def command_job(
    grammar: Grammar, model: Model, settings: SearchSettings, language: Prior, wake: HitFinder | None
) -> Job:
    """Its result has the commands and the rejections. `language` is dictation's prior, with any wake words."""
    own = dataclasses.replace(
        settings,
        beam=settings.beam + _WIDER,
        most_tokens=_MOST_TOKENS[str(settings.scorer)],
        lattice_beam=_LATTICE_BEAM,
    )
    matcher = Matcher(
        grammar, Decoders(grammar_prior(grammar, model, common_words(language)), own), language.vocabulary, wake
    )
    return Job(language, matcher, wake, grammar, keeps_scores=True)


def for_commands(detector: Detector) -> Detector:
    """A grammar refuses noise by itself, and commands are short, so the detector can let more through."""
    onset = min(detector.for_decoding.onset, _ONSET)
    smoothing = dataclasses.replace(detector.for_decoding, onset=onset, least_pause=_LEAST_PAUSE)
    return dataclasses.replace(detector, for_decoding=smoothing)


class _Speech(NamedTuple):
    """A piece of speech, from `start` to `end` seconds, as the grammar's search needs it."""

    search: BeamSearch  # the grammar's
    scores: np.ndarray  # (steps, outputs)
    garbage: np.ndarray  # (steps): the garbage model's scores, on a path's scale
    levels: np.ndarray  # (frames)
    start: float
    end: float

    def seconds(self, step: int) -> float:
        return round(min(self.start + step * self.search.topology.step, self.end), 3)


class Matcher:
    """From a finished search with the model's language, whose words are `vocabulary`'s, to commands."""

    def __init__(self, grammar: Grammar, decoders: Decoders, vocabulary: Vocabulary, wake: HitFinder | None) -> None:
        self._grammar = grammar
        self._decoders = decoders
        self._vocabulary = vocabulary
        self._wake = wake
        self._numbers = {word: number for number, word in enumerate(decoders.prior.words[: len(grammar.words)])}
        self._with_stumbles = {
            word: number for number, word in enumerate(decoders.prior.words[: decoders.prior.automaton.end_word])
        }

    def __call__(self, finished: Finished) -> Transcript:
        dictation, _, start, end, blocks, power = finished
        topology = dictation.topology
        weight = dictation.settings.lm_weight
        heard = best_path(lattice_of(dictation, self._vocabulary), topology.step)
        if not words_of(heard):
            return Transcript(())
        hits = self._wake.hits_of(dictation, self._vocabulary, start, end) if self._wake else []
        scores = np.hstack([block.T for block in blocks]).T  # The search reads each output's steps together.
        levels = loudness(power)
        noise = topology.noise_outputs[-1]
        garbage = (scores[:, noise] + np.log(topology.stay[noise])) / weight
        # The noise phone stands for free text, which fits exactly as well as dictation does.
        dictated = np.concatenate(
            [np.full(end - first, (acoustic + lm) / (end - first)) for _, first, end, acoustic, lm in heard]
        )
        scores[: len(dictated), topology.noise_outputs] = weight * dictated[:, None] - np.log(topology.stay[noise])
        background = background_words(heard, levels, topology.frames_per_step)
        heard = as_pauses(heard, background, scores, garbage, topology, weight)
        with self._decoders.borrow() as decoder:
            speech = _Speech(decoder.search(topology, block=_BLOCK_SECONDS), scores, garbage, levels, start, end)
            said = [each for part in _between(hits, heard, speech) for each in self._judge(speech, part)]
        return Transcript.of_commands(said, hits)

    def _judge(self, speech: _Speech, heard: list[Stretch]) -> list[Command]:
        """All of it as commands or, failing that, each side of its longest pause if that is long enough."""
        said = self._match(speech, heard)
        pauses = [(each.end - each.first, place) for place, each in enumerate(heard[1:-1], 1) if not each.word]
        steps, place = max(pauses, default=(0, 0))
        if all(each.words for each in said) or steps * speech.search.topology.step < _SENTENCE_PAUSE:
            return said
        return self._judge(speech, heard[: place + 1]) + self._judge(speech, heard[place:])

    def _match(self, speech: _Speech, heard: list[Stretch]) -> list[Command]:
        """One or more commands that explain all of it, or else one rejection."""
        search = speech.search
        first = heard[0].first
        if not _keeps_up(search, speech.scores, heard):
            return [self._rejection(speech, heard, 0.0)]
        lattice = lattice_of(search, self._decoders.prior.vocabulary)
        matched = best_path(lattice, search.topology.step, first)
        own = [each for each in matched if each.word in self._numbers]
        sentences = [[own[place] for place in places] for places in self._places([str(each.word) for each in own])]
        filled = [self._with_free_text(sentence, heard) for sentence in sentences]
        meanings = [self._grammar.meaning([str(each.word) for each in sentence]) for sentence in filled]
        if not meanings or not all(meanings):
            return [self._rejection(speech, heard, 0.0)]
        stumbles = set(words_of(matched)).difference(*sentences)
        ratios = [*rivals.edits(matched, stumbles, heard), rivals.unknown_words(matched, heard, speech.garbage)]
        probability = rivals.probability(ratios)
        if probability >= rivals.LEAST_PROBABILITY:  # More rivals can only lower it.
            intrusions = rivals.intrusions(matched, self._with_intrusions(speech, matched))
            probability = rivals.probability(ratios + intrusions, self._margins(lattice))
        if probability < rivals.LEAST_PROBABILITY:
            return [self._rejection(speech, heard, probability)]
        lattice = lattice.with_own_words().between(speech.seconds(first), speech.end)
        cuts = [first, *(sentence[-1].end for sentence in sentences[:-1]), heard[-1].end]
        commands = []
        for sentence, meaning, (low, high) in zip(
            filled, filter(None, meanings), itertools.pairwise(cuts), strict=True
        ):
            words = tuple(
                Word(str(each.word), speech.seconds(each.first), speech.seconds(each.end), round(probability, 3))
                for each in sentence
            )
            text = self._text(each for each in heard if low <= each.middle < high)
            times = words[0].start, words[-1].end
            level = _level(speech, sentence)
            commands.append(Command(words, *meaning, round(probability, 3), text, *times, level, lattice))
        return commands

    def _with_intrusions(self, speech: _Speech, matched: list[Stretch]) -> list[Stretch]:
        """The best path that has the same words, and perhaps some common ones among them."""
        prior = self._decoders.prior
        first = words_of(matched)[0].first
        search = speech.search.with_prior(
            with_intrusions(prior, [self._with_stumbles[str(each.word)] for each in words_of(matched)])
        )
        if search.decode([speech.scores[first : words_of(matched)[-1].end]]).score == -np.inf:
            return matched
        return best_path(lattice_of(search, prior.vocabulary), search.topology.step, first)

    def _rejection(self, speech: _Speech, heard: list[Stretch], probability: float) -> Command:
        words = words_of(heard)
        times = speech.seconds(words[0].first), speech.seconds(words[-1].end)
        return Command((), None, None, round(probability, 3), self._text(words), *times, _level(speech, words))

    def _places(self, words: Sequence[str]) -> list[list[int]]:
        return sentences_meant(self._grammar, [self._numbers[word] for word in words])

    def _margins(self, lattice: Lattice) -> list[float]:
        """How far the best path is ahead of the best one for each other meaning."""
        scores: dict[str, float] = {}
        for text, score in n_best(lattice, _ALTERNATIVES):
            own = [word for word in text.split() if word in self._numbers]
            sentences = [[own[place] for place in places] for places in self._places(own)]
            meanings = [self._grammar.meaning(sentence) for sentence in sentences]
            # With no concepts, it is the words that a program goes by.
            key = [each if each and each.concepts else words for each, words in zip(meanings, sentences, strict=True)]
            scores.setdefault(repr(key), score)
        best, *others = scores.values()
        return [best - other for other in others]

    def _with_free_text(self, sentence: list[Stretch], heard: list[Stretch]) -> list[Stretch]:
        """With dictation's words in the garbage model's place."""
        filled = []
        for own in sentence:
            inside = (each for each in words_of(heard) if own.first <= each.middle < own.end)
            filled += [each._replace(word=self._text([each])) for each in inside] if own.word == GARBAGE else [own]
        return filled

    def _text(self, path: Iterable[Stretch]) -> str:
        words = [str(each.word) for each in words_of(path)]
        return " ".join(map(self._wake.spelling, words) if self._wake else words)


def _keeps_up(search: BeamSearch, scores: np.ndarray, heard: list[Stretch]) -> bool:
    """Search the steps of dictation's path. False if no sentence fits them, or if the best falls hopelessly behind."""
    search.begin()
    totals = np.cumsum([0, *(each.acoustic + each.lm for each in heard)])
    ends = [heard[0].first, *(each.end for each in heard)]
    for each in heard:
        search.advance(scores[each.first : each.end])
        steps, score = search.progress()
        if score < np.interp(ends[0] + steps, ends, totals) - _HOPELESS:
            return False
    return search.finish().score > -np.inf


def _between(hits: Sequence[Hit], heard: list[Stretch], speech: _Speech) -> list[list[Stretch]]:
    """The parts of a path that lie between wake words, and have any words."""

    def wakes(each: Stretch) -> bool:
        return bool(each.word) and any(hit.start <= speech.seconds(int(each.middle)) < hit.end for hit in hits)

    parts = (list(run) for is_wake_word, run in itertools.groupby(heard, wakes) if not is_wake_word)
    return [part for part in parts if words_of(part)]


def _level(speech: _Speech, words: Sequence[Stretch]) -> float:
    frames = speech.search.topology.frames_per_step
    return voice_level(speech.levels[min(frames * words[0].first, len(speech.levels) - 1) : frames * words[-1].end])
