"""Keywords by text, beside PocketSphinx's keyword search.

    python benchmarks/spotting.py DATA MANIFEST [--side ours|peer]

Fifty random words of six or more phones that occur at least five times in MANIFEST are sought in it. The six wake
words are sought in their own recordings, and their false alarms are counted in MANIFEST. A hit is right if its
utterance has that word to spare. Speakers are not given. Each side has one threshold for all keywords.
"""

import argparse
import collections
import dataclasses
import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

import asr
from asr.audio.reading import read_audio
from asr.corpus import read_corpus, read_inputs
from asr.decoding.hits import DEFAULT_THRESHOLD


def ours(keywords: list[str], utterances: list) -> list[list[tuple[str, float]]]:
    found = asr.Spotter(keywords, threshold=-10).spot_all(utterances, jobs=1)
    return [[(hit.keyword, hit.score) for hit in hits] for hits in found]


def peer(keywords: list[str], utterances: list) -> list[list[tuple[str, float]]]:
    from pocketsphinx import Decoder

    decoder, model, found = Decoder(lm=None, loglevel="FATAL"), asr.Model.load(), []
    for word in {word for keyword in keywords for word in keyword.split() if not decoder.lookup_word(word)}:
        decoder.add_word(word, " ".join(model.with_words([word]).lexicon[word][0].phones))
    with tempfile.NamedTemporaryFile("w") as listing:
        print(*(f"{keyword} /1e-40/" for keyword in keywords), sep="\n", file=listing, flush=True)
        decoder.add_kws("keywords", listing.name)
    decoder.activate_search("keywords")
    for utterance in utterances:
        decoder.start_utt()
        decoder.process_raw((32767 * read_audio(utterance.audio, 16000)).astype("<i2").tobytes(), full_utt=True)
        decoder.end_utt()
        found.append([(each.word.strip(), np.log(each.prob + 1e-300)) for each in decoder.seg() or ()])
    return found


def judged(keywords: list[str], utterances: list, found: list) -> tuple[np.ndarray, np.ndarray]:
    """The best score for each true occurrence, and the scores of the false alarms from the highest down."""
    right, wrong = [], []
    for utterance, hits in zip(utterances, found, strict=True):
        for keyword in keywords:
            count = f" {utterance.text.lower()} ".count(f" {keyword} ")
            scores = sorted((score for name, score in hits if name == keyword), reverse=True)
            right += (scores + [-np.inf] * count)[:count]
            wrong += scores[count:]
    return np.array(right), np.array([*sorted(wrong, reverse=True), *[-1e9] * 10_000])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--side", choices=["ours", "peer"], action="append")
    arguments, lexicon = parser.parse_args(), asr.Model.load().lexicon
    logging.disable()
    speech = [dataclasses.replace(each, speaker=None) for each in read_corpus(arguments.manifest).utterances]
    calls = read_inputs([arguments.data / "wake-words"]).utterances
    calls = [dataclasses.replace(each, text=each.audio.parent.name.replace("_", " ")) for each in calls]
    hours, wake = sum(soundfile.info(each.audio).duration for each in speech) / 3600, sorted({x.text for x in calls})
    counts = collections.Counter(word for each in speech for word in each.text.lower().split())
    long = [
        word for word in sorted(counts) if (len(lexicon[word][0].phones) if word in lexicon else len(word) - 1) >= 6
    ]
    common = [word for word in long if counts[word] >= (5 if hours > 2 else 2)]
    keywords = np.random.default_rng(0).choice(common, 50, replace=False).tolist()
    for side in arguments.side or ["ours", "peer"]:
        started = time.process_time()
        found = {"ours": ours, "peer": peer}[side](keywords + wake, speech + calls)
        print(f"{side}: {3600 * hours / (time.process_time() - started):.0f} times real time")
        for name, sought, (right, _) in (
            ("keywords", keywords, judged(keywords, speech, found[: len(speech)])),
            ("wake words", wake, judged(wake, calls, found[len(speech) :])),
        ):
            wrong, exposure = judged(sought, speech, found[: len(speech)])[1], hours * len(sought)
            misses = {rate: 100 * np.mean(right <= wrong[int(rate * exposure)]) for rate in (0.1, 1 / 6, 0.3, 1)}
            print(
                f"  {len(right)} {name}, missed at false alarms a keyword-hour:",
                *(f"{x:.1f}% at {rate:.2f};" for rate, x in misses.items()),
            )
            for threshold in sorted({-6, -3, 0, 3, 6, 9, DEFAULT_THRESHOLD}) if side == "ours" else ():
                recall, alarms = 100 * np.mean(right >= threshold), np.sum(wrong >= threshold) / exposure
                print(f"    threshold {threshold}: {recall:.1f}% found, {alarms:.2f} false", flush=True)


if __name__ == "__main__":
    main()
