"""Which utterances share a voice, and so are normalised and adapted together."""

import collections
from collections.abc import Sequence

from asr.corpus.records import Utterance

MOST_UTTERANCES = 24  # Some minutes of speech: more would not improve a transform, and would leave cores idle.


def group_by_voice(utterances: Sequence[Utterance]) -> list[list[int]]:
    """Indices grouped by speaker or, where none is named, by the recording that they are parts of.

    What shares a group, and its order there, does not depend on the order of the utterances.
    """
    voices = collections.defaultdict(list)
    for index, each in sorted(enumerate(utterances), key=lambda pair: _place(pair[1])):
        is_part = each.start is not None or each.end is not None
        voices[each.speaker or ((each.audio, each.channel) if is_part else index)].append(index)
    groups = []
    for voice in voices.values():
        parts = -(-len(voice) // MOST_UTTERANCES)
        groups += [voice[len(voice) * part // parts : len(voice) * (part + 1) // parts] for part in range(parts)]
    return groups


def _place(utterance: Utterance) -> tuple[str, str, float, str]:
    return utterance.speaker or "", str(utterance.audio), utterance.start or 0.0, utterance.id
