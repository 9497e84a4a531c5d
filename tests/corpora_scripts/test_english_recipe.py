"""The English model's recipe, on miniature copies of its sources."""

import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import asr
from asr.corpus import Utterance, read_corpus
from corpora_scripts import english_sources, everyday_speech
from corpora_scripts.__main__ import main
from corpora_scripts.calibration import Judged, halves
from corpora_scripts.english_lexicon import english_lexicon
from corpora_scripts.english_speech import balanced, cut, prepare_speech
from corpora_scripts.labelling import label, share_out
from corpora_scripts.modern_text import Overlap
from corpora_scripts.sources import Repository, obtain
from lm.text import words

SAMPLES = Path(__file__).parents[2] / "samples"
SPEECH, SAID = SAMPLES / "synthetic.flac", (SAMPLES / "synthetic.txt").read_text().strip()
WRITTEN = "After dinner, we walked down to the river and saw the children playing in the water."
PROSE = f"{WRITTEN} The children saw the river.\n" * 9


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copy(content, folder / name)
        else:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def wav(samples):
    soundfile.write(file := io.BytesIO(), samples, 16000, format="WAV")
    return file.getvalue()


def miniature():
    """Every recording is the sample sentence."""
    rng = np.random.default_rng(0)
    echo = wav(0.1 * rng.normal(size=8000) * np.exp(-np.arange(8000) / 900))
    voa = [{"id": "voa-1", "source": "voa", "sentences": [{"en": WRITTEN}]}]
    return {
        "books/a.txt": PROSE,
        "common-voice-1/cv-valid-dev.csv": f"filename,text\ncv-valid-dev/sample-0.mp3,{SAID}\n",
        "common-voice-1/cv-valid-dev/sample-0.flac": SPEECH,
        "common-voice-13/validated.tsv": f"client_id\tpath\tsentence\nanna\tone.mp3\t{WRITTEN}\n",
        "common-voice-13/clips/one.flac": SPEECH,
        "common-voice-13/clips/two.flac": SPEECH,
        "conversations/a.cha": f"*PS01:\t{WRITTEN}\n" * 9,
        "dialogues/dialogues_001.json": json.dumps([{"turns": [{"utterance": PROSE}]}]),
        "earnings-calls/a.nlp": "token|punctuation\n" + "the|\nriver|.\n" * 9,
        "interviews/audio/CAR0001.flac": SPEECH,
        "interviews/text/CAR0001.txt": "D: After dinner, we walked down to the river\n\nP: " + WRITTEN[42:],
        "librispeech/dev-other/1/2/1-2.trans.txt": "".join(f"1-2-{n} {SAID.upper()}\n" for n in range(9)),
        **{f"librispeech/dev-other/1/2/1-2-{n}.flac": SPEECH for n in range(9)},
        "librispeech-voices/7-8-9.flac": SPEECH,
        "meetings/a.json": json.dumps({"meeting_transcripts": [{"content": PROSE}]}),
        "noise/hiss.wav": wav(rng.normal(0, 0.1, 16000)),
        "podcasts/a.md": PROSE,
        "public-talks/a.md": PROSE,
        **{f"rooms/{room}.wav": echo for room in english_sources.ROOMS},
        "sam/voice_over_recordings/recording_script.xml": f'<fileid id="f1"> {WRITTEN}</fileid>',
        "sam/voice_over_recordings/mmu_f1.flac": SPEECH,
        "speechocean762/train/text": f"000010011\t{SAID.upper()}\n",
        "speechocean762/WAVE/SPEAKER0001/000010011.flac": SPEECH,
        "spelled-names/metadata.csv": f"file_name,Name,Number,Address\nAddresses/r1.flac,Jo Li,12,{SAID}\n",
        "spelled-names/Addresses/r1.flac": SPEECH,
        "star/1.json": json.dumps({"Events": [{"Action": "utter", "Text": PROSE}]}),
        "telephone-prompts/core-sounds-en.txt": f"; A title\n\nwalk: {WRITTEN}\nbeep: [a tone]\n",
        "telephone-prompts/walk.wav": wav(soundfile.read(SPEECH)[0]),
        "telephone-prompts/beep.wav": echo,
        "voice-of-america/public/materials/index.json": json.dumps(voa),
        "voice-of-america/public/materials/audio/voa-1.flac": SPEECH,
        "wikipedia/wiki_00": PROSE,
    }


@pytest.fixture(scope="module")
def model():
    return asr.Model.load()


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")])
@pytest.mark.parametrize("name", english_sources.SPEECH)
def test_each_source_gives_its_recordings_and_texts(tmp_path, name, saved):
    files = {key: saved(value) if isinstance(value, str) else value for key, value in miniature().items()}
    speech = english_sources.SPEECH[name]
    (only,) = speech.read(lay_out(tmp_path, files) / speech.source)
    assert only.audio.exists()
    assert words(only.text or "") == ([] if speech.text == "none" else SAID.split())


def test_names_and_numbers_are_spelled_out(tmp_path):
    rows = "file_name,Name,Number,Address\nNames/r.wav,Jo Li,12,x\nNumbers/r.wav,Jo Li,12,x\nNames/absent.wav,A,1,x\n"
    lay_out(tmp_path, {"metadata.csv": rows, "Names/r.wav": "", "Numbers/r.wav": ""})
    assert [each.text for each in everyday_speech.spelled_names(tmp_path)] == ["Jo J O Li L I", "1 2"]


@pytest.mark.parametrize(
    ("written", "heard", "shared"),
    [
        ("It was 5. We left.", ["it was fine", "we laughed"], ["it was five", "we left"]),
        (
            "Dr. Li is in St. Louis, we know.",
            ["doctor lee is in saint lewis", "we no"],
            ["doctor li is in saint louis", "we know"],
        ),
        (
            "Good morning. See you.",
            ["good morning", "it skipped this clip", "see you"],
            ["good morning", "", "see you"],
        ),
        ("", ["one", "two"], ["", ""]),
    ],
)
def test_a_windows_text_is_divided_among_its_clips(written, heard, shared):
    assert share_out(written, heard) == shared


def test_a_label_is_the_teachers_and_is_kept_only_where_both_agree(model, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000), 16000)
    clips = [Utterance(name, SPEECH) for name in "abc"] + [Utterance("silent", tmp_path / "silent.wav")]
    near, windows = WRITTEN.replace("dinner", "supper"), []

    def teacher(batch):
        windows.extend(batch)
        return [f"{near} {WRITTEN}", "Thank you for watching."]

    labelled = label(clips, asr.Recognizer(model), teacher, 12)
    assert [(each.id, each.text) for each in labelled] == [("a", SAID.replace("dinner", "supper")), ("b", SAID)]
    assert len(windows) == 2 and max(map(len, windows)) <= 12 * 16000


def test_cutting_keeps_only_what_the_text_and_the_audio_share(model):
    loose = Utterance("loose", SPEECH, "After dinner we walked down to the river.")
    (piece,) = cut([loose, Utterance("wrong", SPEECH, "Seventeen purple elephants juggle quickly.")], model)
    assert piece.text == "after dinner we walked down to the river"
    assert asr.Recognizer(model).transcribe(piece).text == piece.text


def test_speech_of_a_test_set_is_left_out_by_its_name_or_its_words(tmp_path):
    texts = {"a": "the very same words as the test has", "b": "other words", "tested": "more"}
    files = {"cv-valid-dev.csv": "filename,text\n" + "".join(f"{name}.wav,{text}\n" for name, text in texts.items())}
    lay_out(tmp_path, files | {f"{name}.wav": "" for name in texts})
    (tmp_path / "test.tsv").write_text(f"id\taudio\ttext\ntested\ta.wav\t{texts['a']} too\n")
    kept = prepare_speech("common-voice-1", tmp_path, Overlap([tmp_path / "test.tsv"]), None, tmp_path)
    assert [each.id for each in kept] == ["b"]


def test_audiobooks_are_at_most_half_and_come_from_every_reader():
    books = [Utterance(f"{reader}-{n}", SPEECH, "two words", reader) for reader in "xyz" for n in range(50)]
    chosen = balanced(books, {"interviews": [Utterance("talk", SPEECH, "three more words", "doctor")]})
    assert len({each.id for each in chosen}) == len(chosen) == 4 + 6
    assert sorted(each.speaker for each in chosen[4:]) == list("xxyyzz")


def test_the_dictionary_corrects_and_adds(tmp_path):
    (tmp_path / "d").write_text("tv T IY1 V IY1\ntv(2) T EH2 L AH0 V IH1 ZH AH0 N\nand AH0 N D\n")
    dictionary = english_lexicon(tmp_path / "d")
    assert [each.phones for each in dictionary["tv"]] == [("T", "IY", "V", "IY")]
    assert [(each.phones, each.probability < 1) for each in dictionary["and"]][::2] == [
        (("AH", "N", "D"), False),
        (("AH", "N"), True),
    ]


def test_calibration_error_and_halves():
    confidence, right = np.array([0.95, 0.95, 0.25, 0.25]), np.array([True, False, False, False])
    assert Judged(None, confidence, right).calibration_error == pytest.approx((0.9 + 0.5) / 4)
    fitting, rest = halves([Utterance(str(n), SPEECH, speaker="abc"[n % 3]) for n in range(9)])
    assert {each.speaker for each in fitting} == {"a", "c"} and len(rest) == 3


def test_a_repository_is_cloned_once_and_its_links_are_not_followed(tmp_path):
    home = lay_out(tmp_path / "home", {"data/a.txt": "text"})
    (home / "data/link").symlink_to(tmp_path)
    for command in ["init"], ["add", "."], ["-c", "user.name=a", "-c", "user.email=a@a.example", "commit", "-m", "a"]:
        subprocess.run(["git", "-C", home, *command], check=True, capture_output=True)
    folder = obtain(Repository(home.as_uri(), "data"), tmp_path / "out")
    shutil.rmtree(home)
    assert obtain(Repository(home.as_uri(), "data"), tmp_path / "out") == folder
    assert (folder / "a.txt").read_text() == "text" and not (folder / "link").is_symlink()
    with pytest.raises(asr.InputError, match="could not fetch"):
        obtain(Repository(home.as_uri()), tmp_path / "other")


def test_sources_that_need_a_local_copy_are_all_named_before_any_work(tmp_path):
    with pytest.raises(asr.InputError, match="common-voice-13.*figshare.*wikipedia"):
        english_sources.locate(tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_recipe_runs_from_nothing_to_a_model_and_then_does_nothing_again(tmp_path, model, monkeypatch):
    pytest.importorskip("torch")
    from asr.training.detectors import scenes
    from asr.training.detectors import train as detector
    from corpora_scripts import english_networks, english_recipe, english_speech, mixed_lm

    small = {
        english_recipe: {"SEED_EPOCHS": 250, "EPOCHS": 10},
        mixed_lm: {"HELD_OUT_WORDS": 9},
        english_networks: {"SCENES": 12, "DETECTOR_STEPS": 3, "TUNING_TALKS": 1, "NOISES": 3},
        scenes: {"INDOOR_SOUNDS": 2},
        detector: {"SEQUENCES": 4, "GAUSSIANS": 4},
    }
    for module, values in small.items():
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(english_speech, "load_teacher", lambda: lambda windows: [WRITTEN] * len(windows))
    monkeypatch.setattr(english_recipe, "require_teacher", lambda: None)
    entries = "".join(f"{word} {' '.join(model.lexicon[word][0].phones)}\n" for word in set(SAID.split()))
    sources = lay_out(tmp_path / "sources", miniature() | {"cmudict/cmudict.dict": entries})
    (tmp_path / "dev.tsv").write_text(
        f"id\taudio\ttext\ndev\t{SPEECH}\t{SAID.replace('to the', 'to a').replace('playing', 'play')}\n"
    )
    command = f"english {sources} --dev {tmp_path}/dev.tsv --work {tmp_path}/work -o {tmp_path}/out --jobs 1"
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    built = asr.Recognizer(tmp_path / "out/english", detector="none")
    assert built.settings.scorer == "hybrid" and built.transcribe(SPEECH).text == SAID
    assert asr.Detector.load(tmp_path / "out/detectors/lstm.npz").network
    assert read_corpus(tmp_path / "work/speech/common-voice-13-unvalidated.tsv").utterances[0].text == SAID
    times = {path: path.stat().st_mtime_ns for path in (tmp_path / "work").rglob("*.npz")}
    assert CliRunner().invoke(main, command).exit_code == 0
    assert times == {path: path.stat().st_mtime_ns for path in times}
    refused = CliRunner().invoke(main, f"{command} --test {tmp_path}/work/speech/sam.tsv")
    assert refused.exit_code != 0 and "other test sets" in refused.stderr
