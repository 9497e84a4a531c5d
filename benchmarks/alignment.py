"""Alignment's accuracy, robustness and speed.

    python benchmarks/alignment.py DATA boundaries|long|speed [--model DIR] [--scorer NAME] [--seed N] [--times N]

`boundaries` compares with TextGrids that people made, and with the same audio delayed, resampled and made noisy.
`long` joins dev-quick (`--times` over), leaves 5% of its sentences out of the text and puts as many foreign ones in.
`speed` aligns dev-quick's utterances beside PocketSphinx.
"""

import argparse
import itertools
import json
import lzma
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import staging
from measuring import ASR, measure

PEER = sys.executable, Path(__file__).with_name("pocketsphinx_peer.py")


def dev_quick(data: Path) -> list[tuple[Path, str]]:
    return [(row["audio"], row["text"]) for row in staging.dev_quick(data)]


def edges(aligned) -> np.ndarray:
    return np.array([(word.start, word.end) for word in aligned.words], float).ravel()


def boundaries(arguments: argparse.Namespace, _: Path) -> None:
    import soxr
    from praatio import textgrid

    import asr

    aligner, folder, errors = (
        asr.Aligner(arguments.model, scorer=arguments.scorer),
        arguments.data / "formats/praatio",
        [],
    )
    for audio, grid in ("bobby.wav", "bobby_words.TextGrid"), ("mary.wav", "mary.TextGrid"):
        marked = textgrid.openTextgrid(str(folder / grid), includeEmptyIntervals=False).getTier("word").entries
        found = edges(aligner.align(folder / audio, " ".join(word.label for word in marked)))
        errors += list(1000 * (found - np.array([word[:2] for word in marked]).ravel()))
    print(
        f"against people: mean error {np.abs(errors).mean():.1f} ms over {len(errors)} word edges: {np.round(errors)}"
    )
    rng, shifts = np.random.default_rng(0), {}
    for audio, text in dev_quick(arguments.data)[::5]:
        samples = soundfile.read(audio)[0]
        noise, clean = rng.normal(0, samples.std(), len(samples)), edges(aligner.align(samples, text, 16000))
        changes = {
            "delayed by 104.7 ms": (np.concatenate([samples[:1675][::-1], samples]), 16000, 1675 / 16000),
            "resampled to 44.1 kHz": (soxr.resample(samples, 16000, 44100), 44100, 0),
            "resampled to 8 kHz": (soxr.resample(samples, 16000, 8000), 8000, 0),
            "white noise at 20 dB": (samples + noise / 10, 16000, 0),
            "white noise at 10 dB": (samples + noise / 10**0.5, 16000, 0),
        }
        for name, (changed, rate, delay) in changes.items():
            try:
                moved = edges(aligner.align(changed, text, rate)) - delay - clean
            except asr.InputError:
                moved = np.nan * clean
            shifts.setdefault(name, []).extend(1000 * moved)
    for name, moved in shifts.items():
        print(f"{name:<22} mean shift {np.nanmean(np.abs(moved)):5.1f} ms, {100 * np.isnan(moved).mean():.1f}% lost")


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
    jobs, parser = (
        {job.__name__: job for job in (boundaries, long, speed)},
        argparse.ArgumentParser(description=__doc__),
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--model")
    parser.add_argument("--scorer", default="gmm")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--times", type=int, default=1)
    arguments = parser.parse_args()
    arguments.options = ["--scorer", arguments.scorer, *["--model", arguments.model] * bool(arguments.model)]
    with tempfile.TemporaryDirectory() as scratch:
        jobs[arguments.job](arguments, Path(scratch))


if __name__ == "__main__":
    main()
