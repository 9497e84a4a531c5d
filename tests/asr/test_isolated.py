import itertools

import numpy as np
import pytest
import soundfile
import soxr
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from toys import sing

import asr
from asr.isolated.word_hmm import log_likelihoods, train_word

RATE = 16000
WORDS = ["аб", "ба", "абв"]  # Only order tells the first two apart, and only its end the third.


def clips_of(seed, takes):
    rng = np.random.default_rng(seed)
    return [sing([word], rng)[0] for word in WORDS * takes], WORDS * takes


@pytest.fixture(scope="module")
def classifier():
    return asr.WordClassifier(sample_rate=RATE).fit(*clips_of(0, 5))


@pytest.mark.kernels
def test_training_recovers_states_and_scoring_sums_whole_paths():
    rng = np.random.default_rng(0)
    means = np.repeat([-4.0, 0, 4], [4, 12, 8])[:, None]
    hmms = train_word([rng.normal(means, 0.5).astype(np.float32) for _ in range(30)], 3, 1)
    assert hmms.mixtures.means.ravel() == pytest.approx([-4, 0, 4], abs=0.2)
    assert 1 / (1 - hmms.stay) == pytest.approx([4, 12, 8], abs=0.7)

    clip = np.full((5, 1), -4, np.float32)
    scores, stay, paths = hmms.mixtures.log_likelihoods(clip), [*hmms.stay[:2], 1], []
    for moves in itertools.combinations(range(1, 5), 2):
        path = np.searchsorted(moves, range(5), "right")
        transitions = [stay[a] if a == b else 1 - stay[a] for a, b in itertools.pairwise(path)]
        paths.append(scores[range(5), path].sum() + np.log(transitions).sum())
    assert log_likelihoods(hmms, [clip]) == pytest.approx([np.logaddexp.reduce(paths) / 5], abs=1e-3)


def test_new_clips_are_told_apart_at_any_gain(classifier):
    clips, labels = clips_of(1, 4)
    shares = classifier.predict_proba(clips)
    assert classifier.classes_[shares.argmax(axis=1)].tolist() == labels
    assert shares.sum(axis=1) == pytest.approx(1)
    assert classifier.score([np.pad(clip, RATE) * 0.01 for clip in clips], labels) == 1
    assert np.isfinite(classifier.predict_proba([clips[0][4000:4300]])).all()


def test_scikit_learn_can_drive_it(classifier):
    copy = clone(classifier).set_params(states=6)
    assert copy.get_params() == {"states": 6, "gaussians": 4, "sample_rate": RATE}
    with pytest.raises(NotFittedError):
        copy.predict(clips_of(1, 1)[0])
    assert cross_val_score(copy, *clips_of(2, 6), cv=2).min() == 1


def test_a_folder_for_each_label_at_mixed_rates(tmp_path):
    for number, (clip, label) in enumerate(zip(*clips_of(3, 4), strict=True)):
        rate = (8000, 44100)[number % 2]
        (tmp_path / label).mkdir(exist_ok=True)
        soundfile.write(tmp_path / label / f"{number}.WAV", soxr.resample(clip, RATE, rate), rate)
    (tmp_path / "notes.txt").write_text("not a label")
    assert asr.WordClassifier(sample_rate=RATE).fit(tmp_path).score(*clips_of(4, 2)) == 1
    soundfile.write(tmp_path / "stray.wav", clip, RATE)
    with pytest.raises(asr.InputError, match=r"stray\.wav: has no label"):
        asr.WordClassifier().fit(tmp_path)


@pytest.mark.parametrize("labels", [[7, 10, 2], ["7", "two\nlines", "é"]])
def test_saving_keeps_labels_and_scores(labels, tmp_path):
    clips = clips_of(5, 1)[0]
    trained = asr.WordClassifier(states=5, sample_rate=RATE).fit(clips, labels)
    trained.save(tmp_path / "words")
    loaded = asr.WordClassifier.load(tmp_path / "words")
    assert loaded.get_params() == trained.get_params()
    assert loaded.predict(clips).tolist() == labels
    assert np.array_equal(loaded.predict_proba(clips), trained.predict_proba(clips))
    (tmp_path / "words").write_bytes((tmp_path / "words").read_bytes()[:2000])
    with pytest.raises(asr.InputError, match="cannot be loaded"):
        asr.WordClassifier.load(tmp_path / "words")


def test_bad_input_is_named(classifier):
    clips, labels = clips_of(6, 1)
    for fault, call in {
        "array 2: holds no sound": lambda: classifier.predict([clips[0], np.zeros(RATE)]),
        "not a list of clips": lambda: classifier.predict(clips[0]),
        "3 clips have 2 labels": lambda: clone(classifier).fit(clips, labels[:2]),
        "fewer than two labels": lambda: clone(classifier).fit(clips, ["a"] * 3),
        "states is 0": lambda: asr.WordClassifier(states=0).fit(clips, labels),
        "sample_rate": lambda: asr.WordClassifier().fit(clips, labels),
    }.items():
        with pytest.raises(asr.InputError, match=fault):
            call()


def test_spoken_digits(data):
    train, test = (sorted((data / "fsdd").glob(f"*_[{takes}].flac")) for takes in ("5-9", "0"))
    classifier = asr.WordClassifier().fit(train, [file.name[0] for file in train])
    assert classifier.score(test, [file.name[0] for file in test]) >= 0.95
