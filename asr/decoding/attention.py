"""Which of the commands in a file or a stream were meant for us, going by what came before them."""

import math

from asr.decoding.background import QUIETER
from asr.results import Command, Hit, Transcript

_AWAKE = 5.0  # seconds after a wake word, in which a command must begin
_FOLLOWING = 0.7  # A command this soon after one that was heeded needs no wake word of its own.
_VOICE_KEPT = 30.0  # The speaker's level is remembered for so many seconds,
_ROOM_SILENT = 2.0  # or until nobody has spoken for this long.


class Attention:
    """Of one signal."""

    def __init__(self) -> None:
        self._speaker: Command | None = None
        self._latest_speech = -math.inf
        self._awake_until = -math.inf

    def heed(self, transcript: Transcript, needs_waking: bool) -> Transcript:
        """The next part of the signal, without what was said in the background or with no wake word before it."""
        heeded = []
        events: list[Hit | Command] = [*transcript.hits, *transcript.said]
        for event in sorted(events, key=lambda event: event.start + event.end):
            if isinstance(event, Hit):
                self._awake_until = event.end + _AWAKE
                self._speaker = None
            elif self._is_background(event):
                continue
            elif not needs_waking or event.start <= self._awake_until:
                heeded.append(event)
                self._awake_until = event.end + _FOLLOWING if event.words else -math.inf
        return Transcript.of_commands(heeded, transcript.hits)

    def _is_background(self, said: Command) -> bool:
        speaker = self._speaker
        is_unbroken = said.start - self._latest_speech < _ROOM_SILENT
        self._latest_speech = said.end
        if speaker and is_unbroken and said.start - speaker.end < _VOICE_KEPT and said.level < speaker.level - QUIETER:
            return True
        self._speaker = said
        return False
