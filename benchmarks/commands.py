"""Voice commands: python benchmarks/commands.py DATA dev-clean.tsv [--stream] [--scorer gmm] [--fit] [PART...]

The parts are sentences, home, coffee, wake, dates and speed. --fit calibrates the probability on other speech.
"""

import argparse
import calendar
import functools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from sklearn.linear_model import LogisticRegression

import asr
from asr.corpus import read_corpus
from asr.corpus.tables import read_table
from asr.degrade import RATE, add_noise
from asr.results import Command
from lexicon import Lexicon
from lm.text import words

NEGATIONS = {"not", "no", "never", "don't"}
MONTHS = {month.lower() for month in calendar.month_name[1:]}
CHUNK = RATE // 50

Hear = Callable[[asr.Recognizer, np.ndarray], list[Command]]


def from_file(recognizer: asr.Recognizer, audio: np.ndarray) -> list[Command]:
    return recognizer.transcribe(audio, RATE, jobs=1).said


def from_stream(recognizer: asr.Recognizer, audio: np.ndarray) -> list[Command]:
    stream = recognizer.stream(RATE)
    return [each for result in stream.feed(audio) + stream.close() if result.final for each in result.said]


@functools.cache
def read(path: Path) -> np.ndarray:
    return asr.read_audio(path, RATE)


def accepted(said: Sequence[Command]) -> list[Command]:
    return [each for each in said if each.words]


def share(flags: Sequence[object]) -> str:
    count = sum(map(bool, flags))
    return f"{count}/{len(flags)} ({100 * count / len(flags):.1f}%)"


def with_long_word_changed(texts: Sequence[list[str]], rng: np.random.Generator) -> list[list[str]]:
    longest = [max(text, key=len) for text in texts]
    others = [str(rng.choice([other for other in longest if other[:3] != own[:3]])) for own in longest]
    return [
        [new if word == old else word for word in text] for text, old, new in zip(texts, longest, others, strict=True)
    ]


def against(
    base: asr.Recognizer, hear: Hear, audio: Sequence[np.ndarray], texts: Sequence[list[str]]
) -> list[list[Command]]:
    recognizer = base.with_grammar([" ".join(text) for text in texts])
    return [hear(recognizer, each) for each in audio]


def sentences(manifest: Path, base: asr.Recognizer, hear: Hear) -> None:
    """dev-clean's short sentences with a negation, against lists that have them, or nearly."""
    utterances = read_corpus(manifest).utterances
    chosen = [each for each in utterances if len(own := words(each.text)) <= 12 and NEGATIONS & set(own)]
    texts = [words(each.text) for each in chosen]
    lists = {
        "whole": texts,
        "without the negation": [[word for word in text if word not in NEGATIONS] for text in texts],
        "with a long word changed": with_long_word_changed(texts, np.random.default_rng(0)),
    }
    for name, listed in lists.items():
        results = against(base, hear, [read(each.audio) for each in chosen], listed)
        print(f"Sentences accepted, listed {name}: {share(list(map(accepted, results)))}")


def home(data: Path, base: asr.Recognizer, hear: Hear) -> None:
    recognizer = base.with_grammar(data / "commands/home.jsgf")
    synthetic = read_corpus(data / "commands/synthetic.tsv").utterances
    for kind in "negation", "near miss", "valid":
        chosen = [each for each in synthetic if each.columns["kind"] == kind]
        print(f"Synthetic, {kind}, accepted: {share([accepted(hear(recognizer, read(x.audio))) for x in chosen])}")
    real = read_corpus(data / "commands/home.tsv").utterances
    print(
        f"Home commands right: {share([is_right(recognizer, hear(recognizer, read(x.audio)), x.text) for x in real])}"
    )
    clips = sorted((data / "wake-words").glob("*/*"))
    print(f"Wake words taken as commands: {share([accepted(hear(recognizer, read(clip))) for clip in clips])}")


def is_right(recognizer: asr.Recognizer, said: Sequence[Command], text: str) -> bool:
    return [each.concepts for each in accepted(said)] == [recognizer.grammar.concepts(text)]


def excerpts(paths: Sequence[Path], seed: int) -> Callable[[int], np.ndarray]:
    """A source of so many samples, from a new file each time."""
    rng = np.random.default_rng(seed)

    def excerpt(length: int) -> np.ndarray:
        parts = [read(paths[rng.integers(len(paths))])]
        while sum(map(len, parts)) < length:
            parts.append(read(paths[rng.integers(len(paths))]))
        joined = np.concatenate(parts)
        return joined[rng.integers(len(joined) - length + 1) :][:length]

    return excerpt


def behind(audio: np.ndarray, source: Callable[[int], np.ndarray], decibels: float, around: float = 0) -> np.ndarray:
    """With other sound throughout, and for `around` seconds before and after."""
    padded = np.pad(audio, int(around * RATE))
    return add_noise(padded, source(len(padded)), decibels - 10 * math.log10(len(padded) / len(audio)))


def coffee(data: Path, base: asr.Recognizer, hear: Hear) -> None:
    recognizer = base.with_grammar(data / "commands/coffee.jsgf")
    rows = read_table(data / "commands/coffee.tsv", ["audio", "concepts"])
    noise = excerpts(sorted((data / "noise/eval").glob("*.*")), 0)
    talk = excerpts([each.audio for each in read_corpus(data / "librispeech/dev-quick.tsv").utterances], 0)
    conditions: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "quiet": lambda audio: audio,
        "noise at 10 dB": lambda audio: behind(audio, noise, 10),
        "speech 15 dB down": lambda audio: behind(audio, talk, 15),
        "the same, also for 4 s before and after": lambda audio: behind(audio, talk, 15, around=4),
    }
    for name, mixed in conditions.items():
        found = [
            [x.concepts for x in accepted(hear(recognizer, mixed(read(data / "commands" / row.cells["audio"]))))]
            for row in rows
        ]
        slots = [dict(pair.split("=") for pair in row.cells["concepts"].split("; ")) for row in rows]
        right = [own == [wanted] for own, wanted in zip(found, slots, strict=True)]
        wrong = [own and not is_so for own, is_so in zip(found, right, strict=True)]
        print(f"Coffee, {name}: all slots right {share(right)}, accepted wrong {share(wrong)}")


def trimmed(base: asr.Recognizer, audio: np.ndarray, text: str) -> np.ndarray:
    timed = [word for word in asr.Aligner(base.model).align(audio, text, RATE).words if word.start is not None]
    return audio[int(timed[0].start * RATE) : int(timed[-1].end * RATE)]


def wake(data: Path, base: asr.Recognizer, hear: Hear) -> None:
    """A real wake word and a synthetic command, cut to their words and joined with no gap at one loudness."""
    real = [each for each in read_corpus(data / "commands/synthetic.tsv").utterances if each.columns["kind"] == "valid"]
    commands = [(trimmed(base, read(each.audio), each.text), each.text) for each in real]
    right = []
    delays = []
    for number, phrase in enumerate(["alexa", "computer", "jarvis", "smart mirror"]):
        recognizer = asr.Recognizer(
            base.model, scorer=base.settings.scorer, grammar=data / "commands/home.jsgf", wake_word=phrase
        )
        for place, clip in enumerate(sorted((data / "wake-words" / phrase.replace(" ", "_")).iterdir())):
            word = np.pad(trimmed(base, read(clip), phrase), (RATE // 2, 0))
            command, text = commands[(20 * number + place) % len(commands)]
            audio = np.concatenate(
                [word, command * word[RATE // 2 :].std() / command.std(), np.zeros(RATE, np.float32)]
            )
            audio = add_noise(audio, np.random.default_rng(0).standard_normal(len(audio), np.float32), 45)
            right.append(is_right(recognizer, hear(recognizer, audio), text))
            stream = recognizer.stream(RATE)
            hits = (
                at for at in range(0, len(audio), CHUNK) if any(x.hits for x in stream.feed(audio[at : at + CHUNK]))
            )
            delays += [(at + CHUNK - len(word)) / RATE for at in [next(hits, None)] if at is not None]
    print(f"Wake word and command in one breath: {share(right)}")
    print(f"Hits within 0.5 s: {share([delay <= 0.5 for delay in delays])}; median {np.median(delays):.2f} s")


def dates(data: Path, base: asr.Recognizer, hear: Hear) -> None:
    recognizer = base.with_grammar("dates", rule="date")
    an4 = [each for part in ("train", "test") for each in read_corpus(data / f"an4/{part}.tsv").utterances]
    own = [each for each in an4 if MONTHS & set(words(each.text))]
    print(f"AN4's dates right: {share([is_right(recognizer, hear(recognizer, read(x.audio)), x.text) for x in own])}")
    others = [each for each in an4[::8] if each not in own]
    print(f"Its letters and numbers accepted: {share([accepted(hear(recognizer, read(x.audio))) for x in others])}")


def speed(data: Path, base: asr.Recognizer, hear: Hear) -> None:
    books = read_corpus(data / "librispeech/dev-quick.tsv").utterances
    known = [word for each in books for word in words(each.text) if word in base.model.vocabulary.index]
    rng = np.random.default_rng(0)
    phrases = [" ".join(rng.choice(known, rng.integers(2, 7))) for _ in range(1000)]
    audio = [read(each.audio) for each in books]
    recognizer = base.with_grammar("public <call> = call <name>;", lists={"name": ["anna"]})
    hear(recognizer, audio[0])
    started = time.process_time()
    recognizer.set_list("name", phrases[:100])
    print(f"A list of 100 is changed in {1000 * (time.process_time() - started):.0f} ms")
    started = time.process_time()
    recognizer.use_grammar(phrases)
    print(f"1,000 phrases compile in {1000 * (time.process_time() - started):.0f} ms")
    started = time.process_time()
    matches = [accepted(hear(recognizer, each)) for each in audio]
    times = sum(map(len, audio)) / RATE / (time.process_time() - started)
    print(f"dev-quick against them: {share(matches)} accepted, at {times:.0f} times real time")


def with_like_word(text: list[str], lexicon: Lexicon, rng: np.random.Generator) -> list[str]:
    """With one word changed to a common one that differs in two phones, if there is any."""
    for place in rng.permutation(len(text)):
        own = lexicon[text[place]][0].phones if text[place] in lexicon else ()
        like = [word for word, ways in lexicon.items() if Levenshtein.distance(own, ways[0].phones) == 2]
        if len(own) >= 4 and like:
            return [*text[:place], str(rng.choice(like)), *text[place + 1 :]]
    return text


def trials(data: Path, base: asr.Recognizer) -> Iterator[tuple[list[Command], bool]]:
    """What is made of speech that no other part uses, and whether it is in the grammar.

    Common Voice and the accents, clean and not, meet lists that have their sentences or nearly. AN4 meets the dates.
    """
    voices = (
        read_corpus(data / "common-voice/dev.tsv").utterances + read_corpus(data / "accents/dev.tsv").utterances[::3]
    )
    chosen = [each for each in voices if len(words(each.text)) <= 10]
    texts = [words(each.text) for each in chosen]
    rng = np.random.default_rng(0)
    noise = excerpts(sorted((data / "noise/train").glob("*.*")), 0)
    talk = excerpts([each.audio for each in voices], 0)
    mixes = [lambda audio: audio, lambda audio: behind(audio, noise, 10), lambda audio: behind(audio, talk, 15)]
    audio = [mixes[number % 3](read(each.audio)) for number, each in enumerate(chosen)]
    dropped = [rng.choice([word for word in text if 2 <= len(word) <= 4] or text) for text in texts]
    shorter = [[word for word in text if word != gone] for text, gone in zip(texts, dropped, strict=True)]
    lexicon = base.model.vocabulary.restricted_to(base.model.lm.words[:5000]).to_lexicon()
    for listed in texts, shorter, [with_like_word(text, lexicon, rng) for text in texts]:
        recognizer = base.with_grammar([" ".join(text) for text in listed])
        yield from ((from_file(recognizer, own), text in listed) for own, text in zip(audio, texts, strict=True))
    for grammar, manifest, stride in (
        (data / "commands/home.jsgf", "commands/home.tsv", 1),
        ("dates", "an4/train.tsv", 6),
    ):
        recognizer = base.with_grammar(grammar, rule="date" if grammar == "dates" else None)
        for number, each in enumerate(read_corpus(data / manifest).utterances):
            if (is_in := recognizer.grammar.accepts(each.text)) or number % stride == 0:
                yield from_file(recognizer, read(each.audio)), is_in


def fit(data: Path, base: asr.Recognizer) -> None:
    """The present calibration is right if this finds a slope of 1 and an offset of 0."""
    said, right = zip(*trials(data, base), strict=True)
    probabilities = np.array([max((each.probability for each in own), default=0) for own in said])
    for low, high in (0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1):
        within = (low <= probabilities) & (probabilities < high)
        print(f"Probability {low} to {high}: right {share(np.array(right)[within])}")
    odds = np.log(probabilities.clip(1e-3) / (1 - probabilities))
    model = LogisticRegression(C=100, class_weight="balanced").fit(odds[:, None], right)
    print(f"Slope {model.coef_[0, 0]:.2f}, offset {model.intercept_[0]:.2f}")


PARTS = {part.__name__: part for part in (sentences, home, coffee, wake, dates, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("dev_clean", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--stream", action="store_true")
    parser.add_argument("--scorer")
    parser.add_argument("--fit", action="store_true")
    given = parser.parse_intermixed_args()
    english = asr.Recognizer(scorer=given.scorer)
    if given.fit:
        fit(given.data, english)
    for name in [] if given.fit else given.parts:
        PARTS[name](
            given.dev_clean if name == "sentences" else given.data, english, from_stream if given.stream else from_file
        )
