"""Recognition with a grammar, and keywords by text."""

import json
import math

import numpy as np
import pytest
import soundfile

import asr
from asr.corpus import read_corpus
from asr.decoding.grammar_prior import grammar_prior, sentences_meant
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
    automaton = grammar_prior(grammar, english.model).automaton
    state, own, paid, expected = automaton.start, 0, 0.0, 0.0
    for word in map(grammar.words.index, SENTENCE.split()):
        (log_prob, state), (own, weight) = step(automaton, state, word), grammar.arcs[own][word]
        paid, expected = paid + log_prob, expected + weight
    assert paid + step(automaton, state, automaton.end_word)[0] == pytest.approx(expected + grammar.final[own])
    assert math.exp(expected) == pytest.approx(1 / 24)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("after after lunch we ran to the market", [[1, 2, 3, 4, 5, 6, 7]]),
        ("after lunch dinner we ran to the market river", [[0, 2, 3, 4, 5, 6, 8]]),
        ("after lunch we ran to the", []),
        ("lunch we ran to the market", []),
        ("never stop", []),
        ("stop never mind stop", [[0], [1, 2], [3]]),
        ("stop stop it", [[1, 2]]),
    ],
)
def test_words_that_are_taken_back_are_dropped(said, kept):
    grammar = Grammar.from_text(WALK + "public <other> = never mind | stop [it];")
    assert sentences_meant(grammar, list(map(grammar.words.index, said.split()))) == kept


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


def test_a_hesitation_is_passed_over(walker, cut, samples):
    er = samples[int(4.46 * 16000) : int(4.66 * 16000)]  # the end of "water"
    assert walker.transcribe(np.concatenate([cut(0, 2), er, cut(2, 8)]), 16000).text == SENTENCE


def said_to(recognizer, audio, how):
    if how == "file":
        return recognizer.transcribe(audio, 16000).said
    stream = recognizer.stream(16000)
    finals = [result for result in stream.feed(audio) + stream.close() if result.final]
    assert all(len(result.said) <= 1 for result in finals)
    return [each for result in finals for each in result.said]


def hush(seconds):
    return np.random.default_rng(1).normal(0, 1e-4, int(seconds * 16000)).astype(np.float32)


BOTH = pytest.mark.parametrize("how", ["file", "stream"])


@BOTH
@pytest.mark.parametrize("missing", ["after", "we", "down", "river"])
def test_one_more_word_means_no_match_and_is_reported(english, cut, missing, how):
    recognizer = english.with_grammar([SENTENCE.replace(missing, "")])
    (said,) = said_to(recognizer, cut(0, 8), how)
    assert (said.words, said.concepts, said.heard) == ((), None, SENTENCE) and said.probability < 0.5


@BOTH
@pytest.mark.parametrize("gap", [0, 1, 3])
def test_commands_stay_separate(english, cut, gap, how):
    recognizer = english.with_grammar(WALK + "public <look> = the (children | dogs) {who} playing;")
    first, second = said_to(recognizer, np.concatenate([cut(0, 8), hush(gap), cut(10, 13)]), how)
    assert (first.rule, first.concepts) == ("walk", {"meal": "dinner", "place": "river"})
    assert (second.rule, second.concepts) == ("look", {"who": "children"})
    assert second.start - first.end == pytest.approx(gap + 0.3, abs=0.15) and first.probability > 0.8


@BOTH
def test_a_command_may_hold_a_pause(english, cut, how):
    audio = np.concatenate([cut(0, 2), hush(1.2), cut(2, 8), hush(3)])
    assert [each.text for each in said_to(english.with_grammar([SENTENCE]), audio, how)] == [SENTENCE]


@BOTH
def test_quieter_speech_neither_blocks_a_command_nor_becomes_one(english, cut, sample, how):
    talk = asr.read_audio(sample.with_name("talk.ogg"), 16000)[: 12 * 16000]
    own = cut(0, 8)
    audio = talk * (own.std() / talk.std() / 7)
    audio[3 * 16000 :][: len(own)] += own
    recognizer = english.with_grammar([SENTENCE, "and who lived there", "can you tell me when it was built"])
    assert [each.text for each in said_to(recognizer, audio, how) if each.words] == [SENTENCE]


def test_a_stream_answers_while_the_television_goes_on(english, cut, sample):
    talk = asr.read_audio(sample.with_name("talk.ogg"), 16000)[8000:]
    own = cut(0, 8)
    audio = talk[: len(own) + 20000] * (own.std() / talk.std() / 7)
    audio[: len(own)] += own
    finals = [result.text for result in english.stream(16000, grammar=[SENTENCE]).feed(audio) if result.final]
    assert finals == [SENTENCE] and english.grammar is None


def test_free_text_and_lists(english, samples):
    grammar = "public <a> = after <meal> {meal} we <TEXT> {deed} and saw the <who> {who} playing in the water;"
    recognizer = english.with_grammar(grammar, lists={"meal": ["Dinner", "Lunch"], "who": ["dogs"]})
    assert recognizer.transcribe(samples, 16000).concepts is None
    recognizer.set_list("who", {"dogs": 1, "children": 2})
    wanted = {"meal": "Dinner", "deed": "walked down to the river", "who": 2}
    assert recognizer.transcribe(samples, 16000).concepts == wanted
    with pytest.raises(asr.InputError, match="no sentence uses a rule whom"):
        recognizer.set_list("whom", ["x"])


def test_values_are_as_the_grammar_wrote_them(english):
    grammar = english.with_grammar("public <a> = (TV {on} | 10 {written}) (0..100,5) {n} (1..9 percent) {m};").grammar
    assert grammar.meaning("t v twenty five two percent") == ("a", {"on": "TV", "n": 25, "m": "2 percent"})
    assert grammar.concepts("ten zero one percent")["written"] == "10" and not grammar.accepts("ten six one percent")
    for bad in "public <a> = 9..1;", "public <a> = 1..999999;", ["1..5 times"]:
        with pytest.raises(asr.InputError, match=r"\d\.\.\d"):
            english.with_grammar(bad)


@pytest.fixture(scope="module")
def sleeper(english):
    return asr.Recognizer(english.model, grammar=["playing in the water", "down to the river"], wake_word="children")


@BOTH
def test_only_the_command_after_a_wake_word_is_heeded(sleeper, samples, cut, how):
    assert [each.text for each in said_to(sleeper, samples, how)] == ["playing in the water"]  # in one breath
    audio = np.concatenate([cut(4, 8), hush(3), cut(11, 12), hush(3), cut(4, 8), hush(3), cut(4, 8)])
    assert [(each.text, round(each.start)) for each in said_to(sleeper, audio, how)] == [("down to the river", 8)]


def test_a_hit_comes_once_and_does_not_wait_for_a_pause(sleeper, samples):
    stream = sleeper.stream(16000)
    chunks = enumerate([*map(stream.feed, np.split(samples, range(320, len(samples), 320))), stream.close()], 1)
    ((now, hit),) = [(number / 50, hit) for number, results in chunks for result in results for hit in result.hits]
    assert hit.keyword == "children" and now - hit.end <= 0.5


def test_real_negations_are_refused_and_real_orders_pass(english, data):
    recognizer = english.with_grammar(data / "commands/home.jsgf")
    negations = [
        each for each in read_corpus(data / "commands/synthetic.tsv").utterances if each.columns["kind"] == "negation"
    ]
    assert [result.concepts for result in recognizer.transcribe_all(negations)] == [None] * 20
    recognizer.use_grammar(data / "commands/coffee.jsgf")
    orders = sorted((data / "commands/coffee").iterdir())[:20]
    assert sum(result.rule == "order" for result in recognizer.transcribe_all(orders)) >= 18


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
