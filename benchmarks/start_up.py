"""Waiting times before the first word: python benchmarks/start_up.py DATA

DATA/lm holds bench.arpa.gz and bench.lexicon.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import ASR, measure

SAMPLE = Path(__file__).parents[1] / "samples" / "synthetic.flac"
OPENING = """
import time, asr.model
asr.model.Model.load().lm.automaton  # The first call in a process also starts numba.
started = time.perf_counter()
asr.model.Model.load().lm.automaton
print(f"{'opening the bundled model':<44}{time.perf_counter() - started:7.2f} s")
"""


def main(data: Path) -> None:
    swap = "--lm", data / "lm/bench.arpa.gz", "--lexicon", data / "lm/bench.lexicon"
    with tempfile.TemporaryDirectory() as empty:
        print(f"{'the very first run':<30}{measure(*ASR, 'decode', SAMPLE, NUMBA_CACHE_DIR=empty)}")
    for name, words in {
        "asr --help": ["--help"],
        "a 5 s clip": ["decode", SAMPLE],
        "the same, other LM and lexicon": ["decode", SAMPLE, *swap],
    }.items():
        print(f"{name:<30}{min(measure(*ASR, *words) for _ in range(4))}", flush=True)
    subprocess.run([sys.executable, "-c", OPENING], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
