"""The hybrid's network and its objective, against PyTorch and against brute force."""

import itertools

import numpy as np
import pytest

from asr.acoustic.hybrid.diphones import ENTRY, LOOP, PhoneLoop
from asr.acoustic.hybrid.network import BANDS, MARGIN, STEP, TRUNK_STEP, ForwardPass, inputs_of
from asr.acoustic.tying import Tying
from asr.features.causal import RunningMean
from asr.features.framing import Splicer
from asr.features.mfcc import mel_energies
from asr.training.neural import lfmmi
from asr.training.neural.augmentation import Augmenter, warp
from asr.training.neural.backpropagation import differentiate
from asr.training.neural.batches import STEPS, Batches
from asr.training.neural.examples import FINE_BANDS, Examples, Labels
from lm.arrays import offsets

USUAL = np.full(BANDS, -4, np.float32)


def random_energies(frames, seed=0):
    return np.random.default_rng(seed).lognormal(0, 2, (frames, BANDS)).astype(np.float32)


def network_inputs(energies):
    return inputs_of(Splicer(MARGIN, TRUNK_STEP, MARGIN).push(RunningMean(USUAL).push(energies), last=True)[0])[None]


def random_labels(rng, count, phones=4, longest=9):
    phone = rng.integers(0, phones, count).astype(np.int32)
    first_frame = offsets(rng.integers(3, longest, count))
    return Labels(phone, first_frame, rng.random(count) < 0.4, first_frame[:-1:10], Tying.monophones(phones))


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def trainable(torch):
    from asr.training.neural.layers import TrainableNetwork

    torch.manual_seed(0)
    network = TrainableNetwork(16, 6, 11).eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    return network


@pytest.mark.kernels
@pytest.mark.parametrize("frames", [1, 6, 62, 100])
def test_numpy_computes_what_pytorch_does(torch, trainable, frames):
    energies = random_energies(frames)
    expected = trainable.exit(trainable(torch.tensor(network_inputs(energies))))[0].detach().numpy()
    found = ForwardPass(trainable.export(USUAL)).push(energies, last=True)
    np.testing.assert_allclose(found, expected[: -(-frames // STEP)], atol=1e-4)


def test_training_can_start_from_a_saved_network(torch, trainable):
    inputs, fresh = torch.tensor(network_inputs(random_energies(60))), type(trainable)(16, 6, 11).eval()
    fresh.take(trainable.export(USUAL), 0.5)
    expected = trainable.exit(trainable(inputs))
    torch.testing.assert_close(fresh.exit(fresh(inputs)), expected)
    torch.testing.assert_close(fresh.classifier(fresh(inputs)), 2 * expected)


def test_rooms_and_suppressors_keep_speech_where_it_was():
    rng, energies = np.random.default_rng(0), np.full((300, BANDS), 1e-7, np.float32)
    energies[100:150] = 0.15
    augmenter = Augmenter(16000, [], 3, [rng.normal(size=9000) * np.exp(-np.arange(9000) / 900)])
    for _ in range(20):
        echoing, suppressed = (change(energies, rng) for change in (augmenter._reverberated, augmenter._suppressed))
        assert echoing[:100].max() < 1e-5 < echoing[150:155].mean() and echoing[280:].max() < 1e-5
        assert suppressed[:100].mean() < 2e-8 and suppressed[101:150].min() > 0.1
        assert np.isfinite(augmenter.degraded(0 * energies, 0 * energies, rng)).all()


def test_numpy_has_pytorchs_gradients(torch, trainable):
    inputs, network = network_inputs(random_energies(60)), trainable.export(USUAL)
    expected, (scores, backward) = trainable.exit(trainable(torch.tensor(inputs))), differentiate(network, inputs)
    np.testing.assert_allclose(scores, expected.detach(), atol=1e-4)
    expected.backward(direction := torch.randn(expected.shape))
    found = {id(weights): gradient for weights, gradient in backward(direction.numpy())}
    pairs = [(network.entry.weights, trainable.entry), (network.trunk[2].contract, trainable.trunk[2].contract)]
    for weights, layer in [*pairs, (network.top[0].expand.weights, trainable.top[0].expand)]:
        np.testing.assert_allclose(found[id(weights)], layer.weight.grad.T, atol=2e-3)


def test_the_convolutions_own_gradient_is_right(torch):
    from asr.training.neural.layers import _Convolution

    rows, taps = (torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in [(2, 7, 3), (5, 3)])
    assert torch.autograd.gradcheck(_Convolution.apply, (rows, taps, 1))


@pytest.mark.kernels
@pytest.mark.parametrize("size", [1, 7, 50])
def test_blocks_and_peeking_change_nothing(english, size):
    network, energies = english.model.hybrid.network, random_energies(100)
    whole, live, parts = ForwardPass(network).push(energies, last=True), ForwardPass(network), []
    for first in range(0, 100, size):
        parts.append(live.push(energies[first : first + size]))
        owed = live.peek()
    np.testing.assert_allclose(np.vstack([*parts, owed]), whole, atol=2e-3)
    np.testing.assert_array_equal(live.push(energies[:0], last=True), owed)


def test_the_bundled_network_looks_under_three_tenths_of_a_second_ahead(english):
    network, energies = english.model.hybrid.network, random_energies(200)
    scores, reaches = ForwardPass(network).push(energies, last=True), []
    for frame in range(100, 100 + TRUNK_STEP):
        changed = np.vstack([energies[:frame], random_energies(200 - frame, seed=1)])
        step = np.flatnonzero((ForwardPass(network).push(changed, last=True) != scores).any(axis=1))[0]
        reaches.append(frame - (STEP * step + STEP - 1))
    assert max(reaches) == network.look_ahead == 29


def test_normalisation_ignores_gain_and_in_time_the_microphone():
    energies = random_energies(1500)
    normalised = RunningMean(USUAL).push(energies)
    np.testing.assert_allclose(RunningMean(USUAL).push(energies * np.float32(1e-9)), normalised, atol=1e-3)
    tilt = np.linspace(-1, 1, BANDS, dtype=np.float32)
    difference = (RunningMean(USUAL).push(energies * np.exp(tilt)) - normalised)[:, :BANDS]
    assert np.abs(difference[-1]).max() < 0.15 * np.abs(difference[0]).max()
    assert np.isfinite(RunningMean(USUAL).push(np.vstack([0 * energies, energies, 0 * energies]))).all()


@pytest.mark.parametrize("rate", [8000, 16000])
def test_unwarped_fine_bands_give_the_networks_own(samples, rate):
    fine, own = (mel_energies(samples, rate, bands) for bands in (FINE_BANDS, BANDS))
    np.testing.assert_allclose(fine @ warp(rate), own, rtol=0.02, atol=1e-9)


def test_a_chunks_labels_follow_its_sound():
    """Each phone sounds in bands of its own, so whatever the speed and the pauses, they can be read from the inputs."""
    labels = random_labels(np.random.default_rng(0), 400, longest=40)
    log_energies = np.full((labels.first_frame[-1], 4, 20), -12, np.float16)
    log_energies[np.arange(len(log_energies)), labels.phone.repeat(np.diff(labels.first_frame))] = -3
    examples = Examples(np.pad(log_energies.reshape(-1, 80), ((0, 0), (0, 1)), "edge"), labels)
    graph, diphone = lfmmi.build_denominator(labels)
    batches = Batches(examples, diphone, Augmenter(16000, [], 3), 40)
    inputs, numerators = batches(0)
    frames = inputs[:, :, : 10 * BANDS].reshape(40, -1, 10, 4, 10)[:, :, [MARGIN + 1, MARGIN + 4]]
    heard = frames.mean(axis=-1).argmax(axis=-1).reshape(40, STEPS)
    assert np.mean(heard == numerators.outputs(graph, STEPS).T // 3) > 0.8
    np.testing.assert_array_equal(batches(0).inputs, inputs)


def dense_denominator(graph, likelihoods):
    """The log of the sum over all paths, with a full matrix."""
    count = len(graph.entry)
    onward = np.zeros((count, count))
    sources = np.arange(count).repeat(np.diff(graph.outgoing.first))
    np.add.at(onward, (sources, graph.outgoing.other), graph.outgoing.probability)
    alpha = graph.initial.astype(float)
    for step in likelihoods.T:
        alpha = alpha * step[graph.loop] + (alpha * step[graph.entry]) @ onward
        alpha = (1 - lfmmi.LEAK) * alpha + lfmmi.LEAK * alpha.sum() * graph.initial
    return np.log(alpha.sum()), onward


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(3))
def test_mmi_sums_over_all_paths_and_has_its_gradient(seed):
    rng, steps = np.random.default_rng(seed), 12
    labels = random_labels(rng, 60)
    graph, diphone = lfmmi.build_denominator(labels)
    due, own = np.array([2, 3, 7, 14]), diphone[20:24]
    numerators = lfmmi.Numerators(own[None], due[None].astype(np.int32), np.array([4], np.int32))
    scores = rng.normal(0, 1, (12, steps, 1))

    def objective(scores):
        likelihoods = np.exp(scores[:, :, 0])
        everything, onward = dense_denominator(graph, likelihoods)
        right = 0.0
        for starts in itertools.product(*(range(t - lfmmi.TOLERANCE, t + lfmmi.TOLERANCE + 1) for t in due[:3])):
            if starts[0] < starts[1] < starts[2]:
                phone = labels.phone[19 + np.searchsorted(starts, np.arange(steps), "right")]
                outputs = 3 * phone + np.where(np.isin(np.arange(steps), starts), ENTRY, LOOP)
                right += likelihoods[outputs, np.arange(steps)].prod()
        prior = graph.initial[own[0]] * onward[own[:-1], own[1:]].prod() * (1 - lfmmi.LEAK) ** steps
        return np.log(right * prior) - everything

    found = lfmmi.mmi_gradient(graph, numerators, np.exp(scores).astype(np.float32))
    assert found.objective == pytest.approx(objective(scores), abs=1e-3) and found.objective < 0
    direction = rng.normal(size=scores.shape)
    slope = (objective(scores + 1e-5 * direction) - objective(scores - 1e-5 * direction)) / 2e-5
    assert np.sum(found.of_scores * direction) == pytest.approx(slope, abs=1e-3)


@pytest.mark.kernels
def test_the_phone_loop_sums_over_all_phones_in_any_blocks():
    rng = np.random.default_rng(0)
    labels, scores = random_labels(rng, 200), rng.normal(0, 1, (9, 12)).astype(np.float32)
    graph = PhoneLoop.of(lfmmi.count_phones(labels), labels.tying)
    onward, alpha = (graph.right[:, None] == graph.left) * graph.probability, graph.initial
    np.testing.assert_allclose(onward.sum(axis=1), 1)
    for step in np.exp(scores):
        alpha = alpha * step[graph.loop] + (alpha * step[graph.entry]) @ onward
    middle, first = graph.follow(graph.initial, scores[:4])
    assert first.sum() + graph.follow(middle, scores[4:])[1].sum() == pytest.approx(np.log(alpha.sum()), abs=0.01)


def test_muon_keeps_to_the_precision_that_it_is_given():
    torch = pytest.importorskip("torch")
    from asr.training.neural.optimiser import Precision, muon

    steps = {}
    for dtype in torch.float32, torch.bfloat16:
        matrix = torch.nn.Parameter(torch.zeros(16, 16))
        matrix.grad = torch.randn(16, 16, generator=torch.Generator().manual_seed(0))
        optimiser = muon([matrix], weight_decay=0)
        optimiser.param_groups[0]["lr"] = 1.0
        with Precision(dtype):
            optimiser.step()
        steps[dtype] = matrix.detach()
    assert [torch.equal(step, step.bfloat16().float()) for step in steps.values()] == [False, True]
    torch.testing.assert_close(*steps.values(), atol=0.05, rtol=0)
