"""Search by example: python benchmarks/search_by_example.py DATA isolated|features|running [--dtw]

isolated  Each Arabic command is sought among the other speakers' clips, alone and with two more examples.
features  The same with MFCCs and with posteriorgrams of a GMM fitted to the clips, through the same trimming and DTW.
running   Words cut from dev-quick are sought in the other speakers' utterances; and the time to scan an hour.

--dtw leaves the classifier out, and ranks by similarity alone.
"""

import collections
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score
from sklearn.mixture import GaussianMixture

import asr
from asr._support.parallel import one_blas_thread
from asr.activity.endpoints import spoken_span
from asr.audio.reading import read_audio
from asr.corpus import read_corpus
from asr.examples.features import SECONDS_PER_ROW
from asr.examples.index import ExampleIndex
from asr.examples.query import Example
from asr.examples.warping import scan
from asr.features.cmn import subtract_means
from asr.features.front_end import FrontEnd
from asr.features.recordings import Recording

RATE = 16000
STRIDE = 2
THRESHOLDS = 0.2, 0.35, 0.5, 0.65
LEAST_PHONES, LEAST_SPEAKERS = 5, 3


def best_scores(found):
    return np.array([max(hit.score for hit in hits) for hits in found])


def commands(data):
    files = sorted((data / "arabic-commands").glob("*/*.flac"))
    return files, np.array([file.parent.name for file in files]), np.array([file.stem for file in files])


def precision(words, speakers, examples, scores):
    """The average precision of one query, over the clips of the speakers who gave no example."""
    others = ~np.isin(speakers, speakers[examples])
    return average_precision_score(words[others] == words[examples[0]], scores[others])


def isolated(data):
    files, words, speakers = commands(data)
    index = ExampleIndex(files, jobs=1)
    scores = np.array([best_scores(index.search(file, threshold=-9)) for file in files])
    each = np.array([precision(words, speakers, [i], row) for i, row in enumerate(scores)])
    tuned_on = np.isin(words, np.unique(words)[::2])
    print(f"One example: MAP {each.mean():.3f}; on the words that nothing was tuned on, {each[~tuned_on].mean():.3f}")
    same, others = words[:, None] == words, speakers[:, None] != speakers
    for threshold in THRESHOLDS:
        found, wrong = (np.mean(scores[others & kind] >= threshold) for kind in (same, ~same))
        print(f"  at {threshold}: {found:.1%} of the word's clips, {wrong:.2%} of the others")
    triples = [np.flatnonzero(words == word)[3 * (i % 4) :][:3] for i, word in enumerate(np.unique(words))]
    found = (best_scores(index.search(*(files[i] for i in three), threshold=-9)) for three in triples)
    together = [precision(words, speakers, three, row) for three, row in zip(triples, found, strict=True)]
    print(f"Three examples: MAP {np.mean(together):.3f}")


def features(data):
    files, words, speakers = commands(data)
    clips = [Recording.read(file, FrontEnd.with_deltas(RATE)).cepstra() for file in files]
    spans = [spoken_span(clip, "", 2) for clip in clips]
    mfccs = [subtract_means([clip])[0] for clip in clips]
    deltas = [FrontEnd.with_deltas(RATE).features(each) for each in mfccs]
    gmm = GaussianMixture(64, covariance_type="diag", max_iter=50, tol=0.01, random_state=0)
    gmm.fit(np.vstack(deltas)[::STRIDE].astype(float))
    for name, kind in ("MFCCs", mfccs), ("GMM posteriorgrams", [gmm.predict_proba(x) ** 0.25 + 1e-9 for x in deltas]):
        rows = [(x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32) for x in kind]
        recordings = [x[::STRIDE].copy() for x in rows]
        examples = [x[span][::STRIDE].copy() for x, span in zip(rows, spans, strict=True)]
        scores = (np.array([scan(example, x).scores.max() for x in recordings]) for example in examples)
        print(f"{name}: MAP {np.mean([precision(words, speakers, [i], row) for i, row in enumerate(scores)]):.3f}")


def occurrences(utterances):
    """For each long word that enough speakers say: (utterance, start, end) of every time that it is said."""
    aligner, said = asr.Aligner(), collections.defaultdict(list)
    for number, utterance in enumerate(utterances):
        for word in aligner.align(utterance.audio, utterance.text).words:
            if len(word.phones) >= LEAST_PHONES:
                said[word.word].append((number, word.start, word.end))
    return [spans for spans in said.values() if len({utterances[i].speaker for i, _, _ in spans}) >= LEAST_SPEAKERS]


def running(data):
    utterances = read_corpus(data / "librispeech" / "dev-quick.tsv").utterances
    words, speakers, started = occurrences(utterances), np.array([u.speaker for u in utterances]), time.process_time()
    index = ExampleIndex(utterances, jobs=1)
    hours = np.array([len(heard.rows) * SECONDS_PER_ROW / 3600 for heard in index.recordings])
    print(f"Features: {(time.process_time() - started) / hours.sum():.1f} CPU s an hour")
    cuts = [read_audio(utterances[i].audio, RATE, start=start, end=end) for (i, start, end), *_ in words]
    precisions, true, false, searched = [], [], [], 0.0
    for spans, cut in zip(words, cuts, strict=True):
        found = index.search(cut, sample_rate=RATE, threshold=-9)
        others = np.flatnonzero(speakers != speakers[spans[0][0]])
        precisions.append(
            average_precision_score(np.isin(others, [i for i, _, _ in spans]), best_scores(found)[others])
        )
        searched += hours[others].sum()
        for i in others:
            hits = found[i]
            for start, end in [span[1:] for span in spans if span[0] == i]:
                inside = [hit for hit in hits if start <= (hit.start + hit.end) / 2 <= end]
                true.append(max((hit.score for hit in inside), default=-9))
                hits = [hit for hit in hits if hit not in inside]
            false += [hit.score for hit in hits]
    print(f"{len(words)} words, said {len(true)} times by others: MAP {np.mean(precisions):.3f}")
    for threshold in THRESHOLDS:
        recall, alarms = np.mean(np.array(true) >= threshold), np.sum(np.array(false) >= threshold) / searched
        print(f"  at {threshold}: {recall:.1%} found, {alarms:.1f} false alarms an hour")
    threshold = np.quantile(true, 0.34)
    print(f"  where 66% are found: {np.sum(np.array(false) >= threshold) / searched:.1f} false alarms an hour")
    started = time.process_time()
    for cut in cuts:
        index.search(cut, sample_rate=RATE)
    print(f"A query: {(time.process_time() - started) / len(cuts) / hours.sum():.3f} CPU s an hour")


if __name__ == "__main__":
    if "--dtw" in sys.argv:
        Example.log_odds = lambda _example, _rows, matches, lasts: 15 * (matches.scores[lasts] - 0.55)
    with one_blas_thread():
        {"isolated": isolated, "features": features, "running": running}[sys.argv[2]](Path(sys.argv[1]))
