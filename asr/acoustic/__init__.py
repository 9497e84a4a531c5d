"""P(audio | words): pronunciations, tied triphone HMMs, and the two scorers of their states."""
