"""The whole recipe for the bundled English model and the speech detectors.

    exact transcripts -> seed model -> the other speech, cut or labelled -> GMM, network, detectors
    books and modern text -> language model

Each step keeps its result in the working folder, so the same command carries on after an interruption.
"""

import dataclasses
import functools
import logging
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import asr
import lm
from asr._support.storage import write_record
from asr.activity.detectors import DEFAULT, KINDS
from asr.alignment.notation import STRESS_FILE
from asr.audio.reading import read_audio
from asr.corpus import Utterance, read_corpus
from asr.degrade import RATE
from asr.model import check_destination
from asr.training.neural.train import Recipe as NetworkRecipe
from corpora_scripts.books import find_books, write_sentences
from corpora_scripts.calibration import fit_confidence
from corpora_scripts.english_lexicon import english_lexicon
from corpora_scripts.english_model import TUNING, with_network
from corpora_scripts.english_networks import build_detectors
from corpora_scripts.english_sources import LIBRISPEECH, ROOMS, SPEECH, TEXTS, locate
from corpora_scripts.english_speech import COPY, balanced, prepare_speech
from corpora_scripts.labelling import require_teacher
from corpora_scripts.librispeech import prepare_librispeech
from corpora_scripts.mixed_lm import mixed_lm
from corpora_scripts.modern_text import Overlap, write_modern_text
from lexicon import Lexicon
from lexicon.stress import StressTable
from lm.errors import InputError
from lm.files import write_text
from lm.text import words

log = logging.getLogger(__name__)

SEED_EPOCHS, EPOCHS = 28, 13


@dataclass
class Recipe:
    """`sources` has a folder for each corpus. Nothing of the `devs` or the `tests` is trained on.

    The `devs` set the confidences, and the first of them the detectors' smoothing.
    """

    sources: Path
    devs: Sequence[Path]
    tests: Sequence[Path]
    work: Path
    given_seed: Path | None = None
    jobs: int | None = None

    def check(self) -> None:
        """All that can go wrong does so now, and not after hours of training."""
        if self.given_seed and not (self.seed.hybrid and self.seed.phones == self.dictionary.phones):
            raise InputError(f"{self.given_seed}: has no network, or not CMUdict's phones; give another seed, or none")
        NetworkRecipe.checked(self.folders["noise"], EPOCHS)
        require_teacher()
        # The results that are kept hold only for the seed and the test sets that they were made with.
        given = f"seed: {self.given_seed and self.given_seed.resolve()}\nkept out: {self.overlap.digest()}\n"
        if not (record := self.work / "made-with.txt").exists():
            with write_text(record) as stream:
                stream.write(given)
        elif record.read_text(encoding="utf-8") != given:
            raise InputError(f"{self.work}: was begun with another seed or other test sets; give a new working folder")

    def build(self, output: Path) -> None:
        """Write the folders `english` and `detectors`."""
        check_destination(output / "english")
        shutil.copytree(self.detectors, output / "detectors", dirs_exist_ok=True)
        hybrid = self.network.hybrid
        assert hybrid is not None
        model = dataclasses.replace(self.gmm.with_language(lm=self.language), hybrid=hybrid, detectable=True)
        recognizer = asr.Recognizer(model, detector=self.detectors / f"{DEFAULT}.npz")
        weights = fit_confidence(recognizer, [read_corpus(dev).utterances for dev in self.devs])
        hybrid = dataclasses.replace(hybrid, tuning=TUNING._replace(confidence=weights))
        dataclasses.replace(model, hybrid=hybrid).save(output / "english", compact=True)
        write_record(StressTable.of(self.dictionary), output / "english" / STRESS_FILE)

    @functools.cached_property
    def folders(self) -> dict[str, Path]:
        return locate(self.sources)

    @functools.cached_property
    def overlap(self) -> Overlap:
        return Overlap([*self.devs, *self.tests])

    @functools.cached_property
    def dictionary(self) -> Lexicon:
        return english_lexicon(self.folders["cmudict"] / "cmudict.dict")

    @functools.cached_property
    def audiobooks(self) -> list[Utterance]:
        if (copy := self.sources / "librispeech").is_dir():
            manifests = prepare_librispeech(self.work / "speech", source=copy)
        else:
            manifests = prepare_librispeech(self.work / "speech", LIBRISPEECH)
        parts = (read_corpus(manifests[part]).utterances for part in LIBRISPEECH if part in manifests)
        return [each for part in parts for each in part if each.id not in self.overlap.ids]

    @functools.cached_property
    def seed(self) -> asr.Model:
        """A first model, from the speech whose words are known. It cuts and labels the rest, and is then trained on."""

        def train() -> asr.Model:
            speech = self._speech([name for name, each in SPEECH.items() if each.text == "exact"], None)
            gmm = self._kept("seed-gmm", lambda: self._gmm(speech, "seed-gmm"))
            return self._with_network(gmm, speech, SEED_EPOCHS, "seed")

        return asr.Model.load(self.given_seed) if self.given_seed else self._kept("seed", train)

    @functools.cached_property
    def speech(self) -> list[Utterance]:
        return self._speech(list(SPEECH), self.seed)

    @functools.cached_property
    def language(self) -> lm.NgramModel:
        if not (path := self.work / "lm.npz").exists():
            if not (books := self.work / "text" / "books.txt").exists():
                write_sentences(find_books(self.folders["books"], None), books, self.overlap.holds)
            kinds = {kind: [self._text(*each) for each in sources.items()] for kind, sources in TEXTS.items()}
            read_aloud = [words(each.text or "") for each in self.audiobooks]
            mixed_lm(books, read_aloud, kinds, self.dictionary).save(path)
        return lm.NgramModel.load(path)

    @functools.cached_property
    def gmm(self) -> asr.Model:
        return self._kept("gmm", lambda: self._gmm(self.speech, "gmm"))

    @functools.cached_property
    def network(self) -> asr.Model:
        return self._kept("network", lambda: self._with_network(self.seed, self.speech, EPOCHS, "network"))

    @functools.cached_property
    def detectors(self) -> Path:
        folder = self.work / "detectors"
        if not all((folder / f"{kind}.npz").exists() for kind in KINDS):
            build_detectors(self.speech, self.devs[0], self.folders["noise"], self.seed, folder)
        return folder

    def _speech(self, names: Sequence[str], model: asr.Model | None) -> list[Utterance]:
        found = {
            name: prepare_speech(name, self.folders[SPEECH[name].source], self.overlap, model, self.work)
            for name in names
        }
        return balanced(self.audiobooks, found)

    def _text(self, source: str, reader: str) -> Path:
        if not (path := self.work / "text" / f"{source}.txt").exists():
            log.info("%s: %s words", source, f"{write_modern_text(reader, self.folders[source], self.overlap, path):,}")
        return path

    def _gmm(self, speech: Sequence[Utterance], name: str) -> asr.Model:
        once = [each for each in speech if COPY not in each.id]  # A Gaussian would only learn the copies by heart.
        return asr.train(once, lexicon=self.dictionary, lm=self.language, work_dir=self.work / name, jobs=self.jobs)

    def _with_network(self, model: asr.Model, speech: Sequence[Utterance], epochs: int, name: str) -> asr.Model:
        rooms = [read_audio(self.folders["rooms"] / f"{room}.wav", RATE) for room in ROOMS]
        recipe = NetworkRecipe.checked(self.folders["noise"], epochs)._replace(rooms=rooms)
        return with_network(model, speech, self.dictionary, recipe, self.work / name, self.jobs)

    def _kept(self, name: str, make: Callable[[], asr.Model]) -> asr.Model:
        if not (self.work / name / "model.json").exists():
            log.info("Training the %s", name)
            make().save(self.work / name)
        return asr.Model.load(self.work / name)
