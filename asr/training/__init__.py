"""Training: the GMM by Baum-Welch from a flat start, the networks, adaptation and tuning."""
