"""What would go wrong in aligning or training on a corpus, found without listening to it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from asr._support.parallel import open_workers
from asr.acoustic.g2p import guess
from asr.acoustic.tying import STATES_PER_PHONE
from asr.audio.reading import duration_of
from asr.corpus import Corpus, Utterance
from asr.features.framing import FRAMES_PER_SECOND
from asr.model import Model
from asr.text.tokens import tokenize
from lexicon import Lexicon
from lexicon.phones import match_phones
from lm.errors import InputError

_EXAMPLES = 10
_OVERSHOOT = 0.5  # seconds by which an interval may pass the end of its audio
_FEWEST_WORDS = 0.2  # a second
_LONG = 30.0  # seconds, from which so few words are odd


class Validation(NamedTuple):
    errors: list[str]  # what would fail or be left out
    warnings: list[str]  # what would work, but perhaps badly
    seconds: float
    unknown: Counter[str]  # the words with no entry, with their counts


def validate(corpus: Corpus, model: Model, lexicon: Lexicon | None, jobs: int | None = None) -> Validation:
    errors = [*corpus.problems, *_unknown_phones(lexicon, model)]
    own = lexicon or Lexicon({})
    known = model.vocabulary.index.keys() | set(own)
    said = [
        [word for token in tokenize(each.text or "", english=model.is_english, known=known) for word in token.forms[0]]
        for each in corpus.utterances
    ]
    counts = Counter(word for spoken in said for word in spoken if word[0] not in "[<")
    unknown = Counter({word: count for word, count in counts.items() if word not in known})
    guessed = guess(unknown, model.letter_to_sound, model.phones, 1) if unknown else Lexicon({})
    ways = {**model.vocabulary.restricted_to(counts).to_lexicon(), **guessed, **own}
    files = sorted({each.audio for each in corpus.utterances})
    with open_workers(jobs) as workers:
        durations = dict(zip(files, workers.map(_duration, files), strict=True))
    errors += [str(each) for each in durations.values() if isinstance(each, InputError)]
    warnings = []
    total = 0.0
    for utterance, spoken in zip(corpus.utterances, said, strict=True):
        if isinstance(whole := durations[utterance.audio], InputError):
            continue
        seconds = min(utterance.end or whole, whole) - (utterance.start or 0)
        total += max(seconds, 0)
        phones = sum(min(len(way.phones) for way in ways[word]) if word in ways else 1 for word in spoken)
        if fault := _fault(utterance, len(spoken), phones, seconds, whole):
            errors.append(f"{utterance.origin}: {fault}")
        elif seconds > _LONG and len(spoken) < _FEWEST_WORDS * seconds:
            warnings.append(f"{utterance.origin}: has only {len(spoken)} words for {seconds:.0f} s; check the text")
    for can_be, fate in (True, "will have guessed pronunciations"), (False, "cannot be pronounced, and will be noise"):
        if listed := [f"{word} ({count})" for word, count in unknown.most_common() if (word in guessed) == can_be]:
            warnings.append(
                f"{len(listed)} unknown words {fate}: {', '.join(listed[:_EXAMPLES])}; add them to a lexicon"
            )
    return Validation(errors, warnings, total, unknown)


def _fault(utterance: Utterance, words: int, phones: int, seconds: float, whole: float) -> str | None:
    if not words:
        return "the text has no words; give the words that were said"
    if (utterance.end or 0) > whole + _OVERSHOOT or (utterance.start or 0) >= whole > 0:
        return f"the audio ends at {whole:.2f} s, before this does; correct the times"
    if STATES_PER_PHONE * phones > seconds * FRAMES_PER_SECOND:
        return f"{words} words cannot fit in {seconds:.2f} s; correct the text or the times"
    return None


def _duration(audio: Path) -> float | InputError:
    try:
        return duration_of(audio)
    except InputError as error:
        return error


def _unknown_phones(lexicon: Lexicon | None, model: Model) -> Iterator[str]:
    """The first use of each."""
    lacking = set(lexicon.phones) - match_phones(lexicon.phones, model.phones).keys() if lexicon else set()
    for word, way in ((word, way) for word, ways in (lexicon or {}).items() for way in ways if lacking):
        for phone in sorted(lacking.intersection(way.phones)):
            lacking.remove(phone)
            yield f"{way.origin}: {word!r} has the phone {phone!r}, which the model lacks; correct it, or train a model"
