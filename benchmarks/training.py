"""The cost of training, and the error rate that it buys.

    python benchmarks/training.py CORPUS [TEST_MANIFEST] --lexicon FILE --lm ARPA --output DIR [--steps]

`--steps` also decodes with the model as it stood after each stage. On a new machine the first run includes compiling.
"""

import argparse
import collections
import dataclasses
import logging
import resource
import time

from accuracy import report

import asr
from asr.corpus import read_corpus
from asr.training.checkpoints import Checkpoint

# Each stage ends just before the first step with this name.
STAGES = {
    "tying tree": "monophones",
    "LDA": "tied triphones",
    "pronunciations and pauses": "LDA and MLLT",
    "LDA triphones after pauses": "learnt probabilities",
    "speaker transforms": "three speeds",
    "adaptation basis": "adaptive training",
    "rival words": "adaptation basis",
}


class Observer(logging.Handler):
    """Notes what had been learnt, and the CPU time used, at the end of each stage."""

    def __init__(self) -> None:
        super().__init__()
        self.saved, self.ends, self.seconds = collections.deque(maxlen=2), {}, 0.0
        save = Checkpoint.save

        def save_and_keep(checkpoint, folder):
            save(checkpoint, folder)
            self.saved.append(checkpoint.learnt)

        Checkpoint.save = save_and_keep

    def emit(self, record: logging.LogRecord) -> None:
        step = record.getMessage().partition(", ")[2].partition(":")[0]
        if step == "LDA triphones" and "LDA and MLLT" in self.ends:
            step += " after pauses"
        if step in STAGES and STAGES[step] not in self.ends:
            self.ends[STAGES[step]] = self.saved[-2]
        if step == "adaptation basis":
            self.seconds = time.process_time()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "corpus", "--lexicon", "--lm", "--output":
        parser.add_argument(name)
    parser.add_argument("test", nargs="?")
    parser.add_argument("--steps", action="store_true")
    arguments, observer = parser.parse_args(), Observer()
    logging.getLogger("asr").addHandler(observer)
    logging.getLogger("asr").setLevel(logging.INFO)
    model = asr.train(arguments.corpus, lexicon=arguments.lexicon, lm=arguments.lm, jobs=1)
    discriminative = time.process_time() - observer.seconds
    model.save(arguments.output)
    adaptive, megabytes = (
        time.process_time() - discriminative,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    )
    print(f"{adaptive:.1f} CPU s through adaptive training, {discriminative:.1f} for boosted MMI, {megabytes:.0f} MB")
    if not arguments.test:
        return
    named = read_corpus(arguments.test).utterances
    alone = [dataclasses.replace(utterance, speaker=None) for utterance in named]
    report("finished", asr.Recognizer(model), named)
    for stage, learnt in observer.ends.items() if arguments.steps else ():
        recognizer = asr.Recognizer(dataclasses.replace(model, **learnt._asdict()))
        report(stage, recognizer, named)
        if learnt.acoustic.adaptive:
            report("  each alone", recognizer, alone)


if __name__ == "__main__":
    main()
