"""WER and the calibration of confidences on each kind of speech, with each file decoded alone.

    python benchmarks/everyday.py DATA [--model DIR] [--scorer NAME] [--groups TABLE] [--fit]

Confidences are judged on the half of each set that their weights were not fitted to. `--fit` prints the weights that
the other halves give. WER is also given by `age` and `sex`, from the manifests or from a TABLE with an `id` column.
"""

import argparse
import dataclasses
from pathlib import Path

from sklearn.metrics import roc_auc_score

import asr
from asr.corpus import read_corpus
from asr.corpus.tables import read_table
from asr.scoring import score
from corpora_scripts.calibration import Judged, fit_confidence, halves, transcripts

SETS = "librispeech/dev-quick", "common-voice/dev", "accents/dev", "spontaneous/interviews"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--scorer")
    parser.add_argument("--groups", type=Path)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    recognizer = asr.Recognizer(arguments.model, scorer=arguments.scorer)
    sets = {name: read_corpus(arguments.data / f"{name}.tsv").utterances for name in SETS}
    more = {row.cells["id"]: row.cells for row in read_table(arguments.groups, ["id"])} if arguments.groups else {}
    for name, utterances in sets.items():
        alone = [dataclasses.replace(each, speaker=None) for each in utterances]
        results = dict(zip((each.id for each in alone), transcripts(recognizer, alone), strict=True))
        report = score({each.id: each.text for each in alone}, {key: result.text for key, result in results.items()})
        unseen = halves(utterances)[1]
        judged = Judged.of(unseen, [results[each.id] for each in unseen])
        area = roc_auc_score(judged.right, judged.confidence)
        print(
            f"{name:<24} WER {report.wer:5.2f}, calibration error {judged.calibration_error:.3f}, ROC area {area:.2f}"
        )
        for column in "age", "sex":
            labels = {each.id: {**more.get(each.id, {}), **each.columns}.get(column) for each in alone}
            for label, group in report.by(labels).items() if all(labels.values()) else ():
                print(f"  {column} {label}: {group.wer:.1f} on {group.words} words")
    if arguments.fit:
        print("weights:", fit_confidence(recognizer, list(sets.values())).round(3))


if __name__ == "__main__":
    main()
