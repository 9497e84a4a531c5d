"""Enrolling, verifying and diarizing, as users do."""

import collections
import dataclasses
import itertools
import json

import numpy as np
import pytest
import scipy.signal
import soundfile
import soxr

import asr
from asr import degrade
from asr.corpus import Corpus, Utterance, read_corpus
from asr.corpus.rttm import read_rttm
from asr.speakers import diarization, training, verification
from asr.speakers.model import BUNDLED

RATE = 16000


def voiced(samples, speed):
    """Played at another speed, a voice is somebody else's."""
    return soxr.resample(samples, RATE * speed, RATE)


@pytest.fixture(scope="module")
def clips(samples, tmp_path_factory):
    folder, half = tmp_path_factory.mktemp("clips"), len(samples) // 2
    made = {"a1": samples[:half], "a2": samples[half:], "b": voiced(samples, 1.35), "c": voiced(samples, 0.7)}
    made |= {"short": samples[half : half + int(0.3 * RATE)], "silence": np.zeros(RATE)}
    made["talk"] = np.concatenate([samples, made["b"], samples[RATE // 3 :], made["b"][RATE // 3 :]])
    for name, audio in made.items():
        soundfile.write(folder / f"{name}.wav", audio, RATE)
    return folder


@pytest.fixture
def here(clips, monkeypatch):
    monkeypatch.chdir(clips)


@pytest.fixture
def readers(data):
    by_speaker = collections.defaultdict(list)
    for each in read_corpus(data / "librispeech/dev-quick.tsv").utterances:
        by_speaker[each.speaker].append(each)
    return list(by_speaker.values())


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_bundled_model_is_small():
    assert BUNDLED.stat().st_size <= 15_000_000


def test_two_clips_get_a_decision_and_a_short_one_is_refused(run_asr, here):
    result = run_asr("verify", "a1.wav", "a2.wav", "short.wav", "b.wav", "silence.wav", "--format", "json")
    assert [(each["id"], each["same_speaker"]) for each in records(result)] == [("a2", True), ("b", False)]
    assert (result.exit_code, result.stderr.count("too short")) == (1, 2)


def test_profiles_name_the_speaker_or_say_unknown(run_asr, here, tmp_path):
    assert run_asr("enroll", "a1.wav", "-o", tmp_path / "a.voice", "--name", "Åda L").exit_code == 0
    run_asr("enroll", "b.wav", "-o", tmp_path / "bob")
    for enrolled in [tmp_path], [tmp_path / "a.voice", tmp_path / "bob"]:
        lines = run_asr("verify", *enrolled, "a2.wav", "b.wav", "c.wav").stdout.splitlines()
        assert [line.split("\t")[2] for line in lines] == ["Åda L", "bob", "unknown"]
    assert run_asr("enroll", "a1.wav", "-o", "a2.wav").exit_code == 2


def test_a_profile_is_refused_by_another_model_or_format(clips, tmp_path, monkeypatch):
    verifier, path = asr.Verifier(), tmp_path / "a.voice"
    verifier.enroll(clips / "a1.wav").save(path)
    direct = verifier.verify(clips / "a1.wav", clips / "a2.wav").score
    assert verifier.verify(path, clips / "a2.wav").score == pytest.approx(direct, abs=1e-3)
    other = dataclasses.replace(verifier.model, fingerprint=1)
    with pytest.raises(asr.InputError, match="different speaker model"):
        asr.Verifier(other).verify(path, clips / "a2.wav")
    with pytest.raises(asr.InputError, match="not a speaker model"):
        asr.Verifier(path)
    monkeypatch.setattr(verification, "PROFILE_FORMAT", 3)
    verifier.enroll(clips / "a1.wav").save(path)
    with pytest.raises(asr.InputError, match="has profile format 3"):
        asr.Profile.load(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(asr.InputError, match="damaged"):
        asr.Profile.load(path)


def test_the_pass_phrase_must_be_said(run_asr, here, sample, said):
    for phrase, right in (said, True), ("Open sesame!", False):
        (found,) = records(run_asr("verify", "a1.wav", sample, "--phrase", phrase, "--format", "json"))
        assert (found["score"] > 1, found["phrase_said"], found["same_speaker"]) == (True, right, right)


def test_a_channel_is_chosen_and_profiles_may_be_files(samples, said, clips, tmp_path):
    verifier, call = asr.Verifier(), np.column_stack([np.resize(voiced(samples, 1.35), len(samples)), samples])
    files = [tmp_path / f"{name}.voice" for name in ("left", "right")]
    for channel, path in enumerate(files, 1):
        verifier.enroll(call, sample_rate=RATE, channel=channel, name=path.stem).save(path)
    assert [verifier.verify(files, clips / name).speaker for name in ("b.wav", "a2.wav")] == ["left", "right"]
    assert verifier.verify(files, call, RATE, channel=2, phrase=said).speaker == "right"


def test_trials_keep_their_order_and_give_an_error_rate(run_asr, clips, tmp_path):
    (trials := clips / "trials.csv").write_text("enrol,test,same\na1.wav,b.wav,0\na1.wav,no.wav,1\na1.wav,a2.wav,1\n")
    result = run_asr("verify", "--trials", trials, "--format", "json", "--det", tmp_path / "det.png")
    assert [each["same_speaker"] for each in records(result)] == [False, None, True]
    assert (result.exit_code, "no.wav" in result.stderr, "EER 0.00% over 2" in result.stderr) == (1, True, True)
    assert (tmp_path / "det.png").read_bytes().startswith(b"\x89PNG")
    assert run_asr("verify", "--trials", trials, "-o", trials).exit_code == 2


def test_diarize_writes_rttm_and_json(run_asr, here, samples, tmp_path):
    run_asr("diarize", "talk.wav", "--speakers", 2, "-o", tmp_path / "talk.rttm")
    turns = read_rttm(tmp_path / "talk.rttm")
    assert next(turn for turn in turns if turn.speaker == "speaker2").start == pytest.approx(
        len(samples) / RATE, abs=0.5
    )
    short, silence = records(run_asr("diarize", "short.wav", "silence.wav", "--format", "json"))
    assert [list(each) for each in short["segments"]] == [["start", "end", "speaker"]]
    assert silence == {"id": "silence", "segments": []}


def test_one_voice_is_one_speaker_on_the_originals_clock(sample):
    turns = asr.diarize(Utterance("part", sample, start=1.0))
    assert ({turn.speaker for turn in turns}, turns[0].start >= 1) == ({"speaker1"}, True)


def test_decode_says_who_said_what(run_asr, here, sample, said):
    lines = run_asr("decode", "talk.wav", "--diarize", "--speakers", 2).stdout.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["speaker1", "speaker2"] * 2
    assert lines[0].split()[1:4] == said.split()[:3]
    for form, expected in ("vtt", "<v speaker1>"), ("srt", "\nspeaker1: "), ("textgrid", '"speaker1 - words"'):
        assert expected in run_asr("decode", "a1.wav", "--diarize", "--format", form).stdout
    plain, named = (records(run_asr("decode", "a1.wav", "--format", "json", *more))[0] for more in ([], ["--diarize"]))
    assert list(plain["words"][0]) == ["word", "start", "end", "confidence"]
    assert {word["speaker"] for word in named["words"]} == {"speaker1"}


def test_a_model_trained_on_new_voices_tells_others_apart(run_asr, samples, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "GAUSSIANS", 4)
    rows = ["audio,speaker"]
    for number, speed in enumerate(np.geomspace(0.7, 1.4, 8)):
        for part, audio in enumerate(np.array_split(voiced(samples, speed), 3)):
            for copy in range(3):
                soundfile.write(tmp_path / (name := f"{number}-{part}-{copy}.wav"), audio[copy * 999 :], RATE)
                rows.append(f"{name},{number}")
    (manifest := tmp_path / "voices.csv").write_text("\n".join(rows))
    assert run_asr("train-speakers", manifest, "-o", tmp_path / "own.npz").exit_code == 0
    verifier, (low, high) = (
        asr.Verifier(tmp_path / "own.npz"),
        (np.array_split(voiced(samples, x), 2) for x in (0.8, 1.2)),
    )
    assert verifier.verify(low[0], low[1], RATE).score > verifier.verify(low[0], high[1], RATE).score
    with pytest.raises(asr.InputError, match="different speaker model"):
        verifier.compare([asr.Verifier().enroll(low[0], sample_rate=RATE)], verifier.enroll(low[1], sample_rate=RATE))
    manifest.write_text("\n".join(rows[:19]))
    assert "give at least 8" in run_asr("train-speakers", manifest, "-o", tmp_path / "few.npz").stderr


def test_eight_speakers_with_two_clips_each_are_enough(samples, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "GAUSSIANS", 4)
    utterances = []
    for number, speed in enumerate(np.geomspace(0.7, 1.4, 8)):
        for part, audio in enumerate(np.array_split(voiced(samples, speed), 2)):
            soundfile.write(path := tmp_path / f"{number}-{part}.wav", audio, RATE)
            utterances.append(Utterance(path.stem, path, speaker=str(number)))
    assert np.isfinite(asr.Verifier(asr.train_speakers(utterances)).verify(*utterances[:2]).score)


def test_training_takes_a_corpus_and_a_path_to_noise(sample, clips, tmp_path):
    corpus = Corpus([Utterance("a", sample, speaker="ada")])
    with pytest.raises(asr.InputError, match="give at least 8"):
        asr.train_speakers(corpus, noise=clips / "c.wav")
    (tmp_path / "noise.csv").write_text("audio\nno.wav\nnone.wav\n")
    with pytest.raises(asr.InputError, match=r"^.*no\.wav.*first of 2 faults\)$"):
        asr.train_speakers(corpus, noise=tmp_path / "noise.csv")


def test_five_seconds_of_each_voice_are_enough(readers):
    longest = [max((soundfile.read(each.audio)[0] for each in own), key=len) for own in readers]
    pairs = list(itertools.pairwise(audio for audio in longest if len(audio) >= 10 * RATE))

    def count(audio):
        return len({turn.speaker for turn in asr.diarize(audio, RATE)})

    assert len(pairs) > 30 and {count(one[: 10 * RATE]) for one, _ in pairs} == {1}
    assert np.mean([count(np.append(one[: 5 * RATE], other[: 5 * RATE])) == 2 for one, other in pairs]) >= 0.9


def test_real_readers_are_identified(readers):
    verifier = asr.Verifier()
    profiles = [verifier.enroll(*own[:2], name=own[0].speaker) for own in readers[:20]]
    heard = [verifier.enroll(own[2]) for own in readers]
    names = [verifier.compare(profiles, each).speaker for each in heard]
    assert all(name in (None, own[0].speaker) for name, own in zip(names, readers, strict=True))
    assert names[:20].count(None) <= 10
    likeliest = [asr.Verifier(threshold=-99).compare(profiles, each).speaker for each in heard[:20]]
    assert sum(name == profile.name for name, profile in zip(likeliest, profiles, strict=True)) >= 18


@pytest.mark.parametrize("section", [1000, 100])
def test_a_real_talk_has_its_speakers_across_sections(readers, section, monkeypatch):
    monkeypatch.setattr(diarization, "_SECTION", section)
    turns = [soundfile.read(own[number].audio)[0] for number in range(3) for own in readers[:3]]
    found = asr.diarize(np.concatenate(turns), RATE)
    lengths = np.array([len(audio) for audio in turns]) / RATE
    middles = np.cumsum(lengths) - lengths / 2
    heard = [next(turn.speaker for turn in found if turn.end > middle) for middle in middles]
    assert heard == ["speaker1", "speaker2", "speaker3"] * 3


@pytest.mark.parametrize("rate", [12000, 15000])
def test_a_shared_cut_in_bandwidth_is_not_a_shared_voice(readers, rate):
    verifier, clips = asr.Verifier(), [asr.read_audio(own[0].audio, rate) for own in readers[:16]]
    profiles = [verifier.enroll(clip, sample_rate=rate) for clip in clips]
    assert np.mean([verifier.compare([a], b).same_speaker for a, b in itertools.combinations(profiles, 2)]) < 0.15


def without_faint_highs(clip):
    """As AAC saves bits."""
    hertz, _, spectra = scipy.signal.stft(clip, RATE, nperseg=1024)
    highs = np.abs(spectra[hertz > 7400]).sum(axis=0)
    spectra[np.ix_(hertz > 7400, highs < np.quantile(highs, 0.7))] = 0
    return scipy.signal.istft(spectra, RATE, nperseg=1024)[1]


DAMAGES = {
    "mp3": lambda clip, _: degrade.through_mp3(clip, 44100, 32),
    "narrow mp3": lambda clip, _: degrade.through_mp3(clip, RATE, 16),
    "passing cut": lambda clip, _: without_faint_highs(clip),
    "rain": lambda clip, rain: degrade.add_noise(clip, np.roll(rain, 7 * len(clip)), 15),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_shared_codec_or_noise_is_not_a_shared_voice(readers, data, damage):
    verifier, rain = asr.Verifier(), asr.read_audio(data / "noise/eval/esc10-rain.ogg", RATE)
    clips = ([DAMAGES[damage](asr.read_audio(each.audio, RATE), rain) for each in own[:2]] for own in readers[:16])
    first, second = zip(*([verifier.enroll(clip, sample_rate=RATE) for clip in own] for own in clips), strict=True)
    accepted = np.array([[verifier.compare([one], other).same_speaker for other in second] for one in first])
    assert accepted[~np.eye(16, dtype=bool)].mean() < 0.15 and accepted.diagonal().mean() > 0.6


def test_a_profile_keeps_its_voice_and_conditions(samples, tmp_path):
    verifier, rng = asr.Verifier(), np.random.default_rng(0)
    clean, noisy = (verifier.enroll(degrade.with_hiss(samples, rng, 0, x), sample_rate=RATE) for x in (60, 15))
    noisy.save(tmp_path / "a.voice")
    loaded = verifier.profile(tmp_path / "a.voice")
    assert loaded.voice.noisiness > 0.5 > clean.voice.noisiness
    assert verifier.compare([loaded], clean).score == pytest.approx(verifier.compare([noisy], clean).score, abs=1e-3)


def test_strangers_who_share_a_microphone_and_words_are_refused(data):
    clips = [each for each in read_corpus(data / "an4/test.tsv").utterances if soundfile.info(each.audio).duration >= 3]
    verifier = asr.Verifier()
    pairs = list(itertools.combinations([(verifier.enroll(each), each.speaker) for each in clips], 2))
    accepted = np.array([verifier.compare([a], b).same_speaker for (a, _), (b, _) in pairs])
    same = np.array([a == b for (_, a), (_, b) in pairs])
    assert accepted[~same].mean() <= 0.05 and accepted[same].mean() >= 0.8


def test_an_interview_has_two_speakers(data):
    assert len({turn.speaker for turn in asr.diarize(data / "spontaneous/CAR0002.mp3")}) == 2


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_a_given_count_holds_for_the_whole_recording(readers, count, monkeypatch):
    monkeypatch.setattr(diarization, "_SECTION", 60)
    parts = [np.concatenate([soundfile.read(each.audio)[0] for each in own[:3]]) for own in readers[:3]]
    turns = asr.diarize(np.concatenate(parts), RATE, speakers=count)
    assert len({turn.speaker for turn in turns}) == count
    if count == 3:
        assert len(list(itertools.groupby(turn.speaker for turn in turns))) == 3


def test_the_recipe_trains_a_network_and_keeps_old_profiles_valid(samples, clips, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from asr.training.voices import batches
    from corpora_scripts import speaker_model

    monkeypatch.setattr(batches, "_NOISES", 4)
    monkeypatch.setattr(speaker_model, "_HELD_OUT", 2)
    rows, ocean = ["audio,speaker,text"], []
    for name in "noise", "librispeech-voices", "speechocean762/train", "common-voice-1", "common-voice-13":
        (tmp_path / name).mkdir(parents=True)
    soundfile.write(tmp_path / "noise/hiss.wav", np.random.default_rng(0).normal(0, 0.1, RATE), RATE)
    for number, part in itertools.product(range(4), range(2)):
        audio = voiced(samples[999 * part :], 0.75 + 0.15 * number)
        for name in (
            "{}-{}",
            "librispeech-voices/9{}-{}",
            "speechocean762/0000{}000{}",
            "common-voice-1/{}{}",
            "common-voice-13/{}{}",
        ):
            soundfile.write(tmp_path / f"{name.format(number, part)}.wav", audio, RATE)
        rows.append(f"{number}-{part}.wav,{number},{number} {part}")
        ocean.append(f"0000{number}000{part} text")
    (tmp_path / "books.csv").write_text("\n".join(rows))
    (tmp_path / "speechocean762/train/text").write_text("\n".join(ocean))
    speaker_model.build_speaker_model([tmp_path / "books.csv"], tmp_path, tmp_path, tmp_path / "new.npz", 2, 1)
    new = asr.SpeakerModel.load(tmp_path / "new.npz")
    assert new.fingerprint == asr.SpeakerModel.load().fingerprint
    assert np.isfinite(asr.Verifier(new).verify(clips / "a1.wav", clips / "a2.wav").score)
