"""Word error rates through a telephone and in noise, beside PocketSphinx.

    python benchmarks/robustness.py DATA [--peer-stride N]

Each utterance of dev-quick gets its own stretch of a random file of noise/eval. PocketSphinx is slow in noise, so it
is run on every Nth utterance, and our figure on those is given too. N = 0 leaves it out.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import soundfile
import soxr
from measuring import ASR, measure
from staging import RATE, dev_quick, noise_source, write_changed

from asr.degrade import add_noise, telephone
from asr.scoring import score

PEER = sys.executable, Path(__file__).with_name("pocketsphinx_peer.py")


def wer(rows: list[dict], heard: Path) -> float:
    texts = dict(line.split("\t") for line in heard.read_text(encoding="utf-8").splitlines())
    return score({row["id"]: row["text"] for row in rows}, {row["id"]: texts[row["id"]] for row in rows}).wer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-stride", type=int, default=5)
    arguments = parser.parse_args()
    rows, noise = dev_quick(arguments.data), noise_source(arguments.data)
    conditions = {
        "clean": lambda x: (x, RATE),
        "8 kHz mu-law": lambda x: (telephone(x, band_pass=False), 8000),
        "the same, 300 to 3,400 Hz": lambda x: (telephone(x), 8000),
        "noise at 10 dB": lambda x: (add_noise(x, noise(len(x)), 10), RATE),
    }
    for name, change in conditions.items():
        with tempfile.TemporaryDirectory() as folder:
            heard, manifest = Path(folder, "heard.txt"), write_changed(rows, Path(folder), change)
            usage = measure(*ASR, "decode", manifest, "--output", heard)
            print(f"{name:<26} WER {wer(rows, heard):5.2f} {usage}", end="")
            if arguments.peer_stride:
                some = rows[:: arguments.peer_stride]
                ours, copies = wer(some, heard), [row | {"audio": Path(folder, f"{row['id']}.wav")} for row in some]
                rate = soundfile.info(copies[0]["audio"]).samplerate
                wide = write_changed(
                    copies, Path(folder, "peer"), lambda x, rate=rate: (soxr.resample(x, rate, RATE), RATE)
                )
                measure(*PEER, wide, heard, "default")
                print(f"; on {len(some)} utterances {ours:5.2f}, PocketSphinx {wer(some, heard):5.2f}", end="")
            print(flush=True)


if __name__ == "__main__":
    main()
