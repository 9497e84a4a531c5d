"""How time and memory grow with the audio and with the vocabulary.

    python benchmarks/scaling.py DATA training|decoding|vocabulary|cores [--model DIR] [--books TEXT]

`training` uses AN4 once and ten times over, as other speakers. `decoding` uses a tenth of dev-quick and all of it,
each joined into one file. `vocabulary` makes trigrams with 55,000 and 200,000 words from the `--books` text.
`cores` decodes dev-quick on one core and on two.
"""

import argparse
import collections
import sys
import tempfile
from pathlib import Path

from measuring import ASR, Usage, measure, wer
from staging import dev_quick, rows_of, write_joined

SAVE_WITH_LM = "import asr, sys; asr.Recognizer(sys.argv[1] or None, lm=sys.argv[2]).model.save(sys.argv[3])"


def training(arguments: argparse.Namespace, scratch: Path, times: int) -> Usage:
    an4, lines = arguments.data / "an4", ["id\taudio\tspeaker\ttext"]
    for copy in range(times):
        lines += [
            f"{copy}{row['id']}\t{row['audio']}\t{copy}{row['speaker']}\t{row['text']}"
            for row in rows_of(an4 / "train.tsv")
        ]
    (scratch / "corpus.tsv").write_text("\n".join(lines), encoding="utf-8")
    options = "--lexicon", an4 / "etc/an4.dic", "--output", scratch / "model"
    return measure(sys.executable, Path(__file__).with_name("training.py"), scratch / "corpus.tsv", *options, show=True)


def decoding(arguments: argparse.Namespace, scratch: Path, times: int) -> Usage:
    seconds = write_joined(dev_quick(arguments.data)[:: 10 // times], scratch / "long.flac")
    usage = measure(*ASR, "decode", scratch / "long.flac", "--output", scratch / "heard.txt")
    print(f"{seconds:.0f} s of audio, WER {wer(scratch / 'long.txt', scratch / 'heard.txt'):.2f}")
    return usage


def vocabulary(arguments: argparse.Namespace, scratch: Path, size: int) -> Usage:
    counts, manifest = collections.Counter(), arguments.data / "librispeech/dev-quick.tsv"
    with arguments.books.open(encoding="utf-8") as stream:
        for line in stream:
            counts.update(line.split())
    (scratch / "words.txt").write_text("\n".join(word for word, _ in counts.most_common(size)), encoding="utf-8")
    options = "--vocabulary", scratch / "words.txt", "--min-counts", "1,2,3", "--output", scratch / "lm.npz"
    print(f"the trigram: {measure(*ASR, 'lm', 'train', arguments.books, *options)}")
    measure(sys.executable, "-c", SAVE_WITH_LM, arguments.model or "", scratch / "lm.npz", scratch / "model")
    usage = measure(*ASR, "decode", manifest, "--model", scratch / "model", "--output", scratch / "heard.txt")
    print(f"WER {wer(manifest, scratch / 'heard.txt'):.2f}")
    return usage


def cores(arguments: argparse.Namespace, scratch: Path, count: int) -> Usage:
    manifest = arguments.data / "librispeech/dev-quick.tsv"
    return measure(*ASR, "decode", manifest, "--output", scratch / "heard.txt", cores=count)


def main() -> None:
    jobs = {"training": (training, 1, 10), "decoding": (decoding, 1, 10), "vocabulary": (vocabulary, 55_000, 200_000)}
    jobs["cores"] = cores, 1, 2
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--model")
    parser.add_argument("--books", type=Path)
    arguments, usages = parser.parse_args(), []
    job, *sizes = jobs[arguments.job]
    for size in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            usages.append(job(arguments, Path(scratch), size))
        print(f"{arguments.job} {size}: {usages[-1]}", flush=True)
    cpu, wall, memory = (after / before for before, after in zip(*usages, strict=True))
    print(f"CPU time grows {cpu:.2f} times, elapsed time {wall:.2f}, memory {memory:.2f}")


if __name__ == "__main__":
    main()
