"""Compare our trigram with KenLM's, then prune and adapt it: python benchmarks/language_model.py DATA

DATA/lm holds text-5m.txt.xz, dev-clean.txt and bench.arpa.gz. Exits 1 if the perplexities differ by over 0.5%.
"""

import argparse
import itertools
import lzma
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import measure

KENLM_PERPLEXITY = 292.75
KENLM_DISCOUNTS = [(0.590, 0.994, 1.365), (0.747, 1.075, 1.376), (0.841, 1.143, 1.344)]
TRAIN = "import lm, sys; model = lm.train(lm.read_sentences(sys.argv[1])); "


def timed(label: str, *command: str | Path, peer_seconds: float | None = None) -> float:
    usage = measure(*command)
    ratio = f"  {usage.cpu / peer_seconds:.2f} times KenLM's time" if peer_seconds else ""
    print(f"{label:32}{usage}{ratio}", flush=True)
    return usage.cpu


def compare_times(text: Path, bench_arpa: Path, scratch: Path) -> None:
    python, peer = (sys.executable, "-c"), None
    (scratch / "warm.txt").write_text("a b c\n")
    warm_up = TRAIN + "lm.write_arpa(model, sys.argv[2]); lm.load(sys.argv[2])"  # Compiling is not part of any figure.
    subprocess.run([*python, warm_up, scratch / "warm.txt", scratch / "warm.arpa"], check=True)
    if lmplz := shutil.which("lmplz"):
        files = ("--text", text, "--arpa", scratch / "kenlm.arpa")
        peer = timed("KenLM, text to ARPA", lmplz, "-o", "3", "-S", "1G", "-T", scratch, *files)
    else:
        print("KenLM's lmplz is not on PATH, so there are no time ratios.")
    for name, save in [("ARPA", "lm.write_arpa(model, sys.argv[2])"), ("binary", "model.save(sys.argv[2])")]:
        timed(f"Ours, text to {name}", *python, TRAIN + save, text, scratch / f"ours.{name}", peer_seconds=peer)
    timed("Ours, reading bench.arpa.gz", *python, "import lm, sys; lm.read_arpa(sys.argv[1])", bench_arpa)


def compare_models(text: Path, dev: list[list[str]], scratch: Path) -> bool:
    # Imported only now, since a child process's peak memory starts from its parent's.
    import lm
    from lm.counting import count_ngrams, encode
    from lm.training import continuation_counts, kneser_ney_discounts

    words, tokens = encode(lm.read_sentences(text))
    counts = count_ngrams(tokens, len(words), 3)
    for n, theirs in enumerate(KENLM_DISCOUNTS, start=1):
        ours = kneser_ney_discounts(continuation_counts(counts, n))
        print(f"Order {n} discounts:", *(f"{d:.3f}" for d in ours), " KenLM:", *(f"{d:.3f}" for d in theirs))
    model = lm.load(scratch / "ours.binary")
    result = model.evaluate(dev)
    print(f"Perplexity {result.perplexity:.2f} without {result.unknown_words} unknown words; KenLM: {KENLM_PERPLEXITY}")
    for bits in (None, 8):
        path = scratch / "saved.npz"
        model.save(path, bits=bits)
        perplexity = lm.load(path).evaluate(dev).perplexity
        started = time.process_time()
        arcs = len(lm.load(path).automaton.word)
        seconds, size = time.process_time() - started, path.stat().st_size
        print(
            f"Saved with bits={bits}: {arcs:,} n-grams in {size / 1e6:.1f} MB, "
            f"ready to search in {seconds:.2f} CPU s, perplexity {perplexity:.2f}"
        )
    return abs(result.perplexity / KENLM_PERPLEXITY - 1) <= 0.005


def prune_and_adapt(model_path: Path, text: Path, dev: list[list[str]]) -> None:
    import lm

    model, sample = lm.load(model_path), list(itertools.islice(lm.read_sentences(text), 1000))
    lm.adapt(lm.prune(lm.train(sample), threshold=1e-4), sample).with_words([model.words[-1]]).evaluate(dev)  # Compile.
    for ngrams in (1_000_000, 500_000):
        started = time.process_time()
        pruned = lm.prune(model, ngrams=ngrams)
        seconds = time.process_time() - started
        print(f"Pruned to {ngrams:,} n-grams in {seconds:.1f} CPU s, perplexity {pruned.evaluate(dev).perplexity:.2f}")
    for label, change in [
        ("Adapted to 1,000 sentences", lambda: lm.adapt(model, sample)),
        ("Added 20 words", lambda: model.with_words([f"name{number}" for number in range(20)])),
    ]:
        started = time.process_time()
        arcs = len(change().automaton.word)
        print(f"{label}: {arcs:,} n-grams ready to search in {time.process_time() - started:.2f} CPU s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "lm"
    dev = [line.split() for line in (folder / "dev-clean.txt").read_text().splitlines()]
    with tempfile.TemporaryDirectory() as name:
        scratch, text = Path(name), Path(name, "text-5m.txt")
        text.write_bytes(lzma.decompress((folder / "text-5m.txt.xz").read_bytes()))
        compare_times(text, folder / "bench.arpa.gz", scratch)
        if not compare_models(text, dev, scratch):
            sys.exit("The perplexity is more than 0.5% from KenLM's.")
        prune_and_adapt(scratch / "ours.binary", text, dev)


if __name__ == "__main__":
    main()
