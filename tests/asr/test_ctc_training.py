"""`asr train --ctc`, and the model that it saves."""

import itertools

import numpy as np
import pytest
import soundfile
from toys import WORDS, sing

import asr

torch = pytest.importorskip("torch")

EPOCHS = 40


@pytest.fixture(scope="module")
def folder(toy_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ctc")
    asr.train(toy_corpus, ctc=True, epochs=EPOCHS, jobs=1).save(folder)
    return folder


@pytest.fixture
def song(tmp_path):
    soundfile.write(tmp_path / "song.wav", sing(WORDS, np.random.default_rng(5))[0], 16000)
    return tmp_path / "song.wav"


@pytest.mark.kernels
@pytest.mark.parametrize("frames", [1, 37, 120])
def test_the_numpy_network_equals_pytorchs(frames):
    from asr.acoustic.ctc.network import spectrogram
    from asr.training.ctc.layers import TrainableCtcNetwork

    torch.manual_seed(frames)
    trainable = TrainableCtcNetwork(16, 7).eval()
    energies, usual = np.random.default_rng(0).lognormal(0, 2, (frames, 40)).astype(np.float32), np.zeros(40, "f")
    wanted = trainable(torch.from_numpy(spectrogram(energies, usual))[None])[:, 0].detach()
    np.testing.assert_allclose(trainable.export(usual)(energies), wanted, atol=2e-4)


@pytest.mark.parametrize("decoding", ["search", "corrected", "greedy"])
def test_the_saved_model_decodes_in_each_way(run_asr, folder, song, decoding):
    assert run_asr("decode", song, "--model", folder, "--decoding", decoding).stdout.split() == WORDS


def test_captions_streams_grammars_and_the_picture(run_asr, folder, song, tmp_path):
    assert " ".join(WORDS) in run_asr("decode", song, "--model", folder, "--format", "srt").stdout.lower()
    stream = asr.Recognizer(folder).stream(16000)
    results = stream.feed(soundfile.read(song)[0]) + stream.close()
    assert [each.text for each in results if each.final] == [" ".join(WORDS)]
    assert asr.Recognizer(folder, grammar=[" ".join(WORDS), "да"]).transcribe(song).concepts == {}
    (line,) = asr.plot.training(folder).axes[0].lines[:1]
    assert len(line.get_ydata()) == EPOCHS and line.get_ydata()[-1] < line.get_ydata()[0] / 3


def test_jobs_that_need_a_gmm_say_so(run_asr, folder, song, toy_corpus, tmp_path):
    for words in ["align", toy_corpus], ["spot", song, "--keyword", "да"], ["adapt", toy_corpus, "-o", tmp_path / "m"]:
        result = run_asr(*words, "--model", folder)
        assert result.exit_code == 1 and "--ctc" in result.stderr, words
    assert "only a CTC model" in run_asr("decode", song, "--decoding", "greedy").stderr


def test_an_interrupted_run_resumes_to_the_same_network(toy_corpus, tmp_path):
    given = {"ctc": True, "epochs": 3, "jobs": 1}
    stages = asr.training_stages(toy_corpus, work_dir=tmp_path, **given)
    assert [stage.name for stage in itertools.islice(stages, 2)] == ["epoch 1", "epoch 2"]
    stages.close()
    (resumed,) = asr.training_stages(toy_corpus, work_dir=tmp_path, **given)
    whole = asr.train(toy_corpus, **given).ctc
    np.testing.assert_array_equal(resumed.model.ctc.network.exit.weights, whole.network.exit.weights)
