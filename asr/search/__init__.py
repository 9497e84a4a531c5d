"""Finding the words that maximise P(audio | words) P(words)."""
