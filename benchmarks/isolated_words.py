"""Accuracy of the whole-word classifier: python benchmarks/isolated_words.py DATA"""

import sys
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, PredefinedSplit, cross_val_predict

from asr.isolated.classifier import WordClassifier, labelled_files


def report(name, files, labels, folds, groups=None):
    started, labels = time.process_time(), np.array(labels)
    shares = cross_val_predict(WordClassifier(), files, labels, groups=groups, cv=folds, method="predict_proba")
    right = np.unique(labels)[shares.argmax(axis=1)] == labels
    print(f"{name}: {right.sum()} of {len(right)} = {right.mean():.1%}", end="; ")
    print(f"mean probability of the answer {shares.max(axis=1).mean():.1%}; {time.process_time() - started:.0f} CPU s")
    return right


def main(data):
    files = sorted((data / "fsdd").glob("*.flac"))
    digits, speakers, takes = np.array([file.stem.split("_") for file in files]).T
    tested = takes.astype(int) < 5
    train, test = next(PredefinedSplit(np.where(tested, 0, -1)).split())
    started = time.process_time()
    classifier = WordClassifier().fit([files[i] for i in train], digits[train])
    trained = time.process_time()
    accuracy = classifier.score([files[i] for i in test], digits[test])
    print(f"FSDD, speakers heard: {accuracy:.1%} of {len(test)}", end="; ")
    print(f"{trained - started:.1f} CPU s to train, {(time.process_time() - trained) / len(test) * 1e3:.1f} ms a clip")

    right = report("FSDD, one speaker left out", files, digits, LeaveOneGroupOut(), speakers)
    print("  ", ", ".join(f"{name} {right[speakers == name].mean():.1%}" for name in np.unique(speakers)))
    print(f"   takes 0 to 4 alone: {right[tested].mean():.1%}")
    files, words = labelled_files(data / "arabic-commands")
    report("Arabic commands, a third of the speakers left out", files, words, GroupKFold(3), [f.stem for f in files])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
