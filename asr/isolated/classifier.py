"""The classifier as scikit-learn sees it, and its file."""

import json
import numbers
import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from asr._support.arrays import require
from asr._support.parallel import one_blas_thread
from asr._support.storage import read_record, write_record
from asr.acoustic.gmm.hmms import Hmms
from asr.acoustic.gmm.mixtures import Mixtures
from asr.activity.endpoints import spoken_span
from asr.corpus.clips import each_of, name_of, utterances_in
from asr.corpus.given import Audio
from asr.features.front_end import FrontEnd
from asr.features.recordings import Recording
from asr.isolated.word_hmm import log_likelihoods, train_word, untied
from lm.arrays import offsets
from lm.files import PathLike, replacing

# All audio is heard in the telephone band, so that clips of any sample rate are comparable.
_FRONT_END = FrontEnd.with_deltas(8000)
_MARGIN = 6  # frames kept around the word, for its weak consonants


@dataclass(frozen=True)
class _Saved:
    """The states of all the words, end to end."""

    labels: tuple[str, ...]  # as JSON, which keeps numbers apart from text
    stay: np.ndarray  # (words, states)
    mixtures: Mixtures
    gaussians: int
    sample_rate: int | None

    def __post_init__(self) -> None:
        require(self.stay.ndim == 2 and len(self.stay) == len(self.labels), "labels and words differ in number")
        require(self.stay.size == self.mixtures.states, "transitions and mixtures differ in number")
        require(self.stay.min() > 0 and self.stay.max() < 1, "a transition probability is out of range")
        require(self.mixtures.means.shape[1] == _FRONT_END.projection.shape[1], "the Gaussians do not fit the features")
        require(np.array([json.loads(label) for label in self.labels]).ndim == 1, "a label is not a word or number")


class WordClassifier(ClassifierMixin, BaseEstimator):
    """Says which of its words a clip holds. A clip is a file, an utterance, or an array at `sample_rate`.

    Each word has `states` states, each with about `gaussians` Gaussians, or fewer where examples are few.
    """

    def __init__(self, states: int = 10, gaussians: int = 4, sample_rate: int | None = None) -> None:
        self.states = states
        self.gaussians = gaussians
        self.sample_rate = sample_rate

    def fit(self, clips: Iterable[Audio] | PathLike, y: npt.ArrayLike | None = None) -> "WordClassifier":
        """Train on clips and their labels `y`, or on a folder that holds a folder of clips for each label."""
        for name, value in ("states", self.states), ("gaussians", self.gaussians):
            require(isinstance(value, numbers.Integral) and value > 0, f"{name} is {value!r}; give 1 or more")
        if y is None:
            require(isinstance(clips, str | os.PathLike), "the clips have no labels; give one for each, or a folder")
            clips, y = labelled_files(clips)  # type: ignore[arg-type]
        features = self._features(clips)
        labels = np.asarray(y)
        require(labels.shape == (len(features),), f"{len(features)} clips have {labels.size} labels; give one for each")
        classes, word_of = np.unique(labels, return_inverse=True)
        require(len(classes) > 1, "there are fewer than two labels; give clips of at least two words")
        with one_blas_thread():
            self.hmms_ = [
                train_word([features[i] for i in np.flatnonzero(word_of == word)], self.states, int(self.gaussians))
                for word in range(len(classes))
            ]
        self.classes_ = classes
        return self

    def predict_proba(self, clips: Iterable[Audio]) -> np.ndarray:
        """(clips, words) probabilities, in the order of `classes_`. It assumes that each clip is one of the words."""
        check_is_fitted(self)
        if not (features := self._features(clips)):
            return np.zeros((0, len(self.classes_)))
        with one_blas_thread():
            scores = np.column_stack([log_likelihoods(hmms, features) for hmms in self.hmms_])
        # Frames are far from independent: with scores per frame, a whole clip counts as one observation.
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, clips: Iterable[Audio]) -> np.ndarray:
        """The likeliest label for each of a list of clips."""
        best = self.predict_proba(clips).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: PathLike) -> None:
        """Write the trained classifier to `path`, as one .npz file of plain arrays."""
        check_is_fitted(self)
        each = [hmms.mixtures for hmms in self.hmms_]
        columns = (np.concatenate([getattr(one, name) for one in each]) for name in ("weights", "means", "variances"))
        mixtures = Mixtures(offsets(np.concatenate([np.diff(one.first) for one in each])), *columns)
        labels = tuple(map(json.dumps, self.classes_.tolist()))
        stay = np.stack([hmms.stay for hmms in self.hmms_])
        with replacing(path) as temporary:
            write_record(_Saved(labels, stay, mixtures, self.gaussians, self.sample_rate), temporary)

    @classmethod
    def load(cls, path: PathLike) -> "WordClassifier":
        """The classifier in a file that `save` wrote."""
        saved = read_record(_Saved, Path(path))
        states = saved.stay.shape[1]
        whole = saved.mixtures
        classifier = cls(states, saved.gaussians, saved.sample_rate)
        classifier.classes_ = np.array([json.loads(label) for label in saved.labels])
        classifier.hmms_ = []
        for word, stay in enumerate(saved.stay):
            first = whole.first[word * states : (word + 1) * states + 1]
            own = slice(first[0], first[-1])
            mixtures = Mixtures(first - first[0], whole.weights[own], whole.means[own], whole.variances[own])
            classifier.hmms_.append(Hmms(untied(states), stay, mixtures))
        return classifier

    def _features(self, clips: Iterable[Audio] | PathLike) -> list[np.ndarray]:
        """With no mean normalisation: the mean of one word says more of the word than of the voice."""
        features = []
        for number, clip in enumerate(each_of(clips)):
            cepstra = Recording.read(clip, _FRONT_END, self.sample_rate).cepstra()
            span = spoken_span(cepstra, name_of(clip, number), _MARGIN)
            features.append(_FRONT_END.features(cepstra.values)[span].copy())
        return features


def labelled_files(folder: PathLike) -> tuple[list[Path], list[str]]:
    """The audio under a folder, and as each file's label the name of the subfolder that it is in."""
    require(Path(folder).is_dir(), f"{folder}: is not a folder; give one that holds a folder of clips for each word")
    found = utterances_in(folder)
    files = [each.audio for each in found]
    labels = []
    for file in files:
        require(Path(folder).absolute() in file.parents[1:], f"{file}: has no label; move it into its word's folder")
        labels.append(unicodedata.normalize("NFC", file.relative_to(Path(folder).absolute()).parts[0]))
    return files, labels
