"""How well word confidences are calibrated, on speakers that the weights were not fitted to.

    python benchmarks/confidence.py MANIFEST [--model DIR] [--scorer NAME]

Speakers are sorted, and every other one is for fitting. It prints the weights that they give, for a `Tuning` or
for asr/confidence.py, and measures the confidences that the recogniser gave on the rest.
"""

import argparse

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import asr
from asr.confidence import signs
from asr.corpus import read_corpus
from asr.scoring import score


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("--model")
    parser.add_argument("--scorer")
    arguments = parser.parse_args()
    utterances = read_corpus(arguments.manifest).utterances
    recognizer = asr.Recognizer(arguments.model, scorer=arguments.scorer)
    results = dict(zip((each.id for each in utterances), recognizer.transcribe_all(utterances), strict=True))
    scored = score({each.id: each.text for each in utterances}, {key: result.text for key, result in results.items()})
    fitting_speakers = sorted({each.speaker for each in utterances})[::2]
    for_fitting = {each.id: each.speaker in fitting_speakers for each in utterances}
    rows = [
        (pair.edit == "C", for_fitting[each.id]) for each in scored.utterances for pair in each.pairs if pair.hypothesis
    ]
    right, fitting = np.array(rows).T
    known = np.vstack([signs(results[each.id].confusion_network) for each in scored.utterances])
    given = np.array([word.confidence for each in scored.utterances for word in results[each.id].words])
    weights = LogisticRegression(fit_intercept=False, C=100, max_iter=1000).fit(known[fitting], right[fitting]).coef_[0]
    print("weights from the fitting speakers:", weights.round(3).tolist())
    for name, confidence in ("those weights", 1 / (1 + np.exp(-known @ weights))), ("the recogniser's", given):
        error = calibration_error(confidence[~fitting], right[~fitting])
        area = roc_auc_score(right[~fitting], confidence[~fitting])
        print(f"other speakers, with {name}: calibration error {error:.3f}, ROC area {area:.3f}")


if __name__ == "__main__":
    main()
