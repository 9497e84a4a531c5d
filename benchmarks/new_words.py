"""Adding names by their spelling: how many are then recognised, and what it costs elsewhere.

    python benchmarks/new_words.py DEV_CLEAN_MANIFEST DEV_QUICK_MANIFEST [--model DIR] [--skip N]

The names are the twenty commonest words of dev-clean that the language model lacks, after the first N.
"""

import argparse
import collections
import time

import asr
from asr.corpus import Utterance, read_corpus
from asr.scoring import Report, score


def decode(recognizer: asr.Recognizer, utterances: list[Utterance]) -> Report:
    heard = (result.text for result in recognizer.transcribe_all(utterances))
    return score(
        {each.id: each.text for each in utterances}, dict(zip((each.id for each in utterances), heard, strict=True))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev_clean")
    parser.add_argument("dev_quick")
    parser.add_argument("--model")
    parser.add_argument("--skip", type=int, default=0)
    arguments = parser.parse_args()
    recognizer, everything = asr.Recognizer(arguments.model), read_corpus(arguments.dev_clean).utterances
    known = set(recognizer.model.lm.words)
    counts = collections.Counter(word for each in everything for word in each.text.split() if word not in known)
    names = [word for word, _ in counts.most_common() if "'" not in word][arguments.skip :][:20]
    elsewhere = [
        each for each in read_corpus(arguments.dev_quick).utterances if set(names).isdisjoint(each.text.split())
    ]
    before = decode(recognizer, elsewhere).wer

    recognizer.model.letter_to_sound.pronounce("warm")  # Compiling is not part of the figure.
    started = time.perf_counter()
    recognizer.add_words(names)
    print(f"added in {time.perf_counter() - started:.2f} s: {', '.join(names)}")
    named = decode(recognizer, [each for each in everything if not set(names).isdisjoint(each.text.split())])
    found = [pair.edit == "C" for each in named.utterances for pair in each.pairs if pair.reference in names]
    print(f"recognised {sum(found)} of {len(found)} occurrences ({100 * sum(found) / len(found):.1f}%)")
    print(f"WER elsewhere {before:.2f} before, {decode(recognizer, elsewhere).wer:.2f} after")


if __name__ == "__main__":
    main()
