"""The cost of training, by stage, and the error rate that it buys.

    python benchmarks/training.py CORPUS TEST_MANIFEST --lexicon FILE --lm ARPA --output DIR

Run it twice on a new machine: the first run also compiles.
"""

import argparse
import logging
import resource
import time

from accuracy import report

import asr
from asr.corpus import read_corpus


class Stopwatch(logging.Handler):
    """Notes the CPU time at which the last step before the discriminative stage ends."""

    adaptive = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        if "adaptation basis" in record.getMessage():
            self.adaptive = time.process_time()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "corpus", "test", "--lexicon", "--lm", "--output":
        parser.add_argument(name)
    arguments, stopwatch = parser.parse_args(), Stopwatch()
    logging.getLogger("asr").addHandler(stopwatch)
    logging.getLogger("asr").setLevel(logging.INFO)
    model = asr.train(arguments.corpus, lexicon=arguments.lexicon, lm=arguments.lm)
    discriminative = time.process_time() - stopwatch.adaptive
    model.save(arguments.output)
    total, megabytes = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    adaptive = total - discriminative
    print(f"{adaptive:.1f} CPU s through adaptive training, {discriminative:.1f} for boosted MMI, {megabytes:.0f} MB")
    report("speakers", asr.Recognizer(model), read_corpus(arguments.test).utterances)


if __name__ == "__main__":
    main()
