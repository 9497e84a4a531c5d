"""The vocabulary and language model of a new recogniser, from whatever the user has given."""

import logging
from collections.abc import Sequence

from asr.acoustic.vocabulary import FILLERS, MOST_PHONES, Vocabulary
from asr.corpus import Utterance
from asr.search.network import report_unpronounceable
from lexicon import Lexicon, read_lexicon, spell
from lm.arpa import load as load_lm
from lm.errors import InputError
from lm.files import PathLike
from lm.model import NgramModel
from lm.text import read_sentences, words
from lm.training import train as train_lm

log = logging.getLogger(__name__)


def prepare_language(
    utterances: Sequence[Utterance],
    lexicon: Lexicon | PathLike | None,
    lm: NgramModel | PathLike | None,
    text: PathLike | None,
) -> tuple[Vocabulary, NgramModel]:
    if lm is not None and text is not None:
        raise InputError("both a language model and a text to make one from were given; give only one")
    transcripts = sorted(words(utterance.text or "") for utterance in utterances)
    spoken = [word for transcript in transcripts for word in transcript]
    if not spoken:
        raise InputError("the transcripts hold no words; check the corpus's text")
    if lm is None:
        lm = train_lm(transcripts if text is None else read_sentences(text))
    elif not isinstance(lm, NgramModel):
        lm = load_lm(lm)
    if lexicon is None:
        lexicon = _spell_with_spoken_letters(spoken, lm.words)
    elif not isinstance(lexicon, Lexicon):
        lexicon = read_lexicon(lexicon)
    _check_coverage(lexicon, spoken)
    vocabulary = Vocabulary.from_lexicon(lexicon, (*FILLERS, *lexicon.phones))
    report_unpronounceable(vocabulary, lm.words)
    return vocabulary, lm


def _spell_with_spoken_letters(spoken: Sequence[str], written: Sequence[str]) -> Lexicon:
    """Letters as phones. A word with a letter that is never spoken would have no trained model, so it is left out."""
    letters = set(spell(spoken).phones)
    spelt = spell([*spoken, *written])
    return Lexicon({word: variants for word, variants in spelt.items() if letters.issuperset(variants[0].phones)})


def _check_coverage(lexicon: Lexicon, spoken: Sequence[str]) -> None:
    if len(lexicon.phones) > (most := MOST_PHONES - len(FILLERS)):
        raise InputError(f"there are {len(lexicon.phones)} phones or letters, and the limit is {most}; give a lexicon")
    unknown = lexicon.unknown_words(spoken)
    commonest = ", ".join(f"{word} ({count})" for word, count in unknown.most_common(10))
    if unknown.total() > len(spoken) / 2:
        raise InputError(f"most of the transcripts' words have no pronunciation, such as {commonest}; add them")
    if unknown:
        log.warning(
            "%d words of the transcripts (%.1f%% of the text) have no pronunciation and are trained as noise: %s",
            *(len(unknown), 100 * unknown.total() / len(spoken), commonest),
        )
