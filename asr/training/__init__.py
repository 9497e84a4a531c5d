"""Baum-Welch training, from a flat start to a finished model."""
