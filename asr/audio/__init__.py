"""Audio in: files, arrays and live chunks, as mono samples at the rate that a model wants."""

from asr.audio.reading import from_array, read_audio

__all__ = ["from_array", "read_audio"]
