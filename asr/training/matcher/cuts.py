"""Speech to search, and words and phrases that the aligner cuts from it to serve as examples."""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asr import degrade
from asr._support.parallel import Workers
from asr.acoustic.hybrid.network import BANDS, AcousticNetwork
from asr.alignment.aligner import Aligner
from asr.audio.reading import read_audio
from asr.corpus import Utterance
from asr.examples.features import SECONDS_PER_ROW, example_layer, recording_layer
from asr.features.recordings import Recording
from asr.model import Model
from lm.errors import InputError
from lm.text import words

_LONGEST_PHRASE = 4  # words
_LEAST_LETTERS = 4, 10  # of a word, and of a phrase
_CUTS_OF_EACH = 4.0, 0.6  # on average, for a word and for a phrase
_LEAST_FRAMES = 15
_PAUSE = 30  # frames


class Said(NamedTuple):
    """A word or phrase, and its span in rows of its utterance's features."""

    text: str
    first: float
    end: float


class Speech(NamedTuple):
    """One utterance, as the network's hidden layer in float16."""

    speaker: str
    hidden: np.ndarray
    said: list[Said]  # all that another speaker says too
    cuts: list[tuple[str, np.ndarray]]  # some of those, each heard alone: its text and hidden layer


def cut_speech(
    utterances: Sequence[Utterance], model: Model, network: AcousticNetwork, noises: degrade.Noises, workers: Workers
) -> list[Speech]:
    """Utterances that cannot be aligned are left out."""
    chances = _chances(utterances)
    aligner = Aligner(model)

    def cut(number: int) -> Speech | None:
        utterance = utterances[number]
        rng = np.random.default_rng(number)
        samples = read_audio(
            utterance.audio, degrade.RATE, channel=utterance.channel, start=utterance.start, end=utterance.end
        )
        try:
            aligned = aligner.align(samples, utterance.text or "", sample_rate=degrade.RATE).words
        except InputError:
            return None
        recording = Recording.read(_degraded(samples, noises, rng), model.front_end, degrade.RATE, finer=BANDS)
        said = []
        cuts = []
        for text, first, last in _phrases([each.word for each in aligned]):
            start = aligned[first].start
            end = aligned[last].end
            if text not in chances or start is None or end is None:
                continue
            said.append(Said(text, *((time - recording.start) / SECONDS_PER_ROW for time in (start, end))))
            clip = recording.between(start, end)
            if rng.random() < chances[text] and clip.frames >= _LEAST_FRAMES and clip.end - clip.start < 3:
                cuts.append((text, example_layer(network, _said_alone(clip, rng), text).astype(np.float16)))
        hidden = np.concatenate(list(recording_layer(network, recording)), dtype=np.float16)
        return Speech(utterance.speaker or utterance.id, hidden, said, cuts)

    return [each for each in workers.map(cut, range(len(utterances))) if each]


def _phrases(spoken: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Each long enough word and run of words, with the numbers of its first and last."""
    for first in range(len(spoken)):
        for last in range(first, min(first + _LONGEST_PHRASE, len(spoken))):
            text = " ".join(spoken[first : last + 1])
            if len(text) >= _LEAST_LETTERS[last > first]:
                yield text, first, last


def _chances(utterances: Sequence[Utterance]) -> dict[str, float]:
    """For all that two speakers say, the chance that an occurrence is cut. Common words get no more cuts than rare."""
    speakers = collections.defaultdict(list)
    for utterance in utterances:
        for text, _, _ in _phrases(words(utterance.text or "")):
            speakers[text].append(utterance.speaker or utterance.id)
    return {text: _CUTS_OF_EACH[" " in text] / len(who) for text, who in speakers.items() if len(set(who)) > 1}


def _degraded(samples: np.ndarray, noises: degrade.Noises, rng: np.random.Generator) -> np.ndarray:
    """The network has learnt this very speech, so as it stands it would match too well."""
    if rng.random() < 0.2:
        samples = degrade.reverberated(samples, rng, least_direct=0)
    if rng.random() < 0.4:
        samples = degrade.add_noise(samples, noises.draw(len(samples), rng), rng.uniform(8, 30))
    if rng.random() < 0.1:
        samples = degrade.narrowed(samples, rng)
    return samples


def _said_alone(clip: Recording, rng: np.random.Generator) -> Recording:
    """Some examples are recorded on purpose, and those are slower and have silence around them."""
    if rng.random() < 0.6:
        return clip
    slower = clip.energies[np.arange(0, clip.frames - 0.5, rng.uniform(0.65, 1)).astype(int)]
    silence = np.percentile(slower, 5, axis=0) * rng.uniform(0.01, 0.1) * rng.gamma(4, 0.25, (_PAUSE, slower.shape[1]))
    return clip._replace(energies=np.vstack([silence, slower, silence[::-1]], dtype=np.float32))
