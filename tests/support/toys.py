"""Small random models, and a made-up language whose letters are chords."""

import numpy as np
import soundfile

from asr.acoustic.gmm.hmms import Hmms
from asr.acoustic.gmm.mixtures import Mixtures
from asr.acoustic.topology import Topology
from asr.acoustic.tying import LEAF, LEFT, POSITION, RIGHT, Tying
from asr.acoustic.vocabulary import FILLERS, Vocabulary
from lexicon import Lexicon, Pronunciation
from lm.arrays import offsets


def vocabulary_of(entries, phones="abc"):
    """`entries` maps a word to {"phones as letters": probability}."""
    lexicon = {word: [Pronunciation(tuple(p), weight) for p, weight in ways.items()] for word, ways in entries.items()}
    return Vocabulary.from_lexicon(Lexicon(lexicon), (*FILLERS, *phones))


def random_mixtures(rng, sizes, dimensions=2):
    weights = np.concatenate([rng.dirichlet(np.full(size, 5)) for size in sizes])
    shape = len(weights), dimensions
    arrays = weights, rng.normal(size=shape), rng.uniform(0.5, 2, shape)
    return Mixtures(offsets(sizes), *(array.astype(np.float32) for array in arrays))


def random_hmms(rng, phones=5, splits=40, gaussians=2):
    """Triphone HMMs whose trees ask random questions."""
    column, members, target = (list(array) for array in Tying.monophones(phones))
    for _ in range(splits):
        node = rng.choice([node for node in range(6, len(column)) if column[node] == LEAF])
        column[node], target[node] = rng.choice([POSITION, LEFT, RIGHT]), len(column)
        members[node] = rng.random(phones) < 0.5
        column, target, members = column + [LEAF] * 2, target + [0] * 2, members + [members[0]] * 2
    tying = Tying(np.array(column, np.int32), np.array(members), np.array(target, np.int32))
    states = 3 * phones + splits
    tying.target[tying.column == LEAF] = np.arange(states)
    return Hmms(tying, rng.uniform(0.2, 0.8, states).astype(np.float32), random_mixtures(rng, [gaussians] * states))


# Which states loop, and which may be left: the GMM's, the hybrid's, and some that no scorer has yet.
SHAPES = [
    ((True, True, True), (False, False, True)),
    ((False, True), (True, True)),
    ((True,), (True,)),
    ((False,), (True,)),
    ((True, True), (True, True)),
    ((True, False, True), (True, False, True)),
]


def random_topology(rng, shape):
    hmms = random_hmms(rng)
    return Topology(hmms.tying, *shape, hmms.stay, rng.uniform(0.2, 1, len(hmms.stay)).astype(np.float32), 0.03)


CHORDS = {"а": (300, 1200), "б": (500, 2400), "в": (800, 1700), "г": (400, 3200), "д": (1000, 2800)}
WORDS = ["аб", "вг", "да", "бвд", "гав", "дбг"]


def sing(words, rng, rate=16000):
    """Audio for words of the made-up language, and each word's (start, end)."""
    pieces, times = [np.zeros(int(rate * 0.2))], []
    for word in words:
        start = sum(map(len, pieces)) / rate
        for letter in word:
            t = np.arange(int(rate * rng.uniform(0.08, 0.14))) / rate
            pieces.append(sum(0.2 * np.sin(2 * np.pi * hz * rng.uniform(0.97, 1.03) * t) for hz in CHORDS[letter]))
        times.append((start, sum(map(len, pieces)) / rate))
        pieces.append(np.zeros(int(rate * rng.uniform(0.1, 0.2))))
    samples = np.concatenate(pieces)
    return (samples + rng.normal(0, 0.003, len(samples))).astype(np.float32), times


def write_corpus(folder, count=40, seed=0):
    """A manifest of sung sentences."""
    rng, rows = np.random.default_rng(seed), ["id\taudio\tspeaker\ttext"]
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        words = rng.choice(WORDS, rng.integers(2, 7))
        soundfile.write(folder / f"{number}.wav", sing(words, rng)[0], 16000)
        rows.append(f"u{number}\t{number}.wav\ts{number % 3}\t{' '.join(words)}")
    (folder / "corpus.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    return folder / "corpus.tsv"
