"""Feature transforms, discriminative updates and `asr adapt`."""

import numpy as np
import pytest
import soundfile
from toys import WORDS, random_mixtures, sing

import asr
from asr.acoustic.gmm.fmllr import FmllrStatistics, TransformPrior, apply_transform, fit_transform, identity
from asr.acoustic.gmm.mixtures import with_squares
from asr.acoustic.gmm.statistics import GaussianStatistics, weighted_scatters
from asr.acoustic.posteriors import Posteriors
from asr.corpus import Utterance
from asr.corpus.clips import AudioLimit
from asr.corpus.voices import group_by_voice
from asr.scoring import score
from asr.training.mmi import MmiStatistics


def speak(rng, mixtures, frames):
    """Frames drawn from states of one Gaussian each, and the true posteriors."""
    state = rng.integers(0, mixtures.states, frames).astype(np.int32)
    features = rng.normal(mixtures.means[state], np.sqrt(mixtures.variances[state])).astype(np.float32)
    return features, Posteriors(np.arange(frames, dtype=np.int32), state, np.ones(frames, np.float32))


def test_weighted_scatters():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(3000, 4)), rng.random((3000, 3))
    np.testing.assert_allclose(weighted_scatters(rows, weights), np.einsum("ti,tj,tk->ijk", weights, rows, rows))


@pytest.mark.kernels
def test_fmllr_undoes_an_affine_distortion():
    rng = np.random.default_rng(0)
    mixtures = random_mixtures(rng, [1] * 30, dimensions=6)
    clean, posteriors = speak(rng, mixtures, 30_000)
    distorted = apply_transform((identity(6) + rng.normal(0, 0.15, (6, 7))).astype(np.float32), clean)
    transform = fit_transform(TransformPrior.uninformed(mixtures), mixtures, distorted, posteriors)
    assert np.abs(apply_transform(transform, distorted) - clean).mean() < 0.1 * np.abs(distorted - clean).mean()


@pytest.mark.kernels
def test_a_basis_helps_with_little_speech():
    rng = np.random.default_rng(1)
    mixtures, habit = random_mixtures(rng, [1] * 30, dimensions=10), rng.normal(0, 0.06, (10, 11))
    uninformed = TransformPrior.uninformed(mixtures)

    def voice(frames):
        clean, posteriors = speak(rng, mixtures, frames)
        return clean, apply_transform((identity(10) + rng.normal() * habit).astype(np.float32), clean), posteriors

    directions = np.array([uninformed.direction(FmllrStatistics.gather(mixtures, *voice(2000)[1:])) for _ in range(30)])
    informed, errors = uninformed.with_basis(directions.T @ directions, 30), np.zeros(2)
    for clean, distorted, posteriors in (voice(60) for _ in range(10)):
        transforms = (fit_transform(prior, mixtures, distorted, posteriors) for prior in (uninformed, informed))
        errors += [np.square(apply_transform(transform, distorted) - clean).mean() for transform in transforms]
    assert errors[1] < 0.7 * errors[0]


@pytest.mark.kernels
def test_an_mmi_update_raises_the_posterior_of_the_truth():
    rng = np.random.default_rng(2)
    features, truth = speak(rng, random_mixtures(rng, [1] * 4), 2000)
    mixtures, frames, values = random_mixtures(rng, [2] * 4), with_squares(features), []
    for _ in range(5):
        shares = np.exp(mixtures.log_likelihoods(features))
        shares /= shares.sum(axis=1, keepdims=True)
        values.append(np.log(shares[truth.frame, truth.tied_state]).mean())
        rivals = Posteriors(*np.indices(shares.shape, np.int32).reshape(2, -1), shares.flatten())
        sides = (GaussianStatistics.gather(mixtures, frames, side) for side in (truth, rivals))
        mixtures = MmiStatistics(*sides, 0, 0).update(mixtures)
    assert values == sorted(values) and values[-1] > values[0] + 0.1


def test_voices_are_speakers_or_else_parts_of_a_recording():
    rows = [
        ("a", "anna", None),
        ("b", None, None),
        ("c", None, 0),
        ("d", "anna", None),
        ("c", None, 5),
        ("b", None, None),
    ]
    utterances = [
        Utterance(str(i), audio, speaker=speaker, start=start) for i, (audio, speaker, start) in enumerate(rows)
    ]
    assert sorted(group_by_voice(utterances)) == [[0, 3], [1], [2, 4], [5]]


@pytest.mark.parametrize("transcribed", [True, False])
def test_adapt_fits_a_model_to_a_new_voice(toy_model, tmp_path, run_asr, transcribed):
    """The new voice sings higher than any in training."""
    rng, rate = np.random.default_rng(3), 19200
    for number in range(25):
        words = rng.choice(WORDS, 5)
        soundfile.write(tmp_path / f"{number}.wav", sing(words, rng)[0], rate)
        if transcribed:
            (tmp_path / f"{number}.txt").write_text(" ".join(words), encoding="utf-8")
    assert run_asr("adapt", tmp_path, "--model", toy_model, "--output", tmp_path / "new").exit_code == 0
    samples, once = sing(said := rng.choice(WORDS, 40), rng)[0], asr.SearchSettings(adapt=False)
    old, new = (asr.Recognizer(model, preset=once).transcribe(samples, rate) for model in (toy_model, tmp_path / "new"))
    assert new.alternatives(1)[0].score > old.alternatives(1)[0].score
    assert not transcribed or score({"u": " ".join(said)}, {"u": new.text}).wer == 0


def test_adapt_refuses_too_little_speech_and_its_own_folder(toy_model, tmp_path, run_asr):
    soundfile.write(tmp_path / "short.wav", sing(["да"], np.random.default_rng(0))[0], 16000)
    result = run_asr("adapt", tmp_path / "short.wav", "--model", toy_model, "--output", tmp_path / "new")
    assert result.exit_code == 1 and "give a few minutes" in result.stderr
    assert run_asr("adapt", tmp_path / "short.wav", "--model", toy_model, "--output", toy_model).exit_code == 2


def test_too_much_audio_is_refused_before_it_is_read(sample, monkeypatch):
    monkeypatch.setattr("asr.training.adaptation._gather", None)
    with pytest.raises(asr.InputError, match="over 3 hours"):
        asr.adapt([asr.corpus.Utterance(str(n), sample, start=0, end=3600) for n in range(4)])


def test_audio_whose_length_is_not_known_beforehand_is_limited_too(sample, said, monkeypatch):
    monkeypatch.setattr("asr.corpus.clips.duration_of", lambda _: 0)
    monkeypatch.setattr("asr.training.adaptation.LIMIT", AudioLimit(1 / 3600, "to adapt to"))
    with pytest.raises(asr.InputError, match="hours to adapt to"):
        asr.adapt([asr.corpus.Utterance("a", sample, said)])
