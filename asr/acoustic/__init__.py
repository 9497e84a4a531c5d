"""P(audio | words): pronunciations, tied triphone HMMs and their Gaussian mixtures."""
