"""Kaldi data folders: wav.scp and text, with utt2spk and segments if they are there."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from asr.corpus.manifest import parse_seconds
from asr.corpus.names import composed, on_disk
from asr.corpus.records import Corpus, Utterance
from lm.errors import InputError
from lm.files import open_text

KALDI_FILES = "wav.scp", "text", "utt2spk", "segments"


class _Entry(NamedTuple):
    value: str
    origin: str


def read_kaldi_folder(folder: Path, *, need_text: bool) -> Corpus:
    corpus = Corpus()

    def table(name: str, required: bool = False) -> dict[str, _Entry]:
        return _read_entries(folder / name, corpus.problems) if required or (folder / name).exists() else {}

    recordings = table("wav.scp", True)
    texts = table("text", need_text)
    speakers = table("utt2spk")
    segments = table("segments")
    for key, entry in (segments or recordings).items():
        try:
            if segments:
                utterance = _segment(key, entry, recordings, folder)
            else:
                utterance = Utterance(key, _audio_path(entry, folder), origin=entry.origin)
        except InputError as error:
            corpus.problems.append(f"{entry.origin}: {key}: {error}")
            continue
        text = " ".join(texts[key].value.split()) if key in texts else None
        speaker = speakers[key].value if key in speakers else None
        corpus.utterances.append(replace(utterance, text=text, speaker=speaker or None))
    if need_text:
        corpus.problems.extend(_unmatched(recordings, segments, texts))
    return corpus


def _read_entries(path: Path, problems: list[str]) -> dict[str, _Entry]:
    entries: dict[str, _Entry] = {}
    with open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            if not line.strip():
                continue
            key, *rest = line.split(maxsplit=1)
            key = composed(key)
            entry = _Entry("".join(rest).strip(), f"{path}:{number}")
            if entries.setdefault(key, entry) is not entry:
                problems.append(f"{entry.origin}: duplicate id {key!r}, first at {entries[key].origin}; rename one")
    return entries


def _audio_path(entry: _Entry, folder: Path) -> Path:
    if entry.value.endswith("|"):
        raise InputError(f"wav.scp gives a command ({entry.value}), which is never run; name an audio file instead")
    if not entry.value:
        raise InputError("wav.scp names no audio; give a file after the id")
    # Kaldi's relative paths start at the recipe's folder, which is the working folder or two above data/train.
    folder = folder.absolute()
    candidates = [on_disk(base / entry.value) for base in (folder, folder.parent.parent, Path.cwd())]
    return next(filter(os.path.exists, candidates), candidates[0])


def _segment(key: str, entry: _Entry, recordings: dict[str, _Entry], folder: Path) -> Utterance:
    fields = composed(entry.value).split()
    if len(fields) not in (3, 4) or not all(field.isdecimal() and len(field) < 5 for field in fields[3:]):
        raise InputError("not a segment; write the utterance id, recording id, start and end")
    if fields[0] not in recordings:
        raise InputError(f"recording {fields[0]!r} is not in wav.scp; add it there")
    end = parse_seconds(fields[2])
    return Utterance(
        key,
        _audio_path(recordings[fields[0]], folder),
        start=parse_seconds(fields[1]),
        end=None if end == -1 else end,  # Kaldi writes -1 for the end of the recording, and counts channels from 0.
        channel=int(fields[3]) + 1 if fields[3:] else None,
        origin=entry.origin,
    )


def _unmatched(recordings: dict[str, _Entry], segments: dict[str, _Entry], texts: dict[str, _Entry]) -> Iterator[str]:
    for key, entry in texts.items():
        if key not in (segments or recordings):
            yield f"{entry.origin}: {key} has a transcript but no audio; add its audio or remove it"
    used = {recording for entry in segments.values() for recording in composed(entry.value).split()[:1]}
    for key, entry in recordings.items():
        if segments and key not in used:
            yield f"{entry.origin}: {key} has audio but no transcript; add it to segments and text"
