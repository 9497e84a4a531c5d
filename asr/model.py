"""A model: one folder that holds everything needed to decode."""

import contextlib
import dataclasses
import functools
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from asr._support.storage import read_record, write_record
from asr.acoustic.ctc.model import Ctc
from asr.acoustic.ctc.scorer import CtcScorer
from asr.acoustic.g2p import guess, missing_words, report_guesses
from asr.acoustic.gmm.model import AcousticModel, NoGmm
from asr.acoustic.gmm.scorer import GmmScorer
from asr.acoustic.history import History, read_history
from asr.acoustic.hybrid.model import Hybrid
from asr.acoustic.hybrid.scorer import HybridScorer
from asr.acoustic.scorer import Scorer
from asr.acoustic.vocabulary import FILLERS, Vocabulary
from asr.activity.detectors import Detector
from asr.corpus.documents import spoken_sentences
from asr.features.front_end import FrontEnd
from asr.search.settings import SearchSettings, ctc_settings, gmm_settings, hybrid_settings
from asr.text.word_lists import WordList, split_word_list
from lexicon import Lexicon, read_lexicon
from lexicon.letter_to_sound import LetterToSound
from lm.arpa import load as load_lm
from lm.errors import InputError
from lm.files import PathLike, open_text, replacing_all
from lm.forking import delaying_forks
from lm.mixing import adapt as adapt_lm
from lm.model import NgramModel, PackedModel
from lm.text import fold

BUNDLED = Path(__file__).parent / "models" / "english"
# Version 1 named no kind of features, which were always MFCCs. Version 2 had no network, but a cleaner perhaps.
FORMAT = "nicebeach model"
VERSION = 3
SCORERS = "gmm", "hybrid"
_GUESSES_FOR_A_NEW_WORD = 5
_PARTS = "model.json", "acoustic.npz", "vocabulary.npz", "lm.npz", "letter-to-sound.npz", "hybrid.npz", "ctc.npz"
_DESCRIPTION, _ACOUSTIC, _VOCABULARY, _LM, _LETTER_TO_SOUND, _HYBRID, _CTC = _PARTS


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained recogniser, from `Model.load` or `asr.train`. Immutable, so threads and recognisers can share one."""

    acoustic: AcousticModel
    vocabulary: Vocabulary
    language: NgramModel | PackedModel  # Aligning and grammars never need it.
    guesser: LetterToSound | Path | None = None  # as a path, it is loaded when first needed
    hybrid: Hybrid | None = None  # a network that can score in place of the GMM
    detectable: bool = False  # Does the speech detector take this model's kind of sound for speech?
    history: History = ()  # of its training
    prefers_gmm: bool = False  # Did speech held out of training show the GMM to be the better scorer?
    language_code: str = ""  # such as "en". If it is empty, a lexicon that looks English makes the model so.
    unsaved_work: tuple[Path, ...] = ()  # its training's checkpoints, which `save` removes once it has succeeded
    ctc: Ctc | None = None  # a network of letters, which is then the only scorer

    @classmethod
    @delaying_forks()
    def load(cls, folder: "Model | PathLike | None" = None) -> "Model":
        """Open a saved model, or with no argument the bundled English one. A Model is returned as it is."""
        if isinstance(folder, Model):
            return folder
        folder = BUNDLED if folder is None else Path(folder)
        description = _describe(folder)
        version = description.get("version")
        if version is None:
            if (folder / _ACOUSTIC).is_file():
                raise InputError(f"{folder / _DESCRIPTION}: is missing or damaged; copy or train the model again")
            raise InputError(f"{folder}: not a model; give a folder that `asr train` wrote")
        if not isinstance(version, int) or version < 1:
            raise InputError(f"{folder / _DESCRIPTION}: is damaged; copy or train the model again")
        if version not in range(1, VERSION + 1):
            raise InputError(f"{folder}: model format {version} is newer than this program's; upgrade nicebeach")
        ctc = read_record(Ctc, folder / _CTC) if description.get("ctc") else None
        acoustic = NoGmm(ctc.sample_rate) if ctc else read_record(AcousticModel, folder / _ACOUSTIC)
        vocabulary = read_record(Vocabulary, folder / _VOCABULARY)
        hybrid = read_record(Hybrid, folder / _HYBRID) if description.get("hybrid") else None
        if description.get("cleaner"):
            hybrid = _in_place_of_cleaner(acoustic, vocabulary)
        try:
            if not ctc:
                acoustic.check(len(vocabulary.phone_names))
            if hybrid:
                hybrid.check(len(vocabulary.phone_names))
        except InputError as error:
            raise InputError(f"{folder}: cannot be loaded ({error}); copy or train the model again") from None
        guesser = folder.absolute() / _LETTER_TO_SOUND if description.get("letter_to_sound") else None
        detectable = bool(description.get("detectable"))
        history = read_history(description.get("history"))
        prefers_gmm = bool(description.get("prefers_gmm"))
        code = str(description["language"]) if "language" in description else guess_language(vocabulary)
        lm = PackedModel(folder / _LM)
        return cls(acoustic, vocabulary, lm, guesser, hybrid, detectable, history, prefers_gmm, code, ctc=ctc)

    def save(self, folder: PathLike, *, compact: bool = False) -> None:
        """Write the model, replacing one that is there and leaving other files alone.

        `compact` rounds the Gaussians and the network to 16 bits and the language model to 8, which halves the size.
        """
        folder = Path(folder)
        check_destination(folder)
        parts = [_CTC if self.ctc else _ACOUSTIC, _VOCABULARY, _LM]
        parts += [_LETTER_TO_SOUND] if self.guesser else []
        parts += [_HYBRID] if self.hybrid else []
        parts.append(_DESCRIPTION)  # last, since it says which of the others there are
        with replacing_all([folder / name for name in parts]) as temporaries:
            path = dict(zip(parts, temporaries, strict=True))
            if (letter_to_sound := self.letter_to_sound) is not None:
                letter_to_sound.save(path[_LETTER_TO_SOUND])
            if self.hybrid:
                write_record(self.hybrid, path[_HYBRID], half=compact)
            write_record(self.ctc or self.acoustic, path[parts[0]], half=compact)
            write_record(self.vocabulary, path[_VOCABULARY], compress=True)
            self.lm.save(path[_LM], bits=8 if compact else None)
            description = {
                "format": FORMAT,
                "version": VERSION,
                "language": self.language_code,
                "letter_to_sound": bool(self.guesser),
                "hybrid": bool(self.hybrid),
                "ctc": bool(self.ctc),
                "prefers_gmm": self.prefers_gmm,
                "detectable": self.detectable,
                **self.summary(),
                "history": self.history,
            }
            path[_DESCRIPTION].write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")
        for work in self.unsaved_work:
            shutil.rmtree(work, ignore_errors=True)

    def summary(self) -> dict[str, int | str]:
        """The model's kind of features, and its size. `weights` are the network's."""
        return {
            "features": self.front_end.kind,
            "sample_rate": self.sample_rate,
            "phones": len(self.phones),
            "tied_states": 0 if self.ctc else self.acoustic.final_hmms.mixtures.states,
            "gaussians": self.gaussians,
            "weights": neural.network.weights if (neural := self.ctc or self.hybrid) else 0,
            "words": len(self.vocabulary.words) - len(FILLERS),
            "lm_order": self.lm.order,
            "ngrams": len(self.lm.automaton.word),
        }

    @property
    def front_end(self) -> FrontEnd:
        """What turns samples into this model's features."""
        return self.acoustic.front_end

    @property
    def lm(self) -> NgramModel:
        """The language model."""
        return self.language.unpacked() if isinstance(self.language, PackedModel) else self.language

    @property
    def sample_rate(self) -> int:
        """The rate, in hertz, to which audio is resampled."""
        return self.front_end.sample_rate

    @property
    def gaussians(self) -> int:
        """How many the last pass has."""
        return 0 if self.ctc else len(self.acoustic.final_hmms.mixtures.weights)

    @property
    def phones(self) -> tuple[str, ...]:
        """The phones that pronunciations may use."""
        return self.vocabulary.phone_names[len(FILLERS) :]

    @functools.cached_property
    def is_english(self) -> bool:
        """Whether numbers, abbreviations and capitals should follow English rules."""
        return (self.language_code or guess_language(self.vocabulary)).partition("-")[0] == "en"

    @functools.cached_property
    def lexicon(self) -> Lexicon:
        """The words and their pronunciations."""
        return self.vocabulary.to_lexicon()

    @functools.cached_property
    def letter_to_sound(self) -> LetterToSound | None:
        """What guesses the pronunciations of new words, or None if letters are the phones."""
        return LetterToSound.load(self.guesser) if isinstance(self.guesser, Path) else self.guesser

    def detector(self, name: Detector | PathLike | None = None) -> Detector:
        """The speech detector of that name, or else the one that suits this model."""
        return Detector.load("none" if name is None and not self.detectable else name)

    def settings(self, preset: str | SearchSettings = "default", scorer: str | None = None) -> SearchSettings:
        """What a preset means for one of its scorers, by default the more accurate. Settings gain only a scorer."""
        scorer = scorer or (None if isinstance(preset, str) else preset.scorer)
        if self.ctc:
            if scorer not in (None, "ctc"):
                raise InputError(f"a CTC model has no {scorer} scorer; give a model that was trained without --ctc")
            usual = ctc_settings(preset, self.ctc.tuning) if isinstance(preset, str) else preset
            return dataclasses.replace(usual, scorer="ctc")
        scorer = scorer or ("hybrid" if self.hybrid and not self.prefers_gmm else "gmm")
        if scorer not in SCORERS:
            raise InputError(f"there is no scorer {scorer!r}; choose {' or '.join(SCORERS)}")
        if scorer == "hybrid" and not self.hybrid:
            raise InputError("the model has no network; choose the gmm scorer, or train with `asr train --hybrid`")
        if not isinstance(preset, str):
            return dataclasses.replace(preset, scorer=scorer)
        if self.hybrid and scorer == "hybrid":
            return hybrid_settings(preset, self.hybrid.tuning)
        return gmm_settings(preset, self.gaussians)

    def scorer(self, settings: SearchSettings) -> Scorer:
        """What turns audio into scores for a search with these settings."""
        if self.ctc:
            return CtcScorer(self.ctc)
        if self.hybrid and self.settings(settings).scorer == "hybrid":
            return HybridScorer(self.hybrid, settings.garbage)
        return GmmScorer(self.acoustic, settings.gaussian_beam, settings.stride, settings.garbage)

    def with_language(self, *, lm: NgramModel | None = None, lexicon: Lexicon | None = None) -> "Model":
        """The same acoustic model with another language model, lexicon or both.

        A new language model's words get guessed pronunciations where they have none. A new lexicon alone limits the
        words to its own.
        """
        vocabulary = self.vocabulary
        if lexicon is not None:
            if self.ctc:
                raise InputError("a CTC model spells its words, and takes no lexicon; leave it out")
            lexicon = lexicon.restricted_to_phones(self.phones)
            vocabulary = Vocabulary.from_lexicon(lexicon, vocabulary.phone_names).informed_by(vocabulary)
        if lm is not None and (missing := missing_words(lm.words, vocabulary.index)):
            guessed = guess(missing, self.letter_to_sound, self.phones, n=1)
            report_guesses(missing, guessed, "the language model")
            vocabulary = vocabulary.extended(guessed)
        model = dataclasses.replace(self, vocabulary=vocabulary, language=self.language if lm is None else lm)
        if not any(vocabulary.index.get(fold(word), 0) >= len(FILLERS) for word in model.lm.words):
            raise InputError("none of the language model's words is in the lexicon; give a lexicon that has them")
        return model

    def with_text(self, path: PathLike) -> "Model":
        """The model with a text of the user's own mixed into its language model, new words and all."""
        return self.with_language(lm=adapt_lm(self.lm, spoken_sentences(path)))

    def with_words(self, words: WordList) -> "Model":
        """The model with more words in both its lexicon and its language model.

        `words` lists spellings, or maps them to phones such as "N AY S". A word that is already there becomes likelier.
        """
        spellings, given = split_word_list(words)
        unknown = [word for word in spellings if word not in given and word not in self.vocabulary.index]
        guessed = guess(unknown, self.letter_to_sound if unknown else None, self.phones, n=_GUESSES_FOR_A_NEW_WORD)
        if unreadable := [word for word in unknown if word not in guessed]:
            raise InputError(f"cannot guess how {unreadable[0]!r} is said; spell it out in letters, or give its phones")
        vocabulary = self.vocabulary.extended(guessed.merged(given.restricted_to_phones(self.phones)))
        return dataclasses.replace(self, vocabulary=vocabulary, language=self.lm.with_words(spellings))

    def __repr__(self) -> str:
        return f"Model({', '.join(f'{name}={value}' for name, value in self.summary().items())})"


def guess_language(vocabulary: Vocabulary) -> str:
    """For a model that is not told its language, as none before format 3 was: "en" or else nothing."""
    return "en" if {"twenty", "hundred", "thousand", "doctor"}.issubset(vocabulary.words) else ""


def as_lm(lm: NgramModel | PathLike | None) -> NgramModel | None:
    return load_lm(lm) if isinstance(lm, str | os.PathLike) else lm


def as_lexicon(lexicon: Lexicon | PathLike | None) -> Lexicon | None:
    return read_lexicon(lexicon) if isinstance(lexicon, str | os.PathLike) else lexicon


def check_destination(folder: Path) -> None:
    """Refuse a place where saving a model would destroy something else."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; a model needs a folder")
    taken = [name for name in _PARTS if (folder / name).exists()]
    if taken and not _describe(folder):
        raise InputError(f"{folder / taken[0]}: is not part of a model and would be overwritten; choose another folder")


def _in_place_of_cleaner(acoustic: AcousticModel, vocabulary: Vocabulary) -> Hybrid | None:
    """Copies of the bundled model in format 2 had a cleaner for noise. The bundled network does its job."""
    phones = read_record(Vocabulary, BUNDLED / _VOCABULARY).phone_names
    is_a_copy = vocabulary.phone_names == phones and acoustic.front_end.sample_rate == 16000
    return read_record(Hybrid, BUNDLED / _HYBRID) if is_a_copy else None


def _describe(folder: Path) -> dict[str, object]:
    """What the description in a folder says, which is nothing if the folder holds no model."""
    with contextlib.suppress(ValueError, RecursionError), open_text(folder / _DESCRIPTION) as stream:
        description = json.load(stream)
        if isinstance(description, dict) and description.get("format") == FORMAT:
            return description
    return {}
