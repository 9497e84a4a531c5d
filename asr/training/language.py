"""The vocabulary and language model of a new recogniser, from whatever the user has given."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from asr.acoustic.g2p import guess, missing_words, report_guesses
from asr.acoustic.vocabulary import FILLERS, MOST_PHONES, Vocabulary
from asr.corpus import Utterance
from asr.corpus.documents import spoken_sentences
from asr.model import as_lexicon, as_lm
from lexicon import Lexicon, spell
from lexicon.letter_to_sound import LetterToSound
from lm.errors import InputError
from lm.files import PathLike
from lm.model import NgramModel
from lm.text import fold, words
from lm.training import train as train_lm

_GUESSES_IN_TRANSCRIPTS = 3  # The audio chooses among them.


class Language(NamedTuple):
    vocabulary: Vocabulary
    lm: NgramModel
    letter_to_sound: LetterToSound | None


def prepare_language(
    utterances: Sequence[Utterance],
    lexicon: Lexicon | PathLike | None,
    lm: NgramModel | PathLike | None,
    text: PathLike | None,
    digraphs: Sequence[str] = (),
) -> Language:
    if lm is not None and text is not None:
        raise InputError("both a language model and a text to make one from were given; give only one")
    if digraphs and lexicon is not None:
        raise InputError("digraphs are for letters as phones; leave out either them or the lexicon")
    given = as_lexicon(lexicon)
    known = _with_edge_apostrophes(utterance.text or "" for utterance in utterances) if given is None else given
    transcripts = sorted(words(utterance.text or "", known) for utterance in utterances)
    spoken = sorted({word for transcript in transcripts for word in transcript})
    if not spoken:
        raise InputError("the transcripts hold no words; check the corpus's text")
    lm = as_lm(lm) or train_lm(transcripts if text is None else spoken_sentences(text))
    lexicon = spell(spoken, digraphs) if given is None else given
    if len(phones := lexicon.phones) > (most := MOST_PHONES - len(FILLERS)):
        raise InputError(
            f"there are {len(phones)} phones or letters, and the limit is {most}; give a lexicon with fewer"
        )
    letter_to_sound = None if given is None else LetterToSound.train(given)
    for owner, wanted, n in ("the transcripts", spoken, _GUESSES_IN_TRANSCRIPTS), ("the language model", lm.words, 1):
        missing = missing_words(wanted, lexicon)
        guessed = guess(missing, letter_to_sound, phones, n)
        report_guesses([word for word in missing if given is not None or word not in guessed], guessed, owner)
        lexicon = lexicon.merged(guessed)
    _check_coverage(lexicon, transcripts, lm)
    return Language(Vocabulary.from_lexicon(lexicon, (*FILLERS, *phones)), lm, letter_to_sound)


def _with_edge_apostrophes(texts: Iterable[str]) -> set[str]:
    """The words that begin or end with an apostrophe, for an ejective or a glottal stop and not a quotation."""
    found = set()
    for text in texts:
        marks = re.sub(r"(?<!\w)['‘](\w.*?)['’](?!\w)", r"\1", text)
        found |= {word for word in re.findall(r"[\w']*\w[\w']*", fold(marks)) if "'" in (word[0], word[-1])}
    return found


def _check_coverage(lexicon: Lexicon, transcripts: Sequence[Sequence[str]], lm: NgramModel) -> None:
    unknown = lexicon.unknown_words(word for transcript in transcripts for word in transcript)
    if unknown.total() > sum(map(len, transcripts)) / 2:
        commonest = ", ".join(word for word, _ in unknown.most_common(5))
        raise InputError(f"most of the transcripts' words have no pronunciation, such as {commonest}; add them")
    if not any(word in lexicon for word in lm.words):
        raise InputError("none of the language model's words has a pronunciation; give a lexicon that has them")
