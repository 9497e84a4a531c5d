"""Training the detectors, in miniature."""

import numpy as np
import pytest

from asr.activity.network import NetworkRun
from asr.activity.segments import speech_probabilities
from asr.corpus import Utterance
from asr.degrade import Noises, add_noise, telephone
from asr.training.detectors.labels import label


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def material(english, sample, said):
    rng = np.random.default_rng(0)
    return label([Utterance("a", sample, said)], english.model), Noises([rng.standard_normal(9999, np.float32)], rng, 8)


def test_noise_is_added_at_the_ratio_and_a_telephone_has_no_lows(samples):
    added = add_noise(samples, np.random.default_rng(0).normal(0, 5, 999).astype("f"), 10) - samples
    assert 20 * np.log10(samples.std() / added.std()) == pytest.approx(10, abs=0.01)
    line = telephone(samples)
    power, hertz = np.abs(np.fft.rfft(line)) ** 2, np.fft.rfftfreq(len(line), 1 / 8000)
    assert len(np.unique(line)) <= 255 and power[hertz < 150].sum() < 0.003 * power.sum()


@pytest.mark.parametrize("kind", ["mlp", "lstm", "cg-lstm"])
def test_an_exported_network_computes_what_pytorch_did(torch, kind):
    from asr.training.detectors.learning import Trainable

    inputs = np.random.default_rng(0).normal(3, 5, (30, 23)).astype("f")
    network = Trainable(kind, inputs, (2, 3, 4), (8, 6), outputs=2)
    torch.manual_seed(0)
    for parameter in network.parameters():
        if parameter.requires_grad:
            torch.nn.init.normal_(parameter, std=0.3)
    expected = network(torch.tensor(inputs)[None])[0].detach().numpy()
    np.testing.assert_allclose(NetworkRun(network.export()).push(inputs, last=True), expected, atol=2e-3)


@pytest.mark.parametrize("kind", ["gmm", "lstm"])
def test_a_detector_learns_speech_from_noise(torch, material, samples, kind, monkeypatch):
    from asr.training.detectors import scenes
    from asr.training.detectors import train as detector

    monkeypatch.setattr(detector, "SEQUENCES", 8)
    monkeypatch.setattr(scenes, "INDOOR_SOUNDS", 1)
    trained = detector.train_detector(kind, scenes.stage_scenes(*material, 30), 80)
    audio = np.append(np.zeros(32000), samples) + np.random.default_rng(0).normal(0, 0.003, 32000 + len(samples))
    found = speech_probabilities(audio, 16000, detector=trained)
    assert found[250:600].mean() > found[20:180].mean() + 0.4
