"""PocketSphinx with its own model: python benchmarks/pocketsphinx_peer.py MANIFEST OUTPUT [fast|default]"""

import csv
import sys
from pathlib import Path

import soundfile
from pocketsphinx import Decoder

SETTINGS = {
    "default": {},
    "fast": {"fwdflat": False, "maxhmmpf": 3000, "maxwpf": 5, "pl_window": 10, "topn": 2},
}


def main(manifest: Path, output: Path, setting: str) -> None:
    decoder = Decoder(samprate=16000, loglevel="FATAL", **SETTINGS[setting])
    with manifest.open(encoding="utf-8") as rows, output.open("w", encoding="utf-8") as results:
        for row in csv.DictReader(rows, delimiter="\t"):
            decoder.start_utt()
            decoder.process_raw(
                soundfile.read(manifest.parent / row["audio"], dtype="int16")[0].tobytes(), full_utt=True
            )
            decoder.end_utt()
            print(row["id"], decoder.hyp().hypstr if decoder.hyp() else "", sep="\t", file=results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
