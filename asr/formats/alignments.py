"""An alignment in each of `asr align`'s formats."""

import dataclasses
import functools
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from asr.alignment.results import AlignedText, AlignedWord
from asr.corpus.captions import NUMBERED_SPEAKER
from asr.corpus.names import for_nist
from asr.corpus.tables import csv_line
from asr.corpus.tiers import RawTier
from asr.formats.aligned_cues import aligned_cues
from asr.formats.captions import srt, vtt
from asr.formats.cues import Cue, Limits
from asr.formats.textgrid import textgrid
from asr.text.spoken import split_punctuation
from lm.text import words as folded_words

CSV_HEADER = "id,speaker,word_number,word,tier,text,start,end,duration,confidence"


def render(
    name: str,
    aligned: AlignedText,
    output_format: str,
    limits: Limits | None = None,
    *,
    english: bool = True,
    tiers: Sequence[RawTier] = (),
) -> str:
    """The result is meant for `print`, which adds the last line break. A TextGrid keeps the given `tiers`."""
    writers: dict[str, Callable[[str, AlignedText], str]] = {
        "text": _text,
        "json": _json,
        "ctm": functools.partial(_ctm, english=english),
        "textgrid": lambda _, aligned: textgrid(aligned, tiers),
        "csv": _csv,
        "phone-ctm": _phone_ctm,
        "srt": lambda _, aligned: srt(_with_speakers(aligned_cues(aligned, limits))),
        "vtt": lambda _, aligned: vtt(aligned_cues(aligned, limits)),
    }
    return writers[output_format](name, aligned)


def _json(name: str, aligned: AlignedText) -> str:
    record = {
        "id": name,
        "text": aligned.text,
        "words": [_word_record(word, aligned.passages[word.passage].speaker) for word in aligned.words],
        "untranscribed": [_times(start, end) for start, end in aligned.untranscribed],
    }
    return json.dumps(record, ensure_ascii=False)


def _word_record(word: AlignedWord, speaker: str | None) -> dict[str, Any]:
    phones = [
        {"phone": phone.phone, **_times(phone.start, phone.end), "confidence": round(float(phone.confidence), 3)}
        for phone in word.phones
    ]
    return {
        "word": word.word,
        **_times(word.start, word.end),
        "confidence": round(float(word.confidence), 3),
        "phones": phones,
        "spoken": word.spoken,
        "guessed": bool(word.guessed),
        "passage": int(word.passage),
        "offset": int(word.offset),
        **({"speaker": speaker} if speaker else {}),
    }


def _times(start: float | None, end: float | None) -> dict[str, float | None]:
    return {key: None if time is None else round(float(time), 4) for key, time in (("start", start), ("end", end))}


def _csv(name: str, aligned: AlignedText) -> str:
    """A row for each word, and then one for each of its phones."""
    lines = []
    for number, word in enumerate(aligned.words, 1):
        common = name, aligned.passages[word.passage].speaker or "", str(number), word.word
        rows = [("words", word.word, word.start, word.end, word.confidence)]
        rows += [("phones", phone.phone, phone.start, phone.end, phone.confidence) for phone in word.phones]
        for tier, text, start, end, confidence in rows:
            times = (
                ["", "", ""] if start is None or end is None else [f"{time:.3f}" for time in (start, end, end - start)]
            )
            lines.append(csv_line([*common, tier, text, *times, f"{confidence:.3f}"]))
    return "\n".join(lines)


def _phone_ctm(name: str, aligned: AlignedText) -> str:
    phones = sorted((phone for word in aligned.words for phone in word.phones), key=lambda phone: phone.start)
    return "\n".join(
        f"{for_nist(name)} 1 {each.start:.3f} {each.end - each.start:.3f} {each.phone} {each.confidence:.3f} misc"
        for each in phones
    )


def _ctm(name: str, aligned: AlignedText, *, english: bool) -> str:
    found = [
        (round(word.start, 3), round(word.end, 3), word)
        for word in aligned.words
        if word.start is not None and word.end is not None
    ]
    return "\n".join(
        f"{for_nist(name)} 1 {start:.3f} {end - start:.3f} {_ctm_fields(word, english)}"
        for start, end, word in sorted(found, key=lambda row: row[0])
    )


def _ctm_fields(word: AlignedWord, english: bool) -> str:
    """CTM has no punctuation. NIST takes only letters for an English word, so any other token must state its type."""
    token = (
        word.word if folded_words(word.word) == [word.word.lower()] else split_punctuation(word.word)[1] or word.word
    )
    token = token.replace("’", "'")
    is_lexical = not english or re.fullmatch(r"[A-Za-z'-]+", token)
    return f"{token} {word.confidence:.3f}" + ("" if is_lexical else " misc")


def _with_speakers(cues: list[Cue]) -> list[Cue]:
    """SRT has no place for a speaker, so the labels that reading took out of the text go back in."""
    befores = [None, *(cue.speaker for cue in cues)]
    return [
        dataclasses.replace(cue, text=f"{cue.speaker}: {cue.text}")
        if cue.speaker != before and NUMBERED_SPEAKER.fullmatch(cue.speaker or "")
        else cue
        for cue, before in zip(cues, befores, strict=False)
    ]


def _text(name: str, aligned: AlignedText) -> str:
    lines = [f"# {' '.join(name.split())}"]
    extra = sorted(aligned.untranscribed, reverse=True)

    def add_untranscribed(until: float) -> None:
        while extra and extra[-1][0] < until:
            start, end = extra.pop()
            lines.append(f"{start:8.3f} {end:8.3f}     -  (speech that is not in the text)")

    for word in aligned.words:
        speaker = aligned.passages[word.passage].speaker
        label = f"{' '.join(speaker.split())}: {word.word}" if speaker else word.word
        if word.start is None:
            lines.append(f"{'-':>8} {'-':>8}     -  {label}  (not found)")
            continue
        add_untranscribed(word.start)
        if word.spoken and folded_words(word.spoken) != folded_words(word.word):
            label += f"  (said: {word.spoken})"
        if word.guessed:
            label += "  (pronunciation guessed)"
        lines.append(f"{word.start:8.3f} {word.end:8.3f}  {word.confidence:.2f}  {label}")
    add_untranscribed(float("inf"))
    return "\n".join(lines)
