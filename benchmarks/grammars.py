"""Grammars: python benchmarks/grammars.py DATA [PRESET]

Concept accuracy on AN4's dates, how much other speech is refused, and the cost of a list of 1,000 phrases.
"""

import calendar
import dataclasses
import sys
import time
from pathlib import Path

import numpy as np
import soundfile

import asr
from asr.corpus import read_corpus
from asr.scoring.concepts import score_concepts

MONTHS = {month.lower() for month in calendar.month_name[1:]}


def main(data: Path, preset: str = "default") -> None:
    recognizer = asr.Recognizer(grammar="dates", preset=preset)
    an4 = [each for part in ("train", "test") for each in read_corpus(data / f"an4/{part}.tsv").utterances]
    dates = [dataclasses.replace(each, speaker=None) for each in an4 if MONTHS & set(each.text.lower().split())]
    grammar, books = (
        recognizer.use_grammar("dates", rule="date"),
        read_corpus(data / "librispeech/dev-quick.tsv").utterances,
    )
    heard = dict(zip(dates, recognizer.transcribe_all(dates, jobs=1), strict=True))
    found = score_concepts(
        {each.id: grammar.concepts(each.text.lower()) for each in dates},
        {each.id: heard[each].concepts for each in dates},
    )
    print(f"{len(dates)} dates: concept accuracy {found.accuracy:.1f}% of {found.total}")
    for each in dates:
        if heard[each].concepts != grammar.concepts(each.text.lower()):
            print(f"  {each.text.lower()}: {heard[each].text or 'no match'}")

    def refused(name: str, utterances: list) -> None:
        started = time.process_time()
        matches = [
            result.text for result in recognizer.transcribe_all(utterances, jobs=1) if result.concepts is not None
        ]
        speed = sum(soundfile.info(each.audio).duration for each in utterances) / (time.process_time() - started)
        print(
            f"{name}: {100 - 100 * len(matches) / len(utterances):.1f}% give no match, at {speed:.0f} times real time",
            matches[:5],
        )

    refused("dev-quick against dates", books)
    refused(
        "AN4's letters and numbers against dates",
        [each for each in an4[::8] if not MONTHS & set(each.text.lower().split())],
    )
    words, rng = (
        [word for each in books for word in each.text.split() if word in recognizer.model.vocabulary.index],
        np.random.default_rng(0),
    )
    phrases = [" ".join(rng.choice(words, rng.integers(2, 7))) for _ in range(1000)]
    started = time.process_time()
    recognizer.use_grammar(phrases)
    print(f"1,000 phrases compile in {time.process_time() - started:.3f} s")
    refused("dev-quick against those", books)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
