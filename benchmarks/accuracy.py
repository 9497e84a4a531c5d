"""Word error rates of a model, with and without speakers, and of the parts of decoding one by one.

python benchmarks/accuracy.py MANIFEST [--model DIR] [--scorer NAME] [--only speakers,alone,fast]
"""

import argparse
import dataclasses

import asr
from asr.corpus import Utterance, read_corpus
from asr.lattice.paths import oracle_errors
from asr.scoring import score
from lm.text import words


def report(name: str, recognizer: asr.Recognizer, utterances: list[Utterance]) -> None:
    said = {utterance.id: utterance.text or "" for utterance in utterances}
    results = dict(zip(said, recognizer.transcribe_all(utterances), strict=True))
    final = score(said, {key: result.text for key, result in results.items()})
    best_path = score(said, {key: result.alternatives(1)[0].text for key, result in results.items()})
    oracle = 100 * sum(oracle_errors(result.lattice, words(said[key])) for key, result in results.items()) / final.words
    sexes = final.by({each.id: each.columns["sex"] for each in utterances}) if "sex" in utterances[0].columns else {}
    by_sex = "".join(f", sex {sex} {group.wer:.2f}" for sex, group in sexes.items())
    print(f"{name:<21} WER {final.wer:.2f} (best path {best_path.wer:.2f}, oracle {oracle:.2f}{by_sex})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("--model")
    parser.add_argument("--scorer")
    parser.add_argument("--only", default="speakers,alone,fast")
    arguments = parser.parse_args()
    model, named = asr.Model.load(arguments.model), read_corpus(arguments.manifest).utterances
    alone = [dataclasses.replace(utterance, speaker=None) for utterance in named]
    for name in arguments.only.split(","):
        recognizer = asr.Recognizer(model, preset="fast" if name == "fast" else "default", scorer=arguments.scorer)
        report(name, recognizer, alone if name == "alone" else named)


if __name__ == "__main__":
    main()
