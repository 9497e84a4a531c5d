"""What `asr adapt` gains: python benchmarks/adaptation.py dev-clean.tsv [--model DIR] [--speakers N] [--scorer NAME]

For each of some speakers, a model is adapted to 25 utterances, with and without their texts, and tested on the others.
"""

import argparse
import dataclasses
import itertools

import asr
from asr.corpus import read_corpus
from asr.scoring import score

UTTERANCES = 25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("--model")
    parser.add_argument("--scorer")
    parser.add_argument("--speakers", type=int, default=8)
    arguments = parser.parse_args()
    model, utterances = asr.Model.load(arguments.model), read_corpus(arguments.manifest).utterances
    voices = [list(own) for _, own in itertools.groupby(utterances, key=lambda each: each.speaker)]
    said, heard = {}, {"unadapted": {}, "with texts": {}, "without": {}}
    for voice in voices[:: len(voices) // arguments.speakers]:
        given, test = voice[:UTTERANCES], [dataclasses.replace(each, speaker=None) for each in voice[UTTERANCES:]]
        said |= {each.id: each.text for each in test}
        untranscribed = [dataclasses.replace(each, text=None) for each in given]
        for texts, own in zip(
            heard.values(), (model, asr.adapt(given, model), asr.adapt(untranscribed, model)), strict=True
        ):
            results = asr.Recognizer(own, scorer=arguments.scorer).transcribe_all(test)
            texts |= {each.id: result.text for each, result in zip(test, results, strict=True)}
    for name, texts in heard.items():
        report = score(said, texts)
        print(f"{name:<11} WER {report.wer:.2f} on {report.words} words")


if __name__ == "__main__":
    main()
