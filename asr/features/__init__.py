"""From samples to the vectors that the acoustic model sees."""
