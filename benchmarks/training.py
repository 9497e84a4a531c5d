"""The cost of training, and the error rate that it buys.

python benchmarks/training.py CORPUS [TEST] --lexicon FILE --lm ARPA --output DIR [--features KIND] [--hybrid] [--steps]

`--steps` also decodes with the model as it stood after each stage. On a new machine the first run includes compiling.
"""

import argparse
import dataclasses
import resource
import time

from accuracy import report

import asr
from asr.corpus import read_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "corpus", "--lexicon", "--lm", "--output":
        parser.add_argument(name)
    parser.add_argument("test", nargs="?")
    parser.add_argument("--features", default="mfcc")
    parser.add_argument("--hybrid", action="store_true")
    parser.add_argument("--steps", action="store_true")
    arguments, stages, seconds = parser.parse_args(), {}, {}
    given = {name: getattr(arguments, name) for name in ("lexicon", "lm", "features", "hybrid")}
    for name, model in asr.training_stages(arguments.corpus, jobs=1, **given):
        stages, seconds[name] = (stages if arguments.steps else {}) | {name: model}, time.process_time()
    model.save(arguments.output)
    adaptive, megabytes = seconds["adaptation basis"], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    gmm = seconds.get("boosted MMI", adaptive)
    print(f"{adaptive:.1f} CPU s through adaptive training, {gmm - adaptive:.1f} for boosted MMI, ", end="")
    print(f"{seconds[name] - gmm:.1f} for the network, {megabytes:.0f} MB")
    if not arguments.test:
        return
    named = read_corpus(arguments.test).utterances
    alone = [dataclasses.replace(utterance, speaker=None) for utterance in named]
    stages.pop("flat start", None)
    for name, model in stages.items():
        report(name, asr.Recognizer(model, scorer="hybrid" if model.hybrid else "gmm"), named)
        if arguments.steps and model.acoustic.adaptive and not model.hybrid:
            report("  each alone", asr.Recognizer(model), alone)


if __name__ == "__main__":
    main()
