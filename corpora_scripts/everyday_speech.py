"""Readers for the small corpora of speech that the English model learns from. Each takes the corpus's folder."""

import dataclasses
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from asr.corpus import Utterance
from asr.corpus.tables import read_table
from corpora_scripts.common_voice import clean_label, validated_clips
from corpora_scripts.manifests import audio_by_stem
from corpora_scripts.modern_text import interview_turns, text_files
from corpora_scripts.sources import files_under
from corpora_scripts.spelling import with_okay
from lm.files import open_text


def common_voice_1(folder: Path) -> Iterator[Utterance]:
    """The first release has tables of another kind, which do not say who spoke."""
    rows = read_table(folder / "cv-valid-dev.csv", ["filename", "text"])
    return _recorded(folder, {Path(row.cells["filename"]).stem: clean_label(row.cells["text"]) for row in rows})


def common_voice_unvalidated(folder: Path) -> Iterator[Utterance]:
    validated = {clip.id for clip in validated_clips(folder)}
    return (clip for clip in untranscribed(folder) if clip.id not in validated)


def untranscribed(folder: Path) -> Iterator[Utterance]:
    return (Utterance(name, path) for name, path in sorted(audio_by_stem(files_under(folder)).items()))


def speechocean(folder: Path) -> Iterator[Utterance]:
    """The training part alone. An id is a 0, four digits for the speaker, and four for the sentence."""
    rows = (line.split(maxsplit=1) for line in _text(folder / "train" / "text").splitlines() if line.strip())
    clips = _recorded(folder, {name: clean_label(text) for name, text in rows})
    return (dataclasses.replace(clip, speaker=f"speechocean-{clip.id[1:5]}") for clip in clips)


def interviews(folder: Path) -> Iterator[Utterance]:
    paths = text_files(folder, "*.txt")
    return _recorded(folder, {path.stem: with_okay(" ".join(interview_turns(_text(path)))) for path in paths})


def sam(folder: Path) -> Iterator[Utterance]:
    script = _text(folder / "voice_over_recordings" / "recording_script.xml")
    texts = {f"mmu_{name}": text for name, text in re.findall(r'<fileid id="(\w+)">([^<]*)</fileid>', script)}
    return _recorded(folder / "voice_over_recordings", texts, "sam")


def voice_of_america(folder: Path) -> Iterator[Utterance]:
    parts = json.loads(_text(folder / "public" / "materials" / "index.json"))
    texts = {
        part["id"]: " ".join(each["en"] for each in part["sentences"]) for part in parts if part["source"] == "voa"
    }
    return _recorded(folder, texts)


def spelled_names(folder: Path) -> Iterator[Utterance]:
    """What people were asked to say, which is not always what they said."""
    for row in read_table(folder / "metadata.csv", ["file_name", "name", "number", "address"]):
        path, name = folder / row.cells["file_name"], row.cells["name"]
        texts = {
            "Names": " ".join(f"{word} {' '.join(word.upper())}" for word in name.split()),
            "Numbers": " ".join(row.cells["number"]),
            "Addresses": row.cells["address"],
        }
        if path.is_file():
            yield Utterance(f"{path.stem}-{path.parent.name}", path, texts[path.parent.name], path.stem)


def telephone_prompts(folder: Path) -> Iterator[Utterance]:
    """A line of the script is `name: text`, and brackets describe a sound that is not speech."""
    script = next(path for path in files_under(folder) if path.name.startswith("core-sounds-en.txt"))
    audio = [path for path in files_under(folder) if path.suffix == ".wav"]
    for name, text in re.findall(r"(?m)^([\w/-]+): ([^\[(<\n]+)$", _text(script)):
        for path in sorted((path for path in audio if path.match(f"{name}.wav")), key=lambda path: len(path.parts))[:1]:
            yield Utterance(f"prompt-{name.replace('/', '-')}", path, text, "prompts")


def _recorded(folder: Path, texts: Mapping[str, str], speaker: str | None = None) -> Iterator[Utterance]:
    """A partial copy is usable, so texts without audio are passed over."""
    audio = audio_by_stem(files_under(folder))
    return (Utterance(name, audio[name], text, speaker) for name, text in texts.items() if text and name in audio)


def _text(path: Path) -> str:
    with open_text(path) as stream:
        return stream.read()
