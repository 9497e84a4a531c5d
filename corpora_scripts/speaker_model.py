"""The recipe for the bundled speaker model's network and calibration. Its supervectors stay, for old profiles' sake."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.cluster import hierarchy

from asr._support.parallel import Workers, open_workers
from asr.corpus import Utterance
from asr.corpus.clips import utterances_in
from asr.speakers.embedding import unit
from asr.speakers.examples import grouped_by_speaker, make_examples
from asr.speakers.features import read_speech
from asr.speakers.model import SpeakerModel
from asr.speakers.training import SHARED_CHANNELS
from asr.training.voices.train import train_network, with_network
from corpora_scripts import everyday_speech
from corpora_scripts.english_model import read_without_repeats

_ONE_SPEAKER = 0.22  # the least mean cosine. Of Common Voice's clips with known speakers, 97% then join their own.
_LEAST_CLIP, _LEAST_SPEAKER = 1.5, 4.0  # seconds
_HELD_OUT = 6  # One in so many is held out of the speakers who have at least so many clips.
_ENDLESS = 10**6  # channels


def build_speaker_model(
    manifests: Sequence[Path], sources: Path, work: Path, output: Path, updates: int, jobs: int | None
) -> None:
    """`sources` is as for the English model."""
    model = SpeakerModel.load()
    noise = utterances_in(sources / "noise")
    work.mkdir(parents=True, exist_ok=True)
    with open_workers(jobs) as workers:
        voices = everyday_speech.untranscribed(sources / "librispeech-voices")
        corpora = [
            read_without_repeats(manifests) + [dataclasses.replace(x, speaker=x.id.partition("-")[0]) for x in voices],
            list(everyday_speech.speechocean(sources / "speechocean762")),
            [clip for name in ("1", "13") for clip in with_speakers(sources / f"common-voice-{name}", model, workers)],
        ]
        held_out = [_held_out(corpus) for corpus in corpora]
        unheard = {clip.speaker for own in held_out for clip in own}
        heard = [clip for corpus in corpora for clip in corpus if clip.speaker not in unheard]
        network = train_network(heard, noise, updates, work / "network.pt", workers)
        folds = [make_examples(own, noise, workers, SHARED_CHANNELS) for own in held_out]
        with_network(model, network, make_examples(heard, noise, workers, _ENDLESS), folds, workers).save(output)


def with_speakers(folder: Path, model: SpeakerModel, workers: Workers) -> list[Utterance]:
    """Its clips with model-labelled speakers. A volunteer has one microphone, so supervectors group them well."""

    def hear(clip: Utterance) -> tuple[Utterance, np.ndarray, float] | None:
        speech = read_speech(clip)
        return (clip, model.extractor.embed(speech.rows), speech.seconds) if speech.seconds >= _LEAST_CLIP else None

    clips, embeddings, seconds = zip(
        *filter(None, workers.map(hear, everyday_speech.untranscribed(folder))), strict=True
    )
    tree = hierarchy.linkage(unit(embeddings - np.mean(embeddings, axis=0)), "average", "cosine")
    labels = hierarchy.fcluster(tree, 1 - _ONE_SPEAKER, "distance")
    enough = np.bincount(labels, seconds) >= _LEAST_SPEAKER
    return [
        dataclasses.replace(clip, speaker=f"{folder.name}-{label}")
        for clip, label in zip(clips, labels, strict=True)
        if enough[label]
    ]


def _held_out(corpus: Sequence[Utterance]) -> list[Utterance]:
    speakers = [own for own in grouped_by_speaker(corpus) if len(own) >= _HELD_OUT]
    return [clip for own in speakers[::_HELD_OUT] for clip in own]
