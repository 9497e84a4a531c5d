"""LibriSpeech: English audiobooks, read by volunteers and cut into sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from asr.audio.reading import read_audio
from asr.corpus import Utterance
from corpora_scripts.manifests import audio_by_stem, keep_recorded, write_manifests
from corpora_scripts.sources import Download, files_under, local_copy, obtain
from lm.errors import InputError
from lm.files import PathLike, open_text

QUICK = "dev-quick"  # The first utterances of each reader of dev-clean, until they add up to _QUICK_SECONDS.
_QUICK_SECONDS = 55
_HOME = "https://www.openslr.org/resources"
DOWNLOADS = {
    name: Download(f"{_HOME}/{resource}/{name}.tar.gz", md5)
    for name, resource, md5 in [
        ("train-clean-5", 31, "5df7d4e78065366204ca6845bb08f490"),
        ("train-clean-100", 12, "2a93770f6d5c6c964bc36631d331a522"),
        ("train-clean-360", 12, "c0e676e450a7ff2f54aeade5171606fa"),
        ("train-other-500", 12, "d1a0fd59409feb2c614ce4d30c387708"),
        ("dev-clean", 12, "42e2234ba48799c1f50f24a7926300a1"),
        ("dev-other", 12, "c8d0bcc9cca99d4f8b62fcc847357931"),
        ("test-clean", 12, "32fa31d27d2e1cad72775fee3f4849a9"),
        ("test-other", 12, "fb5a50374b501bb3bac4815ee91d3135"),
    ]
}
DOWNLOADS[QUICK] = DOWNLOADS["dev-clean"]


def prepare_librispeech(output: PathLike, parts: Sequence[str] = (), source: PathLike | None = None) -> dict[str, Path]:
    """Write a manifest for each part, and return their paths by name.

    With no parts named, that is train-clean-5 for a download, and every part that a local copy holds.
    """
    if source is not None:
        return write_manifests(read_librispeech(obtain(source, output), parts), output)
    if unknown := [part for part in parts if part not in DOWNLOADS]:
        raise InputError(f"no download is known for {unknown[0]}; give a local copy, or one of {', '.join(DOWNLOADS)}")
    manifests: dict[str, Path] = {}
    for part in parts or ["train-clean-5"]:
        copies = (local_copy(f"librispeech/{name}") for name in (part, "dev-clean" if part == QUICK else part))
        folder = obtain(next(filter(None, copies), DOWNLOADS[part]), output)
        manifests |= write_manifests(read_librispeech(folder, [part]), output)
    return manifests


def read_librispeech(folder: Path, parts: Sequence[str] = ()) -> dict[str, list[Utterance]]:
    """The utterances of each part under a folder, from PART/SPEAKER/CHAPTER/SPEAKER-CHAPTER.trans.txt."""
    files = list(files_under(folder))
    transcripts = defaultdict(list)
    for path in files:
        if path.name.endswith(".trans.txt"):
            in_layout = path.name == f"{path.parent.parent.name}-{path.parent.name}.trans.txt"
            transcripts[path.parents[2].name if in_layout else folder.name].append(path)
    if not transcripts:
        raise InputError(f"{folder}: holds no .trans.txt files; give LibriSpeech's folder or that of one part")
    if QUICK in parts and "dev-clean" in transcripts:
        transcripts[QUICK] = transcripts["dev-clean"]
    if absent := [part for part in parts if part not in transcripts]:
        raise InputError(f"{folder}: does not hold {absent[0]}; choose among {', '.join(transcripts)}")
    sexes = _sexes([folder.parent / "SPEAKERS.TXT", *(path for path in files if path.name == "SPEAKERS.TXT")])
    return {part: _read_part(part, transcripts[part], sexes) for part in parts or transcripts}


def _read_part(part: str, transcripts: list[Path], sexes: dict[str, str]) -> list[Utterance]:
    texts: dict[str, str] = {}
    for transcript in transcripts:
        with open_text(transcript) as stream:
            texts |= {name: " ".join(words).lower() for name, *words in filter(None, map(str.split, stream))}
    chapters = dict.fromkeys(transcript.parent for transcript in transcripts)
    audio = audio_by_stem(path for chapter in chapters for path in files_under(chapter))
    utterances = []
    for name in keep_recorded(part, texts, audio):
        speaker = name.partition("-")[0]
        columns = {"sex": sexes.get(speaker, "")}
        utterances.append(Utterance(id=name, audio=audio[name], text=texts[name], speaker=speaker, columns=columns))
    return list(_first_minutes(utterances)) if part == QUICK else utterances


def _first_minutes(utterances: list[Utterance]) -> Iterator[Utterance]:
    seconds: defaultdict[str | None, float] = defaultdict(float)
    for utterance in utterances:
        if seconds[utterance.speaker] < _QUICK_SECONDS:
            seconds[utterance.speaker] += len(read_audio(utterance.audio, 16000)) / 16000
            yield utterance


def _sexes(tables: list[Path]) -> dict[str, str]:
    sexes: dict[str, str] = {}
    for table in filter(Path.is_file, tables):
        with open_text(table) as stream:
            rows = [line.split("|") for line in stream if "|" in line and not line.startswith(";")]
        sexes |= {row[0].strip(): row[1].strip().lower() for row in rows}
    return sexes
