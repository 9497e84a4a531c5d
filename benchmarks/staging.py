"""Test recordings staged from dev-quick and the noises that no model was trained on."""

import csv
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import soundfile

RATE = 16000


def rows_of(manifest: Path) -> list[dict]:
    with manifest.open(encoding="utf-8") as stream:
        return [
            row | {"audio": manifest.absolute().parent / row["audio"]} for row in csv.DictReader(stream, delimiter="\t")
        ]


def dev_quick(data: Path) -> list[dict]:
    return rows_of(data / "librispeech/dev-quick.tsv")


def samples_of(path: Path) -> np.ndarray:
    return soundfile.read(path, dtype="float32")[0]


def noise_source(data: Path, seed: int = 0) -> Callable[[int], np.ndarray]:
    """Gives so many samples from a random place in a random file of noise/eval."""
    rng, noises = np.random.default_rng(seed), [samples_of(path) for path in sorted(data.glob("noise/eval/*.ogg"))]

    def draw(count: int) -> np.ndarray:
        noise = noises[rng.integers(len(noises))]
        return noise.take(rng.integers(len(noise)) + np.arange(count), mode="wrap")

    return draw


def write_changed(rows: list[dict], folder: Path, change: Callable[[np.ndarray], tuple[np.ndarray, int]]) -> Path:
    """A manifest of the utterances, each put through a change that gives samples and their rate."""
    folder.mkdir(parents=True, exist_ok=True)
    for row in rows:
        samples, rate = change(samples_of(row["audio"]))
        soundfile.write(folder / f"{row['id']}.wav", 0.9 * samples / np.abs(samples).max(), rate)
    lines = [f"{row['id']}\t{row['id']}.wav\t{row['speaker']}\t{row['text']}\n" for row in rows]
    (folder / "corpus.tsv").write_text("id\taudio\tspeaker\ttext\n" + "".join(lines), encoding="utf-8")
    return folder / "corpus.tsv"


def write_joined(rows: Iterable[dict], path: Path, pause: Callable[[np.ndarray], np.ndarray] | None = None) -> float:
    """One recording, with its text beside it. `pause` gives what follows an utterance. Returns the seconds."""
    texts = []
    with soundfile.SoundFile(path, "w", RATE, 1) as joined:
        for row in rows:
            joined.write(samples := samples_of(row["audio"]))
            joined.write(np.clip(pause(samples), -1, 1) if pause else samples[:0])
            texts.append(row["text"])
        path.with_suffix(".txt").write_text(" ".join(texts), encoding="utf-8")
        return joined.frames / RATE
