"""Long and live audio.

    python benchmarks/long_audio.py DATA JOB

`joined` decodes dev-quick as one file with quiet pauses of 0.5 to 3 s. `noisy_pauses` fills pauses of 1 to 6 s with
noise/eval, 0 to 10 dB below the speech, and compares the default detector with the GMM. `noise` decodes noise/eval
alone. `stream` streams each utterance of dev-quick, beside its file. `memory` gives the peak after
half an hour and after five hours, from a file and streamed.
"""

import itertools
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from measuring import ASR, measure, wer
from staging import RATE, dev_quick, noise_source, samples_of, write_joined

CHUNK = 320  # samples


def decode(recording: Path, *options: str) -> str:
    usage = measure(*ASR, "decode", recording, "--output", heard := recording.with_name("heard.txt"), *options)
    return f"WER {wer(recording.with_suffix('.txt'), heard):5.2f} {usage}"


def joined(data: Path, scratch: Path) -> None:
    rng = np.random.default_rng(0)
    write_joined(
        dev_quick(data), scratch / "long.flac", lambda _: rng.normal(0, 1e-4, rng.integers(RATE // 2, 3 * RATE))
    )
    print(decode(scratch / "long.flac"))


def noisy_pauses(data: Path, scratch: Path) -> None:
    rng, noise = np.random.default_rng(0), noise_source(data)

    def pause(speech: np.ndarray) -> np.ndarray:
        samples = noise(rng.integers(RATE, 6 * RATE))
        return samples * speech.std() / max(samples.std(), 1e-4) * 10 ** rng.uniform(-0.5, 0)

    write_joined(dev_quick(data), scratch / "long.flac", pause)
    print("default", decode(scratch / "long.flac"), flush=True)
    print("gmm    ", decode(scratch / "long.flac", "--detector", "gmm"))


def noise(data: Path, scratch: Path) -> None:
    measure(*ASR, "decode", data / "noise/eval", "--format", "json", "--output", scratch / "heard")
    heard = [json.loads(line) for line in (scratch / "heard").read_text(encoding="utf-8").splitlines()]
    minutes = sum(soundfile.info(path).duration for path in data.glob("noise/eval/*")) / 60
    print(
        f"{sum(len(each['words']) for each in heard) / minutes:.2f} words a minute:",
        {each["id"]: each["text"] for each in heard if each["text"]},
    )


def stream(data: Path, _: Path) -> None:
    import asr
    from asr.scoring import score

    rows, recognizer, streamed, heard, waits, delays = dev_quick(data), asr.Recognizer(), {}, {}, [], []
    for row in rows:
        samples = np.append(samples_of(row["audio"]), np.random.default_rng(0).normal(0, 1e-4, 3 * RATE // 2))
        live, texts, guessed_at = recognizer.stream(RATE), [], []
        for first in range(0, len(samples), CHUNK):
            started = time.perf_counter()
            results = live.feed(samples[first : first + CHUNK])
            took = time.perf_counter() - started
            guessed_at += [(first + CHUNK) / RATE + took for result in results if result.text]
            waits += [1000 * took for result in results if result.final]
            texts += [result.text for result in results if result.final]
        streamed[row["id"]] = " ".join(texts + [result.text for result in live.close() if result.final])
        whole = recognizer.transcribe(row["audio"])
        heard[row["id"]] = whole.text
        delays += [guessed_at[0] - whole.words[0].start] if guessed_at and whole.words else []
    said = {row["id"]: row["text"] for row in rows}
    print(f"streamed: WER {score(said, streamed).wer:.2f}; files: {score(said, heard).wer:.2f}")
    print(
        f"the first guess comes {np.median(delays):.2f} s after speech starts, 95% by {np.percentile(delays, 95):.2f}"
    )
    print(f"the call that gives a final result takes {np.median(waits):.0f} ms, and at most {max(waits):.0f}")


def memory(data: Path, scratch: Path) -> None:
    """Speech is a third of the audio, as in a long recording with music and waits."""
    noise, long = noise_source(data), scratch / "long.wav"
    for utterances in 75, 750:
        seconds = write_joined(
            itertools.islice(itertools.cycle(dev_quick(data)), utterances), long, lambda x: 0.1 * noise(2 * len(x))
        )
        print(f"{seconds / 3600:.1f} hours from a file: {decode(long, '--preset', 'fast')}", flush=True)
        listen = "sh", "-c", 'exec "$@" < "$0"', long, *ASR, "listen", "--preset", "fast"
        print(f"{seconds / 3600:.1f} hours streamed:              {measure(*listen)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        {job.__name__: job for job in (joined, noisy_pauses, noise, stream, memory)}[sys.argv[2]](
            Path(sys.argv[1]), Path(folder)
        )
