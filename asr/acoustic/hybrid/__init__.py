"""The hybrid: a neural network that scores tied states in place of the Gaussian mixtures."""
