import zlib

import numpy as np
import pytest

import lm

pytestmark = pytest.mark.kernels


@pytest.fixture(scope="module")
def model(corpus):
    # With this many words, gaps take one, two and three bytes.
    words = [f"é{i}" for i in range(20_000)]
    return lm.train([*corpus, words], order=4)


def resave(path, **changes):
    with np.load(path) as archive:
        arrays = dict(archive)
    for name, change in changes.items():
        arrays[name] = change(arrays[name])
    np.savez(path, **arrays)


def test_lossless_by_default(model, tmp_path):
    model.save(tmp_path / "model")
    again = lm.load(tmp_path / "model")
    assert again.words == model.words
    np.testing.assert_equal(again.levels, model.levels)
    with pytest.raises(ValueError, match="read-only"):
        again.levels[0].log_prob[0] = 0


@pytest.mark.parametrize("bits", [None, 8])
@pytest.mark.parametrize("order", [1, 5])
def test_orders_with_no_ngrams(tmp_path, order, bits):
    model = lm.train([["a"]], order=order)
    model.save(tmp_path / "model", bits=bits)
    np.testing.assert_equal(lm.load(tmp_path / "model").levels, model.levels)


@pytest.mark.parametrize(("bits", "tolerance"), [(8, 0.05), (16, 0)])
def test_quantised(model, tmp_path, bits, tolerance):
    model.save(tmp_path / "model", bits=bits)
    for ours, theirs in zip(model.levels, lm.load(tmp_path / "model").levels, strict=True):
        np.testing.assert_equal(theirs[:2], ours[:2])
        np.testing.assert_allclose(np.concatenate(theirs[2:]), np.concatenate(ours[2:]), atol=tolerance)
        np.testing.assert_equal(theirs.backoff[ours.backoff == 0], 0)


def test_version_1_as_documented(tmp_path):
    words = ["<s>", "</s>", *map(str, range(2, 200))]
    np.savez(
        tmp_path / "model.npz",
        version=np.array([1], "<i8"),
        sizes=np.array([200, 3], "<i8"),
        words=np.frombuffer(zlib.compress("\n".join(words).encode()), "u1"),
        log_prob_1=np.full(200, -5, "<f4"),
        backoff_1=np.full(200, -0.5, "<f4"),
        successors_2=np.array([2, 0, 1] + [0] * 197, "u1"),
        gaps_2=np.array([2, 0x82, 0x01, 1], "u1"),
        log_prob_2=np.array([1, 0, 1], "u1"),
        log_prob_2_codebook=np.array([-2, -1], "<f4"),
    )
    model = lm.load(tmp_path / "model.npz")
    assert [model.log_prob(word, ["<s>"]) for word in ("2", "133", "134")] == [-1, -2, -5.5]
    assert model.log_prob("</s>", ["2"]) == -1


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("version", lambda a: a + 1, "upgrade"),
        ("sizes", lambda a: a + [0, 10**9, 0, 0], "wrong length"),
        ("sizes", lambda a: -a, "impossible"),
        ("words", lambda a: a[:-9], "word list"),
        ("gaps_2", lambda a: a[:-1], "do not add up"),
        ("gaps_2", lambda a: a | 128, "do not add up"),
        ("gaps_2", lambda a: a | 127, "do not add up"),
        ("successors_3", lambda a: a + 1, "do not add up"),
        ("successors_3", lambda a: a * 0, "do not add up"),
        ("log_prob_2", lambda a: a.astype(np.int8), "wrong type"),
        ("log_prob_2", lambda a: a.astype(object), "damaged"),
        ("log_prob_2_codebook", lambda a: a[:3], "outside its codebook"),
        ("log_prob_2_codebook", lambda a: a * np.nan, "no number"),
        ("backoff_1_codebook", lambda a: a * np.nan, "no number"),
    ],
)
def test_inconsistent_files(model, tmp_path, name, change, message):
    model.save(tmp_path / "model.npz", bits=8)
    resave(tmp_path / "model.npz", **{name: change})
    with pytest.raises(lm.InputError, match=f"model.npz.*{message}"):
        lm.load(tmp_path / "model.npz")


def test_cut_off_changed_or_absent_file(model, tmp_path):
    path = tmp_path / "model.npz"
    with pytest.raises(lm.InputError, match="cannot be read"):
        lm.NgramModel.load(path)
    model.save(path)
    good = path.read_bytes()
    middle = len(good) // 2
    for bad in [good[:middle], good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1 :], b""]:
        path.write_bytes(bad)
        with pytest.raises(lm.InputError, match="damaged"):
            lm.NgramModel.load(path)
