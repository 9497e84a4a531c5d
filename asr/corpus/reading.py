"""Telling the kinds of corpus apart, then naming and checking their utterances in one place."""

# Unlike pathlib, os.path answers False for a name that is too long or forbidden, and does not raise.
# ruff: noqa: PTH110, PTH112, PTH113, PTH116

import math
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import click

from asr.audio.files import AUDIO_SUFFIXES
from asr.corpus.folder import read_folder, transcripts_in
from asr.corpus.kaldi import KALDI_FILES, read_kaldi_folder
from asr.corpus.manifest import read_manifest
from asr.corpus.names import composed, names_of, on_disk
from asr.corpus.records import Corpus, Utterance
from lm.errors import InputError
from lm.files import PathLike

_MANIFEST_NAME = re.compile(r".*\.[tc]sv(\.(gz|xz|bz2))?", re.IGNORECASE)


def read_corpus(path: PathLike, *, tiers: Collection[str] = ()) -> Corpus:
    """Read transcribed speech from a manifest, a folder of audio and transcripts, or a Kaldi data folder.

    Each row that cannot be used is named in `problems`. A fault of the whole corpus raises InputError. `tiers`
    names those of a folder's TextGrids or ELAN files that hold speech.
    """
    if Path(path).suffix.lower() in AUDIO_SUFFIXES and os.path.isfile(path):
        raise InputError(f"{path}: one audio file is not a corpus; give a manifest or a folder")
    return _checked(_read(Path(path), need_text=True, tiers=tiers), need_text=True)


def read_inputs(arguments: Sequence[PathLike]) -> Corpus:
    """List the audio in `arguments`, in order: files, folders, manifests, and "-" for standard input.

    No transcripts are needed. An argument or a row that cannot be used is named in the result's `problems`.
    """
    inputs = Corpus()
    for argument in arguments:
        try:
            corpus = _read_input(argument)
        except InputError as error:
            corpus = Corpus(problems=[str(error)])
        inputs.utterances += corpus.utterances
        inputs.problems += corpus.problems
    return _checked(inputs, need_text=False)


def text_files(folder: Path) -> list[Path]:
    """What a corpus's folder may hold besides its audio: transcripts, or Kaldi's tables."""
    return [*transcripts_in(folder), *(folder / name for name in KALDI_FILES)]


def _read_input(argument: PathLike) -> Corpus:
    path = Path(argument)
    if os.fspath(argument) == "-":
        return Corpus([Utterance("stdin", path, origin="standard input")])
    try:
        os.stat(argument)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"{argument}: cannot be read ({reason}); check the path and the file") from None
    if path.is_dir() or _is_manifest(path):
        return _read(path, need_text=False)
    return Corpus([Utterance("", path.absolute(), origin=str(path))])


def _is_manifest(path: Path) -> bool:
    if _MANIFEST_NAME.fullmatch(path.name):
        return True
    if path.suffix.lower() in AUDIO_SUFFIXES or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as stream:
        head = stream.read(4096)
    return b"audio" in head.lower() and b"\0" not in head


def _read(path: Path, *, need_text: bool, tiers: Collection[str] = ()) -> Corpus:
    if not os.path.isdir(path):
        found = read_manifest(path, need_text=need_text)
    elif os.path.exists(path / "wav.scp"):
        found = read_kaldi_folder(path, need_text=need_text)
    else:
        found = read_folder(path, need_text=need_text, tiers=tiers)
    if not found.utterances and not found.problems:
        raise InputError(f"{path}: holds no audio; give a manifest with rows or a folder with audio files")
    utterances = [replace(each, id=composed(each.id), audio=on_disk(each.audio)) for each in found.utterances]
    return Corpus(
        [replace(each, speaker=each.speaker and composed(each.speaker)) for each in utterances], found.problems
    )


def _checked(found: Corpus, *, need_text: bool) -> Corpus:
    """All the inputs are named together, so that no two get one id."""
    corpus = Corpus(problems=found.problems)
    firsts: dict[str, Utterance] = {}
    for given, name in zip(found.utterances, names_of(found.utterances), strict=True):
        utterance = given if given.id else replace(given, id=name)
        if utterance.text and "\033" in utterance.text:  # Colour codes, in a text that was saved from a terminal.
            utterance = replace(utterance, text=" ".join(click.unstyle(utterance.text).split()))
        fault = _fault(utterance, need_text)
        # What is listed twice may be decoded twice, but must not be trained on twice.
        first = firsts.get(utterance.id)
        if not fault and first and (need_text or not _is_same_audio(first, utterance, named=bool(given.id))):
            fault = f"duplicate id {utterance.id!r}, first at {first.origin}; rename or remove one"
        if fault:
            corpus.problems.append(f"{utterance.origin}: {fault}")
        else:
            firsts.setdefault(utterance.id, utterance)
            corpus.utterances.append(utterance)
    return corpus


def _is_same_audio(one: Utterance, other: Utterance, *, named: bool) -> bool:
    """Rows that were given one id are the same only if they are the same row, of a manifest that was given twice."""
    places = {(os.path.normpath(each.audio), each.start, each.end, each.channel) for each in (one, other)}
    return len(places) == 1 and (not named or one.origin == other.origin)


def _is_a_pipe(audio: Path) -> bool:
    return os.fspath(audio) == "-" or (os.path.exists(audio) and not os.path.isdir(audio))


def _fault(utterance: Utterance, need_text: bool) -> str | None:
    if not os.path.isfile(utterance.audio) and not _is_a_pipe(utterance.audio):
        return f"the audio of {utterance.id}, {utterance.audio}, is missing; correct the path"
    if need_text and not utterance.text:
        return f"{utterance.id} has audio but no transcript; add its words or remove it"
    start = utterance.start or 0.0
    end = utterance.end
    if not 0 <= start < math.inf or (end is not None and not start < end < math.inf):
        return f"{utterance.id} has bad times (start {start}, end {end}); give seconds from 0, the end after the start"
    return None
