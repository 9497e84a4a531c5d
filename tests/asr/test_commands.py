"""Recognition with a grammar, and keywords by text."""

import json
import math

import numpy as np
import pytest
import soundfile

import asr
from asr.decoding import commands
from asr.decoding.grammar_prior import HESITATION, grammar_prior, meant
from lm.automaton import step
from lm.grammar import Grammar

WALK = """#JSGF V1.0; grammar walk;
public <walk> = after (dinner | lunch) {meal} we (walked | ran) [down] to the (river | station | market) {place};
"""
SENTENCE = "after dinner we walked down to the river"


@pytest.fixture(scope="module")
def cut(english, samples):
    """cut(i, j) is the audio of the sample's words i to j, or of a share of them."""
    words = english.transcribe(samples, 16000).words

    def part(first, end, share=1.0):
        audio = samples[int(words[first].start * 16000) : int(words[end - 1].end * 16000)]
        hush = np.random.default_rng(0).normal(0, 1e-4, 2400).astype(np.float32)
        return np.concatenate([hush, audio[: int(share * len(audio))], hush])

    return part


@pytest.fixture(scope="module")
def walker(english):
    return asr.Recognizer(english.model, grammar=Grammar.from_text(WALK))


def test_the_prior_gives_sentences_the_grammars_own_probability(english):
    grammar = Grammar.from_text(WALK)
    automaton, state, own, paid, expected = grammar_prior(grammar, english.model, "gmm").automaton, 0, 0, 0.0, 0.0
    for word in map(grammar.words.index, SENTENCE.split()):
        (log_prob, state), (own, weight) = step(automaton, state, word), grammar.arcs[own][word]
        paid, expected = paid + log_prob, expected + weight
    assert paid + step(automaton, state, automaton.end_word)[0] == pytest.approx(expected + grammar.final[own])
    assert math.exp(expected) == pytest.approx(1 / 24)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("after after lunch we ran to the market", [1, 2, 3, 4, 5, 6, 7]),
        ("after lunch dinner we ran to the market river", [0, 2, 3, 4, 5, 6, 8]),
        ("after lunch we ran to the", None),
        ("lunch we ran to the market", None),
    ],
)
def test_words_that_are_taken_back_are_dropped(said, kept):
    grammar = Grammar.from_text(WALK)
    assert meant(grammar, list(map(grammar.words.index, said.split()))) == kept


def test_a_sentence_gives_its_concepts(walker, cut):
    result = walker.transcribe(cut(0, 8), 16000)
    assert (result.text, result.concepts) == (SENTENCE, {"meal": "dinner", "place": "river"})
    assert result.words[0].start == pytest.approx(0.15, abs=0.06) and min(x.confidence for x in result.words) > 0.5


@pytest.mark.parametrize("span", [(8, 16), (0, 16), (0, 4), (11, 12)])
def test_other_speech_gives_no_match(walker, cut, span):
    result = walker.transcribe(cut(*span), 16000)
    assert (result.words, result.concepts) == ((), None)


@pytest.mark.parametrize("stumble", ["restart", "repeat", "cut off"])
def test_a_stumble_does_not_break_a_match(walker, cut, stumble):
    parts = {
        "restart": [cut(0, 3), cut(0, 8)],
        "repeat": [cut(0, 4), cut(2, 8)],
        "cut off": [cut(0, 3), cut(3, 4, 0.55), cut(3, 8)],
    }[stumble]
    assert walker.transcribe(np.concatenate(parts), 16000).text == SENTENCE


def test_a_hesitation_is_heard_as_one_and_passed_over(walker, cut, samples, monkeypatch):
    er, paths, explains = samples[int(4.46 * 16000) : int(4.66 * 16000)], [], commands._explains  # the end of "water"
    monkeypatch.setattr(commands, "_explains", lambda own, sounds: paths.append(sounds) or explains(own, sounds))
    assert walker.transcribe(np.concatenate([cut(0, 2), er, cut(2, 8)]), 16000).text == SENTENCE
    assert f"dinner {HESITATION} we" in " ".join(word for word, _ in paths[0])


def test_grammars_switch_between_the_utterances_of_a_stream(english, cut):
    recognizer, pause = asr.Recognizer(english.model), np.zeros(24000, np.float32)
    stream, heard = recognizer.stream(16000), []
    for grammar in ["the children", "the station"], ["good morning"], None:
        recognizer.use_grammar(grammar)
        heard += [(x.text, x.concepts) for x in stream.feed(np.concatenate([cut(10, 12), pause])) if x.final]
    *matched, (dictated, concepts) = heard
    assert matched == [("the children", {}), ("", None)]
    assert dictated.endswith("the children") and concepts is None  # The cut starts in the end of "saw".


def test_the_command_takes_phrases_and_reports_guesses(run_asr, cut, tmp_path):
    soundfile.write(tmp_path / "a.wav", cut(10, 12), 16000)
    soundfile.write(tmp_path / "b.wav", cut(0, 4), 16000)
    (tmp_path / "list.txt").write_text("The childrin!\nRoom 101\n")
    result = run_asr("decode", tmp_path, "--grammar", tmp_path / "list.txt", "--format", "json")
    records = [(x["text"], x["concepts"]) for x in map(json.loads, result.stdout.splitlines())]
    assert records == [("the childrin", {}), ("", None)] and "childrin" in result.stderr
    assert run_asr("decode", tmp_path, "--grammar", "dates", "--lm", "x").exit_code == 2


def test_digits_in_a_phrase_offer_their_spoken_forms(english):
    grammar = asr.Recognizer(english.model).use_grammar(["Room 101"])
    assert grammar.accepts("room one oh one") and grammar.accepts("room one hundred and one")


def test_pocketsphinxs_recordings_match_their_grammars(english, data):
    folder, recognizer = data / "formats/pocketsphinx", asr.Recognizer(english.model)
    recognizer.use_grammar(folder / "cards.gram")
    for line in (folder / "cards.transcription").read_text().splitlines():
        _, *words, _, name = line.split()
        assert recognizer.transcribe(folder / f"{name.strip('()')}.wav").text.split() == words
    recognizer.use_grammar(folder / "goforward.gram")
    assert recognizer.transcribe(folder / "goforward.raw").text == "go forward ten meters"


@pytest.fixture(scope="module")
def spotter(english):
    return asr.Spotter(["water", "Down to the river", "chilldren playing", "submarine"], english.model)


def test_words_and_phrases_are_spotted_with_their_times(english, spotter, samples):
    words, hits = english.transcribe(samples, 16000).words, {x.keyword: x for x in spotter.spot(samples, 16000)}
    assert "chilldren" not in english.model.vocabulary.index  # so its pronunciation is a guess
    assert hits.keys() == {"water", "Down to the river", "chilldren playing"}
    river = hits["Down to the river"]
    assert (river.start, river.end) == pytest.approx((words[4].start, words[7].end), abs=0.08)


def test_a_keyword_inside_another_is_found_too(english, samples):
    found = asr.Spotter(["children", "children playing"], english.model).spot(samples, 16000)
    assert sorted(hit.keyword for hit in found) == ["children", "children playing"]


def test_a_threshold_that_nothing_could_reach_is_refused(english):
    with pytest.raises(asr.InputError, match="not a number"):
        asr.Spotter("children", english.model, threshold=float("nan"))


def test_blank_phones_leave_the_keyword_to_the_lexicon(english, samples):
    assert [hit.keyword for hit in asr.Spotter({"children": " "}, english.model).spot(samples, 16000)] == ["children"]


def test_a_stream_gives_a_hit_at_the_next_pause(spotter, cut):
    stream = spotter.stream(16000)
    hits = stream.feed(np.concatenate([cut(0, 8), np.zeros(12000, np.float32)]))
    assert [hit.keyword for hit in hits] == ["Down to the river"] and stream.close() == []


def test_spot_warns_and_takes_phones(run_asr, sample, tmp_path):
    (tmp_path / "list.txt").write_bytes(b"\xef\xbb\xbf# mine\r\nplay\r\n\r\nday\r\nkids = CH IH L D R AH N\r\n")
    result = run_asr("spot", sample, "--keywords", tmp_path / "list.txt", "--format", "json")
    assert "kids" in [hit["keyword"] for hit in json.loads(result.stdout)["hits"]]
    assert "'play' is too short" in result.stderr and "'day' sounds like the keyword 'play'" in result.stderr
    assert run_asr("spot", sample).exit_code == 2
    assert "has 0 words" in run_asr("spot", sample, "-k", "?").stderr
