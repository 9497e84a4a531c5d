"""Speaker verification beside Resemblyzer, and diarization scored by pyannote.metrics.

    python benchmarks/speakers.py DATA DEV_CLEAN_MANIFEST JOB...

The jobs are trials, strangers, codecs, noises, speed, phrases, talks, interviews, meetings, words and long.
"""

import collections
import contextlib
import dataclasses
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from measuring import ASR, measure, wer
from scipy.optimize import linear_sum_assignment
from staging import RATE, rows_of, samples_of, write_joined

import asr
from asr._support.parallel import one_blas_thread
from asr.alignment.scripts import Script
from asr.corpus import read_corpus
from asr.corpus.passages import Passage
from asr.corpus.rttm import Turn, read_rttm
from asr.degrade import add_noise, telephone, through_mp3
from asr.speakers.trials import Tradeoff, read_trials, report, run_trials

DIGITS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
CODECS = [("16kHz.wav", "16000"), ("44kHz.wav", "44100"), ("12kHz.wav", "12000")]
CODECS += [("48kbit.mp3", "16000", "-b:a", "48k"), ("32kbit.mp3", "16000", "-b:a", "32k")]
CODECS += [("24kbit.m4a", "16000", "-b:a", "24k"), ("16kbit.opus", "16000", "-b:a", "16k")]
CODECS += [("8bit.wav", "16000", "-c:a", "pcm_u8")]


def listed_trials(data: Path, manifest: Path) -> list:
    return read_trials(data / "librispeech/speaker-trials.tsv", read_corpus(manifest).utterances)


def clips_of(listed: list) -> list:
    return list(dict.fromkeys(clip for trial in listed for clip in trial[:2]))


def trials(data: Path, manifest: Path, _: Path) -> None:
    listed = listed_trials(data, manifest)
    print(report(listed, run_trials(listed, verifier := asr.Verifier(), jobs=1)))
    long = [x for x in listed if min(soundfile.info(clip.audio).duration for clip in x[:2]) >= 3]
    print("Clips of 3 s or more:", report(long, run_trials(long, verifier, jobs=1)))
    calls = {clip: verifier.enroll(telephone(samples_of(clip.audio)), sample_rate=8000) for clip in clips_of(listed)}
    print("By telephone:", report(listed, [verifier.compare([calls[x.enrol]], calls[x.test]) for x in listed]))


def strangers(data: Path, *_: Path) -> None:
    """Every pair of clips in corpora whose speakers share their equipment. Owners count if both clips last 3 s."""
    verifier = asr.Verifier()
    an4 = [each for part in ("test", "train") for each in read_corpus(data / f"an4/{part}.tsv").utterances[::3]]
    accents = read_corpus(data / "accents/dev.tsv").utterances
    for name, clips, who in ("AN4", an4, lambda x: x.speaker), ("accents", accents, lambda x: x.id[:5]):
        heard = []
        for clip in clips:
            with contextlib.suppress(asr.InputError):  # too short
                heard.append((verifier.enroll(clip), who(clip), soundfile.info(clip.audio).duration))
        rows = [
            (
                *dataclasses.astuple(verifier.compare([a[0]], b[0]))[:2],
                a[1] == b[1],
                a[1][0] == b[1][0],
                min(a[2], b[2]),
            )
            for a, b in itertools.combinations(heard, 2)
        ]
        scores, accepted, same, one_sex, seconds = map(np.array, zip(*rows, strict=True))
        print(
            f"{name}: EER {Tradeoff.of(scores, same).equal_error_rate:.1%}; {accepted[~same].mean():.1%} of strangers",
            end="",
        )
        print(f" ({accepted[~same & one_sex].mean():.1%} of the same sex)" * (name == "AN4"), end="")
        print(f", and {accepted[same & (seconds >= 3)].mean():.1%} of owners pass")


def codecs(data: Path, manifest: Path, folder: Path) -> None:
    """Every tenth trial, with both clips, and then only the test clip, converted by ffmpeg."""
    listed, verifier = listed_trials(data, manifest)[::10], asr.Verifier()
    originals = {clip: verifier.enroll(clip) for clip in clips_of(listed)}
    for name, rate, *options in CODECS:
        converted = {}
        for clip in originals:
            subprocess.run(
                ["ffmpeg", "-v", "error", "-y", "-i", clip.audio, "-ar", rate, *options, folder / name], check=True
            )
            converted[clip] = verifier.enroll(folder / name)
        for sides, enrolled in ("both", converted), ("one", originals):
            print(
                name,
                sides,
                report(listed, [verifier.compare([enrolled[x.enrol]], converted[x.test]) for x in listed]),
                flush=True,
            )


def noises(data: Path, manifest: Path, _: Path) -> None:
    """Every tenth trial, with stretches of one noise in both clips at 15 dB."""
    listed, verifier, rng = listed_trials(data, manifest)[::10], asr.Verifier(), np.random.default_rng(0)
    clips = {clip: samples_of(clip.audio) for clip in clips_of(listed)}
    files, verdicts = sorted(data.glob("noise/eval/*.ogg")), []
    for path in files:
        noise = asr.read_audio(path, RATE)
        noisy = {
            clip: verifier.enroll(add_noise(own, np.roll(noise, rng.integers(len(noise))), 15), sample_rate=RATE)
            for clip, own in clips.items()
        }
        verdicts += [verifier.compare([noisy[x.enrol]], noisy[x.test]) for x in listed]
        print(path.stem, report(listed, verdicts[-len(listed) :]), flush=True)
    print("All:", report(listed * len(files), verdicts))


def speed(data: Path, manifest: Path, _: Path) -> None:
    """From a file to its embedding, for every eighth clip of the trials, after one clip to warm up."""
    import torch
    from resemblyzer import VoiceEncoder, preprocess_wav

    torch.set_num_threads(1)
    files = sorted({clip.audio for clip in clips_of(listed_trials(data, manifest))})[::8]
    encoder, seconds = VoiceEncoder("cpu", verbose=False), sum(soundfile.info(path).duration for path in files)
    systems = {"nicebeach": asr.Verifier().enroll, "Resemblyzer": lambda x: encoder.embed_utterance(preprocess_wav(x))}
    for name, embed in systems.items():
        embed(files[0])
        with one_blas_thread():
            started = time.process_time()
            list(map(embed, files))
            print(f"{name:12}{seconds / (time.process_time() - started):5.0f} times real time")


def phrases(data: Path, *_: Path) -> None:
    """Five pass phrases of four digits, joined from single ones. Takes 0 to 2 enrol, and takes 3 to 6 test."""
    rng, verifier = np.random.default_rng(0), asr.Verifier()
    codes = [tuple(rng.permutation(10)[:4]) for _ in range(5)]
    names = sorted({path.stem.split("_")[1] for path in data.glob("fsdd/*.flac")})

    def said(name: str, code: tuple, take: int) -> np.ndarray:
        return np.concatenate([np.pad(samples_of(data / f"fsdd/{d}_{name}_{take}.flac"), 400) for d in code])

    keys, rows = list(itertools.product(names, codes)), []
    profiles = {key: verifier.enroll(*(said(*key, take) for take in range(3)), sample_rate=8000) for key in keys}
    for key, take in itertools.product(keys, range(3, 7)):
        try:
            heard = verifier.enroll(clip := said(*key, take), sample_rate=8000)
        except asr.InputError as error:
            print(f"Left out: {key[0]}, take {take}: {error}")
            continue
        says = {code: verifier.says(" ".join(DIGITS[d] for d in code), clip, 8000) for code in codes}
        for (name, code), profile in profiles.items():
            verdict = verifier.compare([profile], heard, says[code])
            rows.append((verdict.score, says[code], verdict.same_speaker, name == key[0], code == key[1]))
    score, heard_phrase, accepted, same_voice, same_phrase = map(np.array, zip(*rows, strict=True))
    target = same_voice & same_phrase
    for kind, wrong in {
        "another voice, the right phrase": ~same_voice & same_phrase,
        "the right voice, another phrase": same_voice & ~same_phrase,
        "all": ~target,
    }.items():
        rates = [
            Tradeoff.of(own[target | wrong], target[target | wrong]).equal_error_rate
            for own in (score, np.where(heard_phrase, score, -np.inf))
        ]
        print(
            f"{kind:32} EER {rates[0]:6.1%} by voice, {rates[1]:6.1%} with --phrase; {accepted[wrong].mean():.1%} pass"
        )
    print(f"{1 - accepted[target].mean():.1%} of {target.sum()} true trials are rejected")


def conversations(data: Path, manifest: Path) -> list[list[dict]]:
    rows = {row["id"]: row for row in rows_of(manifest)}
    lines = (data / "librispeech/conversations.txt").read_text().splitlines()
    return [[rows[name] for name in line.split()] for line in lines]


def score(name: str, references: list[list[Turn]], found: list[list[Turn]], collar: float) -> None:
    """pyannote's collar is the whole width, so 0.25 forgives 0.125 s on each side of a change."""
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.metrics.diarization import DiarizationErrorRate

    metric, right = DiarizationErrorRate(collar=collar), 0
    for pair in zip(references, found, strict=True):
        both = [
            Annotation.from_records((Segment(*turn[:2]), i, turn.speaker) for i, turn in enumerate(turns))
            for turns in pair
        ]
        metric(*both, uem=Timeline([Segment(0, max(turn.end for turns in pair for turn in turns))]))
        right += len(both[0].labels()) == len(both[1].labels())
    parts = (
        f"{kind} {metric[kind] / metric['total']:.1%}" for kind in ("confusion", "missed detection", "false alarm")
    )
    print(f"{name:14} DER {abs(metric):.1%}: {', '.join(parts)}; the count is right in {right} of {len(found)}")


def compare(files: list[Path], references: list[list[Turn]], collar: float) -> None:
    found = [asr.diarize(path) for path in files]
    counts = [len({turn.speaker for turn in turns}) for turns in references]
    score("count found", references, found, collar)
    score("count given", references, [asr.diarize(x, speakers=n) for x, n in zip(files, counts, strict=True)], collar)
    score("one speaker", references, [[turn._replace(speaker="all") for turn in own] for own in found], collar)


def talks(data: Path, manifest: Path, folder: Path) -> None:
    files, references = [], []
    for number, rows in enumerate(conversations(data, manifest)):
        files.append(folder / f"{number}.wav")
        write_joined(rows, files[-1])
        edges = np.cumsum([0, *(soundfile.info(row["audio"]).duration for row in rows)])
        references.append([Turn(*edges[i : i + 2], row["speaker"]) for i, row in enumerate(rows)])
    compare(files, references, 0.25)
    compressed = [asr.diarize(through_mp3(samples_of(path), RATE, 32), RATE) for path in files]
    score("32 kbit/s MP3", references, compressed, 0.25)
    alone = {}
    for row in rows_of(manifest):
        own = alone.setdefault(row["speaker"], [])
        own += [row] if len(own) < 8 and (not own or own[0]["audio"].parent == row["audio"].parent) else []
    ones = 0
    for rows in alone.values():
        write_joined(rows, folder / "alone.wav")
        ones += len({turn.speaker for turn in asr.diarize(folder / "alone.wav")}) == 1
    print(f"Eight utterances of one chapter come out as one speaker for {ones} of {len(alone)} readers")


def interviews(data: Path, *_: Path) -> None:
    """Each line of a `.turns` file is a speaker's letter and their words, which our aligner times."""
    aligner = asr.Aligner()
    for path in sorted(data.glob("spontaneous/*.turns")):
        lines = [line.split(":", 1) for line in path.read_text(encoding="utf-8").splitlines() if ":" in line]
        script = Script([Passage(text, who) for who, text in lines], timed=False)
        timed = [word for word in aligner.align(path.with_suffix(".mp3"), script).words if word.start is not None]
        turns = asr.diarize(path.with_suffix(".mp3"))
        pairs = collections.Counter()
        for word in timed:
            middle = (word.start + word.end) / 2
            nearest = min(turns, key=lambda turn, time=middle: max(turn.start - time, time - turn.end))
            pairs[lines[word.passage][0].strip(), nearest.speaker] += 1
        people, found = (sorted(set(side)) for side in zip(*pairs, strict=True))
        table = np.array([[pairs[one, other] for other in found] for one in people])
        right = table[linear_sum_assignment(-table)].sum() / len(timed)
        print(
            f"{path.stem}: {len({turn.speaker for turn in turns})} speakers; {right:.1%} of words go to the right one"
        )


def meetings(data: Path, *_: Path) -> None:
    files = sorted(data.glob("ami/*.flac"))
    compare(files, [read_rttm(path.with_suffix(".rttm")) for path in files], 0.0)


def words(data: Path, manifest: Path, folder: Path) -> None:
    lines = ["id\taudio\ttext\n"]
    for number, rows in enumerate(conversations(data, manifest)):
        write_joined(rows, folder / f"{number}.wav")
        lines.append(f"{number}\t{number}.wav\t{' '.join(row['text'] for row in rows)}\n")
    (corpus := folder / "talks.tsv").write_text("".join(lines), encoding="utf-8")
    for options in [], ["--diarize"]:
        usage = measure(*ASR, "decode", corpus, *options, "--format", "json", "--output", folder / "heard.json")
        print(f"{' '.join(options):10} WER {wer(corpus, folder / 'heard.json'):.2f} {usage}", flush=True)


def long(data: Path, manifest: Path, folder: Path) -> None:
    """The conversations end to end, over and over."""
    rows = [row for talk in conversations(data, manifest) for row in talk]
    once = np.concatenate([soundfile.read(row["audio"], dtype="int16")[0] for row in rows])
    for hours in 1, 10:
        with soundfile.SoundFile(folder / "long.wav", "w", RATE, 1) as joined:
            while joined.frames < hours * 3600 * RATE:
                joined.write(once[: hours * 3600 * RATE - joined.frames])
        usage = measure(*ASR, "diarize", folder / "long.wav", "--output", folder / "long.rttm")
        found = {turn.speaker for turn in read_rttm(folder / "long.rttm")}
        print(
            f"{hours:2} h {usage}; {len(found)} speakers found of {len({row['speaker'] for row in rows})}", flush=True
        )


JOBS = trials, strangers, codecs, noises, speed, phrases, talks, interviews, meetings, words, long

if __name__ == "__main__":
    jobs = {job.__name__: job for job in JOBS}
    for chosen in sys.argv[3:]:
        with tempfile.TemporaryDirectory() as scratch:
            jobs[chosen](Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch))
