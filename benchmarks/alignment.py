"""Alignment's accuracy, robustness and speed.

    python benchmarks/alignment.py DATA JOB [--model DIR] [--scorer NAME] [--seed N] [--times N] [--griko DIR]

`boundaries` compares with the TIMIT sample, by kind of sound. `untimed` counts the spoken words that are left out.
`confidence` fits the confidences' weights, and measures them on other speech. `griko` trains on and aligns that corpus.
`long` joins dev-quick (`--times` over), leaves 5% of its sentences out of the text and puts as many foreign ones in.
`speed` aligns dev-quick's utterances beside PocketSphinx.
"""

import argparse
import collections
import itertools
import json
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import staging
from measuring import ASR, measure

import asr
from asr.alignment.confidence import WEIGHTS, predictors
from asr.alignment.placing import Speech
from asr.corpus import Utterance, read_corpus
from asr.scoring.boundaries import paired, read_alignments
from lm.text import words

SOUNDS = {"stops": "P T K B D G CH JH", "fricatives": "S Z SH ZH F V TH DH HH", "nasals": "M N NG", "glides": "L R W Y"}
KINDS = {phone: kind for kind, phones in SOUNDS.items() for phone in phones.split()}
PEER = sys.executable, Path(__file__).with_name("pocketsphinx_peer.py")


def dev_quick(data: Path) -> list[tuple[Path, str]]:
    return [(row["audio"], row["text"]) for row in staging.dev_quick(data)]


def boundaries(arguments: argparse.Namespace, scratch: Path) -> None:
    gold = arguments.data / "timit-sample"
    measure(*ASR, "align", gold / "dev.tsv", "-o", scratch / "ours.json", *arguments.options)
    subprocess.run([*ASR, "score", gold, scratch / "ours.json", "--boundaries"], check=True)
    errors = collections.defaultdict(list)
    wanted = read_alignments(gold)
    for name, own in read_alignments(scratch / "ours.json").items():
        for true, found in paired(wanted[name]["phones"], own["phones"], "phones"):
            errors[KINDS.get(found.text, "vowels")].append((found.start - true.start, found.end - true.end))
    for kind, rows in errors.items():
        starts, ends = 1000 * np.abs(rows).mean(axis=0)
        print(f"{kind:<11} start {starts:4.1f} ms, end {ends:4.1f} ms")


def untimed(arguments: argparse.Namespace, _: Path) -> None:
    aligner = asr.Aligner(arguments.model, scorer=arguments.scorer)
    for name in "spontaneous/monologues", "spontaneous/interviews", "accents/dev", "common-voice/dev":
        utterances = read_corpus(arguments.data / f"{name}.tsv").utterances
        lost = []
        for utterance, result in zip(utterances, aligner.align_all(utterances), strict=True):
            is_refused = isinstance(result, asr.InputError)
            lost += [True] * len(utterance.text.split()) if is_refused else [x.start is None for x in result.words]
        print(f"{name}: {sum(lost)} of {len(lost)} words untimed, {100 * np.mean(lost):.1f}%")


def with_wrong_words(arguments: argparse.Namespace, manifests: list[str], stride: int) -> tuple[np.ndarray, ...]:
    """The predictors of each word that is timed, whether it is right, and whether it is an unspoken "not".

    About one word in twenty is put in, or in another's place.
    """
    utterances = [each for name in manifests for each in read_corpus(arguments.data / name).utterances[::stride]]
    common = [word for each in utterances for word in words(each.text)]
    rng = np.random.default_rng(arguments.seed)
    aligner = asr.Aligner(arguments.model, scorer=arguments.scorer)
    rows, right, is_not = [], [], []
    for utterance in utterances:
        marked = []
        for word in words(utterance.text):
            other = "not" if rng.random() < 0.2 else str(rng.choice(common))
            changes = [(word, True)], [(other, other == word)], [(other, False), (word, True)]
            marked += changes[rng.choice(3, p=[0.95, 0.025, 0.025])]
        speech = Speech(aligner._read(utterance), aligner._tokenize(" ".join(word for word, _ in marked)))
        (placed,) = aligner._place([speech])
        found = np.unique(placed.path["token"][placed.path["token"] >= 0])
        if len(speech.tokens) == len(marked) and len(found):
            rows.append(predictors(placed.path))
            right += [marked[token][1] for token in found]
            is_not += [marked[token] == ("not", False) for token in found]
    return np.concatenate(rows), np.array(right), np.array(is_not)


def confidence(arguments: argparse.Namespace, _: Path) -> None:
    from sklearn.linear_model import LogisticRegression

    rows, right, _ = with_wrong_words(arguments, ["common-voice/dev.tsv", "accents/dev.tsv", "an4/test.tsv"], 1)
    weights = LogisticRegression(C=10, fit_intercept=False, max_iter=1000).fit(rows, right).coef_[0]
    print("Weights fitted on Common Voice, the accents and AN4:", weights.round(2).tolist())
    rows, right, is_not = with_wrong_words(arguments, ["librispeech/dev-quick.tsv"], 2)
    for name, own in ("those", weights), ("the present weights", WEIGHTS[arguments.scorer]):
        sure = 1 / (1 + np.exp(-rows @ own))
        bins = (10 * sure).astype(int)
        error = np.abs(np.bincount(bins, sure - right)).sum() / len(sure)
        print(f"dev-quick with {name}: calibration error {error:.3f}; below 0.5 are:")
        for kind, chosen in ("right words", right), ("timed wrong ones", ~right), ('timed wrong "not"s', is_not):
            print(f"  {sum(sure[chosen] < 0.5)} of {sum(chosen)} {kind}")


def griko(arguments: argparse.Namespace, scratch: Path) -> None:
    """`--griko` is the folder `all` of antonisa/griko-italian-parallel-corpus."""
    gold = {
        path.stem: [line.split() for line in path.read_text("utf-8").splitlines() if line.strip()]
        for path in (arguments.griko / "wav2gr").glob("*.words")
    }
    utterances = [
        Utterance(name, arguments.griko / f"wavs/{name}.wav", " ".join(row[0] for row in rows))
        for name, rows in sorted(gold.items())
    ]
    utterances = [each for each in utterances if each.audio.exists()]
    for start_from in None, "english":
        aligner = asr.Aligner(asr.train(utterances, start_from=start_from))
        close = 0
        for utterance, result in zip(utterances, aligner.align_all(utterances), strict=True):
            rows = np.array([row[1:3] for row in gold[utterance.id]], float) / 100
            if not isinstance(result, asr.InputError) and len(result.words) == len(rows):
                close += (np.abs(np.array([(x.start, x.end) for x in result.words], float) - rows) < 0.0501).sum()
        edges = 2 * sum(len(gold[each.id]) for each in utterances)
        print(f"From {start_from}: {100 * close / edges:.1f}% of word edges within 50 ms")


def long(arguments: argparse.Namespace, scratch: Path) -> None:
    rng, rows = np.random.default_rng(arguments.seed), dev_quick(arguments.data) * arguments.times
    with lzma.open(arguments.data / "lm/text-5m.txt.xz", "rt", encoding="utf-8") as stream:
        foreign = [line for line in itertools.islice(stream, 20_000) if 5 <= len(line.split()) <= 40]
    left_out, followed = (set(rng.choice(len(rows), len(rows) // 20, replace=False).tolist()) for _ in range(2))
    lines, truth = [], []
    with soundfile.SoundFile(scratch / "long.flac", "w", 16000, 1) as joined:
        for number, (audio, text) in enumerate(rows):
            start = joined.frames / 16000
            joined.write(soundfile.read(audio, dtype="int16")[0])
            if number not in left_out:
                lines.append(text)
                truth += [(start, joined.frames / 16000)] * len(text.split())
            if number in followed:
                lines.append(foreign[rng.integers(len(foreign))].strip())
                truth += [None] * len(lines[-1].split())
        seconds = joined.frames / 16000
    (scratch / "long.txt").write_text("\n".join(lines), encoding="utf-8")
    usage = measure(
        *ASR, "align", scratch / "long.flac", scratch / "long.txt", "-o", scratch / "long.json", *arguments.options
    )
    pairs = list(zip(json.loads((scratch / "long.json").read_text(encoding="utf-8"))["words"], truth, strict=True))
    landed = [
        word["start"] is not None and span[0] <= (word["start"] + word["end"]) / 2 <= span[1]
        for word, span in pairs
        if span
    ]
    marked = [word["start"] is None for word, span in pairs if not span]
    print(f"{100 * np.mean(landed):.2f}% of {len(landed)} spoken words are in their own sentence")
    print(f"{100 * np.mean(marked):.1f}% of {len(marked)} foreign words are marked")
    print(f"{seconds / 60:.0f} minutes: {usage}, {seconds / usage.cpu:.0f} times real time")


def speed(arguments: argparse.Namespace, scratch: Path) -> None:
    manifest = arguments.data / "librispeech/dev-quick.tsv"
    peer = measure(*PEER, manifest, scratch / "peer.txt", "align")
    ours = measure(*ASR, "align", manifest, "--output", scratch / "ours.json", *arguments.options)
    print(f"PocketSphinx {peer}\nnicebeach    {ours}, {peer.cpu / ours.cpu:.1f} times as fast")


def main() -> None:
    jobs = {job.__name__: job for job in (boundaries, untimed, confidence, griko, long, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--model")
    parser.add_argument("--griko", type=Path)
    parser.add_argument("--scorer", default="gmm")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--times", type=int, default=1)
    arguments = parser.parse_args()
    arguments.options = ["--scorer", arguments.scorer, *["--model", arguments.model] * bool(arguments.model)]
    with tempfile.TemporaryDirectory() as scratch:
        jobs[arguments.job](arguments, Path(scratch))


if __name__ == "__main__":
    main()
