import kaldi_native_fbank as knf
import numpy as np
import pytest
import scipy.linalg
import soundfile

from asr.features import mfcc, prediction
from asr.features.cmn import MeanPrior, subtract_means
from asr.features.front_end import Cepstra, FrontEnd, trim_digital_silence
from asr.features.pieces import LONGEST_RUN, cut_points, runs_of
from asr.features.recordings import Recording


@pytest.mark.parametrize("rate", [8000, 16000])
def test_mfccs_are_kaldis(sample, rate):
    samples = soundfile.read(sample, dtype="float32")[0] * 32768
    samples += np.random.default_rng(0).normal(50, 5, len(samples)).astype(np.float32)
    options = knf.MfccOptions()
    options.use_energy, options.mel_opts.num_bins = False, 23
    options.frame_opts.samp_freq, options.frame_opts.dither, options.frame_opts.snip_edges = rate, 0, False
    outside = knf.OnlineMfcc(options)
    outside.accept_waveform(rate, samples.tolist())
    outside.input_finished()
    expected = [outside.get_frame(t) for t in range(outside.num_frames_ready)]
    np.testing.assert_allclose(mfcc.cepstra(mfcc.mel_energies(samples, rate, 23), 13), expected, atol=0.01)


def test_a_frame_is_centred_on_its_hundredth_of_a_second():
    for t in (3, 40):
        click = np.zeros(16000, np.float32)
        click[160 * t + 79 : 160 * t + 81] = 1
        energy = mfcc.mel_energies(click, 16000, 23).sum(axis=1)
        assert len(energy) == 100 and energy.argmax() == t
        assert energy[t - 1] == pytest.approx(energy[t + 1], rel=0.2)


def test_deltas_are_slope_and_curvature():
    t = np.arange(30, dtype=np.float32)
    front_end = FrontEnd.with_deltas(16000)
    width = front_end.cepstra(np.ones(0, np.float32)).values.shape[1]
    features = front_end.features(np.tile(t[:, None] ** 2, width))[4:-4].reshape(22, 3, -1)
    np.testing.assert_allclose(features[:, :, 0], np.stack([t**2, 2 * t, 2 + 0 * t], axis=1)[4:-4], atol=1e-3)


def test_gain_and_dc_offset_do_not_change_the_cepstra(sample):
    samples, front_end = soundfile.read(sample, dtype="float32")[0], FrontEnd.with_deltas(16000)
    expected = front_end.cepstra(samples).values
    np.testing.assert_array_equal(front_end.cepstra(samples).values, expected)
    np.testing.assert_allclose(front_end.cepstra(samples * np.float32(1e-6)).values, expected, atol=0.02)
    np.testing.assert_allclose(front_end.cepstra(samples + np.float32(0.3)).values, expected, atol=0.05)


def test_padding_is_trimmed_and_counted():
    trimmed, skipped = trim_digital_silence(np.array([0, 0, 0, 1, 0, 2, 0, 0], np.float32))
    assert (trimmed.tolist(), skipped) == ([1, 0, 2], 3)
    assert len(trim_digital_silence(np.full(9, 0.5, np.float32))[0]) == 0


def test_a_long_recording_in_blocks_has_the_cepstra_of_the_whole():
    samples = np.random.default_rng(0).normal(size=150 * 8000 + 33).astype(np.float32)
    recording = Recording.of(np.array_split(samples, 77), FrontEnd.with_deltas(8000), start=2.0)
    np.testing.assert_allclose(
        recording.cepstra().values, FrontEnd.with_deltas(8000).cepstra(samples).values, atol=1e-3
    )
    assert (recording.start, recording.end) == (2.0, 2.0 + len(samples) / 8000)


def test_a_long_recording_is_cut_in_its_pauses():
    samples = np.random.default_rng(0).normal(size=100 * 8000).astype(np.float32)
    for second in 30, 65:
        samples[second * 8000 :][:4000] *= 0.01
    cuts = cut_points(Recording.of([samples], FrontEnd.with_deltas(8000)).energies)
    assert cuts == pytest.approx([0, 3025, 6525, 10_000], abs=20) and cuts[-1] == 10_000


@pytest.mark.parametrize("seed", range(5))
def test_runs_keep_every_piece_in_order_and_one_speaker_each(seed):
    rng = np.random.default_rng(seed)
    pieces = [(number, rng.integers(3), rng.integers(1, [50, 4000][seed % 2])) for number in range(900)]
    runs = list(runs_of(pieces, frames=lambda piece: piece[2], speaker=lambda piece: piece[1]))
    for speaker in range(3):
        own = [run for run in runs if run[0][1] == speaker]
        assert len(own) > 1 and sum(own, []) == [piece for piece in pieces if piece[1] == speaker]
    assert max(sum(piece[2] for piece in run) for run in runs) <= LONGEST_RUN


def test_a_mean_leans_on_its_prior_as_the_formula_says():
    values = np.random.default_rng(0).normal(5, 1, (40, 13)).astype(np.float32)
    cepstra = Cepstra(values, np.arange(40) < 30)
    (normalised,) = subtract_means([cepstra], MeanPrior(np.ones(13), 10))
    np.testing.assert_allclose(normalised, values - (values[:30].sum(axis=0) + 10) / 40, atol=1e-5)


def test_linear_prediction_solves_the_normal_equations_of_the_windowed_frame(samples):
    window = mfcc.frames(samples, 16000)[100].astype(float)
    emphasised = np.append(0, window[1:] - 0.97 * window[:-1]) - 0.03 * window.mean()
    tapered = emphasised * np.hanning(400) ** 0.85
    expected = np.correlate(tapered, tapered, "full")[399:][:19]
    lags = mfcc.mel_energies(samples, 16000, 23, 19)[100, 23:]
    np.testing.assert_allclose(lags, expected, atol=1e-5 * expected[0])
    (coefficients,), (error,) = prediction.levinson_durbin(expected[None])
    np.testing.assert_allclose(coefficients, scipy.linalg.solve_toeplitz(expected[:-1], expected[1:]), atol=1e-8)
    assert error == pytest.approx(expected[0] - coefficients @ expected[1:])


def test_the_cepstral_recursion_equals_the_transform_of_the_log_spectrum(samples):
    filters = prediction.perceptual_prediction(mfcc.mel_energies(samples, 16000, 23)[90:110], 16000)
    expected = np.fft.irfft(np.log(filters.spectrum(np.linspace(0, np.pi, 2049))))[:, :20]
    np.testing.assert_allclose(filters.cepstra(20), expected, atol=1e-6)


def test_plp_peaks_at_a_tone():
    tone = np.sin(2 * np.pi * 2000 * np.arange(1600) / 16000).astype(np.float32)
    power = prediction.perceptual_prediction(mfcc.mel_energies(tone, 16000, 23) + 1e-3, 16000).spectrum(
        np.linspace(0, np.pi, 25)
    )
    assert mfcc.band_edges(16000, 23)[power[5].argmax()] == pytest.approx(2000, rel=0.08)


@pytest.mark.parametrize("kind", ["plp", "lpc"])
def test_predicted_cepstra_ignore_gain_and_blocks_and_survive_tones_and_gaps(samples, kind):
    front_end = FrontEnd.with_deltas(16000, kind)
    expected = front_end.cepstra(samples).values
    assert np.abs(expected - FrontEnd.with_deltas(16000).cepstra(samples).values).mean() > 1
    np.testing.assert_allclose(front_end.cepstra(samples * np.float32(1e-6)).values, expected, atol=0.1)
    stream = front_end.stream()
    blocks = [*map(stream.push, np.array_split(samples, 7)), stream.push(samples[:0], last=True)]
    np.testing.assert_allclose(front_end.to_cepstra(blocks).values, expected, atol=0.1)
    awkward = np.concatenate([np.sin(np.arange(4000) * np.pi / 4), np.zeros(4000), np.ones(4000)], dtype=np.float32)
    assert np.abs(front_end.cepstra(awkward).values).max() < 200
