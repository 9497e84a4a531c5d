"""PocketSphinx with its own model: python benchmarks/pocketsphinx_peer.py MANIFEST OUTPUT default|fast|align"""

import csv
import sys
from pathlib import Path

import soundfile
from pocketsphinx import Decoder

SETTINGS = {
    "default": {},
    "fast": {"fwdflat": False, "maxhmmpf": 3000, "maxwpf": 5, "pl_window": 10, "topn": 2},
    "align": {"lm": None, "bestpath": False},
}


def listen(decoder: Decoder, audio: bytes) -> None:
    decoder.start_utt()
    decoder.process_raw(audio, full_utt=True)
    decoder.end_utt()


def transcribe(decoder: Decoder, audio: bytes, _: str) -> str:
    listen(decoder, audio)
    return decoder.hyp().hypstr if decoder.hyp() else ""


def align(decoder: Decoder, audio: bytes, text: str) -> str:
    """Words, and then phones. It has no way to guess a pronunciation, so unknown words are left out."""
    decoder.set_align_text(" ".join(word for word in text.split() if decoder.lookup_word(word)))
    listen(decoder, audio)
    try:
        decoder.set_alignment()
        listen(decoder, audio)
    except RuntimeError:
        return "failed"
    return " ".join(f"{phone.name}:{phone.start}" for phone in decoder.get_alignment().phones())


def main(manifest: Path, output: Path, setting: str) -> None:
    decoder, job = (
        Decoder(samprate=16000, loglevel="FATAL", **SETTINGS[setting]),
        align if setting == "align" else transcribe,
    )
    with manifest.open(encoding="utf-8") as rows, output.open("w", encoding="utf-8") as results:
        for row in csv.DictReader(rows, delimiter="\t"):
            audio = soundfile.read(manifest.parent / row["audio"], dtype="int16")[0].tobytes()
            print(row["id"], job(decoder, audio, row["text"]), sep="\t", file=results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
