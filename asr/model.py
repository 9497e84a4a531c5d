"""A model: one folder that holds everything needed to decode."""

import contextlib
import dataclasses
import functools
import json
from dataclasses import dataclass
from pathlib import Path

from asr.acoustic.model import AcousticModel
from asr.acoustic.vocabulary import FILLERS, Vocabulary
from asr.storage import read_record, write_record
from lexicon import Lexicon
from lm.errors import InputError
from lm.files import PathLike, open_text, replacing
from lm.model import NgramModel

BUNDLED = Path(__file__).parent / "models" / "english"
FORMAT, VERSION = "nicebeach model", 1
_DESCRIPTION, _ACOUSTIC, _VOCABULARY, _LM = _PARTS = "model.json", "acoustic.npz", "vocabulary.npz", "lm.npz"


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Immutable, so any number of threads and recognisers can share one."""

    acoustic: AcousticModel
    vocabulary: Vocabulary
    lm: NgramModel

    @classmethod
    def load(cls, folder: PathLike | None = None) -> "Model":
        """Open a saved model, or with no argument the bundled English one."""
        folder = BUNDLED if folder is None else Path(folder)
        version = _version_in(folder)
        if version is None:
            raise InputError(f"{folder}: not a model; give a folder that `asr train` wrote")
        if version != VERSION:
            raise InputError(f"{folder}: model format {version} is newer than this program's; upgrade nicebeach")
        acoustic, vocabulary = (
            read_record(AcousticModel, folder / _ACOUSTIC),
            read_record(Vocabulary, folder / _VOCABULARY),
        )
        try:
            acoustic.check(len(vocabulary.phone_names))
        except InputError as error:
            raise InputError(f"{folder}: cannot be loaded ({error}); copy or train the model again") from None
        return cls(acoustic, vocabulary, NgramModel.load(folder / _LM))

    def save(self, folder: PathLike, *, lm_bits: int | None = None) -> None:
        """Write the model, replacing one that is there and leaving other files alone. `lm_bits` quantises the LM."""
        folder = Path(folder)
        check_destination(folder)
        # No file is replaced until all have been written.
        with contextlib.ExitStack() as stack:
            path = {name: stack.enter_context(replacing(folder / name)) for name in _PARTS}
            write_record(self.acoustic, path[_ACOUSTIC])
            write_record(self.vocabulary, path[_VOCABULARY], compress=True)
            self.lm.save(path[_LM], bits=lm_bits)
            description = {"format": FORMAT, "version": VERSION, **self.summary()}
            path[_DESCRIPTION].write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")

    def summary(self) -> dict[str, int]:
        """The model's size."""
        mixtures = self.acoustic.hmms.mixtures
        return {
            "sample_rate": self.acoustic.front_end.sample_rate,
            "phones": len(self.phones),
            "tied_states": mixtures.states,
            "gaussians": len(mixtures.weights),
            "words": len(self.vocabulary.words) - len(FILLERS),
            "lm_order": self.lm.order,
            "ngrams": len(self.lm.automaton.word),
        }

    @property
    def phones(self) -> tuple[str, ...]:
        return self.vocabulary.phone_names[len(FILLERS) :]

    @functools.cached_property
    def lexicon(self) -> Lexicon:
        return self.vocabulary.to_lexicon()

    def with_lexicon(self, lexicon: Lexicon) -> "Model":
        """The same model with another lexicon, which must keep to the model's phones."""
        vocabulary = Vocabulary.from_lexicon(lexicon.restricted_to_phones(self.phones), self.vocabulary.phone_names)
        return dataclasses.replace(self, vocabulary=vocabulary)

    def with_lm(self, lm: NgramModel) -> "Model":
        return dataclasses.replace(self, lm=lm)

    def __repr__(self) -> str:
        return f"Model({', '.join(f'{name}={value}' for name, value in self.summary().items())})"


def check_destination(folder: Path) -> None:
    """Refuse a place where saving a model would destroy something else."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; a model needs a folder")
    taken = [name for name in _PARTS if (folder / name).exists()]
    if taken and _version_in(folder) is None:
        raise InputError(f"{folder / taken[0]}: is not part of a model and would be overwritten; choose another folder")


def _version_in(folder: Path) -> object:
    """The format version of the model in a folder, or None if it holds none."""
    with contextlib.suppress(ValueError), open_text(folder / _DESCRIPTION) as stream:
        description = json.load(stream)
        if isinstance(description, dict) and description.get("format") == FORMAT:
            return description.get("version")
    return None
