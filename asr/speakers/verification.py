"""Is this the same voice, and whose is it?"""

import math
import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from asr._support.parallel import one_blas_thread
from asr._support.storage import write_record
from asr.corpus.clips import name_of
from asr.corpus.given import Audio
from asr.speakers.calibration import Voice
from asr.speakers.features import read_speech, repeatable
from asr.speakers.formats import FirstProfile, read_versioned
from asr.speakers.model import SpeakerModel
from lm.errors import InputError
from lm.files import PathLike, replacing

if TYPE_CHECKING:
    from asr.recognizer import Recognizer

PROFILE_FORMAT = 2
SUFFIX = ".voice"
LEAST_SPEECH = 0.5  # seconds
_MOST_PHRASES = 8  # that stay compiled


class _Stored(NamedTuple):
    profile_format: int
    name: tuple[str, ...]
    model: int
    voice: Voice


@dataclass(frozen=True)
class Profile:
    """An enrolled voice. It holds no audio, and means something only to the speaker model that made it."""

    name: str
    model: int  # its fingerprint
    voice: Voice

    @classmethod
    def load(cls, path: PathLike) -> "Profile":
        """The profile in a file that `save` or `asr enroll` wrote."""
        stored = read_versioned([FirstProfile, _Stored], Path(path), "profile", "enroll the speaker again")
        voice = stored.migrated() if isinstance(stored, FirstProfile) else stored.voice
        return cls(" ".join(stored.name), stored.model, voice)

    def save(self, path: PathLike) -> None:
        """Write the profile to `path`, which by custom ends in .voice."""
        with replacing(path) as temporary:
            write_record(_Stored(PROFILE_FORMAT, (self.name,), self.model, self.voice), temporary)


def is_profile(path: PathLike) -> bool:
    """Whether a file is meant as a profile, and not as audio."""
    if Path(path).suffix.lower() == SUFFIX:
        return True
    if not Path(path).is_file():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "profile_format.npy" in archive.namelist()
    except Exception:  # zipfile raises many types for a damaged file.
        return False


def _is_enrolled(source: object) -> bool:
    return isinstance(source, Profile) or (isinstance(source, str | os.PathLike) and is_profile(source))


@dataclass(frozen=True)
class Verdict:
    """The result of comparing voices."""

    score: float  # the natural log of how much likelier the evidence is if the voices are the same
    same_speaker: bool  # Did the score reach the threshold, and was the phrase said if one was asked for?
    speaker: str | None = None  # the accepted profile's name
    phrase_said: bool | None = None  # None if no phrase was asked for


class Verifier:
    """Enrols and compares voices. Threads may share one.

    `model` is a SpeakerModel or its file; the default is the bundled one. `threshold` is the least score that is
    accepted, by default the model's. `recognizer` checks pass phrases; the default is the bundled English one.
    """

    def __init__(
        self,
        model: SpeakerModel | PathLike | None = None,
        *,
        threshold: float | None = None,
        recognizer: "Recognizer | None" = None,
    ) -> None:
        self.model = SpeakerModel.load(model)
        self._recognizer = recognizer
        self.threshold = self.model.threshold if threshold is None else threshold
        if math.isnan(self.threshold):
            raise InputError("the threshold is not a number; give one such as 2, where higher is stricter")
        self._listeners: dict[str, Recognizer] = {}

    def enroll(
        self, *clips: Audio, sample_rate: int | None = None, channel: int | None = None, name: str = ""
    ) -> Profile:
        """The profile of the speaker called `name`, from one or more files, or arrays at `sample_rate`.

        Each needs half a second of speech. Channels are mixed unless a `channel` (from 1) is chosen.
        """
        if not clips:
            raise InputError("there is nothing to enroll; give at least one clip")
        heard = []
        with one_blas_thread():
            for number, clip in enumerate(clips):
                if (speech := read_speech(clip, sample_rate, channel)).seconds < LEAST_SPEECH:
                    raise InputError(
                        f"{name_of(clip, number)}: too short, with {speech.seconds:.2f} s of speech;"
                        f" give at least {LEAST_SPEECH} s, and if possible 5 s"
                    )
                heard.append(speech)
            return Profile(name, self.model.fingerprint, self.model.voice(*heard))

    def verify(
        self,
        enrolled: "Profile | Sequence[Profile | PathLike] | Audio",
        audio: Audio,
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        phrase: str | None = None,
    ) -> Verdict:
        """Is the speaker in `audio` the `enrolled` one? That is a profile, its file or a clip, or a list of profiles.

        Of several, the likeliest is judged. `sample_rate` and `channel` apply to both clips, as in `enroll`. With a
        `phrase`, `audio` must also say it.
        """
        several = isinstance(enrolled, list | tuple) and all(map(_is_enrolled, enrolled))
        sources: Any = enrolled if several else [enrolled]
        profiles = [self.profile(each, sample_rate, channel=channel) for each in sources]
        if phrase is None:
            return self.compare(profiles, self.enroll(audio, sample_rate=sample_rate, channel=channel))
        kept, sample_rate = repeatable(audio, sample_rate, channel)
        channel = channel if kept is audio else None
        heard = self.enroll(kept, sample_rate=sample_rate, channel=channel)
        return self.compare(profiles, heard, self.says(phrase, kept, sample_rate, channel=channel))

    def profile(
        self, source: Profile | Audio, sample_rate: int | None = None, *, channel: int | None = None
    ) -> Profile:
        """`source` as a profile of this model: it is one already, or the file of one, or a clip to `enroll`."""
        if isinstance(source, Profile):
            return self._checked(source, source.name)
        if isinstance(source, str | os.PathLike) and is_profile(source):
            return self._checked(Profile.load(source), source)
        return self.enroll(source, sample_rate=sample_rate, channel=channel)

    def compare(self, profiles: Sequence[Profile], heard: Profile, phrase_said: bool | None = None) -> Verdict:
        """Judge the voice that was `heard` against the likeliest of `profiles`. It fails if `phrase_said` is False.

        Each profile is a further chance for a stranger, so N of them raise the threshold by log N.
        """
        if not profiles:
            raise InputError("there is no profile to compare with; enroll a speaker first")
        heard = self._checked(heard, heard.name)
        scores = [self.model.score(self._checked(each, each.name).voice, heard.voice) for each in profiles]
        best = int(np.argmax(scores))
        accepted = scores[best] >= self.threshold + math.log(len(profiles)) and phrase_said is not False
        return Verdict(scores[best], accepted, (profiles[best].name or None) if accepted else None, phrase_said)

    def says(self, phrase: str, audio: Audio, sample_rate: int | None = None, *, channel: int | None = None) -> bool:
        """Whether `audio` holds the `phrase`, in any voice. The rest is as for `enroll`."""
        return self.listener(phrase).transcribe(audio, sample_rate, channel=channel, jobs=1).concepts is not None

    def listener(self, phrase: str) -> "Recognizer":
        """A recogniser that accepts this phrase alone."""
        from asr.recognizer import Recognizer

        if not any(character.isalnum() for character in phrase):
            raise InputError(f"the pass phrase {phrase!r} has no words; give what must be said")
        self._recognizer = self._recognizer or Recognizer(grammar=[phrase])
        if (own := self._listeners.get(phrase)) is None:
            own = self._recognizer.with_grammar([phrase])
            self._listeners = dict([*self._listeners.items(), (phrase, own)][-_MOST_PHRASES:])
        return own

    def _checked(self, profile: Profile, name: object) -> Profile:
        voice = profile.voice
        fits = voice.supervector.shape == (self.model.extractor.size,) and voice.seconds > 0
        fits = fits and voice.dvector.shape in ((0,), (self.model.dvector_size,))
        if profile.model != self.model.fingerprint or not fits:
            raise InputError(
                f"{name or 'the profile'}: was enrolled with a different speaker model;"
                " use that model, or enroll the speaker again"
            )
        return profile
