"""Pronunciation and silence probabilities: how often each pronunciation is used, and how often a pause follows it."""

import dataclasses
from collections import Counter
from typing import NamedTuple

import numpy as np

from asr.acoustic.tying import POSITION, RIGHT, STATES_PER_PHONE, WORD_END
from asr.acoustic.vocabulary import SILENCE, Vocabulary
from asr.training.expectation import AlignedShard
from lm.model import NgramModel
from lm.text import fold

_FLAT = 4  # A language model with no more unigram probabilities than this (<s>, </s>, <unk>, the rest) is a list.
_PRIOR_USES = 2.0  # imagined uses of each word, shared as the lexicon says
_PRIOR_ENDINGS = 5.0  # imagined uses of each pronunciation, with pauses as after the average word


class PronunciationCounts(NamedTuple):
    uses: np.ndarray  # (pronunciations)
    pauses: np.ndarray

    @classmethod
    def gather(cls, shard: AlignedShard) -> "PronunciationCounts":
        alignment = shard.alignment
        size = len(shard.parameters.vocabulary.word)
        node, k = np.divmod(alignment.state, STATES_PER_PHONE)
        ends_word = (k == STATES_PER_PHONE - 1) & (alignment.context[node, POSITION] & WORD_END > 0)
        leaving = (alignment.weight - alignment.stays) * ends_word
        pronunciation = alignment.pronunciation[node]
        pausing = leaving * (alignment.context[node, RIGHT] == SILENCE)
        return cls(np.bincount(pronunciation, leaving, size), np.bincount(pronunciation, pausing, size))

    def update(self, vocabulary: Vocabulary) -> Vocabulary:
        """The vocabulary with these counts blended into its probabilities."""
        counts = self.uses + _PRIOR_USES * vocabulary.probability
        likeliest = np.zeros(len(vocabulary.words))
        np.maximum.at(likeliest, vocabulary.word, counts)
        usual = (self.pauses[SILENCE + 1 :].sum() + 1) / (self.uses[SILENCE + 1 :].sum() + 2)
        pause = np.clip((self.pauses + _PRIOR_ENDINGS * usual) / (self.uses + _PRIOR_ENDINGS), 0.02, 0.9)
        probability = counts / likeliest[vocabulary.word]
        return dataclasses.replace(
            vocabulary, probability=probability.astype(np.float32), pause=pause.astype(np.float32)
        )


def break_ties(vocabulary: Vocabulary, lm: NgramModel, spoken: Counter[str]) -> Vocabulary:
    """Weight homophones by their use in the transcripts, if the language model is a plain list of words.

    Nothing in the audio tells "o" from "oh", so the commoner is the better bet.
    """
    unigram = dict(zip(map(fold, lm.words), lm.automaton.log_prob[: len(lm.words)].tolist(), strict=True))
    if len(set(unigram.values())) > _FLAT:
        return vocabulary
    keys = [(phones, unigram.get(word, word)) for word, phones in vocabulary.entries()]
    uses = [spoken[vocabulary.words[word]] + 1 for word in vocabulary.word.tolist()]
    most = Counter[object]()
    for key, count in zip(keys, uses, strict=True):
        most[key] = max(most[key], count)
    shares = np.array([count / most[key] for key, count in zip(keys, uses, strict=True)], np.float32)
    return dataclasses.replace(vocabulary, probability=vocabulary.probability * shares)
