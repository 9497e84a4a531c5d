"""Folders of audio files, each beside a transcript of the same name."""

import os
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

from asr.audio.files import AUDIO_SUFFIXES
from asr.corpus.documents import parse_document, parse_tiers, read_text
from asr.corpus.records import Corpus, Utterance
from asr.corpus.tiers import Tier, labelled_tiers
from lm.errors import InputError

_TRANSCRIPT_SUFFIXES = (".textgrid", ".eaf", ".txt", ".lab")  # In order of preference.
_NOTICES = {"readme", "license", "licence", "copying"}


def read_folder(folder: Path, *, need_text: bool, tiers: Collection[str] = ()) -> Corpus:
    """List the audio under a folder, with empty ids. Transcripts are read only if they are needed."""
    corpus = Corpus()
    files = list(_visible_files(folder, corpus.problems))
    recordings = [path for path in files if path.suffix.lower() in AUDIO_SUFFIXES]
    if not need_text:
        corpus.utterances = [Utterance("", audio.absolute(), origin=str(audio)) for audio in recordings]
        return corpus

    transcripts = _by_pair_name(files)
    unpaired = dict(transcripts)
    for audio in recordings:
        name = _pair_name(audio)
        unpaired.pop(name, None)
        try:
            corpus.utterances.extend(_transcribed(audio, transcripts.get(name), tiers))
        except InputError as error:
            corpus.problems.append(str(error))
    for path in sorted(unpaired.values()):
        if path.stem.lower() not in _NOTICES:
            corpus.problems.append(f"{path}: a transcript with no audio; add audio of the same name or remove it")
    return corpus


def transcripts_in(folder: Path) -> list[Path]:
    """The transcripts under a folder that lie beside their audio."""
    files = list(_visible_files(folder, []))
    recorded = {_pair_name(path) for path in files if path.suffix.lower() in AUDIO_SUFFIXES}
    return [path for path in files if path.suffix.lower() in _TRANSCRIPT_SUFFIXES and _pair_name(path) in recorded]


def transcript_of_each(folder: Path) -> dict[Path, Path]:
    """The transcript that is used for each recording under a folder."""
    files = list(_visible_files(folder, []))
    transcripts = _by_pair_name(files)
    return {path.absolute(): transcripts[name] for path in files if (name := _pair_name(path)) in transcripts}


def _by_pair_name(files: list[Path]) -> dict[str, Path]:
    return {
        _pair_name(path): path
        for suffix in _TRANSCRIPT_SUFFIXES[::-1]
        for path in files
        if path.suffix.lower() == suffix
    }


def _visible_files(folder: Path, problems: list[str]) -> Iterator[Path]:
    def report(error: OSError) -> None:
        problems.append(f"{error.filename}: cannot be read ({error.strerror}); check its permissions")

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=report, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:  # A link that leads back.
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _pair_name(path: Path) -> str:
    """What talk.wav, talk.txt and talk.wav.txt have in common."""
    name = path.with_suffix("")
    if name.suffix.lower() in AUDIO_SUFFIXES:
        name = name.with_suffix("")
    return unicodedata.normalize("NFC", str(name))


def _transcribed(audio: Path, transcript: Path | None, chosen: Collection[str]) -> list[Utterance]:
    if transcript is None:
        raise InputError(f"{audio}: audio with no transcript; add {audio.stem}.txt beside it or remove it")
    text = read_text(transcript)
    if (tiers := parse_tiers(text, transcript)) is not None:
        return _textgrid_utterances(audio.absolute(), labelled_tiers(tiers, transcript, chosen), transcript)
    document = parse_document(text, transcript)
    if len({entry.id for entry in document.entries}) > 1:
        raise InputError(f"{transcript}: holds several recordings' texts; give each its own file, or use a manifest")
    text = " ".join(word for entry in document.entries for word in entry.passage.spoken.split())
    return [Utterance("", audio.absolute(), text, origin=str(transcript))]


def _textgrid_utterances(audio: Path, tiers: list[Tier], path: Path) -> list[Utterance]:
    """One utterance for each labelled interval of an utterance tier or, failing that, for each tier of words."""
    spoken = [(tier.speaker, *interval) for tier in tiers if tier.kind == "utterances" for interval in tier.intervals]
    joined_words = [
        (speaker, words[0].start, words[-1].end, " ".join(word.text for word in words))
        for kind, speaker, words in tiers
        if kind == "words"
    ]
    if not spoken and not joined_words:
        raise InputError(f"{path}: no labelled utterances or words; add an interval tier for each speaker")
    return [
        Utterance("", audio, " ".join(text.split()), speaker, start, end, f"{path} at {start:g} s")
        for speaker, start, end, text in spoken or joined_words
    ]
