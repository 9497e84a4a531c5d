"""Training and aligning Spanish, with letters as phones, on the prompts of Debian's asterisk-core-sounds-es(-wav).

    python benchmarks/new_language.py

One model is trained on the prompts as they come. Another sees them only joined into one long recording with one text.
Each then aligns that recording, in which it is known where each prompt lies.
"""

import argparse
import gzip
import logging
import re
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import asr
from asr.corpus import Corpus, Utterance

SOUNDS = Path("/usr/share/asterisk/sounds/es_MX_f_Allison")
TEXTS = Path("/usr/share/doc/asterisk-core-sounds-es/core-sounds-es.txt.gz")


def prompts() -> list[Utterance]:
    with gzip.open(TEXTS, "rt", encoding="utf-8") as stream:
        rows = dict(re.findall(r"^([\w/-]+): +([^\[(<\n]*\w[^\[(<\n]*)$", stream.read(), re.MULTILINE))
    found = [Utterance(name, SOUNDS / f"{name}.wav", text.strip(), "allison") for name, text in rows.items()]
    return [utterance for utterance in found if utterance.audio.exists()]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    logging.getLogger("asr.training.train").setLevel(logging.ERROR)
    short = prompts()
    clips = [np.append(soundfile.read(each.audio)[0], np.zeros(2400)) for each in short]
    bounds, text = np.cumsum([0, *map(len, clips)]) / 8000, " ".join(each.text.rstrip(".") + "." for each in short)
    ends = np.cumsum([len(each.text.rstrip(".")) + 2 for each in short])
    with tempfile.TemporaryDirectory() as scratch:
        soundfile.write(joined := Path(scratch, "joined.wav"), np.concatenate(clips), 8000)
        for name, corpus in {"prompts": short, "one recording": [Utterance("joined", joined, text, "allison")]}.items():
            words = asr.Aligner(asr.train(Corpus(corpus))).align(joined, text).words
            prompt = np.searchsorted(ends, [word.offset for word in words], "right")
            middles = np.array([(word.start, word.end) for word in words], float).mean(axis=1)
            landed = 100 * np.mean((bounds[prompt] <= middles) & (middles <= bounds[prompt + 1]))
            print(f"from {name} ({bounds[-1] / 60:.0f} min): {landed:.1f}% of {len(words)} words in their prompt")


if __name__ == "__main__":
    main()
