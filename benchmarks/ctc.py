"""`asr.CtcDecoder` on wav2vec2's saved scores: errors, confidences, and speed beside pyctcdecode's in the same run.

    python benchmarks/ctc.py DATA [--peer PYTHON] [--fit]

PYTHON is that of an environment with pyctcdecode and kenlm. Each time is the least of three passes over a set, and
leaves out loading. Confidences are judged on the half of each set that their weights were not fitted to, and `--fit`
prints the weights that the other halves give.
"""

import argparse
import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import asr
import lm
from asr.corpus import Utterance, read_corpus
from asr.decoding.ctc import job, words
from asr.scoring import score
from corpora_scripts.calibration import Judged, halves

SETS = {"dev-quick": "librispeech/dev-quick.tsv", "common-voice": "common-voice/dev.tsv"}
Scored = list[tuple[Utterance, np.ndarray]]


def read_set(scores: Path, manifest: Path) -> Scored:
    rows = np.load(scores)
    return [(each, rows[each.id].astype(np.float32)) for each in read_corpus(manifest).utterances if each.id in rows]


def timed(decode: Callable[[np.ndarray], object], scored: Scored) -> tuple[dict[str, str], float]:
    seconds = []
    for _ in range(3):
        began = time.process_time()
        texts = {each.id: str(decode(rows)) for each, rows in scored}
        seconds.append(time.process_time() - began)
    return texts, min(seconds)


def judge(decoder: asr.CtcDecoder, scored: Scored, half: int) -> Judged:
    utterances = halves([each for each, _ in scored])[half]
    rows = {each.id: own for each, own in scored}
    return Judged.of(utterances, [decoder.decode(rows[each.id]) for each in utterances])


def fit_confidence(decoder: asr.CtcDecoder, sets: list[Scored]) -> np.ndarray:
    with mock.patch.object(job, "timed_words", wraps=words.timed_words) as spy:
        right = np.concatenate([judge(decoder, scored, 0).right for scored in sets])
    predictors = np.vstack([words.predictors(call.args[0]) for call in spy.call_args_list])
    return LogisticRegression(C=100, fit_intercept=False).fit(predictors, right).coef_[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    labels_file = arguments.data / "ctc" / "labels.json"
    arpa = arguments.data / "lm" / "bench.arpa.gz"
    files = [arguments.data / "ctc" / f"wav2vec2-{name}.npz" for name in SETS]
    sets = [read_set(file, arguments.data / manifest) for file, manifest in zip(files, SETS.values(), strict=True)]
    peers = []
    if arguments.peer:
        command = [arguments.peer, Path(__file__).with_name("pyctcdecode_peer.py"), labels_file, arpa, *files]
        peers = list(map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines()))
    labels = json.loads(labels_file.read_text())
    decoder = asr.CtcDecoder(labels, lm.load(arpa))
    ways = {
        "greedy": asr.CtcDecoder(labels).decode,
        "searched": decoder.decode,
        "with the lattice": lambda rows: (transcript := decoder.decode(rows)).lattice and transcript,
    }
    for number, (name, scored) in enumerate(zip(SETS, sets, strict=True)):
        results = {way: timed(decode, scored) for way, decode in ways.items()}
        if peers:
            results["pyctcdecode"] = peers[number]["texts"], peers[number]["seconds"]
        for way, (texts, seconds) in results.items():
            wer = score({each.id: each.text for each, _ in scored}, texts).wer
            speed = f", {peers[number]['seconds'] / seconds:4.1f} times pyctcdecode's speed" if peers else ""
            print(f"{name:<13} {way:<17} WER {wer:5.2f}, {seconds:.3f} CPU s{speed}")
        judged = judge(decoder, scored, 1)
        area = roc_auc_score(judged.right, judged.confidence)
        print(f"{name:<13} calibration error {judged.calibration_error:.3f}, ROC area {area:.2f}")
    if arguments.fit:
        print("weights:", fit_confidence(decoder, sets).round(3))


if __name__ == "__main__":
    main()
