"""Finding where a text and a recording surely agree, and cutting both into short chunks there.

The recording is recognised with a language model made from the text, in which garbage is one more word. Where
several recognised words in a row match the text, in order, they are an anchor.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from asr.acoustic.scorer import Scorer
from asr.acoustic.vocabulary import FILLERS, NOISE, Vocabulary
from asr.decoding.decoder import Decoder
from asr.decoding.job import Prior
from asr.features.pieces import cut_points, quietest, runs_of
from asr.features.recordings import Recording
from asr.search.settings import SearchSettings
from asr.text.tokens import Token
from lm.training import train as train_lm

SKIPPED, UNTRANSCRIBED = -1, -2  # in place of a token's number
ANCHOR_WORDS = 4
_CUTTING_PAUSE = 12  # frames
_SHORTEST_PHRASE = 100
_SEARCH = SearchSettings(beam=8.0, most_tokens=500, lm_weight=12.0, lattice_beam=1e-3, garbage=0.0)
_GARBAGE_PROBABILITY = 0.1
_SENTENCE_WORDS = 500
_SHORTEST, _LONGEST = 800, 3000  # frames in a chunk: it ends at the first pause after one, and must by the other
_MARGIN_A_TOKEN = 50  # frames
_QUIET = 100  # frames in which a quiet place is sought
_MOST_DOUBTFUL = 30  # tokens that are tried on each side of a gap between anchors


class Chunk(NamedTuple):
    """Frames `first:end` of a recording, and the tokens that may have been said in them."""

    first: int
    end: int
    tokens: np.ndarray  # their numbers in the text
    anchored: np.ndarray  # bool: which of them must be there
    has_more: bool = False  # May there be other speech, even if all must?


def find_anchors(recording: Recording, tokens: Sequence[Token], vocabulary: Vocabulary, scorer: Scorer) -> np.ndarray:
    """(tokens, 2): the first frame of each anchored token and the one after its last; -1 for the others."""
    owner = np.repeat(np.arange(len(tokens)), [len(token.forms[0]) for token in tokens])
    written = [vocabulary.index.get(word, NOISE) for token in tokens for word in token.forms[0]]
    heard, frames = _recognise(recording, [vocabulary.words[word] for word in written], vocabulary, scorer)
    spans = np.full((len(written), 2), -1)
    # Triples of words match by chance far less often than single ones, and only the middle of each is trusted.
    triples = (list(map(hash, zip(words, words[1:], words[2:], strict=False))) for words in (written, heard))
    for match in Indel.opcodes(*triples).as_matching_blocks():
        if match.size >= ANCHOR_WORDS - 2:
            spans[match.a + 1 :][: match.size] = frames[match.b + 1 :][: match.size]
    first_word = np.searchsorted(owner, np.arange(len(tokens)))
    anchors = np.column_stack(
        [np.minimum.reduceat(spans[:, 0], first_word), np.maximum.reduceat(spans[:, 1], first_word)]
    )
    anchors[anchors[:, 0] < 0] = -1
    return anchors


def cut_into_chunks(anchors: np.ndarray, energies: np.ndarray, *, every_word: bool = False) -> Iterator[Chunk]:
    """Cut between anchored neighbours, at pauses where possible. A long gap is cut where it is quiet."""
    anchored = anchors[:, 0] >= 0
    tried = _near(anchored) | every_word
    cuts = [(0, 0)]
    sure = np.flatnonzero(anchored).tolist()
    for before, after in itertools.pairwise([-1, *sure, len(anchors)]):
        start = int(anchors[before, 1]) if before >= 0 else 0
        end = int(anchors[after, 0]) if after < len(anchors) else len(energies)
        if end - start > _LONGEST:
            middle = (before + 1 + after) // 2 if before >= 0 and after < len(anchors) else after if before >= 0 else 0
            # Each side keeps time for its own doubtful tokens, and no more, lest they be found in the wrong place.
            margin = min(_MARGIN_A_TOKEN * (1 + min(after - before, _MOST_DOUBTFUL)), (end - start) // 2 - _QUIET)
            first = start + margin
            last = end - margin - _QUIET
            windows = np.linspace(first, last, 2 + (last - first) // _LONGEST).astype(int).tolist()
            cuts += [(at + quietest(energies[at : at + _QUIET]), middle) for at in windows]
        elif (
            after == before + 1
            and 0 < after < len(anchors)
            and end - cuts[-1][0] > (_SHORTEST if end > start else _LONGEST)
        ):
            cuts.append(((start + end) // 2, after))
    for (first, low), (end, high) in itertools.pairwise([*cuts, (len(energies), len(anchors))]):
        numbers = low + np.flatnonzero(tried[low:high])
        yield Chunk(first, end, numbers, anchored[numbers] | every_word, every_word and not anchored[numbers].all())


def _near(anchored: np.ndarray) -> np.ndarray:
    """Which tokens are close enough to an anchor, or to an end of the text, to be worth trying."""
    marks = np.concatenate([[True], anchored, [True]])
    return np.convolve(marks, np.ones(2 * _MOST_DOUBTFUL + 1))[_MOST_DOUBTFUL + 1 :][: len(anchored)] > 0


def _recognise(
    recording: Recording, words: list[str], vocabulary: Vocabulary, scorer: Scorer
) -> tuple[list[int], np.ndarray]:
    """The words heard, by number, and their frames."""
    sentences = [words[first : first + _SENTENCE_WORDS + 2] for first in range(0, len(words), _SENTENCE_WORDS)]
    model = train_lm([*sentences, ["<nothing>"]]).with_words([FILLERS[NOISE]], _GARBAGE_PROBABILITY)
    decoder = Decoder(Prior.of(model, vocabulary), _SEARCH)
    heard = []
    frames = []
    for run in runs_of(itertools.pairwise(cut_points(recording.energies)), frames=lambda span: span[1] - span[0]):
        for (first, end), scores in zip(run, scorer.score([recording.part(*span) for span in run]), strict=True):
            for word, start, stop in decoder.best_words(scores):
                heard.append(word)
                frames.append((first + start, min(first + stop, end)))
    return heard, np.array(frames).reshape(-1, 2)


def chunks_along(path: np.ndarray) -> Iterator[Chunk]:
    """Short chunks that hold just the words of a path of SEGMENTs, and others for its untranscribed speech."""
    run: list[tuple[int, int, int]] = []  # first, end and token

    def chunk(end: int) -> Iterator[Chunk]:
        if tokens := sorted({token for _, _, token in run if token >= 0}):
            yield Chunk(run[0][0], end, np.array(tokens), np.ones(len(tokens), bool))

    for first, end, token in path[["first", "end", "token"]].tolist():
        is_cut = token < 0 and end - first >= _CUTTING_PAUSE and bool(run) and first - run[0][0] >= _SHORTEST_PHRASE
        if token == UNTRANSCRIBED:
            yield from chunk(first)
            yield Chunk(first, end, np.zeros(0, int), np.zeros(0, bool))
            run = []
        elif is_cut:
            yield from chunk((first + end) // 2)
            run = [((first + end) // 2, end, token)]
        else:
            run.append((first, end, token))
    if run:
        yield from chunk(run[-1][1])
